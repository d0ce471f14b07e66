"""A camera whose frames show the traffic but not the place, the plates or the faces."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# onnxruntime reads this when it is first imported, and would otherwise report home.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.2.0"
__all__ = ["Policy", "Runtime", "SanitizedFrame", "Sanitizer", "VeilcamError"]

if TYPE_CHECKING:
    from veilcam.config.policy import Policy
    from veilcam.config.runtime import Runtime
    from veilcam.errors import VeilcamError
    from veilcam.sanitizer import SanitizedFrame, Sanitizer

_HOMES = {"Policy": "config.policy", "Runtime": "config.runtime", "VeilcamError": "errors"}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that the API process never loads the image libraries."""
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module(f"veilcam.{_HOMES.get(name, 'sanitizer')}"), name)
