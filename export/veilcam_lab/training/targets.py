"""What the scene net should say of a crop, cell by cell, and how much each cell counts."""

from typing import NamedTuple

import cv2
import numpy as np
import torch

from veilcam.config.framing import OBJECT_STRIDE_PX, Framing
from veilcam.core.arrays import Floats
from veilcam.core.kinds import ROAD_USERS, TRAFFIC, ObjectKind
from veilcam.raw.bands import input_rows, squeeze
from veilcam_lab.data.boxes import Boxes, area, sizes
from veilcam_lab.data.examples import Example
from veilcam_lab.recipe import Round

ALIKE_BELOW_PX = 48 * 48  # every smaller object counts as much as one of this area
MOST_EMPHASIS = 10.0
SPREAD = 1 / 6  # of an object's size: how far from its centre it is taught
LEAST_SPREAD_PX = 3.0
LEAST_BOX_PX = 6  # a smaller object is not listed
Batch = list[torch.Tensor]  # the fields of Targets, each stacked


class Targets(NamedTuple):
    rgb: Floats
    kinds: Floats  # at half the size
    emphasis: Floats  # at a quarter, as is the next
    px_per_m: Floats
    centres: Floats  # at an eighth, as are the rest: 1 at an object's centre, for each kind
    centre_weights: Floats
    boxes: Floats
    box_weights: Floats


def _emphasis(boxes: Boxes, shape: tuple[int, int]) -> Floats:
    """Around the object too, or its outline would swell."""
    weights = np.ones(shape, np.float32)
    for box in boxes[boxes["sure"] & np.isin(boxes["kind"], ROAD_USERS)]:
        around = weights[area(box["xyxy"] / 4, 0.2)]
        np.maximum(
            around, np.clip(ALIKE_BELOW_PX / sizes(box).prod(), 1, MOST_EMPHASIS), out=around
        )
    return weights


def _objects(
    boxes: Boxes, traffic: Floats, plateau: float, rare_weight: float
) -> tuple[Floats, Floats, Floats, Floats]:
    rows, columns = traffic.shape
    x, y = (
        (np.arange(side, dtype=np.float32) + 0.5) * OBJECT_STRIDE_PX for side in (columns, rows)
    )
    centres, weights = np.zeros((2, len(ObjectKind), rows, columns), np.float32)
    corners, box_weights = np.zeros((4, rows, columns), np.float32), np.zeros_like(weights[0])
    weights[:] = 1
    weights[: len(ROAD_USERS), traffic] = 0  # traffic that nobody boxed
    by_kind = np.full(len(ObjectKind), rare_weight, np.float32)
    by_kind[ObjectKind.VEHICLE] = 1
    sure = boxes["sure"] & (sizes(boxes).max(1, initial=0) >= LEAST_BOX_PX)
    for box in boxes[~sure]:
        weights[box["kind"]][area(box["xyxy"] / OBJECT_STRIDE_PX)] = 0
    boxes = boxes[sure]
    for box in boxes[
        np.argsort(-sizes(boxes).prod(1))
    ]:  # a small one wins the cells that it shares
        (left, top, right, bottom), kind = box["xyxy"], box["kind"]
        cells = down, across = area(box["xyxy"] / OBJECT_STRIDE_PX)
        spread = np.maximum(sizes(box) * SPREAD, LEAST_SPREAD_PX)
        apart = ((x[across] - (left + right) / 2) / spread[0]) ** 2
        apart = apart + ((y[down, None] - (top + bottom) / 2) / spread[1]) ** 2
        bell = np.exp((apart.min() - apart) / 2)
        weights[: len(ROAD_USERS), down, across] = np.maximum(
            weights[: len(ROAD_USERS), down, across], 0.2
        )
        weights[kind][cells] = np.where(
            bell >= centres[kind][cells], bell.sum() ** -0.5, weights[kind][cells]
        )
        centres[kind][cells] = np.maximum(centres[kind][cells], bell)
        near = (bell > 0.2) & (bell >= centres[:, down, across].max(0) * 0.8)
        box_weights[cells][near] = by_kind[kind] * bell[near] / bell[bell > 0.2].sum()
        corners[:, down, across][:, near] = box["xyxy"][:, None]
    corners[0::2] -= x
    corners[1::2] -= y[:, None]
    weights *= by_kind[:, None, None]
    return np.minimum(centres * np.float32(plateau), 1), weights, corners, box_weights


def make_targets(
    example: Example, framing: Framing, size_wh: tuple[int, int], stage: Round
) -> Targets:
    """Squeezes the crop to `size_wh`, as the device does a frame."""
    width, height = size_wh

    def coarse(layer: Floats, stride: int) -> Floats:
        return squeeze(layer, framing, (width // stride, height // stride), cv2.INTER_NEAREST_EXACT)

    boxes = example.boxes.copy()
    boxes["xyxy"][:, 1::2] = (
        input_rows(boxes["xyxy"][:, 1::2] / len(example.kinds), framing) * height
    )
    kinds = coarse(example.kinds, 2)
    return Targets(
        squeeze(example.rgb, framing, size_wh),
        kinds,
        _emphasis(boxes, (height // 4, width // 4)),
        coarse(example.px_per_m, 4),
        *_objects(
            boxes, np.isin(kinds[2::4, 2::4], TRAFFIC), stage.centre_plateau, stage.rare_weight
        ),
    )


def stacked(crops: list[Targets]) -> Batch:
    return [torch.from_numpy(np.stack(part)) for part in zip(*crops, strict=True)]


def mirrored(batch: Batch) -> Batch:
    rgb, *maps = batch
    *maps, boxes, box_weights = (one.flip(-1) for one in maps)
    left, top, right, bottom = boxes.unbind(1)
    return [rgb.flip(2), *maps, torch.stack([-right, top, -left, bottom], 1), box_weights]
