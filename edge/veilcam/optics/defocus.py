"""Defocus in layers, each low-passed and resampled, so that the detail is gone for good.

A convolution alone can be undone, and plain resampling leaves aliases that many frames resolve.
"""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from veilcam.arrays import Bytes, Floats
from veilcam.optics.cells import pad_to

SAMPLES_PER_CIRCLE = 4 / 3
LEAST_PITCH_PX = 1.5
PITCHES = (1, 1.5, *(base * 2**octave for octave in range(8) for base in (2, 3)))  # in cells
CRISPNESS = 1.2
OUTSIDE_WEIGHT = 1.0  # of 255
LEAST_GAP = 32  # rows; over fewer, one call is cheaper than two
SIGMA_PER_PITCH = 0.5  # leaves under 1% of a wave that is one pitch long


def choose_layers(blur_px: Floats, cell_px: int) -> Bytes:
    """For each spot, the first of PITCHES that is coarse enough."""
    pitch = np.maximum(blur_px / SAMPLES_PER_CIRCLE, LEAST_PITCH_PX) / cell_px
    return np.searchsorted(PITCHES[:-1], pitch).astype(np.uint8)


def _sample(plane: Bytes, pitch: float, whole_wh: tuple[int, int]) -> Floats:
    plane, box = pad_to(plane, whole_wh, cv2.BORDER_CONSTANT), 1
    while 4 * box <= pitch:  # halving is OpenCV's fast path, and does part of the low-pass
        plane, box = cv2.resize(plane, None, None, 0.5, 0.5, cv2.INTER_AREA), 2 * box
    sigma = ((SIGMA_PER_PITCH * pitch) ** 2 - (box**2 - 1) / 12) ** 0.5 / box
    taps = 2 * math.ceil(2.6 * sigma) + 1
    smooth = cv2.GaussianBlur(plane.astype(np.float32), (taps, taps), sigma)
    return cv2.resize(smooth, (round(whole_wh[0] / pitch), round(whole_wh[1] / pitch)))


def resample(kept: Bytes, mask: Bytes, pitch: float) -> Bytes:
    """Leaves one sample every `pitch` cells. `kept` must be zero where `mask` is.

    Dividing by the blurred mask stops hidden cells from darkening their neighbours.
    """
    height, width = mask.shape
    period = round(2 * pitch)
    whole_wh = -(-width // period) * period, -(-height // period) * period
    light, weight = _sample(kept, pitch, whole_wh), _sample(mask, pitch, whole_wh) + 1e-4
    if kept.ndim == 3:
        weight = np.dstack([weight] * 3)
    around = cv2.GaussianBlur(light, (3, 3), 0) / cv2.GaussianBlur(weight, (3, 3), 0)
    # The low-pass also dims the coarse detail that the samples can hold, so each is pushed away
    # from its neighbours. One outside the mask, which interpolation reaches, takes their value.
    push = 1 / (weight + OUTSIDE_WEIGHT) + CRISPNESS / 255
    values = np.maximum(around + (light - around * weight) * push, 0)
    picture: Bytes = cv2.convertScaleAbs(values, alpha=255)
    if pitch > 3:  # a cubic curve is slow at full size, and three points a sample trace it well
        picture = cv2.resize(picture, None, None, 3, 3, cv2.INTER_CUBIC)
    smooth = cv2.INTER_LINEAR if pitch > 3 else cv2.INTER_CUBIC
    return cv2.resize(picture, whole_wh, interpolation=smooth)[:height, :width]


def defocus(picture: Bytes, mask: Bytes, layers: Bytes) -> Bytes:
    """The kept cells of `picture`, blurred by `layers`, which may be on a coarser grid."""
    kept = cv2.copyTo(picture, mask)  # from here on, hidden cells are gone
    counts = np.bincount(layers.ravel())
    layers = cv2.resize(layers + 1, mask.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    layers = cv2.bitwise_and(layers, mask)
    # Coarsest first and in place: a finer layer that reaches into a face finds it already blurred.
    for layer in np.flatnonzero(counts)[::-1].tolist():
        members = (layers == layer + 1).view(np.uint8)
        for area in _areas(members, round(2 * PITCHES[layer])):
            cv2.copyTo(resample(kept[area], mask[area], PITCHES[layer]), members[area], kept[area])
    return kept


def _areas(members: Bytes, period: int) -> Iterator[tuple[slice, slice]]:
    """Rectangles around the members, one for each band of rows, with room for the low-pass.

    Each starts on a whole period, which fixes the samples to the frame so that they hold still.
    """
    rows = np.flatnonzero(members.max(1))
    if not rows.size:
        return
    for band in np.split(rows, np.flatnonzero(np.diff(rows) > max(3 * period, LEAST_GAP)) + 1):
        top, bottom = int(band[0]), int(band[-1]) + 1
        columns = np.flatnonzero(members[top:bottom].max(0))
        yield (
            slice(max(top // period - 1, 0) * period, bottom + period),
            slice(max(columns[0] // period - 1, 0) * period, columns[-1] + 1 + period),
        )
