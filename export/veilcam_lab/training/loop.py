"""The loop that every stage runs: seeded, with progress, checkpoints and sample sheets."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic

import numpy as np
import torch
from PIL import Image
from rich.progress import track
from typing_extensions import TypeVar

from veilcam.core.arrays import Pixels
from veilcam.core.atomic import atomic_path
from veilcam.core.errors import VeilcamError
from veilcam_lab.recipe import Basics, Recipe, Stage
from veilcam_lab.training import team

WARM_UP_SHARE = 0.02
R = TypeVar("R", bound=Basics, default=Recipe)
Parts = Mapping[str, torch.nn.Module | torch.optim.Optimizer]  # what a checkpoint holds
Losses = Mapping[str, torch.Tensor]


@dataclass(frozen=True)
class Run(Generic[R]):
    """A recipe and the folder that holds its work."""

    recipe: R
    folder: Path

    @property
    def device(self) -> torch.device:
        wanted, cuda = self.recipe.device, torch.cuda.is_available()
        if wanted == "cuda" and not cuda:
            raise VeilcamError("device: cuda was named, but torch finds no CUDA device")
        return torch.device("cuda" if cuda and wanted != "cpu" else "cpu")

    def random(self, number: int) -> np.random.Generator:
        """Of a step or a batch, so that a resumed run equals an unbroken one."""
        return np.random.default_rng([self.recipe.seed, number, team.rank()])

    def checkpoint(self, stage: str) -> dict[str, Any]:
        path = self.folder / f"{stage}.pt"
        if not path.exists():
            raise VeilcamError(f"{path} is missing; train the {stage} stage first")
        saved: dict[str, Any] = torch.load(path, map_location="cpu")
        return saved


def fit(
    run: Run[R],
    name: str,
    stage: Stage,
    parts: Parts,
    step: Callable[[Any], Losses],
    sheet: Callable[[], Pixels],
    lessons: Callable[[range], Iterable[object]] | None = None,
) -> None:
    """Runs `step` until the stage ends, from its checkpoint if any.

    A step gets its random numbers, or what `lessons` gives for it.
    Under torchrun each process draws its own batch, and rank 0 keeps the checkpoint.
    """
    path, done, rank = run.folder / f"{name}.pt", 0, team.rank()
    if saved := team.from_leader(run.checkpoint(name) if not rank and path.exists() else None):
        done = saved["step"]
        try:
            for key, part in parts.items():
                part.load_state_dict(saved[key])
        except (RuntimeError, ValueError):
            raise VeilcamError(f"{path} is of another network; use a new run folder") from None
    optimizers = [part for part in parts.values() if isinstance(part, torch.optim.Optimizer)]
    history, steps = defaultdict(list), range(done, stage.steps)
    work = zip(steps, lessons(steps) if lessons else map(run.random, steps), strict=True)
    for index, lesson in track(work, name, stage.steps, completed=done, disable=rank > 0):
        torch.manual_seed(int(run.random(index).integers(2**62)))
        for group in (group for optimizer in optimizers for group in optimizer.param_groups):
            group["lr"] = stage.learning_rate * group.get("pace", 1) * _schedule(index, stage.steps)
        for key, value in step(lesson).items():
            history[key].append(value.item())
        if rank or ((done := index + 1) % stage.checkpoint_every and done < stage.steps):
            continue
        with atomic_path(path) as partial:
            torch.save(
                {"step": done} | {k: part.state_dict() for k, part in parts.items()}, partial
            )
        means = {key: round(float(np.mean(values)), 4) for key, values in history.items()}
        with (run.folder / f"{name}.jsonl").open("a") as log:
            print(json.dumps({"step": done} | means), file=log)
        history.clear()
        with torch.no_grad():
            Image.fromarray(sheet()).save(run.folder / f"{name}.jpg")
    for part in parts.values():  # each process has gathered its own batch statistics
        for values in part.buffers() if isinstance(part, torch.nn.Module) else ():
            values.copy_(team.from_leader(values.cpu()))


def descend(*players: tuple[torch.optim.Optimizer, Losses]) -> Losses:
    """Steps each optimizer down the sum of its own losses, and returns them all for the log."""
    for number, (optimizer, losses) in enumerate(players, 1):
        optimizer.zero_grad()
        own = [value for group in optimizer.param_groups for value in group["params"]]
        total = torch.stack(list(losses.values())).sum()
        torch.autograd.backward(total, retain_graph=number < len(players), inputs=own)
        team.average_gradients(own)
    for optimizer, _ in players:
        optimizer.step()
    return {key: loss.detach() for _, losses in players for key, loss in losses.items()}


def _schedule(index: int, steps: int) -> float:
    warm = min(1.0, (index + 1) / (WARM_UP_SHARE * steps))
    return warm * math.sqrt(1 - index / steps) * min(1.0, 3 * (1 - index / steps))
