"""Reads the scene net's boxes: one for each object, in the frame's pixels."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from veilcam.config.framing import OBJECT_STRIDE_PX, Framing
from veilcam.core.arrays import Floats
from veilcam.core.kinds import ObjectKind
from veilcam.core.network import Tensors
from veilcam.raw.bands import frame_rows
from veilcam.raw.overlap import overlaps
from veilcam.release.objects import ListedObject

LEAST_SCORE = 0.23
SAME_OBJECT_IOU, VOTING_IOU = 0.4, 0.55
MOST_CANDIDATES, MOST_OBJECTS = 600, 100


@dataclass(frozen=True)
class Detection:
    kind: ObjectKind
    score: float
    box: tuple[float, float, float, float]  # left, top, right, bottom
    px_per_m: float


@dataclass(frozen=True)
class Sighting:
    """A detection that may be listed. It has no track yet."""

    listed: ListedObject
    sure: bool  # enough to start a track


def _distinct(boxes: Floats, scores: Floats, groups: NDArray[np.intp]) -> NDArray[np.intp]:
    """Which boxes no surer one of their group overlaps, surest first."""
    sized = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).tolist()
    chosen = cv2.dnn.NMSBoxesBatched(sized, scores.tolist(), groups.tolist(), 0, SAME_OBJECT_IOU)
    return np.array(chosen, np.intp)


def detect(
    outputs: Tensors, px_per_m: Floats, framing: Framing, frame_wh: tuple[int, int]
) -> list[Detection]:
    """Surest first. `px_per_m` is on a grid twice as fine as the boxes'."""
    best = outputs["objects"].max(0)
    rows, columns = np.nonzero(best >= LEAST_SCORE)
    surest = np.argsort(-best[rows, columns])[:MOST_CANDIDATES]
    rows, columns = rows[surest], columns[surest]
    scores, kinds = best[rows, columns], outputs["objects"][:, rows, columns].argmax(0)
    centres = np.stack([columns, rows] * 2, 1) + 0.5
    shares = (outputs["boxes"][:, rows, columns].T / OBJECT_STRIDE_PX + centres) / (
        best.shape[::-1] * 2
    )
    shares[:, 1::2] = frame_rows(shares[:, 1::2], framing)
    boxes = (shares.clip(0, 1) * (frame_wh * 2)).astype(np.float32)
    groups = np.where(kinds == ObjectKind.RIDER, ObjectKind.PERSON, kinds)  # one cannot be both
    picks = _distinct(boxes, scores, groups)[:MOST_OBJECTS]
    # Many cells see a large object, and their mean box is better than the surest one's.
    alike = (overlaps(boxes[picks], boxes) > VOTING_IOU) & (groups[picks, None] == groups)
    alike[np.arange(len(picks)), picks] = True
    votes = alike * scores**2
    boxes[picks] = votes @ boxes / votes.sum(1, keepdims=True)
    # Boxes on a near person's head and legs have now become the same one.
    picks = picks[_distinct(boxes[picks], scores[picks], groups[picks])]
    scales = px_per_m[2 * rows[picks], 2 * columns[picks]]
    found = zip(
        *(one.tolist() for one in (kinds[picks], scores[picks], boxes[picks], scales)), strict=True
    )
    return [
        Detection(ObjectKind(kind), score, tuple(box), scale) for kind, score, box, scale in found
    ]
