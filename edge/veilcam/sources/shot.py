"""What every source yields."""

from collections.abc import Callable
from dataclasses import dataclass

from veilcam.arrays import Bytes


@dataclass(frozen=True)
class Shot:
    rgb: Callable[[], Bytes]  # called only for the frames that are not skipped
    interval_s: float = 0  # until the next one, if known
