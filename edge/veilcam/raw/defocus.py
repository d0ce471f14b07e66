"""Defocus in layers, each low-passed and resampled, so that the detail is gone for good.

A convolution alone can be undone, and plain resampling leaves aliases that many frames resolve.
"""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np

from veilcam.core.arrays import Floats, Pixels
from veilcam.core.resampling import resample

SAMPLES_PER_CIRCLE = 4 / 3
LEAST_PITCH_PX = 1.5
# Where a cell is one pixel, the finest layer would else pass an eighth of the grain.
LEAST_SIGMA_PX = 0.9
PITCHES = (1, 1.5, *(base * 2**octave for octave in range(8) for base in (2, 3)))  # in cells
LEAST_GAP = 32  # rows; over fewer, one call is cheaper than two


def choose_layers(blur_px: Floats, cell_px: int) -> Pixels:
    """For each spot, the first of PITCHES that is coarse enough."""
    pitch = np.maximum(blur_px / SAMPLES_PER_CIRCLE, LEAST_PITCH_PX) / cell_px
    layers = np.zeros(pitch.shape, np.uint8)
    for finer in PITCHES[: bisect_left(PITCHES[:-1], pitch.max())]:
        layers += (pitch > finer).view(np.uint8)
    return layers


def defocus(picture: Pixels, mask: Pixels, layers: Pixels, cell_px: int = 1) -> Pixels:
    """The kept cells of `picture`, blurred by `layers`, which may be on a coarser grid."""
    kept = cv2.copyTo(picture, mask)  # from here on, hidden cells are gone
    layers = cv2.resize(layers + 1, mask.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    layers = cv2.bitwise_and(layers, mask)
    # Coarsest first and in place: a finer layer that reaches into a face finds it already blurred.
    for layer in reversed(range(int(layers.max()))):
        members = (layers == layer + 1).view(np.uint8)
        for area in _areas(members, round(2 * PITCHES[layer])):
            blurred = resample(kept[area], mask[area], PITCHES[layer], LEAST_SIGMA_PX / cell_px)
            cv2.copyTo(blurred, members[area], kept[area])
    return kept


def _areas(members: Pixels, period: int) -> Iterator[tuple[slice, slice]]:
    """Rectangles around the members, one for each band of rows, with room for the low-pass.

    Each starts on a whole period, which fixes the samples to the frame so that they hold still.
    """
    rows = np.nonzero(members.view(bool).any(1))[0]
    if not rows.size:
        return
    gaps = (rows[1:] - rows[:-1] > max(3 * period, LEAST_GAP)).nonzero()[0].tolist()
    for first, last in pairwise([-1, *gaps, len(rows) - 1]):
        top, bottom = int(rows[first + 1]), int(rows[last]) + 1
        left, _, width, _ = cv2.boundingRect(members[top:bottom])
        yield (
            slice(max(top // period - 1, 0) * period, bottom + period),
            slice(max(left // period - 1, 0) * period, left + width + period),
        )
