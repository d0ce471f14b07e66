"""One camera's segments as one MP4, in which every frame keeps its true time."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, repeat
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange

from veilcam.archive.clip.contents import Gap
from veilcam.archive.clip.drawing import Canvas, moment
from veilcam.archive.clock import BoundedSpan, utc
from veilcam.archive.documents import VIDEO, Ledger, Segment, file_name
from veilcam.archive.sidecars import read_masks, read_objects
from veilcam.core.arrays import Pixels
from veilcam.core.errors import VeilcamError
from veilcam.release.h264 import BT601, X264_OPTIONS
from veilcam.release.mark import make_mark

TICK = Fraction(1, 1000)
CLIP_OPTIONS = X264_OPTIONS | {"preset": "superfast", "g": "60"}
LEAST_GAP_S = 0.5  # or, with a slow camera, 2.5 of its intervals
TRUE_LENGTH_S, SHORTENED_S = 60.0, 5.0  # a longer gap than the first is shown for the second
CARD_S = 0.2


@dataclass(frozen=True)
class Source:
    folder: Path
    ledger: Ledger
    segment: Segment

    @property
    def interval_s(self) -> float:
        return (self.segment.end - self.segment.start).total_seconds() / max(
            self.segment.frames - 1, 1
        )


def _why_between(before: Source | None, after: Source | None) -> str:
    if not (before and after and before.folder == after.folder):
        return "the archive has no footage of it"
    between = range(before.segment.sequence + 1, after.segment.sequence)
    reasons = {before.ledger.why_deleted(sequence) for sequence in between}
    words = sorted(f"{why} on the device" if why else "not in the archive" for why in reasons)
    return ", ".join(words) or "nothing was recorded"


class Rendering:
    """`gaps` is filled in by `write`."""

    def __init__(
        self, sources: list[Source], span: BoundedSpan, title: str, hatch: bool, objects: bool
    ) -> None:
        self._sources, self._span, self._title = sources, span, title
        self._hatch, self._objects = hatch, objects
        notice = "The scenery is synthetic" + ("; hatched areas are painted" if hatch else "")
        self._canvas = Canvas(max(one.segment.size_wh for one in sources), title, notice)
        self.gaps: list[Gap] = []

    def _frames(self, source: Source) -> Iterator[tuple[float, Pixels]]:
        folder, segment = source.folder, source.segment
        masks = read_masks(folder, segment) if self._hatch else repeat(None)
        lines = read_objects(folder, segment) if self._objects else repeat(None)
        width, height = (-(-side // segment.video_cell_px) for side in segment.size_wh)
        with av.open(str(folder / file_name(segment.sequence, VIDEO)), format="mp4") as video:
            for frame, mask, line in zip(video.decode(video=0), masks, lines, strict=False):
                assert frame.time is not None
                if (unix_s := segment.start.timestamp() + frame.time) > self._span.until_s:
                    return
                if unix_s >= self._span.since_s:
                    rgb = np.asarray(frame.to_ndarray(format="rgb24")[:height, :width], np.uint8)
                    is_sure, listed = segment.clock_synchronised, line["objects"] if line else []
                    yield (
                        unix_s,
                        self._canvas.frame(rgb, segment.size_wh, unix_s, is_sure, mask, listed),
                    )

    def _cards(self, since_s: float, until_s: float, why: str) -> Iterator[tuple[float, Pixels]]:
        self.gaps.append(Gap(since=utc(since_s), until=utc(until_s), why=why))
        length_s = until_s - since_s
        shown_s = length_s if 0 < length_s <= TRUE_LENGTH_S else SHORTENED_S
        heading = f"No footage for {length_s:,.1f} s" if length_s > 0 else "The clock jumped"
        lines = [heading, f"{moment(since_s)} to {moment(until_s)}", why]
        lines += ["shown shortened"] * (length_s > TRUE_LENGTH_S)
        count = max(1, round(shown_s / CARD_S))
        for number in range(count):
            yield shown_s / count, self._canvas.gap(since_s + length_s * number / count, lines)

    def _pictures(self) -> Iterator[tuple[float, Pixels]]:
        """Each with how long it stays."""
        last, last_s, picture = None, self._span.since_s, None
        frames = ((one, *frame) for one in self._sources for frame in self._frames(one))
        for source, unix_s, upcoming in chain(frames, [(None, self._span.until_s, None)]):
            interval_s = max((one.interval_s for one in (last, source) if one), default=0)
            is_gap = not -LEAST_GAP_S <= unix_s - last_s <= max(LEAST_GAP_S, 2.5 * interval_s)
            stay_s = interval_s if is_gap else unix_s - last_s
            if picture is not None:
                yield stay_s, picture
            if is_gap:
                why = _why_between(last, source) if unix_s > last_s else "the clock was set back"
                yield from self._cards(last_s + (stay_s if last else 0), unix_s, why)
            last, last_s, picture = source, unix_s, upcoming

    def write(self, path: Path) -> None:
        first, at_s, pts = self._sources[0].segment, 0.0, -1
        with av.open(str(path), "w", "mp4", {"movflags": "+faststart"}) as container:
            container.metadata.update(title=self._title, comment=make_mark(first.policy_hash))
            rate = max(1, round(1 / (self._sources[0].interval_s or 1)))
            stream = container.add_stream("libx264", rate, dict(CLIP_OPTIONS), time_base=TICK)
            codec = stream.codec_context
            (codec.width, codec.height), codec.pix_fmt = self._canvas.size_wh, "yuv420p"
            codec.thread_type, codec.colorspace, codec.color_range = "FRAME", BT601, ColorRange.MPEG
            for stay_s, picture in self._pictures():
                planes = np.asarray(cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420), np.uint8)
                frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
                pts = max(round(at_s / TICK), pts + 1)
                frame.pts, frame.time_base, at_s = pts, TICK, at_s + max(stay_s, 0)
                container.mux(stream.encode(frame))
            if pts < 0:
                raise VeilcamError(f"no frame was captured from {self._span}; widen the range")
            container.mux(stream.encode())
