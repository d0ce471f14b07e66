"""How far the scene net's outputs are from their targets."""

from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from veilcam.core.kinds import KEEPABLE, Kind
from veilcam_lab.networks.scene import Outputs
from veilcam_lab.training.targets import Batch

CLASS_WEIGHTS = {
    Kind.BUILDING: 1.5,
    Kind.VEHICLE: 2.0,
    Kind.PERSON: 3.0,
    Kind.RIDER: 3.0,
    Kind.SIGN: 2.0,
    Kind.OBSTACLE: 2.0,
}
SCALE_QUANTILE = 0.6  # too small a scale leaks; too large a one only blurs
LEAST_PX_PER_M = 4.0
SCALE_WEIGHT, CENTRE_WEIGHT, BOX_WEIGHT = 0.6, 0.5, 0.6


@cache
def _tables(device: torch.device) -> tuple[Tensor, Tensor]:
    """For each label, its weight on each kind; and which kinds may be kept."""
    table = torch.eye(256, len(Kind)) * torch.tensor([CLASS_WEIGHTS.get(k, 1.0) for k in Kind])
    return table.to(device), table.new_tensor([kind in KEEPABLE for kind in Kind]).to(device)


def _misfit(guess: Tensor, truth: Tensor) -> Tensor:
    """One less the generalised IoU, for each cell. torchvision's would wait for the GPU."""
    (start, end), (true_start, true_end) = guess.chunk(2, 1), truth.chunk(2, 1)

    def area(start: Tensor, end: Tensor) -> Tensor:
        width, height = (end - start).clamp(min=0).unbind(1)
        return width * height

    shared = area(start.maximum(true_start), end.minimum(true_end))
    union = area(start, end) + area(true_start, true_end) - shared
    hull = area(start.minimum(true_start), end.maximum(true_end))
    return 2 - shared / union - union / hull


def scene_losses(outputs: Outputs, batch: Batch) -> dict[str, Tensor]:
    _, kinds, emphasis, px_per_m, centres, centre_weights, boxes, box_weights = batch
    table, keepable = _tables(kinds.device)
    # A cell's target is the share of each kind in it, which places edges finer than a cell.
    shares = functional.avg_pool2d(functional.embedding(kinds.long(), table).permute(0, 3, 1, 2), 2)
    weighted = shares.permute(0, 2, 3, 1) * emphasis[..., None]
    log_probabilities = outputs.kinds.permute(0, 2, 3, 1).log_softmax(3)
    should, known = weighted @ keepable, weighted.sum(3)
    total = known.sum().clamp(min=1)

    # Keeping or hiding is the decision that matters, so it is also taught by itself.
    kept = (log_probabilities.exp() @ keepable).clamp(1e-5, 1 - 1e-5)
    keep = -(should * kept.log() + (known - should) * (1 - kept).log()).sum()

    counts = should * px_per_m.isfinite()
    short = px_per_m.nan_to_num(1).clamp(min=LEAST_PX_PER_M).log2() - outputs.log2_px_per_m[:, 0]
    pinball = torch.maximum(SCALE_QUANTILE * short, (SCALE_QUANTILE - 1) * short)

    misfit, objects = _misfit(outputs.boxes, boxes), box_weights.sum().clamp(min=4)
    # Quality focal loss (Li et al.): a centre scores by how well its box fits.
    fit = (1 - misfit.detach()).clamp(0, 1) * (box_weights > 0)
    wanted = centres * (0.5 + 0.5 * fit[:, None])
    surprise = functional.binary_cross_entropy_with_logits(
        outputs.objects, wanted, reduction="none"
    )
    focal = surprise * (outputs.objects.sigmoid() - wanted) ** 2 * centre_weights
    return {
        "classes": -(weighted * log_probabilities).sum() / total,
        "keep": keep / total,
        "scale": SCALE_WEIGHT * (pinball * counts).sum() / counts.sum().clamp(min=1),
        "centres": CENTRE_WEIGHT * focal.sum() / objects,
        "boxes": BOX_WEIGHT * (misfit * box_weights).sum() / objects,
    }
