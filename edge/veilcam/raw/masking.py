"""Turns the net's view and the policy into a plan: which cells are kept, and how blurred."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from veilcam.config.calibration import Calibration
from veilcam.config.policy import LEAST_CONFIDENCE, Policy, Region
from veilcam.core.arrays import Floats, Pixels
from veilcam.core.kinds import GROUND, KEEPABLE, ROAD_USERS, TRAFFIC, Kind, ObjectKind
from veilcam.raw.bands import input_rows, unsqueeze
from veilcam.raw.detection import Sighting
from veilcam.raw.segmentation import Segmentation
from veilcam.release.cells import Cells

# The net underrates very close things, of which it has seen few. Past this scale, in mean sides of
# the frame per metre, the blur grows faster than the scale.
CLOSE_UP_SCALE, CLOSE_UP_POWER = 0.36, 0.7
# Least blur, as shares of the frame's mean side.
UNMEASURED_BLUR = 1 / 80  # on kinds whose scale the net is not taught
EDGE_BLUR = 1 / 70  # along the edges, where dashcams write their position
EDGE_SHARE = 0.08
COARSE_MASK_BLUR = 3.0  # in grid steps; under wider blur the mask is smoothed to match
KEPT_SCENERY_STAKE = 0.12  # its own is the harm of showing it; once kept, losing some does little
SHOWN_SHARE = 0.85  # of a road user's box: the ellipse that is kept whatever its pixels' kinds
TALLEST_M = {ObjectKind.PERSON: 1.9, ObjectKind.RIDER: 2.0, ObjectKind.VEHICLE: 3.5}
_NEAR = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class MaskPlan:
    cells: Cells
    mask: Pixels  # per cell, 255 where kept
    ground: Pixels  # on a coarser grid, as are the next three: 255 on kept road and pavement
    traffic: Pixels  # 1 on road users
    px_per_m: Floats  # margin included
    blur_px: Floats  # the width of the blur circle
    sightings: Sequence[Sighting] = ()


def _totals(view: Segmentation, *weights: Sequence[float]) -> Floats:
    """For each row of weights, the kinds' probabilities summed by it."""
    flat = np.array(weights, np.float32) @ view.probabilities.reshape(len(Kind), -1)
    return flat.reshape(-1, *view.px_per_m.shape)


def _among(kinds: Sequence[Kind]) -> list[float]:
    return [float(kind in kinds) for kind in Kind]


def _road_users(
    view: Segmentation, cells: Cells, policy: Policy, calibration: Calibration
) -> Floats:
    """Where a road user may be, the least scale that its box allows; elsewhere zero."""
    least_scores = {
        kind: score * policy.confidence / LEAST_CONFIDENCE
        for kind in ROAD_USERS
        if kind.pixels in policy.kept_kinds
        and (score := calibration.shown_scores.get(kind.name.lower()))
    }
    shown = [one for one in view.detections if one.score >= least_scores.get(one.kind, math.inf)]
    scales = np.zeros_like(view.px_per_m)
    boxes = np.array([one.box for one in shown]).reshape(-1, 4) / (cells.frame_wh * 2)
    boxes[:, 1::2] = input_rows(boxes[:, 1::2], view.framing)
    boxes *= scales.shape[::-1] * 2
    least = [(one.box[3] - one.box[1]) / TALLEST_M[one.kind] + 1 for one in shown]
    for scale, (left, top, right, bottom) in sorted(zip(least, boxes.tolist(), strict=True)):
        centre = (left + right - 1) / 2, (top + bottom - 1) / 2
        # OpenCV draws it about one step larger than asked.
        axes = max((right - left) * SHOWN_SHARE - 1, 0), max((bottom - top) * SHOWN_SHARE - 1, 0)
        cv2.ellipse(scales, (centre, axes, 0), (scale,), cv2.FILLED)
    return scales


