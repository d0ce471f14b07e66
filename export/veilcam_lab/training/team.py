"""Several processes training one network, under `torchrun`. Alone, all of this does nothing."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import torch
from torch import Tensor, distributed

T = TypeVar("T")


@contextmanager
def joined(device: torch.device) -> Iterator[None]:
    if not distributed.is_torchelastic_launched():
        yield
        return
    if device.type == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    finally:
        distributed.destroy_process_group()


def alone() -> bool:
    return not distributed.is_initialized()


def rank() -> int:
    return 0 if alone() else distributed.get_rank()


def from_leader(value: T) -> T:
    """Rank 0's value, so that machines need no shared disk for checkpoints."""
    if alone():
        return value
    parcel = [value]
    distributed.broadcast_object_list(parcel)
    return parcel[0]


def average_gradients(values: Sequence[Tensor]) -> None:
    """DistributedDataParallel cannot give two players their own gradients of one pass."""
    if alone():
        return
    gradients = [value.grad for value in values if value.grad is not None]
    flat = torch.cat([gradient.flatten() for gradient in gradients])
    distributed.all_reduce(flat)
    means = torch.split(flat / distributed.get_world_size(), [one.numel() for one in gradients])
    for gradient, mean in zip(gradients, means, strict=True):
        gradient.copy_(mean.view(gradient.shape))
