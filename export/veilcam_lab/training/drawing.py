"""Drawing batches ahead and using them again, so that the network does not wait for its crops."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import cv2
import torch
from torch.utils.data import DataLoader

from veilcam.config.runtime import core_count
from veilcam_lab.training.targets import Batch

T = TypeVar("T")
MOST_WORKERS = 16
ECHO_GAP = 31  # new batches between two turns of one; each is held in memory for so long


def spare_cores(device: torch.device) -> int:
    """Of this process's share of the machine, those that the network leaves idle."""
    share = core_count() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    busy = torch.get_num_threads() if device.type == "cpu" else 1
    return min(max(share - busy, 0), MOST_WORKERS)


def draw_ahead(
    draw: Callable[[int], Batch], numbers: range, device: torch.device
) -> Iterator[Batch]:
    """`map` onto the device, in forked processes, which share the photos in memory."""
    batches: Iterable[Batch] = map(draw, numbers)
    if workers := spare_cores(device):
        batches = DataLoader(
            numbers,  # type: ignore[arg-type]
            batch_size=None,
            collate_fn=draw,  # type: ignore[arg-type]
            num_workers=workers,
            pin_memory=device.type == "cuda",
            multiprocessing_context="fork",
            worker_init_fn=lambda _: cv2.setNumThreads(0),  # its threads did not come along
        )
    return ([part.to(device, non_blocking=True) for part in batch] for batch in batches)


def echoed(
    draw: Callable[[range], Iterator[T]], steps: range, echo: int
) -> Iterator[tuple[T, int]]:
    """Each step's batch, and its turn: of `echo` steps the first gets a new one, the rest old ones.

    This is data echoing (Choi et al.). Which step gets which batch depends on its number alone.
    """
    reach = ECHO_GAP * (echo - 1)
    first = max(steps.start // echo - reach, 0)
    fresh, drawn = draw(range(first, -(-steps.stop // echo))), first
    recent: deque[T] = deque(maxlen=reach + 1)
    for newest, turn in (divmod(step, echo) for step in steps):
        while drawn <= newest:
            recent.append(next(fresh))
            drawn += 1
        yield recent[-1 - turn * ECHO_GAP % len(recent)], turn
