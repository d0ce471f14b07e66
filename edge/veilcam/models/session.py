"""One ONNX model on given providers, for inputs of any shape."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import onnxruntime

from veilcam.arrays import Bytes, Floats
from veilcam.config.runtime import core_count
from veilcam.errors import VeilcamError, describe
from veilcam.models.providers import PROVIDERS

MAX_DEFAULT_THREADS = 4  # these networks are too small to use more


class Network(Protocol):
    """One input in, its outputs out. Safe to call from several threads."""

    @property
    def provider(self) -> str: ...

    def __call__(self, one: Bytes | Floats) -> list[Floats]: ...


class Session:
    """`sizes` fixes the input's free axes by name; `engines` is a folder for TensorRT's."""

    def __init__(
        self,
        name: str,
        model: bytes,
        providers: Sequence[str] = ("cpu",),
        threads: int | None = None,
        sizes: Mapping[str, int] = {},
        engines: Path | None = None,
    ) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or min(core_count(), MAX_DEFAULT_THREADS)
        # Threads spin between a network's layers, and sleep between frames.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.log_severity_level = 4
        for axis, size in sizes.items():
            options.add_free_dimension_override_by_name(axis, size)
        settings = {
            "tensorrt": engines and _tensorrt_settings(engines),
            # The default tries every algorithm, which holds up the first frame for many seconds.
            "cuda": {"cudnn_conv_algo_search": "HEURISTIC"},
        }
        chosen = [(PROVIDERS[one], settings.get(one) or {}) for one in providers]
        try:
            self.inner = onnxruntime.InferenceSession(model, options, chosen)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise VeilcamError(f"the {name} model does not load: {describe(error)}") from None
        self.inner.disable_fallback()
        self.name, self.input = name, self.inner.get_inputs()[0]
        active = self.inner.get_providers()[0]  # one that fails to start is dropped, with no error
        self.provider = next(short for short, full in PROVIDERS.items() if full == active)

    def __call__(self, one: Bytes | Floats) -> list[Floats]:
        return self.checked(
            [batch[0] for batch in self.inner.run(None, {self.input.name: one[None]})]
        )

    def checked(self, outputs: list[Floats]) -> list[Floats]:
        if not all(np.isfinite(output).all() for output in outputs):
            raise VeilcamError(f"the {self.name} model gave NaN or infinite values")
        return outputs


def _tensorrt_settings(engines: Path) -> dict[str, object]:
    return {
        "trt_fp16_enable": True,
        "trt_engine_cache_enable": True,
        "trt_engine_cache_path": str(engines),
        "trt_timing_cache_enable": True,
        "trt_timing_cache_path": str(engines.parent),  # it also speeds up the next model's build
    }
