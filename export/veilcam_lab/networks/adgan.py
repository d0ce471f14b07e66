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


def down(
    inputs: int, outputs: int, kernel: int, stride: int, norm: bool, dropout: float = 0
) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=not norm)
    middle = [nn.BatchNorm2d(outputs)] if norm else []
    return nn.Sequential(conv, *middle, nn.LeakyReLU(LEAK, inplace=True), nn.Dropout(dropout))


def up(
    inputs: int, outputs: int, kernel: int, norm: bool, ending: nn.Module | None = None
) -> nn.Sequential:
    deconv = nn.ConvTranspose2d(
        inputs, outputs, kernel, 2, (kernel - 1) // 2, kernel % 2, bias=not norm
    )
    middle = [nn.BatchNorm2d(outputs)] if norm else []
    return nn.Sequential(deconv, *middle, ending or nn.ReLU(inplace=True))


class Generator(nn.Module):
    """A U-Net that halves the picture `depth` times; pictures are in -1..1."""

    def __init__(
        self, inputs: int, outputs: int, width: int, depth: int, kernel: int, dropout: float = 0
    ) -> None:
        super().__init__()
        widths = [width * min(2**level, MAX_GROWTH) for level in range(depth)]
        self.encoder = nn.ModuleList(
            down(above, below, kernel, 2, level > 0, dropout)
            for level, (above, below) in enumerate(pairwise([inputs, *widths]))
        )
        self.decoder = nn.ModuleList(
            up(
                below * (1 if level == depth - 1 else 2),
                above,
                kernel,
                level > 0,
                None if level else nn.Tanh(),
            )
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

    def __init__(
        self, inputs: int, widths: Sequence[int], kernel: int, stride: int, dropout: float
    ) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            down(above, below, kernel, stride, level > 0, dropout)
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
    inputs: int, detail_widths: Sequence[int], scene_widths: Sequence[int], dropout: float = 0
) -> nn.ModuleList:
    """With four layers each, D1 sees 5x5 pixels and D2 sees 61x61."""
    return nn.ModuleList(
        [
            Discriminator(inputs, detail_widths, 2, 1, dropout),
            Discriminator(inputs, scene_widths, 5, 2, dropout),
        ]
    )
