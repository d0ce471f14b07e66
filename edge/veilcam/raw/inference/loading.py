"""Loads the two networks in the form that suits this machine."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from veilcam.config.manifest import Manifest, SceneFile, read_manifest
from veilcam.config.runtime import Runtime
from veilcam.core.errors import VeilcamError, describe
from veilcam.core.network import Network
from veilcam.raw.inference import providers
from veilcam.raw.inference.engine import DTYPES
from veilcam.raw.inference.gpu import GpuNetwork, Upgrade
from veilcam.raw.inference.session import Session

PROBE_SIDE = 64

log = logging.getLogger("veilcam")


@dataclass(frozen=True)
class Models:
    """What every stream shares."""

    manifest: Manifest
    scene_file: SceneFile
    scene_net: Network
    generator: Network


def _on_cuda(name: str, model: bytes) -> Session | None:
    """A session also opens without cuDNN, or with no code for this GPU. Only a run tells."""
    session = Session(name, model, ("cuda", "cpu"), 1)
    if session.provider != "cuda":
        return None
    blank: dict[str, np.ndarray] = {}
    for one in session.inputs:
        shape = [PROBE_SIDE if isinstance(axis, str) else axis for axis in one.shape[1:]]
        blank[one.name] = np.zeros(shape, DTYPES[one.type])
    session(blank)
    return session


def _gpu_networks(runtime: Runtime, models: dict[str, bytes]) -> list[Network] | None:
    """None where `auto` has to make do with the CPU."""
    try:
        sessions = [_on_cuda(name, model) for name, model in models.items()]
    except Exception as error:  # onnxruntime's errors share no narrower base
        fault = f"the models do not run on cuda: {describe(error)}"
        if runtime.provider != "auto":
            raise VeilcamError(fault) from None
        log.warning("%s; using the CPU", fault)
        return None
    if not all(sessions):
        if runtime.provider != "auto":
            raise providers.missing(runtime.provider)
        return None
    upgrade = None
    if "tensorrt" in providers.wanted(runtime):
        # Always a lasting one, so that the processes of a folder's run share each build.
        usual = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "veilcam")
        upgrade = Upgrade("tensorrt", runtime.engine_cache or usual, runtime.provider == "tensorrt")
    return [GpuNetwork(one, models[one.name], upgrade) for one in sessions if one]


def load_models(runtime: Runtime) -> Models:
    manifest = read_manifest(runtime.models)
    # All are read, so that damage to any shows on any machine.
    files = (manifest.scene, manifest.scene_int8, manifest.generator)
    scene, scene_int8, generator = (one.read(runtime.models) for one in files)
    on_gpu = {"scene": scene, "generator": generator}
    if "cuda" in providers.wanted(runtime) and (networks := _gpu_networks(runtime, on_gpu)):
        return Models(manifest, "scene", *networks)
    return Models(
        manifest,
        "scene_int8" if runtime.int8 else "scene",
        Session("scene", scene_int8 if runtime.int8 else scene, threads=runtime.threads),
        Session("generator", generator, threads=1),  # it paints beside the frames, not in their way
    )
