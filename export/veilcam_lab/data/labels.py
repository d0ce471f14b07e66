"""Reads each supported label format into a map of `Kind` values."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from veilcam.core.arrays import Floats, Pixels
from veilcam.core.errors import VeilcamError
from veilcam.core.kinds import Kind, ObjectKind
from veilcam_lab.data import cityscapes, labelme
from veilcam_lab.data.boxes import BOX, Boxes, area
from veilcam_lab.recipe import LabelFormat

UNKNOWN = 255
NO_TRAFFIC = 254  # all that box labels say of the pixels outside them

CAMVID = (
    Kind.SKY, Kind.BUILDING, Kind.OTHER, Kind.ROAD, Kind.PAVEMENT, Kind.PLANT,
    Kind.SIGN, Kind.OTHER, Kind.VEHICLE, Kind.PERSON, Kind.RIDER,
)  # fmt: skip
CITYSCAPES = {
    Kind.SKY: [(70, 130, 180)],
    Kind.BUILDING: [(70, 70, 70), (150, 100, 100), (150, 120, 90)],
    Kind.PLANT: [(107, 142, 35), (152, 251, 152)],
    Kind.OTHER: [(102, 102, 156), (190, 153, 153), (180, 165, 180), (153, 153, 153)],
    Kind.ROAD: [(128, 64, 128), (250, 170, 160)],
    Kind.PAVEMENT: [(244, 35, 232)],
    Kind.VEHICLE: [(0, 0, 142), (0, 0, 70), (0, 60, 100), (0, 0, 90), (0, 0, 110), (0, 80, 100)],
    Kind.PERSON: [(220, 20, 60)],
    Kind.RIDER: [(255, 0, 0), (0, 0, 230), (119, 11, 32)],
    Kind.SIGN: [(250, 170, 30), (220, 220, 0)],
}
YOLO = (ObjectKind.VEHICLE, ObjectKind.PERSON, ObjectKind.RIDER, ObjectKind.VEHICLE)
YOLO_TRUCK = 3
SIGNAL_STATES = ("red", "amber", "green", "green")  # the last is an arrow
SIGNAL, SIGN = range(2)  # the classes of a set's `signs`
US_PLATE_WIDTH_M, EU_PLATE_WIDTH_M = 0.305, 0.52


@dataclass(frozen=True)
class Plate:
    box_xywh: tuple[int, int, int, int]
    text: str

    @property
    def px_per_m(self) -> float:
        _, _, width, height = self.box_xywh
        return width / (EU_PLATE_WIDTH_M if width > 2.8 * height else US_PLATE_WIDTH_M)


def read_plate(path: Path) -> Plate:
    _, x, y, width, height, text = path.read_text().split()[:6]
    return Plate((int(x), int(y), int(width), int(height)), text)


def read_yolo(path: Path, size_wh: tuple[int, int], classes: int) -> list[tuple[int, Floats]]:
    """Each line's class, and its left, top, right and bottom in pixels."""
    rows = np.array(path.read_text().split(), np.float32).reshape(-1, 5)
    if unknown := set(rows[:, 0].tolist()) - set(range(classes)):
        raise VeilcamError(f"{path}: class {unknown.pop():g} is not one of 0 to {classes - 1}")
    return [
        (int(row[0]), np.r_[row[1:3] - row[3:] / 2, row[1:3] + row[3:] / 2] * (size_wh * 2))
        for row in rows
    ]


def read_boxes(path: Path, size_wh: tuple[int, int]) -> Boxes:
    """The `yolo` format. Its cycles have the kind RIDER."""
    rows = read_yolo(path, size_wh, len(YOLO))
    return np.array([(box, YOLO[n], True, n == YOLO_TRUCK, False) for n, box in rows], BOX)


def read_indexed(path: Path, meanings: Mapping[int, int]) -> Pixels:
    table = np.full(256, UNKNOWN, np.uint8)
    table[list(meanings)] = list(meanings.values())
    with Image.open(path) as picture:
        if picture.mode not in ("L", "P"):
            raise VeilcamError(f"{path}: labels must be one 8-bit channel of class numbers")
        return np.asarray(table.take(np.asarray(picture)))


def _coloured(path: Path, _: tuple[int, int]) -> Pixels:
    colours = np.asarray(Image.open(path).convert("RGB"))
    kinds = np.full(colours.shape[:2], UNKNOWN, np.uint8)
    for kind, shades in CITYSCAPES.items():
        for shade in shades:
            kinds[cv2.inRange(colours, np.array(shade), np.array(shade)) > 0] = kind
    return kinds


def _around_boxes(path: Path, size_wh: tuple[int, int]) -> Pixels:
    """There is no traffic outside the boxes, and a vehicle stands on the road."""
    kinds = np.full(size_wh[::-1], NO_TRAFFIC, np.uint8)
    boxes = read_boxes(path, size_wh)
    for left, top, right, bottom in boxes[boxes["kind"] == ObjectKind.VEHICLE]["xyxy"].astype(int):
        kinds[bottom : bottom + (bottom - top) // 6, max(left, 0) : right] = Kind.ROAD
    for box in boxes:
        kinds[area(box["xyxy"])] = UNKNOWN
    return kinds


def _plate_surround(path: Path, size_wh: tuple[int, int]) -> Pixels:
    plate = read_plate(path)
    x, y, width, height = plate.box_xywh
    reach = round(0.2 * plate.px_per_m)
    kinds = np.full(size_wh[::-1], UNKNOWN, np.uint8)
    kinds[max(y - reach, 0) : y + height, max(x - reach, 0) : x + width + reach] = Kind.VEHICLE
    return kinds


READERS: dict[LabelFormat, tuple[str, Callable[[Path, tuple[int, int]], Pixels]]] = {
    "veilcam": (".png", lambda path, _: read_indexed(path, dict(enumerate(Kind)))),
    "camvid": (".png", lambda path, _: read_indexed(path, dict(enumerate(CAMVID)))),
    "cityscapes": (".png", lambda path, _: read_indexed(path, cityscapes.KINDS)),
    "cityscapes-colour": (".png", _coloured),
    "labelme": (".json", lambda path, size_wh: labelme.draw(path, size_wh, UNKNOWN)),
    "yolo": (".txt", _around_boxes),
    "signals": (".txt", lambda _, size_wh: np.full(size_wh[::-1], UNKNOWN, np.uint8)),
    "plate": (".txt", _plate_surround),
}
DENSE_FORMATS: tuple[LabelFormat, ...] = (
    "veilcam",
    "camvid",
    "cityscapes",
    "cityscapes-colour",
    "labelme",
)
