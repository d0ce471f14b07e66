"""Defocus in layers, each low-passed and resampled, so that the detail is gone for good.

A convolution alone can be undone, and plain resampling leaves aliases that many frames resolve.
"""

import math

import cv2
import numpy as np

from veilcam.arrays import Bytes, Floats
from veilcam.optics.cells import pad_to

SAMPLES_PER_CIRCLE = 4 / 3
LEAST_PITCH_PX = 1.5
PITCHES = (1, 1.5, *(base * 2**octave for octave in range(8) for base in (2, 3)))  # in cells
CRISPNESS = 1.2
SIGMA_PER_PITCH = 0.5  # leaves under 1% of a wave that is one pitch long


def choose_layers(blur_px: Floats, cell_px: int) -> Bytes:
    """For each spot, the first of PITCHES that is coarse enough."""
    pitch = np.maximum(blur_px / SAMPLES_PER_CIRCLE, LEAST_PITCH_PX) / cell_px
    return np.searchsorted(PITCHES[:-1], pitch).astype(np.uint8)


def resample(kept: Bytes, mask: Bytes, pitch: float) -> Bytes:
    """Leaves one sample every `pitch` cells. `kept` must be zero where `mask` is.

    Dividing by the blurred mask stops hidden cells from darkening their neighbours.
    """
    height, width = mask.shape
    period, box = round(2 * pitch), 2 ** max(0, int(math.log2(pitch)) - 1)
    whole_wh = -(-width // period) * period, -(-height // period) * period
    samples_wh = round(whole_wh[0] / pitch), round(whole_wh[1] / pitch)

    def sampled(plane: Bytes) -> Floats:
        plane = pad_to(plane, whole_wh, cv2.BORDER_CONSTANT)
        for _ in range(box.bit_length() - 1):  # halving is OpenCV's fast path
            plane = cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        sigma = ((SIGMA_PER_PITCH * pitch) ** 2 - (box**2 - 1) / 12) ** 0.5 / box
        smooth = cv2.GaussianBlur(plane.astype(np.float32), (0, 0), sigma)
        samples = cv2.resize(smooth, samples_wh)
        # Lends a value to samples just outside the mask, which the interpolation reaches.
        return np.atleast_3d(cv2.scaleAdd(cv2.blur(samples, (3, 3)), 0.01, samples))

    weights = sampled(mask)
    values = sampled(kept) / (weights + 1e-4)
    # The low-pass also dims the coarse detail that the samples can hold; this restores it.
    trust = np.minimum(weights / 255, 1)
    around = np.atleast_3d(cv2.GaussianBlur(values * trust, (3, 3), 0))
    around = around / (np.atleast_3d(cv2.GaussianBlur(trust, (3, 3), 0)) + 1e-4)
    values = np.maximum(values + CRISPNESS * trust * (values - around), 0)
    values = cv2.convertScaleAbs(values, alpha=255)
    return cv2.resize(values, whole_wh, interpolation=cv2.INTER_CUBIC)[:height, :width]


def defocus(picture: Bytes, mask: Bytes, layers: Bytes) -> Bytes:
    """The kept cells of `picture`, blurred by `layers`, which may be on a coarser grid."""
    kept = cv2.copyTo(picture, mask)  # from here on, hidden cells are gone
    present = np.unique(layers)
    layers = cv2.resize(layers + 1, mask.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    layers = cv2.bitwise_and(layers, mask)
    # Coarsest first and in place: a finer layer that reaches into a face finds it already blurred.
    for layer in present[::-1].tolist():
        members = (layers == layer + 1).view(np.uint8)
        left, top, width, height = cv2.boundingRect(members)
        if not width:
            continue
        # Starting on a whole period fixes the samples to the frame, so they do not shimmer.
        period = round(2 * PITCHES[layer])
        area = np.s_[
            max(top // period - 1, 0) * period : top + height + period,
            max(left // period - 1, 0) * period : left + width + period,
        ]
        cv2.copyTo(resample(kept[area], mask[area], PITCHES[layer]), members[area], kept[area])
    return kept
