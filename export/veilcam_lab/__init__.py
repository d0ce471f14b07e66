"""Data sets, networks, training, ONNX export and the privacy audit."""

import os

import veilcam  # noqa: F401  (switches onnxruntime's telemetry off before anything imports it)

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
