"""Loads the two networks in the form that suits this machine."""

from veilcam.config.runtime import Runtime
from veilcam.models import providers
from veilcam.models.manifest import Manifest
from veilcam.models.session import Network, Session


def load_networks(manifest: Manifest, runtime: Runtime) -> tuple[Network, Network]:
    """The scene net and the generator."""
    # All are read, so that damage to any shows on any machine.
    files = (manifest.scene, manifest.scene_int8, manifest.generator)
    scene, scene_int8, generator = (one.read(runtime.models) for one in files)
    wanted = providers.wanted(runtime)
    if "cuda" in wanted:
        first = Session("scene", scene, ("cuda", "cpu"), 1)
        if first.provider == "cuda":
            from veilcam.models.gpu import GpuNetwork, Upgrade

            upgrade = Upgrade("tensorrt", runtime.engine_cache, runtime.provider == "tensorrt")
            chosen = upgrade if "tensorrt" in wanted else None
            second = Session("generator", generator, ("cuda", "cpu"), 1)
            return GpuNetwork(first, scene, chosen), GpuNetwork(second, generator, chosen)
        if runtime.provider != "auto":
            raise providers.missing(runtime.provider)
    return (
        Session("scene", scene_int8, threads=runtime.threads),
        Session("generator", generator, threads=runtime.threads),
    )
