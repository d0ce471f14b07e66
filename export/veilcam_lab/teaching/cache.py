"""The large models are frozen and slow, so each picture goes through each of them once."""

import math
from collections.abc import Callable
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import torch

from veilcam.config.framing import fit_area
from veilcam.core.arrays import Floats, Pixels
from veilcam.core.atomic import atomic_path
from veilcam_lab.networks import detr
from veilcam_lab.networks.blocks import autocast, fast_dtype, to_batch
from veilcam_lab.networks.teacher import PATCH_PX, PatchFeatures
from veilcam_lab.training.loop import Run

DETR_AREA_PX = (600 * 450, 1067 * 600)  # a photo outside this range is resized into it


@cache
def _backbone(name: str, device: torch.device) -> PatchFeatures:
    backbone = PatchFeatures(name).to(device)
    for layer in backbone.modules():
        if isinstance(layer, torch.nn.Linear):  # autocast would convert these for every picture
            layer.to(fast_dtype(device))
    return backbone


def stored(path: Path, compute: Callable[[], Floats]) -> Floats:
    if not path.exists():
        with atomic_path(path) as partial, partial.open("wb") as file:
            np.save(file, compute())
    return np.asarray(np.load(path))


def encode(run: Run, rgb: Pixels) -> Floats:
    """DINOv2's features: patch rows x patch columns x channels."""
    stage, size_wh = run.recipe.teacher, (rgb.shape[1], rgb.shape[0])
    area_px = int(np.clip(math.prod(size_wh) * stage.zoom**2, stage.area_px, stage.most_area_px))
    size_wh = fit_area(size_wh, area_px, PATCH_PX)
    smooth = cv2.INTER_AREA if size_wh[0] < rgb.shape[1] else cv2.INTER_CUBIC
    batch = to_batch([cv2.resize(rgb, size_wh, interpolation=smooth)], run.device)
    with autocast(run.device):
        features = _backbone(stage.backbone, run.device)(batch)[0]
    return np.asarray(features.permute(1, 2, 0).half().cpu().numpy())


def features(run: Run, key: str, rgb: Pixels) -> Floats:
    return stored(run.folder / "features" / f"{key}.npy", lambda: encode(run, rgb))


def detections(run: Run, key: str, rgb: Pixels) -> Floats:
    def detect() -> Floats:
        area_px = rgb.shape[0] * rgb.shape[1]
        with autocast(run.device):
            return detr.detect(
                rgb, math.sqrt(np.clip(area_px, *DETR_AREA_PX) / area_px), run.device
            )

    return stored(run.folder / "detections" / f"{key}.npy", detect)
