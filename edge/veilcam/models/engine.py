"""A model fixed to one input shape, with its buffers bound once; and TensorRT's lasting cache."""

import hashlib
import os
import pickle
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
from onnxruntime import OrtValue

from veilcam.arrays import Bytes, Floats
from veilcam.atomic import sync
from veilcam.errors import VeilcamError, report
from veilcam.limits import end_with_parent
from veilcam.models.session import Session


@dataclass(frozen=True)
class Blueprint:
    name: str
    model: bytes
    providers: tuple[str, ...]
    sizes: dict[str, int]

    def session(self, engines: Path | None = None) -> Session:
        session = Session(self.name, self.model, self.providers, 1, self.sizes, engines)
        if session.provider != self.providers[0]:
            raise VeilcamError(f"{self.providers[0]} does not start")
        return session

    def built(self, cache: Path) -> Path:
        """The folder with this engine, which takes minutes to make the first time.

        onnxruntime's own cache key leaves out weights and shapes, so the folder's name has them.
        """
        facts = repr((self.providers, self.sizes, onnxruntime.__version__)).encode()
        folder = cache / f"{self.name}-{hashlib.sha256(self.model + facts).hexdigest()[:16]}"
        if folder.exists():
            return folder
        (partial := folder.with_suffix(f".{os.getpid()}.partial")).mkdir(
            parents=True, exist_ok=True
        )
        try:
            # In a process of its own: a build can hold Python's lock, and so stop every camera.
            command = [sys.executable, "-c", f"import {__name__} as engine; engine.build()"]
            order, home = pickle.dumps((self, partial)), Path(sys.executable).parent
            done = subprocess.run(command, input=order, capture_output=True, cwd=home)
            if done.returncode:
                for timings in cache.glob("*.timing"):  # a power cut may have damaged them
                    timings.unlink()
                cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
                raise VeilcamError(cause.removeprefix("veilcam: ") or "the build was killed")
            for path in partial.iterdir():
                sync(path)
            if not folder.exists():
                partial.rename(folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
        return folder


def build() -> None:
    end_with_parent()
    blueprint, folder = pickle.load(sys.stdin.buffer)
    try:
        Engine(blueprint.session(folder))
    except Exception as error:
        sys.exit(report(error))


class Engine:
    """For one thread at a time."""

    def __init__(self, session: Session) -> None:
        self.session, device = session, "cpu" if session.provider == "cpu" else "cuda"
        kind = np.uint8 if session.input.type == "tensor(uint8)" else np.float32
        self._staged: Bytes | Floats = np.zeros(session.input.shape, kind)
        self._input = OrtValue.ortvalue_from_shape_and_type(session.input.shape, kind, device)
        self._binding = session.inner.io_binding()
        self._binding.bind_ortvalue_input(session.input.name, self._input)
        self._outputs = []
        for output in session.inner.get_outputs():
            self._outputs.append(
                OrtValue.ortvalue_from_shape_and_type(output.shape, np.float32, device)
            )
            self._binding.bind_ortvalue_output(output.name, self._outputs[-1])
        self([])  # the first run is slow

    def __call__(self, inputs: list[Bytes | Floats]) -> list[list[Floats]]:
        """Each input's outputs. There may be fewer inputs than the batch holds."""
        for row, one in zip(self._staged, inputs, strict=False):
            row[:] = one
        self._input.update_inplace(self._staged)
        self.session.inner.run_with_iobinding(self._binding)
        self._binding.synchronize_outputs()
        batches = [output.numpy() for output in self._outputs]
        return [[batch[row].copy() for batch in batches] for row in range(len(inputs))]
