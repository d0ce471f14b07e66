"""Drawing batches ahead on spare cores, so that the network does not wait for its crops."""

import os
from collections.abc import Callable, Iterable
from typing import TypeVar

import cv2
import torch
from torch.utils.data import DataLoader

from veilcam.config.runtime import core_count

T = TypeVar("T")
MOST_WORKERS = 16


def spare_cores(device: torch.device) -> int:
    """Of this process's share of the machine, those that the network leaves idle."""
    share = core_count() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    busy = torch.get_num_threads() if device.type == "cpu" else 1
    return min(max(share - busy, 0), MOST_WORKERS)


def draw_ahead(draw: Callable[[int], T], steps: range, workers: int) -> Iterable[T]:
    """`map`, in forked processes, which share the photos in memory."""
    if not workers:
        return map(draw, steps)
    return DataLoader(
        steps,  # type: ignore[arg-type]
        batch_size=None,
        collate_fn=draw,  # type: ignore[arg-type]
        num_workers=workers,
        multiprocessing_context="fork",
        worker_init_fn=lambda _: cv2.setNumThreads(0),  # its threads did not come along
    )
