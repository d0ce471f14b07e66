"""Looks through a video, and cuts frames and clips out of it."""

import itertools
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

from veilcam.core.arrays import Pixels
from veilcam.core.atomic import atomic_path
from veilcam.core.errors import VeilcamError
from veilcam.raw.sources.video import Upright, decode, open_video, video_tracks
from veilcam_lab.footage.variety import thumbnail

LEAST_GAP_S = 0.5
USUAL_FPS = 25
CLIP_FRAMES = 100


@dataclass(frozen=True)
class Video:
    path: Path
    keys_only: bool  # many times quicker; frames are then numbered among the key frames

    def _frames(self, keys_only: bool) -> Iterator[av.VideoFrame]:
        with open_video(self.path) as container:
            track = video_tracks(container)[0]
            if keys_only:
                track.codec_context.skip_frame = "NONKEY"
            yield from decode(container, track)

    def scan(self, saved: Path) -> dict[int, Pixels]:
        """Thumbnails by frame number, kept in the file `saved` for a run that is cut off."""
        if not saved.exists():
            found, upright, last_s = {}, Upright(), -np.inf
            for number, frame in enumerate(self._frames(self.keys_only)):
                time_s = number / USUAL_FPS if frame.time is None else frame.time
                if abs(time_s - last_s) >= LEAST_GAP_S:
                    found[number], last_s = thumbnail(upright(frame)), time_s
            if not found:
                raise VeilcamError("no frame of it can be read")
            with atomic_path(saved) as partial, partial.open("wb") as file:
                np.savez(file, numbers=list(found), thumbnails=list(found.values()))
        with np.load(saved) as scanned:
            return dict(zip(scanned["numbers"].tolist(), scanned["thumbnails"], strict=True))

    def read(self, numbers: Collection[int]) -> Iterator[tuple[int, Pixels]]:
        upright = Upright()
        frames = itertools.islice(self._frames(self.keys_only), max(numbers, default=-1) + 1)
        return (
            (number, upright(frame)) for number, frame in enumerate(frames) if number in numbers
        )

    def cut_clip(self, number: int, out: Path) -> None:
        """The few seconds from that frame on, nearly without loss."""
        frames, upright, seen = self._frames(keys_only=False), Upright(), 0
        for frame in frames:
            if (seen := seen + (frame.key_frame or not self.keys_only)) > number:
                break
        height, width = (side // 2 * 2 for side in upright(frame).shape[:2])
        with atomic_path(out) as partial, av.open(f"file:{partial}", "w", "mp4") as container:
            track = container.add_stream("libx264", USUAL_FPS, {"crf": "14", "preset": "veryfast"})
            track.codec_context.width, track.codec_context.height = width, height
            for one in itertools.chain([frame], itertools.islice(frames, CLIP_FRAMES - 1)):
                container.mux(track.encode(av.VideoFrame.from_ndarray(upright(one), "rgb24")))
            container.mux(track.encode())
