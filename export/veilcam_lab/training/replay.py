"""A training step as CUDA graphs: so small a net takes longer to launch than to run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from veilcam_lab.training.loop import Losses

Step = Callable[[list[Tensor]], Losses]


class Replay:
    """Each shape of batch runs plainly once, is recorded the next time, and is then replayed.

    `step` must never wait for the GPU, nor copy anything to it.
    """

    def __init__(self, step: Step, optimizer: torch.optim.Optimizer) -> None:
        self._step, self._optimizer = step, optimizer
        self._rates = torch.zeros(len(optimizer.param_groups), device="cuda")
        self._stream, self._memory = torch.cuda.Stream(), torch.cuda.graph_pool_handle()  # type: ignore[no-untyped-call]
        self._inputs: dict[torch.Size, list[Tensor]] = {}
        self._graphs: dict[torch.Size, tuple[torch.cuda.CUDAGraph, Losses]] = {}

    def __call__(self, batch: list[Tensor]) -> Losses:
        for rate, group in zip(self._rates, self._optimizer.param_groups, strict=True):
            rate.fill_(group["lr"])
        if (shape := batch[0].shape) not in self._inputs:
            self._inputs[shape] = [part.clone() for part in batch]
            with self._recordable(), torch.cuda.stream(self._stream):
                return self._step(batch)
        for fixed, part in zip(self._inputs[shape], batch, strict=True):
            fixed.copy_(part)
        if shape not in self._graphs:
            graph = torch.cuda.CUDAGraph()
            # Another thread goes on pinning batches meanwhile.
            recording = torch.cuda.graph(graph, self._memory, self._stream, "thread_local")
            with self._recordable(), recording:
                self._graphs[shape] = graph, self._step(self._inputs[shape])
        graph, losses = self._graphs[shape]
        graph.replay()
        return losses

    @contextmanager
    def _recordable(self) -> Iterator[None]:
        """Only for the while, so that a checkpoint goes on with a CPU too."""
        for state in self._optimizer.state.values():
            if "step" in state:
                state["step"] = state["step"].cuda()
        groups = self._optimizer.param_groups
        plain = [{key: group[key] for key in ("lr", "capturable")} for group in groups]
        for group, rate in zip(groups, self._rates, strict=True):
            group.update(lr=rate, capturable=True)
        torch.cuda.synchronize()
        yield
        torch.cuda.synchronize()
        for group, settings in zip(groups, plain, strict=True):
            group.update(settings)
