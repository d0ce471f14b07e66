"""What is listed with a frame, from made-up detections. test_hard_cases.py has the real net."""

import dataclasses

import cv2
import numpy as np
import pytest

from veilcam import Policy, Runtime, Sanitizer
from veilcam.config.framing import Framing
from veilcam.core.kinds import Kind, ObjectKind
from veilcam.raw import sanitizer as path
from veilcam.raw.bands import squeeze, unsqueeze
from veilcam.raw.detection import Detection, detect
from veilcam.raw.picture import Picture
from veilcam.raw.segmentation import Segmentation
from veilcam.raw.signals import read_state
from veilcam.raw.tracking import MOST_MISSED, Tracker

WALKER = Detection(ObjectKind.PERSON, 0.9, (601.2, 300.4, 640.7, 401.3), 60)
CAR = Detection(ObjectKind.VEHICLE, 0.9, (200, 380, 400, 520), 90)
SIGNAL = Detection(ObjectKind.SIGNAL, 0.9, (800, 100, 820, 160), 40)
STOP = Detection(ObjectKind.STOP_SIGN, 0.9, (1000, 200, 1050, 250), 60)
LAMPS = {"red": (255, 40, 30), "amber": (255, 170, 20), "green": (20, 240, 180)}


def with_signal(state, colour=None):
    rgb = np.full((720, 1280, 3), (120, 160, 240), np.uint8)
    rgb[100:160, 800:820] = 20
    if state in LAMPS:
        cv2.circle(rgb, (810, 110 + 20 * list(LAMPS).index(state)), 7, colour or LAMPS[state], -1)
    return rgb


@pytest.fixture
def seeing(monkeypatch):
    """Makes a camera whose net sees one kind everywhere, and the given detections."""

    def make(detections, everywhere=Kind.BUILDING, regions=(), view_deg=None, **policy):
        monkeypatch.undo()
        camera = Sanitizer(Policy(**policy), Runtime(seed=0))
        scores = {kind.name.lower(): 0.5 for kind in ObjectKind}
        change = {
            "listed_scores": scores,
            "shown_scores": dict.fromkeys(scores, 0.2),
            "object_scale": 1,
        }
        camera.manifest.calibration = camera.manifest.calibration.model_copy(update=change)
        probabilities = np.zeros((len(Kind), 72, 176), np.float32)
        probabilities[everywhere] = 1
        view = Segmentation(
            Framing(), probabilities, np.full((72, 176), 10, np.float32), detections
        )
        monkeypatch.setattr(path, "segment", lambda *_: view)
        return camera.fork(regions, field_of_view_deg=view_deg)

    return make


def test_a_road_user_is_listed_on_whole_cells_and_shown(seeing):
    frame = seeing([WALKER], view_deg=90).process(with_signal(None))
    (listed,) = frame.objects
    assert (listed.kind, listed.box, listed.track) == ("person", (602, 300, 640, 402), 1)
    assert listed.distance_m == 10.2  # between the net's 10.7 m, and 9.8 m by the box's height
    lorry = dataclasses.replace(CAR, px_per_m=40)
    assert seeing([lorry], view_deg=90).process(with_signal(None)).objects[0].distance_m == 16
    assert frame.mask[325:376, 611:631].all()
    assert not frame.mask[:280].any()


def test_doubt_shows_a_road_user_with_the_blur_of_its_size_and_lists_nothing(seeing):
    camera = seeing([dataclasses.replace(WALKER, score=0.25, box=(500, 100, 700, 700))])
    plan = camera.plan(with_signal(None))
    assert cv2.resize(plan.px_per_m, (1280, 720))[400, 600] > 600 / 2
    frame = camera.process(with_signal(None))
    assert frame.mask[400, 600] and not frame.objects


@pytest.mark.parametrize(
    ("settings", "kinds"),
    [
        ({}, ["person", "vehicle", "signal", "stop_sign"]),
        ({"keep": ["vehicle", "road"]}, ["vehicle"]),
        ({"keep": ["sign"]}, ["signal", "stop_sign"]),
        ({"profile": "strict"}, ["person", "vehicle", "signal"]),
        ({"profile": "strict", "keep": ["person"]}, ["person"]),
        ({"regions": [(0, 0.6, 0.4, 1), (0.6, 0, 1, 0.4)]}, ["person"]),
    ],
)
def test_nothing_hidden_is_listed(seeing, settings, kinds):
    frame = seeing([WALKER, CAR, SIGNAL, STOP], **settings).process(with_signal("red"))
    assert [one.kind for one in frame.objects] == kinds
    assert frame.mask[350, 620] == 255 * ("person" in kinds)


def test_a_box_ends_where_a_hidden_region_begins(seeing):
    (listed,) = seeing([CAR], regions=[(0, 0.7, 1, 1)]).process(with_signal(None)).objects
    assert listed.box == (200, 380, 400, 502)


def test_strict_gives_a_signals_state_and_not_its_position(seeing):
    frames = [
        seeing(found, profile="strict").process(with_signal("green")) for found in ([SIGNAL], [])
    ]
    assert [(one.state, one.box) for one in frames[0].objects] == [("green", None)]
    assert np.array_equal(frames[0].pixels, frames[1].pixels)


