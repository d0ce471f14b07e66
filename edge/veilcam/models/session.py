"""One ONNX model on the chosen provider, with no silent fallback."""

from typing import Any

import numpy as np
import onnxruntime

from veilcam.arrays import Bytes, Floats
from veilcam.config.runtime import Runtime, core_count
from veilcam.errors import SetupError, VeilcamError, describe

PROVIDERS = {  # best first
    "tensorrt": "TensorrtExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "cpu": "CPUExecutionProvider",
}
MAX_DEFAULT_THREADS = 4  # these networks are too small to use more


def _missing(provider: str) -> SetupError:
    fix = "install onnxruntime-gpu and its drivers, or use 'auto'"
    return SetupError(f"runtime.provider: '{provider}' is not available here; {fix}")


def _providers(runtime: Runtime) -> list[tuple[str, dict[str, Any]]]:
    """The wanted provider, then the ones that take whatever operators it leaves."""
    names = [name for name in PROVIDERS if PROVIDERS[name] in onnxruntime.get_available_providers()]
    if runtime.provider != "auto":
        if runtime.provider not in names:
            raise _missing(runtime.provider)
        names = names[names.index(runtime.provider) :]
    tensorrt: dict[str, Any] = {"trt_fp16_enable": True}
    if runtime.engine_cache:
        tensorrt["trt_engine_cache_enable"] = tensorrt["trt_timing_cache_enable"] = True
        tensorrt["trt_engine_cache_path"] = str(runtime.engine_cache)
    return [(PROVIDERS[name], tensorrt if name == "tensorrt" else {}) for name in names]


def is_cpu_only(runtime: Runtime) -> bool:
    return len(_providers(runtime)) == 1


class Session:
    """Safe to call from several threads."""

    def __init__(self, name: str, model: bytes, runtime: Runtime) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = runtime.threads or min(core_count(), MAX_DEFAULT_THREADS)
        # Threads spin between a network's layers, and sleep between frames.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.log_severity_level = 4
        providers = _providers(runtime)
        try:
            self._session = onnxruntime.InferenceSession(model, options, providers)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise VeilcamError(f"the {name} model does not load: {describe(error)}") from None
        self._session.disable_fallback()
        self._name, self._input = name, self._session.get_inputs()[0].name
        active = self._session.get_providers()[0]
        self.provider = next(short for short, full in PROVIDERS.items() if full == active)
        if runtime.provider not in ("auto", self.provider):
            raise _missing(runtime.provider)

    def __call__(self, one: Bytes | Floats) -> list[Floats]:
        outputs = [batch[0] for batch in self._session.run(None, {self._input: one[None]})]
        if not all(np.isfinite(output).all() for output in outputs):
            raise VeilcamError(f"the {self._name} model gave NaN or infinite values")
        return outputs
