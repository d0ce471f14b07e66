"""ADGAN's loss terms (Xiong et al., equations 7, 9 and 10), for pictures in -1..1."""

import torch
from torch import Tensor
from torch.nn import functional

SSIM_WINDOW_PX = 7
SSIM_C1, SSIM_C2 = (0.01 * 2) ** 2, (0.03 * 2) ** 2
LEAST_DISTANCE = 0.01


def _miss(verdicts: list[Tensor], real: bool) -> Tensor:
    return torch.stack([functional.softplus(-v if real else v).mean() for v in verdicts]).sum()


def contest(on_real: list[Tensor], on_fake: list[Tensor]) -> tuple[Tensor, Tensor]:
    """The generator's loss and the discriminators', from each discriminator's verdicts."""
    return _miss(on_fake, True), _miss(on_real, True) + _miss(on_fake, False)


def similarity(a: Tensor, b: Tensor) -> Tensor:
    """One less the mean structural similarity."""
    moments = torch.cat([a, b, a * a + b * b, a * b], 1)
    mean_a, mean_b, squares, product = functional.avg_pool2d(moments, SSIM_WINDOW_PX, 2).chunk(4, 1)
    variances = squares - mean_a**2 - mean_b**2
    structure = (2 * (product - mean_a * mean_b) + SSIM_C2) / (variances + SSIM_C2)
    light_a, light_b = mean_a + 1, mean_b + 1  # SSIM's luminance needs black at zero
    luminance = (2 * light_a * light_b + SSIM_C1) / (light_a**2 + light_b**2 + SSIM_C1)
    return 1 - (luminance * structure).mean()


def distance(painted: Tensor, real: Tensor, private: Tensor) -> Tensor:
    """The mean L1 distance on private pixels."""
    return ((painted - real).abs().mean(1, True) * private).sum() / private.sum().clamp(min=1)


def privacy(painted: Tensor, real: Tensor, private: Tensor) -> Tensor:
    """The inverse of that distance; zero when no pixel is private."""
    return private.any() / (distance(painted, real, private) + LEAST_DISTANCE)


def feature_gap(painted: list[Tensor], real: list[Tensor]) -> Tensor:
    """Not in the paper: matching a discriminator's features steadies a short training run."""
    pairs = zip(painted[:-1], real[:-1], strict=True)
    return torch.stack([functional.l1_loss(a, b.detach()) for a, b in pairs]).mean()
