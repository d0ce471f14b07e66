"""Runs the scene net on a frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from veilcam.arrays import Bytes, Floats
from veilcam.models.session import Network
from veilcam.scene.classes import fit_area


@dataclass(frozen=True)
class Scene:
    """The net's view, on its coarse grid. It shows the skyline, so it stays in this process."""

    odds: Floats  # kind x row x column
    px_per_m: Floats  # in the frame's own pixels


def _shrink(rgb: Bytes, size_wh: tuple[int, int]) -> Bytes:
    # Halving, then a linear step, is several times faster than one area resize, and as smooth.
    while rgb.shape[1] >= 2 * size_wh[0] and rgb.shape[0] >= 2 * size_wh[1]:
        even = rgb[: rgb.shape[0] // 2 * 2, : rgb.shape[1] // 2 * 2]
        rgb = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(rgb, size_wh, interpolation=cv2.INTER_LINEAR)


def observe(network: Network, rgb: Bytes) -> Scene:
    height, width = rgb.shape[:2]
    size_wh = fit_area((width, height))
    odds, log2_scale = network(_shrink(rgb, size_wh))
    zoom = max(width / size_wh[0], height / size_wh[1])
    return Scene(odds, np.exp2(np.minimum(log2_scale[0], 16)) * zoom)
