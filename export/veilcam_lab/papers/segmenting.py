"""Trains and scores the papers' segmenters."""

from collections.abc import Iterable

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from veilcam.core.arrays import Floats, Pixels
from veilcam_lab.data.labels import UNKNOWN
from veilcam_lab.networks.blocks import to_batch
from veilcam_lab.networks.segmenters import DeepLabV3, Fcn8s
from veilcam_lab.papers.frames import Frames, Pair, class_count
from veilcam_lab.papers.study import Segmenter, Study
from veilcam_lab.scores import confusion
from veilcam_lab.sheets import contact_sheet, overlay
from veilcam_lab.training.loop import Losses, Run, descend, fit

MOST_TILT_DEGREES = 4


def _tilted(pair: Pair, rng: np.random.Generator) -> Pair:
    rgb, classes = pair
    size_wh = classes.shape[::-1]
    degrees = rng.uniform(-MOST_TILT_DEGREES, MOST_TILT_DEGREES)
    turn = cv2.getRotationMatrix2D((size_wh[0] / 2, size_wh[1] / 2), degrees, 1)
    # Not linear: its softening would teach the sharp looks a little of the blurred ones.
    return (
        cv2.warpAffine(rgb, turn, size_wh, None, cv2.INTER_NEAREST, cv2.BORDER_REPLICATE),
        cv2.warpAffine(classes, turn, size_wh, None, cv2.INTER_NEAREST, borderValue=(UNKNOWN,)),
    )


@torch.no_grad()
def segment(net: nn.Module, rgb: Pixels) -> Pixels:
    scores = net.eval()(to_batch([rgb], next(net.parameters()).device))
    return np.asarray(scores[0].max(0).indices.byte().cpu().numpy())


def score(net: nn.Module, pairs: Iterable[Pair], classes: int) -> Floats:
    return np.asarray(sum(confusion(truth, segment(net, rgb), classes) for rgb, truth in pairs))


def train_segmenter(
    run: Run[Study], name: str, kind: type[Fcn8s | DeepLabV3], stage: Segmenter, frames: Frames
) -> nn.Module:
    torch.manual_seed(run.recipe.seed)
    net = kind(class_count(run.recipe.labelled.train), stage.backbone, stage.width)
    net.to(run.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = torch.optim.AdamW(net.parameters(), fused=True)

    def step(rng: np.random.Generator) -> Losses:
        pictures, labels = zip(
            *(_tilted(frames.draw(rng), rng) for _ in range(stage.batch)), strict=True
        )
        truth = torch.from_numpy(np.stack(labels)).to(run.device).long()
        scores = net.train()(to_batch(pictures, run.device))
        loss = functional.cross_entropy(scores, truth, ignore_index=UNKNOWN)
        return descend((optimizer, {"classes": loss}))

    def sheet() -> Pixels:
        rng = np.random.default_rng(0)
        pictures = [frames.draw(rng)[0] for _ in range(4)]
        return contact_sheet([*pictures, *(overlay(one, segment(net, one)) for one in pictures)], 4)

    fit(run, name, stage, {"net": net, "optimizer": optimizer}, step, sheet)
    return net
