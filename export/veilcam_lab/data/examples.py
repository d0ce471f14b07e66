"""Pictures with a kind and a scale for each pixel, and a box around each object."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from rich.progress import track

from veilcam.config.runtime import core_count
from veilcam.core.arrays import Floats, Pixels
from veilcam.core.errors import VeilcamError
from veilcam.core.kinds import Kind, ObjectKind
from veilcam.scenery.street.drive import Drive
from veilcam_lab.data.boxes import Boxes, make_boxes, scaled
from veilcam_lab.data.labels import read_plate
from veilcam_lab.data.scale import scale_from_boxes
from veilcam_lab.data.sets import Photo, resize_pair, split_photos
from veilcam_lab.recipe import DataSet

FIRST_RENDER_SEED = 1000  # the demo and the start-up test use seeds below this
MOST_AREA_PX = 1024 * 576  # a larger photo is held at this size


@dataclass
class Example:
    rgb: Pixels
    kinds: Pixels
    px_per_m: Floats  # NaN where unknown
    boxes: Boxes = field(default_factory=make_boxes)
    plate_xy: Floats | None = None


def taught_path(run_folder: Path, photo: Photo) -> Path:
    return run_folder / "labels" / f"{photo.key}.npz"


def read_taught(path: Path) -> tuple[Pixels, Boxes]:
    with np.load(path) as saved:
        return saved["kinds"], saved["boxes"]


def load_example(photo: Photo, run_folder: Path) -> Example:
    if not (path := taught_path(run_folder, photo)).exists():
        raise VeilcamError(f"{photo.path} has no labels yet; train the teacher stage first")
    rgb, (kinds, boxes), source = photo.pixels(), read_taught(path), photo.source
    if (zoom := min(math.sqrt(MOST_AREA_PX / kinds.size), 1)) < 1:
        rgb, kinds = resize_pair(rgb, kinds, (round(rgb.shape[1] * zoom), round(len(rgb) * zoom)))
        boxes = scaled(boxes, zoom, zoom)
    scale = scale_from_boxes(kinds, boxes, source.camera_height_m, source.horizon)
    if photo.label_path and source.format == "plate":
        plate = read_plate(photo.label_path)
        x, y, width, height = plate.box_xywh
        patches = cv2.connectedComponents((kinds == Kind.VEHICLE).astype(np.uint8))[1]
        scale[:] = np.nan  # these photos are taken by hand, from any height
        middle = np.array((x + width / 2, y + height / 2)) * zoom
        if owner := patches[int(middle[1]), int(middle[0])]:
            scale[patches == owner] = plate.px_per_m * zoom
            return Example(rgb, kinds, scale, boxes, middle)
    return Example(rgb, kinds, scale, boxes)


def load_examples(source: DataSet, run_folder: Path) -> list[Example]:
    photos = split_photos(source)[0]
    with ThreadPoolExecutor(core_count()) as pool:
        examples = pool.map(lambda photo: load_example(photo, run_folder), photos)
        return list(track(examples, f"reading {source.name}", len(photos), transient=True))


def rendered_example(rng: np.random.Generator) -> Example:
    seed = int(rng.integers(FIRST_RENDER_SEED, 2**31))
    drive = Drive(seed, (768, 432), rng.uniform(0, 50), rng.uniform(2, 14))
    kinds, scale = drive.truth()
    parts = []
    for kind in (ObjectKind.PERSON, ObjectKind.VEHICLE):
        stats = cv2.connectedComponentsWithStats((kinds == kind.pixels).view(np.uint8))[2][1:]
        boxes = make_boxes(np.c_[stats[:, :2], stats[:, :2] + stats[:, 2:4]], kind)
        boxes["sure"] = stats[:, 3] > 14  # far ones run together
        parts.append(boxes)
    return Example(drive.render(), kinds, scale, np.concatenate(parts))
