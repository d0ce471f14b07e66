"""Boxes around objects, as rows of one array so that they move with their picture."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from veilcam.core.arrays import Flags, Floats
from veilcam.core.kinds import ObjectKind
from veilcam.raw.overlap import overlaps

Boxes = NDArray[np.void]
BOX = np.dtype(
    [
        ("xyxy", np.float32, 4),
        ("kind", np.uint8),  # an ObjectKind
        ("sure", bool),  # else it is neither taught as an object nor as the lack of one
        ("tall", bool),  # a bus, a lorry or a van
        ("outlined", bool),  # its pixels' labels follow its outline, so it can be cut out
    ]
)


def make_boxes(
    corners: Iterable[Iterable[float]] = (),
    kind: ObjectKind = ObjectKind.VEHICLE,
    sure: bool = True,
    tall: bool = False,
) -> Boxes:
    return np.array([(tuple(one), kind, sure, tall, False) for one in corners], BOX)


def sizes(boxes: Boxes) -> Floats:
    """Width and height of each."""
    corners: Floats = boxes["xyxy"]
    start, end = corners[..., :2], corners[..., 2:]
    return np.asarray(end - start)


def moved(boxes: Boxes, affine: Floats) -> Boxes:
    """Under a 2x3 matrix. A turned box is fitted around its ellipse, as corners are background."""
    result = boxes.copy()
    centres = (boxes["xyxy"][:, :2] + boxes["xyxy"][:, 2:]) / 2 @ affine[:, :2].T + affine[:, 2]
    halves = np.sqrt((sizes(boxes) / 2) ** 2 @ (affine[:, :2] ** 2).T)
    result["xyxy"] = np.hstack([centres - halves, centres + halves])
    return result


def scaled(boxes: Boxes, zoom_x: float, zoom_y: float) -> Boxes:
    return moved(boxes, np.array([[zoom_x, 0, 0], [0, zoom_y, 0]]))


def covered(first: Floats, second: Floats) -> Floats:
    """The share of each of `first` that lies within each of `second`."""
    a, b = first[:, None], second[None]
    start, end = np.maximum(a[..., :2], b[..., :2]), np.minimum(a[..., 2:4], b[..., 2:4])
    shared, whole = (end - start).clip(0), a[..., 2:4] - a[..., :2]
    return np.asarray(shared.prod(2) / whole.prod(2).clip(1e-6))


def area(xyxy: Floats, margin: float = 0) -> tuple[slice, slice]:
    """The pixels that a box touches, once grown by `margin` times its size on each side."""
    left, top, right, bottom = xyxy[:4].tolist()
    across, down = (right - left) * margin, (bottom - top) * margin
    return (
        slice(max(math.floor(top - down), 0), max(math.ceil(bottom + down), 0)),
        slice(max(math.floor(left - across), 0), max(math.ceil(right + across), 0)),
    )


def match(found: Floats, truth: Floats, least_iou: float = 0.5) -> NDArray[np.intp]:
    """For each of `found`, its row in `truth` or -1. Each is used once, and as many as can be."""
    likeness, partners = overlaps(found, truth), np.full(len(found), -1)
    rows, columns = linear_sum_assignment((likeness + 1) * (likeness >= least_iou), maximize=True)
    good = likeness[rows, columns] >= least_iou
    partners[rows[good]] = columns[good]
    return partners


def kept_share(kept: Flags, box: Floats, margin: float = 0.25) -> float:
    """Of the box's middle, since its corners are background."""
    inset = (box[2:4] - box[:2]) * margin
    (left, top), (right, bottom) = (box[:2] + inset).astype(int), (box[2:4] - inset).astype(int)
    middle = kept[max(top, 0) : bottom + 1, max(left, 0) : right + 1]
    return float(middle.mean()) if middle.size else 0.0
