"""A small head on DINOv2's frozen features, fitted on whatever is known of each pixel."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch.nn import functional

from veilcam.core.arrays import Flags, Floats, Pixels
from veilcam.core.kinds import GROUND, KEEPABLE, PEOPLE, TRAFFIC, Kind
from veilcam_lab.data.labels import NO_TRAFFIC, UNKNOWN
from veilcam_lab.data.sets import resize_pair
from veilcam_lab.networks.blocks import to_batch
from veilcam_lab.networks.teacher import CELLS_PER_PATCH, TeacherHead
from veilcam_lab.sheets import contact_sheet, overlay
from veilcam_lab.training.loop import Losses, Run, descend, fit

CROP_PATCHES = 16
CLASS_WEIGHTS = {Kind.PERSON: 2.5, Kind.RIDER: 2.5, Kind.SIGN: 1.5, Kind.OTHER: 1.3}


@dataclass(frozen=True)
class Encoded:
    """A picture as the head sees it. `guide` and `possible` have several cells to a patch."""

    features: Floats
    guide: Pixels
    possible: Flags

    @classmethod
    def of(cls, features: Floats, rgb: Pixels, kinds: Pixels, level: bool = True) -> "Encoded":
        rows, columns = (side * CELLS_PER_PATCH for side in features.shape[:2])
        guide, kinds = resize_pair(rgb, kinds, (columns, rows))
        return cls(features, guide, possible_kinds(kinds, level))

    def crop(self, side: int, shift: Floats, rng: np.random.Generator) -> "Encoded":
        top, left = (rng.integers(length - side + 1) for length in self.features.shape[:2])
        patches, cells = (
            np.s_[top * n : (top + side) * n, left * n : (left + side) * n]
            for n in (1, CELLS_PER_PATCH)
        )
        return Encoded(self.features[patches] + shift, self.guide[cells], self.possible[cells])


def possible_kinds(kinds: Pixels, level: bool = True) -> Flags:
    """What each pixel may be: its label, or else whatever its height in the frame allows.

    A camera that is not known to be `level` may look down, and see ground anywhere.
    """
    possible = np.ones((*kinds.shape, len(Kind)), bool)
    rows, columns = kinds.shape
    possible[: rows // 5, :, list(GROUND)] = not level
    possible[rows * 3 // 4 :, :, Kind.SKY] = False
    possible[rows * 5 // 6 :, columns // 3 : -columns // 3, [Kind.BUILDING, Kind.PLANT]] = False
    possible[..., list(TRAFFIC)] &= (kinds != NO_TRAFFIC)[..., None]
    labelled = kinds[..., None] < len(Kind)
    return np.where(labelled, kinds[..., None] == np.arange(len(Kind)), possible)


def _scores(head: TeacherHead, batch: list[Encoded]) -> torch.Tensor:
    device = next(head.parameters()).device
    features = to_batch([one.features for one in batch], device)
    scores: torch.Tensor = head(features, to_batch([one.guide for one in batch], device))
    return scores


@torch.no_grad()
def label(head: TeacherHead, picture: Encoded, confidence: float) -> Pixels:
    """The head's sure guesses, among the kinds that each pixel may be."""
    scores = _scores(head.eval(), [picture]).cpu()
    coarse = scores.masked_fill(to_batch([picture.possible]) == 0, -1e4).softmax(1)
    probabilities = functional.interpolate(coarse, None, 3, "bilinear")[0].contiguous().numpy()
    # Doubt between night sky and wall, or between road and pavement, changes no decision.
    for group in ([kind for kind in Kind if kind not in KEEPABLE], list(GROUND), list(PEOPLE)):
        probabilities[group] = (
            probabilities[group] == probabilities[group].max(0)
        ) * probabilities[group].sum(0)
    sure = probabilities.max(0) > confidence
    kinds: Pixels = np.where(sure, probabilities.argmax(0), UNKNOWN).astype(np.uint8)
    # The head sees scenery in a vehicle's windows.
    vehicles = (kinds == Kind.VEHICLE).astype(np.uint8)
    outlines = cv2.findContours(vehicles, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    inside = cv2.drawContours(vehicles, outlines, -1, (1,), cv2.FILLED) > 0
    kinds[inside & ~np.isin(kinds, (*GROUND, *PEOPLE))] = Kind.VEHICLE
    return kinds


@torch.no_grad()
def segment(head: TeacherHead, picture: Encoded) -> Pixels:
    """The best guess everywhere, with no help from labels or position."""
    scores = functional.interpolate(_scores(head.eval(), [picture]), None, 2, "bilinear")
    return scores[0].argmax(0).byte().cpu().numpy()


def fit_head(run: Run, groups: list[list[Encoded]], weights: list[float]) -> TeacherHead:
    """Each step draws from the groups by their weights."""
    stage, device = run.recipe.teacher, run.device
    pictures = [one for group in groups for one in group]
    looks = np.array([one.features[::2, ::2].mean((0, 1), np.float32) for one in pictures])
    side = min(CROP_PATCHES, *(min(one.features.shape[:2]) for one in pictures))
    torch.manual_seed(run.recipe.seed)
    head = TeacherHead(looks.shape[1]).to(device)
    optimizer = torch.optim.AdamW(head.parameters(), weight_decay=0.05)
    stakes = torch.tensor([CLASS_WEIGHTS.get(kind, 1.0) for kind in Kind], device=device)

    def draw(rng: np.random.Generator) -> Encoded:
        group = groups[rng.choice(len(groups), p=np.divide(weights, sum(weights)))]
        # Part of every feature is the look of its whole photo; the head must learn to ignore it.
        shift = np.subtract(*rng.choice(looks, 2)) * rng.uniform(0, 1)
        return group[rng.integers(len(group))].crop(side, shift, rng)

    def step(rng: np.random.Generator) -> Losses:
        batch = [draw(rng) for _ in range(stage.batch)]
        possible = to_batch([one.possible for one in batch], device)
        probabilities = (_scores(head.train(), batch).softmax(1) * possible).sum(1)
        weight = (possible * stakes[:, None, None]).sum(1) / possible.sum(1)
        return descend((optimizer, {"classes": -(weight * (probabilities + 1e-6).log()).mean()}))

    def sheet() -> Pixels:
        shown = pictures[:: -(-len(pictures) // 36)]
        cells = [overlay(one.guide, label(head, one, stage.confidence)) for one in shown]
        return contact_sheet(cells, 6, (256, 176))

    fit(run, "teacher", stage, {"head": head, "optimizer": optimizer}, step, sheet)
    return head
