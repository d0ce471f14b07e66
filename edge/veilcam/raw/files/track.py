"""One video track of a file: its pictures at one size, and their times."""

import itertools
import logging
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from statistics import median_low

import av
import av.logging
from av.container import InputContainer

from veilcam.config.cameras import Camera
from veilcam.raw.files.outcome import DAMAGED
from veilcam.raw.picture import Picture
from veilcam.raw.sources.framing import framed
from veilcam.raw.sources.video import Upright, decode, is_turned, open_video, video_tracks

USUAL_FPS, MOST_FPS = 25, 1000
LONGEST_GAP_S, LONGEST_GAP_FRAMES = 60, 10  # longer than both, and it is the clock that leapt
FINEST_TICK = Fraction(1, 90_000)  # an MP4 holds a frame's length in 31 bits
TS_PACKET_BYTES = (188, 192)
BARE_FORMATS = ("h264", "hevc", "mjpeg", "jpeg_pipe", "mpjpeg")  # any times are FFmpeg's guess
LEAPT = "its clock leaps ahead; the gap was closed"


def _fraction(ratio: "av.AVRational | None") -> Fraction:
    """Zero if unknown. PyAV's own ratios round to 32 bits, so sums of them would drift."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio else Fraction(0)


class Track:
    """Times start from zero and always rise. A track with no readable frame has no `size_wh`."""

    def __init__(self, container: InputContainer, index: int, camera: Camera) -> None:
        self._container, self._camera, self._upright = container, camera, Upright()
        self._stream = stream = video_tracks(container)[index]
        self.faults: set[str] = set()
        self.notes: list[str] = []
        self._frames = decode(container, stream, self.faults)
        self.size_wh: tuple[int, int] | None = None
        self.pixel_aspect = _fraction(stream.sample_aspect_ratio) or Fraction(1)
        if first := next(self._frames, None):
            self._frames = itertools.chain([first], self._frames)
            self.size_wh = framed(Upright().picture(first), camera).size_wh
            if is_turned(first) != (camera.rotation in (90, 270)):
                self.pixel_aspect = 1 / self.pixel_aspect
        self._is_bare, codec = container.format.name in BARE_FORMATS, stream.codec_context
        rate = _fraction(codec.framerate if self._is_bare else stream.guessed_rate)
        if self._is_bare and codec.name == "mjpeg":
            rate = Fraction(0)
        usual = Fraction(camera.fps or USUAL_FPS).limit_denominator(1001)
        self.rate = rate if 0 < rate < MOST_FPS else usual
        self.tick = max(_fraction(stream.time_base), FINEST_TICK)
        self.count, self._seconds = 0, 0.0  # given out so far
        self.times: deque[tuple[int, int]] = deque()  # start and length of each, in ticks

    def _given_s(self, frame: av.VideoFrame) -> Fraction | None:
        # An AVI stores only the decoding order.
        given = frame.dts if self._container.format.name == "avi" else frame.pts
        return None if given is None or self._is_bare else given * (frame.time_base or self.tick)

    def pictures(self) -> Iterator[Picture]:
        """Where the clock stands, goes back or leaps, the frames keep their usual pace."""
        usual_s, start_s, last_s = max(1 / self.rate, self.tick), Fraction(0), None
        longest_s = max(Fraction(LONGEST_GAP_S), LONGEST_GAP_FRAMES * usual_s)
        recent_s = deque([usual_s], maxlen=9)

        def believed(step_s: Fraction) -> Fraction:
            return step_s if Fraction(1, MOST_FPS) < step_s <= longest_s else median_low(recent_s)

        for frame in self._frames:
            given_s = self._given_s(frame)
            if self.count:
                step_s = Fraction(0) if given_s is None or last_s is None else given_s - last_s
                recent_s.append(believed(step_s))
                start_s += recent_s[-1]
                if step_s > longest_s and LEAPT not in self.notes:
                    self.notes.append(LEAPT)
            own_s = 0 if self._is_bare else (frame.duration or 0) * (frame.time_base or self.tick)
            length_s, last_s = believed(Fraction(own_s)), given_s
            self.times.append((round(start_s / self.tick), round(length_s / self.tick)))
            self.count, self._seconds = self.count + 1, float(start_s + length_s)
            assert self.size_wh
            yield framed(self._upright.picture(frame), self._camera).resized(self.size_wh)

    def is_cut_short(self) -> bool:
        if self._container.format.name == "mpegts":
            return all((self._container.size or 0) % length for length in TS_PACKET_BYTES)
        # An AVI counts dropped frames too, and an MP4 those that an edit list hides.
        promised_s = float((self._stream.duration or 0) * (self._stream.time_base or 0))
        return self.count < self._stream.frames and self._seconds < promised_s - 2 / self.rate

    @property
    def share_of_a_frame(self) -> float:
        """Of the track, for the progress bar."""
        frames = float((self._container.duration or 0) / av.time_base * self.rate)
        return 1 / frames if frames > 0 else 0


def count_tracks(source: Path) -> int:
    with open_video(source) as container:
        return len(video_tracks(container))


@contextmanager
def open_track(source: Path, index: int, camera: Camera) -> Iterator[Track]:
    """Afterwards, the track's `notes` say what was wrong with it."""
    # Some demuxers tell of a cut-off file only in FFmpeg's log, which is read for this thread.
    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)
    logging.getLogger("libav").setLevel(logging.CRITICAL + 1)
    with av.logging.Capture() as errors, open_video(source) as container:
        yield (track := Track(container, index, camera))
        if not track.count:
            track.notes.append(f"track {index + 1} holds no readable frame")
        elif errors or track.faults or track.is_cut_short():
            track.notes.append(DAMAGED)
