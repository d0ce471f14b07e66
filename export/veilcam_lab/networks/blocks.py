"""Pieces that several networks share."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from veilcam.core.arrays import Pixels

IMAGENET_MEAN = (123.7, 116.3, 103.5)
IMAGENET_STD = 57.6


def conv_block(inputs: int, outputs: int, kernel: int, groups: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def normalise(rgb: Tensor, mean: Tensor | None = None) -> Tensor:
    mean = rgb.new_tensor(IMAGENET_MEAN) if mean is None else mean
    return (rgb - mean.view(1, -1, 1, 1)) * (1 / IMAGENET_STD)


def to_batch(pictures: Sequence[Pixels], device: torch.device | str = "cpu") -> Tensor:
    """Height x width x channel arrays as one float batch, channels last in memory."""
    return torch.from_numpy(np.stack(pictures)).to(device).permute(0, 3, 1, 2).float()


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the processor has it: emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(False) else torch.float32
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def autocast(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, fast_dtype(device) == torch.bfloat16)