def _blur_px(
    view: Segmentation,
    px_per_m: Floats,
    policy: Policy,
    calibration: Calibration,
    mean_side_px: float,
) -> Floats:
    """Focused at infinity, a lens draws its aperture on every object, however far."""
    blur = px_per_m * np.float32(policy.aperture_mm / 1000)
    close = px_per_m > CLOSE_UP_SCALE * mean_side_px
    blur[close] *= (px_per_m[close] / (CLOSE_UP_SCALE * mean_side_px)) ** CLOSE_UP_POWER
    for name, factor in calibration.extra_blur.items():
        blur *= 1 + (factor - 1) * np.minimum(2 * view.probabilities[Kind[name.upper()]], 1)
    if unmeasured := [kind for kind in policy.kept_kinds if kind not in KEEPABLE]:
        least = (_totals(view, _among(unmeasured))[0] > 0.4) * (UNMEASURED_BLUR * mean_side_px)
        np.maximum(blur, least, out=blur)
    top, bottom = input_rows(np.array((EDGE_SHARE, 1 - EDGE_SHARE)), view.framing) * len(blur)
    columns = math.ceil(blur.shape[1] * EDGE_SHARE)
    for edge in (
        blur[: math.ceil(top)],
        blur[int(bottom) :],
        blur[:, :columns],
        blur[:, -columns:],
    ):
        np.maximum(edge, EDGE_BLUR * mean_side_px, out=edge)
    return blur


def make_plan(
    view: Segmentation,
    cells: Cells,
    policy: Policy,
    calibration: Calibration,
    hidden_regions: Sequence[Region],
) -> MaskPlan:
    kinds, mean_side_px = policy.kept_kinds, math.sqrt(math.prod(cells.frame_wh))
    stakes = [calibration.stakes[kind.name.lower()] for kind in Kind]
    for kind in set(kinds).difference(KEEPABLE):
        stakes[kind] = min(stakes[kind], KEPT_SCENERY_STAKE)
    wanted, every, ground, upright, traffic, left_out = _totals(
        view,
        [stake * (kind in kinds) for kind, stake in zip(Kind, stakes, strict=True)],
        stakes,
        _among([kind for kind in GROUND if kind in kinds]),
        _among([kind for kind in kinds if kind not in GROUND]),
        _among(TRAFFIC),
        _among([kind for kind in TRAFFIC if kind not in kinds]),
    )
    boxed = _road_users(view, cells, policy, calibration)
    px_per_m = np.maximum(view.px_per_m * calibration.scale_margin, boxed)
    # To the net a very close bumper looks like any panel, but its share of the frame tells.
    vehicles = view.probabilities[Kind.VEHICLE]
    least_scale = calibration.filling_scale * mean_side_px * cv2.mean(vehicles)[0] ** 4
    np.maximum(px_per_m, least_scale, out=px_per_m, where=ground + traffic - vehicles < 0.5)
    blur_px = _blur_px(view, px_per_m, policy, calibration, mean_side_px)

    sureness = (wanted / (every + 1e-6)).clip(0, 1)
    close = blur_px > COARSE_MASK_BLUR * mean_side_px / math.sqrt(sureness.size)
    sureness = np.where(close, cv2.blur(sureness, (5, 5)), sureness)
    sureness[(boxed > 0) & (left_out < 0.5)] = 1  # doubt about a road user shows it
    rows = unsqueeze(
        cv2.convertScaleAbs(sureness, alpha=255), view.framing, cells.size_wh[1], cv2.INTER_LINEAR
    )
    mask = cv2.threshold(
        cv2.resize(rows, cells.size_wh), policy.confidence * 255, 255, cv2.THRESH_BINARY
    )[1]
    for region in hidden_regions:
        mask[cells.covering(region)] = 0

    # Each spot takes the most blur of the kept spots around it, since edges are uncertain.
    trusted = cv2.dilate(blur_px * (sureness > policy.confidence), _NEAR)
    blur_px = np.where(trusted > 0, trusted, blur_px)
    on_ground = (ground > 0.5) & (boxed == 0)
    # Pavement and kerb are spared too: under the road's blur a segmenter takes them for road.
    spared = cv2.dilate(traffic, _NEAR) > 0.3
    spared |= cv2.dilate(view.probabilities[Kind.PAVEMENT], _NEAR) > 0.4
    blur_px = np.where(on_ground & ~spared, blur_px * calibration.road_blur, blur_px)
    # Far markings would stay sharp, and they tell the place.
    bare = (cv2.dilate(upright + boxed, _NEAR) < 0.3) & ~spared
    np.maximum(blur_px, calibration.least_road_blur * mean_side_px, out=blur_px, where=bare)

    even_rows = round(len(sureness) / view.framing.squeeze)
    on_traffic = (traffic > 0.5) | (boxed > 0)
    on_ground, on_traffic, px_per_m, blur_px = (
        unsqueeze(plane, view.framing, even_rows)
        for plane in (on_ground.view(np.uint8), on_traffic.view(np.uint8), px_per_m, blur_px)
    )
    kept = cv2.resize(mask, on_ground.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return MaskPlan(cells, mask, kept * on_ground, on_traffic, px_per_m, blur_px)
