"""The whole path of a frame, for the camera, for files and for the audit."""

import copy
import secrets
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import InitVar, dataclass, field
from time import perf_counter

import cv2
import numpy as np
from pydantic import TypeAdapter

from veilcam.arrays import Bytes
from veilcam.config.policy import Policy, Region
from veilcam.config.runtime import Runtime
from veilcam.errors import VeilcamError
from veilcam.limits import check_size
from veilcam.models.loading import load_networks
from veilcam.models.manifest import read_manifest
from veilcam.optics.cells import Cells
from veilcam.optics.defocus import choose_layers, defocus
from veilcam.scene.net import observe
from veilcam.scene.plan import Plan, make_plan
from veilcam.scenery.painter import Painter
from veilcam.selftest import self_test

_SEAL = object()
_REGIONS = TypeAdapter(tuple[Region, ...])


@dataclass(frozen=True)
class SanitizedFrame:
    """The only thing that encoders accept. Only a `Sanitizer` makes one."""

    pixels: Bytes  # height x width, or height x width x 3 (RGB) under a colour policy
    cell_mask: Bytes  # 255 where kept, one value for each cell
    cells: Cells
    policy_hash: str
    stage_seconds: dict[str, float] = field(repr=False)
    seal: InitVar[object]

    def __post_init__(self, seal: object) -> None:
        if seal is not _SEAL:
            raise TypeError("only a Sanitizer makes a SanitizedFrame")
        self.pixels.flags.writeable = self.cell_mask.flags.writeable = False

    @property
    def mask(self) -> Bytes:
        """Height x width: 255 where the pixels are real, 0 where they are painted."""
        return self.cells.expand_mask(self.cell_mask)

    @property
    def kept_share(self) -> float:
        return cv2.countNonZero(self.cell_mask) / self.cell_mask.size


def sealed(frame: SanitizedFrame) -> SanitizedFrame:
    """Every encoder starts with this, so that a look-alike cannot carry raw pixels out."""
    if type(frame) is not SanitizedFrame:
        raise TypeError(f"only a SanitizedFrame may be encoded, not {type(frame).__name__}")
    return frame


@dataclass(frozen=True)
class _Defocused:
    kept: Bytes
    plan: Plan
    stage_seconds: dict[str, float]


class Sanitizer:
    """Sanitizes one sequence of frames. Use `fork` for each further camera or file.

    Raises `VeilcamError` if a model is missing, altered, or fails the start-up test.
    """

    def __init__(
        self,
        policy: Policy | None = None,
        runtime: Runtime | None = None,
        hidden_regions: Sequence[Region] = (),
    ) -> None:
        self.policy, self._runtime = policy or Policy(), runtime or Runtime()
        self.manifest = read_manifest(self._runtime.models)
        self._scene, self._generator = load_networks(self.manifest, self._runtime)
        trial = copy.copy(self)
        trial.policy = Policy()  # the models are on trial, not the user's choices
        self_test(trial.fork((), seed=0).process)
        self._start(hidden_regions)

    @property
    def provider(self) -> str:
        """What runs the scene net now: 'cuda' becomes 'tensorrt' when its engine is built."""
        return self._scene.provider

    def _start(self, hidden_regions: Sequence[Region], seed: int | None = None) -> None:
        self._regions = _REGIONS.validate_python(hidden_regions)
        self.policy_hash = self.manifest.policy_hash(self.policy, self._regions)
        seeds = (seed, self._runtime.seed, secrets.randbits(63))
        self._painter = Painter(self._generator, next(s for s in seeds if s is not None))

    def fork(
        self, hidden_regions: Sequence[Region] | None = None, seed: int | None = None
    ) -> "Sanitizer":
        """A sanitizer for another sequence or thread, which shares the loaded models."""
        twin = copy.copy(self)
        twin._start(self._regions if hidden_regions is None else hidden_regions, seed)
        return twin

    def __call__(self, frame: Bytes) -> Bytes:
        """An 8-bit RGB or gray frame in, sanitized pixels of the same size out."""
        return self.process(frame).pixels.copy()

    def process(self, frame: Bytes) -> SanitizedFrame:
        """The sanitized frame with its keep mask."""
        return self._finish(self._defocus(frame))

    def process_all(self, frames: Iterable[Bytes], workers: int) -> Iterator[SanitizedFrame]:
        """The same results as `process`, in order, with `workers` frames in work at once.

        Frames are read ahead, so each must be an array of its own.
        """
        with ThreadPoolExecutor(workers) as pool:
            waiting: deque[Future[_Defocused]] = deque()
            for frame in frames:
                waiting.append(pool.submit(self._defocus, frame))
                if len(waiting) > workers:
                    yield self._finish(waiting.popleft().result())
            for result in waiting:
                yield self._finish(result.result())

    def plan(self, frame: Bytes) -> Plan:
        """What would be kept of this frame, and how blurred."""
        rgb = _as_rgb(frame)
        cells = Cells((rgb.shape[1], rgb.shape[0]))
        return make_plan(observe(self._scene, rgb), cells, self.policy, self._regions)

    def _defocus(self, frame: Bytes) -> _Defocused:
        started, rgb = perf_counter(), _as_rgb(frame)
        plan = self.plan(rgb)
        planned = perf_counter()
        picture = rgb if self.policy.colour else cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        layers = choose_layers(plan.blur_px, plan.cells.side_px)
        kept = defocus(plan.cells.reduce(picture), plan.mask, layers)
        seconds = {"scene": planned - started, "optics": perf_counter() - planned}
        return _Defocused(kept, plan, seconds)

    def _finish(self, step: _Defocused) -> SanitizedFrame:
        started, plan = perf_counter(), step.plan
        scenery = self._painter.next_scenery(step.kept, plan)
        pixels = plan.cells.expand(_composite(step.kept, plan.mask, scenery))
        seconds = step.stage_seconds | {"scenery": perf_counter() - started}
        return SanitizedFrame(pixels, plan.mask, plan.cells, self.policy_hash, seconds, _SEAL)


def _composite(kept: Bytes, mask: Bytes, scenery: Bytes) -> Bytes:
    """With a soft seam: a hard one around a defocused thing puts detectors off."""
    both = cv2.copyTo(kept, mask, scenery)
    seam = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return cv2.copyTo(cv2.blur(both, (3, 3)), seam, both)


def _as_rgb(frame: Bytes) -> Bytes:
    if not isinstance(frame, np.ndarray) or frame.dtype != np.uint8:
        got = getattr(frame, "dtype", type(frame).__name__)
        raise VeilcamError(f"a frame must be a numpy array of uint8, not {got}")
    if frame.ndim < 2 or frame.shape[2:] not in ((), (1,), (3,)):
        raise VeilcamError(f"a frame must be height x width (x 3 for RGB), not {frame.shape}")
    check_size(frame.shape[1], frame.shape[0])
    return frame if frame.shape[2:] == (3,) else cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB)
