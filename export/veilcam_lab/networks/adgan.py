"""ADGAN's generator and two discriminators (Xiong et al., Table I), at any size.

The paper's generator is `Generator(3, 3, width=64, depth=8, kernel=5)`, and its discriminators
have the widths 64, 128, 256 and 512.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

MAX_GROWTH = 8
LEAK = 0.2


def _down(inputs: int, outputs: int, kernel: int, stride: int, first: bool) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=first)
    norm = [] if first else [nn.BatchNorm2d(outputs)]
    return nn.Sequential(conv, *norm, nn.LeakyReLU(LEAK, inplace=True))


def _up(inputs: int, outputs: int, kernel: int, last: bool) -> nn.Sequential:
    deconv = nn.ConvTranspose2d(
        inputs, outputs, kernel, 2, (kernel - 1) // 2, kernel % 2, bias=last
    )
    ending = [nn.Tanh()] if last else [nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
    return nn.Sequential(deconv, *ending)


class Generator(nn.Module):
    """A U-Net that halves the picture `depth` times; pictures are in -1..1."""

    def __init__(self, inputs: int, outputs: int, width: int, depth: int, kernel: int) -> None:
        super().__init__()
        widths = [width * min(2**level, MAX_GROWTH) for level in range(depth)]
        self.encoder = nn.ModuleList(
            _down(above, below, kernel, 2, first=level == 0)
            for level, (above, below) in enumerate(pairwise([inputs, *widths]))
        )
        self.decoder = nn.ModuleList(
            _up(below * (1 if level == depth - 1 else 2), above, kernel, last=level == 0)
            for level, (above, below) in enumerate(pairwise([outputs, *widths]))
        )

    def forward(self, picture: Tensor) -> Tensor:
        skips = []
        for layer in self.encoder:
            picture = layer(picture)
            skips.append(picture)
        painted: Tensor = self.decoder[-1](skips.pop())
        for layer in list(self.decoder)[-2::-1]:
            painted = layer(torch.cat([painted, skips.pop()], 1))
        return painted


class Discriminator(nn.Module):
    """Judges each patch. Returns every layer's features, with the verdicts last."""

    def __init__(self, inputs: int, widths: Sequence[int], kernel: int, stride: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            _down(above, below, kernel, stride, first=level == 0)
            for level, (above, below) in enumerate(pairwise([inputs, *widths]))
        )
        self.layers.append(nn.Conv2d(widths[-1], 1, 1))

    def forward(self, picture: Tensor) -> list[Tensor]:
        features = []
        for layer in self.layers:
            picture = layer(picture)
            features.append(picture)
        return features


def discriminators(
    inputs: int, detail_widths: Sequence[int], scene_widths: Sequence[int]
) -> nn.ModuleList:
    """With four layers each, D1 sees 5x5 pixels and D2 sees 61x61."""
    return nn.ModuleList(
        [Discriminator(inputs, detail_widths, 2, 1), Discriminator(inputs, scene_widths, 5, 2)]
    )
