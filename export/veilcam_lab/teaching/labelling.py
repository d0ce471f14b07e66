"""The teacher stage: boxes, then outlines within them, then a kind for every other pixel."""

import cv2
import numpy as np
from rich.progress import track

from veilcam.core.arrays import Pixels
from veilcam.core.errors import VeilcamError
from veilcam.core.kinds import GROUND, KEEPABLE, PEOPLE, ROAD_USERS, TRAFFIC, Kind, ObjectKind
from veilcam_lab.data.boxes import Boxes, area, scaled, sizes
from veilcam_lab.data.examples import taught_path
from veilcam_lab.data.labels import UNKNOWN
from veilcam_lab.data.sets import split_photos, tuning_photos
from veilcam_lab.teaching.boxes import mount_riders, without_occupants
from veilcam_lab.teaching.corrections import corrected
from veilcam_lab.teaching.hints import gather_hints, read_hints, save_labels
from veilcam_lab.teaching.lessons import encoded, teach_head
from veilcam_lab.teaching.review import write_review
from veilcam_lab.teaching.segmenter import label
from veilcam_lab.training.loop import Run

ROAD_ABOVE = 0.04  # of the picture's height; less may be a stray label


def spare_road(guess: Pixels) -> None:
    """Scenery stands behind the road. What seems to lie below it is mostly a windscreen's glare."""
    road_above = np.cumsum(guess == Kind.ROAD, 0) / len(guess)
    guess[(road_above > ROAD_ABOVE) & ~np.isin(guess, KEEPABLE)] = UNKNOWN


def _spare_people(guess: Pixels, boxes: Boxes, shape: tuple[int, ...]) -> None:
    """A head that learnt from rendered streets draws a rim of scenery around real people."""
    people = boxes[np.isin(boxes["kind"], (ObjectKind.PERSON, ObjectKind.RIDER))]
    for box in scaled(people, guess.shape[1] / shape[1], len(guess) / shape[0])["xyxy"]:
        region = guess[area(box, 0.1)]
        region[~np.isin(region, KEEPABLE)] = UNKNOWN


def _complete(hints: Pixels, boxes: Boxes, guess: Pixels) -> Pixels:
    """The head's guess wherever the hints leave a pixel open."""
    guess = cv2.resize(guess, hints.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    kinds = np.where(hints < len(Kind), hints, guess)
    # The head misses small things, so within a box that has no outline it cannot deny one.
    for box in boxes[np.isin(boxes["kind"], ROAD_USERS) & ~boxes["outlined"]]:
        if sizes(box)[1] < 0.15 * len(kinds) or box["kind"] == ObjectKind.RIDER:
            region = kinds[area(box["xyxy"])]
            region[~np.isin(region, TRAFFIC if box["sure"] else (*TRAFFIC, *GROUND))] = UNKNOWN
    return _trimmed(kinds, hints, boxes)


def _trimmed(kinds: Pixels, hints: Pixels, boxes: Boxes) -> Pixels:
    """The head's outlines are fat, and it takes bollards for people: its traffic needs a box."""
    for members in (PEOPLE, (Kind.VEHICLE,)):
        trusted = np.zeros(kinds.shape, bool)
        for box in boxes[[ObjectKind(kind).pixels in members for kind in boxes["kind"]]]:
            trusted[area(box["xyxy"])] = True
        for box in boxes[boxes["outlined"] & (boxes["kind"] == ObjectKind.PERSON)]:
            trusted[area(box["xyxy"])] &= members != PEOPLE
        kinds[np.isin(kinds, members) & ~trusted & (kinds != hints)] = UNKNOWN
    return kinds


def train_teacher(run: Run) -> None:
    sets = [split_photos(source)[0] for source in run.recipe.data]
    photos = [photo for items in sets for photo in items]
    if not any(photo.fully_labelled for photo in photos) and not run.recipe.teacher.rendered:
        raise VeilcamError("teacher.rendered: no photo has labels to learn from; set it to 150")
    photos += [photo for source in run.recipe.data for photo in tuning_photos(source)]
    photos = [photo for photo in photos if not taught_path(run.folder, photo).exists()]
    gather_hints(run, photos)
    head = None if all(photo.fully_labelled for photo in photos) else teach_head(run, sets)
    for photo in track(photos, "labelling"):
        kinds, boxes = read_hints(run, photo)
        if head and not photo.fully_labelled:
            guess = label(head, encoded(run, photo), run.recipe.teacher.confidence)
            if run.recipe.teacher.rendered:
                _spare_people(guess, boxes, kinds.shape)
                spare_road(guess)
            kinds = corrected(run, photo, _complete(kinds, boxes, guess), boxes.copy())[0]
        save_labels(taught_path(run.folder, photo), kinds, without_occupants(mount_riders(boxes)))
    if run.recipe.teacher.review:
        write_review(run, [photo for items in sets for photo in items])
