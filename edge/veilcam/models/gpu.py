"""A model on a GPU: fixed shapes, one run for the cameras that wait, and TensorRT once built."""

import dataclasses
import logging
import shutil
import tempfile
import threading
from collections import deque
from concurrent.futures import Future
from pathlib import Path

import numpy as np

from veilcam.arrays import Bytes, Floats
from veilcam.errors import VeilcamError, describe
from veilcam.models.engine import Blueprint, Engine
from veilcam.models.session import Session

BATCH = 4  # each size needs an engine, so there are two: one frame, and this
MOST_SHAPES = 4  # a folder of photos has too many to build an engine for each
MOST_DRIFT = 0.03  # of an output's mean size, between fp16 and the plain run

_BUILDING = threading.Lock()  # a build takes gigabytes, so one at a time
log = logging.getLogger("veilcam")
Shape = tuple[int, ...]


@dataclasses.dataclass(frozen=True)
class Upgrade:
    """The provider that takes over each shape once its engine is built."""

    provider: str
    cache: Path | None
    required: bool  # named in the config, so its failure is an error and not a warning


class GpuNetwork:
    def __init__(self, plain: Session, model: bytes, upgrade: Upgrade | None) -> None:
        self._plain, self._model, self._upgrade = plain, model, upgrade
        self._batches = isinstance(plain.input.shape[0], str)  # the export may have fixed it at 1
        self._waiting: dict[Shape, deque[tuple[Bytes | Floats, Future[list[Floats]]]]] = {}
        self._engines: dict[Shape, Engine] = {}
        self._turn = threading.Lock()
        self._fault: str | None = None
        self.provider = plain.provider  # of the newest run

    def __call__(self, one: Bytes | Floats) -> list[Floats]:
        if self._fault:
            raise VeilcamError(self._fault)
        if one.shape not in self._waiting and len(self._waiting) >= MOST_SHAPES:
            return self._plain(one)
        # Nobody waits for company: whoever gets the GPU takes along all who queued meanwhile.
        queue = self._waiting.setdefault(one.shape, deque())
        queue.append((one, result := Future[list[Floats]]()))
        with self._turn:
            while not result.done():
                count = min(len(queue), BATCH if self._batches else 1)
                inputs, results = zip(*(queue.popleft() for _ in range(count)), strict=True)
                try:
                    for waiter, outputs in zip(results, self._run(list(inputs)), strict=True):
                        waiter.set_result(outputs)
                except Exception as error:
                    for waiter in results:
                        waiter.set_exception(error)
        return self._plain.checked(result.result())

    def _run(self, inputs: list[Bytes | Floats]) -> list[list[Floats]]:
        shape = (1 if len(inputs) == 1 else BATCH, *inputs[0].shape)
        if shape not in self._engines:
            axes = zip(self._plain.input.shape, shape, strict=True)
            sizes = {axis: size for axis, size in axes if isinstance(axis, str)}
            providers = tuple(dict.fromkeys((self._plain.provider, "cpu")))
            blueprint = Blueprint(self._plain.name, self._model, providers, sizes)
            self._engines[shape] = Engine(blueprint.session())
            if self._upgrade:
                work = (self._upgrade, blueprint, shape, inputs[0].copy())
                threading.Thread(target=self._take_over, args=work, daemon=True).start()
        engine = self._engines[shape]
        self.provider = engine.session.provider
        return engine(inputs)

    def _take_over(self, upgrade: Upgrade, plain: Blueprint, shape: Shape, sample: Floats) -> None:
        providers = tuple(dict.fromkeys((upgrade.provider, *plain.providers)))
        blueprint, folder = dataclasses.replace(plain, providers=providers), None
        try:
            with _BUILDING, tempfile.TemporaryDirectory(prefix="veilcam-") as passing:
                folder = blueprint.built(upgrade.cache or Path(passing))
                engine = Engine(blueprint.session(folder))
            # The start-up test ran before this engine existed, so it must agree with what passed.
            for got, right in zip(engine([sample])[0], self._plain(sample), strict=True):
                if not np.abs(got - right).mean() <= MOST_DRIFT * np.abs(right).mean():
                    raise VeilcamError("its results differ from the plain model's")
            self._engines[shape] = engine
        except Exception as error:
            if folder:  # such as one from another TensorRT: the next start builds it anew
                shutil.rmtree(folder, ignore_errors=True)
            fault = f"the {plain.name} model does not run on {upgrade.provider}: {describe(error)}"
            self._fault = fault if upgrade.required else None
            log.warning("%s", fault)
