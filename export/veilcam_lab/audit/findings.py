"""One figure of the audit, with its control, its uncertainty and its limit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

Z_95 = 1.96
RESAMPLES = 1000


class NotMeasured(Exception):
    """The data cannot show this; the message says what is lacking."""


@dataclass(frozen=True)
class Figure:
    value: float
    count: int
    interval: tuple[float, float] | None = None  # 95%


def rate(hits: Sequence[bool] | np.ndarray) -> Figure:
    """With Wilson's interval."""
    if not (count := len(hits)):
        raise NotMeasured("there is nothing to count")
    share, spread = float(np.mean(hits)), Z_95**2 / count
    middle = (share + spread / 2) / (1 + spread)
    half = math.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    return Figure(share, count, (max(middle - half, 0), min(middle + half, 1)))


def ratio(pairs: Sequence[tuple[float, float]] | np.ndarray) -> Figure:
    """One sum over another. The interval resamples frames, as pixels are not independent."""
    values = np.array(pairs, float).reshape(-1, 2)
    if not values[:, 1].sum():
        raise NotMeasured("there is nothing to count")
    picks = np.random.default_rng(0).integers(len(values), size=(RESAMPLES, len(values)))
    parts, wholes = values[picks].sum(1).T
    ratios = parts / np.maximum(wholes, 1e-9)
    low, high = np.quantile(ratios, (0.025, 0.975))
    return Figure(float(values[:, 0].sum() / values[:, 1].sum()), len(values), (low, high))


@dataclass(frozen=True)
class Finding:
    name: str
    released: Figure
    raw: float | None = None  # the same measure on raw frames
    at_most: float | None = None
    at_least: float | None = None
    chance: float | None = None
    percent: bool = True
    is_attack: bool = False  # one that fails on raw frames too proves nothing
    note: str = ""

    @property
    def verdict(self) -> str:
        if self.at_most is None and self.at_least is None:
            return "reported"
        value = self.released.value
        above, below = (
            self.at_most is not None and value > self.at_most,
            value < (self.at_least or -math.inf),
        )
        if above or below:
            return "missed"
        return "not measured" if self.is_attack and not self.raw else "held"
