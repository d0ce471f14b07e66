"""DETR, as it comes off the shelf."""

import numpy as np
import torch

from veilcam.core.arrays import Floats, Pixels
from veilcam_lab.audit.bench import Bench
from veilcam_lab.data.boxes import match
from veilcam_lab.networks import detr

SHORT_SIDE_PX = 480  # the least that it was trained on
LONG_SIDE_PX = 1333
SURE = 0.7
PERSON, CYCLE, VEHICLE = range(3)
GROUPS = (["person"], ["bicycle", "motorcycle"], ["car", "bus", "truck"])


def _detect(rgb: Pixels) -> Floats:
    zoom = min(SHORT_SIDE_PX / min(rgb.shape[:2]), LONG_SIDE_PX / max(rgb.shape[:2]))
    found = detr.detect(rgb, zoom, torch.device("cpu"))
    scores = np.stack([detr.score(found, names) for names in GROUPS], 1)
    return np.asarray(np.c_[found[:, :4], scores.argmax(1), scores.max(1)])


def detect(bench: Bench, rgb: Pixels) -> Floats:
    """Rows of left, top, right, bottom, group and score, surest first."""
    rows = bench.cached("detr", _detect, rgb)
    rows = rows[rows[:, 5] >= SURE]
    return np.asarray(rows[np.argsort(-rows[:, 5])])


def count_matches(found: Floats, truth: Floats) -> int:
    pairs = ((found[found[:, 4] == n], truth[truth[:, 4] == n]) for n in range(len(GROUPS)))
    return sum(int((match(*pair) >= 0).sum()) for pair in pairs)
