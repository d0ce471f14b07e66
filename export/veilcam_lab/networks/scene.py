"""The scene net: a MobileNetV4 backbone under a small feature pyramid."""

from typing import NamedTuple

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from veilcam.config.framing import OBJECT_STRIDE_PX
from veilcam.core.kinds import Kind, ObjectKind
from veilcam_lab.networks.blocks import IMAGENET_MEAN, conv_block, normalise
from veilcam_lab.networks.depthwise import speed_up_depthwise

USUAL_LOG2_SCALE = 5.0
USUAL_BOX_PX = 20.0
RARE_LOGIT = -4.0  # few cells hold an object


class Outputs(NamedTuple):
    """The first two at a quarter of the input's size, the others at an eighth."""

    kinds: Tensor  # logits
    log2_px_per_m: Tensor
    objects: Tensor  # logits of an object's centre being here
    boxes: Tensor  # left, top, right and bottom, in pixels from the cell's centre


def _double(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="bilinear")


class SceneNet(nn.Module):
    """RGB in 0..255 to what is where, and how large."""

    def __init__(self, backbone: str, width: int, pretrained: bool = True) -> None:
        super().__init__()
        model = timm.create_model(backbone, pretrained=pretrained)
        # The last stage only widens features for ImageNet's classifier.
        first, *stages = list(model.get_submodule("blocks").children())[:-1]
        self.stem = nn.Sequential(
            model.get_submodule("conv_stem"), model.get_submodule("bn1"), first
        )
        self.stem.requires_grad_(False)  # unless a round asks: it is dear to train on a CPU
        self.mean: Tensor = nn.Buffer(torch.tensor(IMAGENET_MEAN), persistent=False)
        self.stages = nn.ModuleList(stages)
        speed_up_depthwise(self.stages)
        with torch.no_grad():
            self.eval()
            channels = [level.shape[1] for level in self._pyramid(torch.zeros(1, 3, 64, 64))]
        widths = [width // 2, width, width * 4 // 3, width * 4 // 3]
        self.across = nn.ModuleList(map(conv_block, channels, widths, [1] * 4))
        self.mix = nn.ModuleList(conv_block(size, size, 3) for size in widths)
        self.narrow = nn.ModuleList(map(conv_block, widths[1:], widths[:-1], [1] * 3))
        self.scores = nn.Conv2d(widths[0], len(Kind), 1)
        # Depthwise, since one more full convolution at this size costs a tenth of the whole net.
        self.neck = nn.Sequential(
            conv_block(width, width, 3, groups=width), conv_block(width, widths[2], 1)
        )
        self.scale, self.objects, self.boxes = (
            nn.Conv2d(widths[2], n, 1) for n in (1, len(ObjectKind), 4)
        )
        assert self.objects.bias is not None
        nn.init.constant_(self.objects.bias, RARE_LOGIT)
        self.train()

    def train(self, mode: bool = True) -> "SceneNet":
        super().train(mode)
        self.stem.train(mode and self.stem.get_parameter("0.weight").requires_grad)
        return self

    @torch.no_grad()
    def use_one_mean(self) -> None:
        """Moves the channels' differences into the stem: in ONNX, three means cost 2 ms."""
        weights = self.stem.get_parameter("0.weight").sum((2, 3))
        offsets = normalise(self.mean[1:2], self.mean).flatten()
        self.stem.get_buffer("1.running_mean").sub_(weights @ offsets)
        self.mean = self.mean[1:2].clone()

    def _pyramid(self, rgb: Tensor) -> list[Tensor]:
        """Features at the strides 4, 8, 16 and 32."""
        levels = [self.stem(normalise(rgb, self.mean))]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        return levels

    def forward(self, rgb: Tensor) -> Outputs:
        levels = self._pyramid(rgb)
        mixed = [self.mix[3](self.across[3](levels[3]))]
        for index in (2, 1, 0):
            coarse = _double(self.narrow[index](mixed[-1]))
            mixed.append(self.mix[index](self.across[index](levels[index]) + coarse))
        neck = self.neck(mixed[-2])
        shift, log_size = self.boxes(neck).float().split(2, 1)
        half = log_size.clamp(-3, 4).exp() * (USUAL_BOX_PX / 2)
        centre = shift * (half + OBJECT_STRIDE_PX / 2)
        return Outputs(
            self.scores(mixed[-1]).float(),
            _double(self.scale(neck).float()) + USUAL_LOG2_SCALE,
            self.objects(neck).float(),
            torch.cat([centre - half, centre + half], 1),
        )
