"""The papers' segmenters. Each takes RGB in 0..255 and scores every pixel."""

import timm
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.segmentation.deeplabv3 import ASPP

from veilcam_lab.networks.blocks import conv_block, normalise

ATROUS_RATES = (6, 12, 18)


def _to_size_of(scores: Tensor, other: Tensor) -> Tensor:
    return functional.interpolate(scores, other.shape[2:], mode="bilinear")


class Fcn8s(nn.Module):
    """Long et al.: scores from the strides 32, 16 and 8 of an ImageNet network, summed."""

    def __init__(self, classes: int, backbone: str, width: int) -> None:
        super().__init__()
        self.backbone = timm.create_model(
            backbone, pretrained=True, features_only=True, out_indices=(-3, -2, -1)
        )
        *finer, last = self.backbone.feature_info.channels()  # type: ignore[operator, union-attr]
        self.top = nn.Sequential(
            conv_block(last, width, 3), conv_block(width, width, 1), nn.Conv2d(width, classes, 1)
        )
        self.skips = nn.ModuleList(nn.Conv2d(channels, classes, 1) for channels in finer)
        for weights in self.skips.parameters():
            nn.init.zeros_(weights)

    def forward(self, rgb: Tensor) -> Tensor:
        *finer, last = self.backbone(normalise(rgb))
        scores = self.top(last)
        for skip, features in zip(self.skips[::-1], finer[::-1], strict=True):
            scores = skip(features) + _to_size_of(scores, features)
        return _to_size_of(scores, rgb)


class DeepLabV3(nn.Module):
    """Chen et al., from random weights as in the camera study. A full ResNet has a width of 64."""

    def __init__(self, classes: int, backbone: str, width: int) -> None:
        super().__init__()
        self.backbone = timm.create_model(
            backbone,
            features_only=True,
            out_indices=(-1,),
            output_stride=16,
            channels=[width * 2**level for level in range(4)],
        )
        (last,) = self.backbone.feature_info.channels()  # type: ignore[operator, union-attr]
        self.head = nn.Sequential(
            ASPP(last, ATROUS_RATES, 4 * width), nn.Conv2d(4 * width, classes, 1)
        )

    def forward(self, rgb: Tensor) -> Tensor:
        return _to_size_of(self.head(self.backbone(normalise(rgb))[0]), rgb)