@pytest.mark.parametrize("state", [*LAMPS, "unknown"])
def test_a_signal_is_a_painted_symbol_that_reads_in_gray(seeing, state):
    frame = seeing([SIGNAL], everywhere=Kind.SIGN).process(with_signal(state))
    assert frame.objects[0].state == state
    assert frame.mask[90, 810] and not frame.mask[102:158, 802:818].any()
    lit = [frame.pixels[row, 810] > 200 for row in (112, 130, 148)]
    assert lit == [lamp == state for lamp in LAMPS]


def test_a_lit_lamp_confirms_a_doubtful_signal(seeing):
    doubtful = [dataclasses.replace(SIGNAL, score=0.45)]
    assert [one.state for one in seeing(doubtful).process(with_signal("red")).objects] == ["red"]
    assert not seeing(doubtful).process(with_signal(None)).objects


def test_a_symbol_never_hides_a_road_user(seeing):
    lamp = dataclasses.replace(SIGNAL, box=(290, 420, 310, 480))
    assert seeing([CAR, lamp]).process(with_signal(None)).mask[420:480, 290:310].all()
    unlisted = seeing([lamp], everywhere=Kind.PERSON).process(with_signal(None))
    assert unlisted.mask[420:480, 290:310].all()


def test_the_native_frame_has_one_pixel_a_cell_and_boxes_to_match(seeing):
    frame = seeing([WALKER, SIGNAL]).process(with_signal("red"))
    native = frame.native
    assert native.pixels.shape == native.mask.shape == (360, 640)
    assert (cv2.resize(native.pixels, (1280, 720)) == frame.pixels).all()
    assert (native.mask == frame.mask[::2, ::2]).all()
    assert [one.box for one in native.objects] == [(301, 150, 320, 201), (400, 50, 410, 80)]


@pytest.mark.parametrize(
    ("rgb", "state"),
    [
        (with_signal("red", (255, 130, 40)), "red"),  # burnt out
        (with_signal("red", (50, 18, 18)), "red"),  # a dim arrow
        (with_signal("green", LAMPS["red"]), "unknown"),
        (with_signal("red", LAMPS["green"]), "unknown"),
        (with_signal("green", (20, 38, 30)), "unknown"),  # leaves
        (with_signal("red", (255, 255, 255)), "unknown"),  # a gray camera
        (np.maximum(with_signal("red"), with_signal("green")), "unknown"),
    ],
)
def test_a_state_in_doubt_is_unknown(rgb, state):
    assert read_state(Picture.of(rgb), SIGNAL.box) == state


def follow(tracker, *lefts, sure=True):
    boxes = np.array([(left, 0, left + 20, 60) for left in lefts], float).reshape(-1, 4)
    return tracker.update(boxes, ["person"] * len(lefts), [sure] * len(lefts))


def test_tracks_cross_and_bridge_missed_frames():
    tracker = Tracker()
    for step in range(20):
        if step in (6, 14, 15):
            follow(tracker)
        else:
            assert follow(tracker, 9 * step, 185 - 9 * step) == [1, 2]


def test_someone_who_passes_where_another_vanished_keeps_their_track():
    tracker = Tracker()
    assert follow(tracker, 0, 60) == [1, 2]
    for left in (10, 20, 30, 40):
        assert follow(tracker, left) == [1]
    assert follow(tracker, 57) == [1]


def test_a_near_person_is_found_once():
    """Cells on the head and on the legs draw boxes that hardly overlap, until their votes."""
    outputs = {"objects": np.zeros((5, 36, 88), np.float32), "boxes": np.zeros((4, 36, 88))}
    spans = {14: (0.8, 70, 160), 22: (0.7, 130, 220)} | dict.fromkeys(range(15, 22), (0.6, 80, 210))
    for row, (score, top, bottom) in spans.items():
        outputs["objects"][ObjectKind.PERSON, row, 40] = score
        outputs["boxes"][:, row, 40] = np.subtract((300, top, 350, bottom), (324, row * 8 + 4) * 2)
    assert [one.kind for one in detect(outputs, np.ones((72, 176)), Framing(), (1280, 720))] == [
        ObjectKind.PERSON
    ]


def test_a_track_ends_and_doubt_starts_none():
    tracker = Tracker()
    assert [follow(tracker, 0, sure=sure) for sure in (False, True, False)] == [[None], [1], [1]]
    for _ in range(MOST_MISSED + 1):
        follow(tracker)
    assert follow(tracker, 0) == [2]


def test_boxes_and_masks_come_back_from_the_squeezed_view():
    framing, frame = Framing(), np.zeros((720, 1280), np.uint8)
    frame[100:600, 300:400] = 255
    small = squeeze(frame, framing, (704, 288))
    left, top, width, height = cv2.boundingRect((small > 127).view(np.uint8))
    outputs = {"objects": np.zeros((5, 36, 88), np.float32), "boxes": np.zeros((4, 36, 88))}
    for column, score in ((23, 0.8), (24, 0.6)):
        outputs["objects"][ObjectKind.VEHICLE, 18, column] = score
        corners = np.array((left, top, left + width, top + height))
        outputs["boxes"][:, 18, column] = corners - ((column * 8 + 4, 18 * 8 + 4) * 2)
    (found,) = detect(outputs, np.ones((72, 176)), framing, (1280, 720))
    assert found.box == pytest.approx((300, 100, 400, 600), abs=3)
    rows = np.flatnonzero(unsqueeze(small, framing, 720).any(1))
    assert (rows[0], rows[-1]) == pytest.approx((100, 600), abs=4)
