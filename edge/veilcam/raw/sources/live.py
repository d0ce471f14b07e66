"""What RTSP, HTTP and GStreamer share: patience, and keeping up with a stream."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import av
from av.container import InputContainer

from veilcam.core.errors import VeilcamError
from veilcam.raw.sources.shot import Shot
from veilcam.raw.sources.video import Upright, decode_packets, video_tracks

SILENCE_S = 3.0
OPEN_S = 10.0  # a stream starts at its next key frame
LATE_S, GIVE_UP_LATE_S = 1.0, 2.0  # skip frames; connect again
QUICK_START = {"analyzeduration": "1", "probesize": "32768", "fpsprobesize": "0"}


class Lag:
    """How long frames have queued up unread, after an overload or a stall of the network.

    Cameras' timestamps step and run at the wrong rate, so they alone never make a frame late:
    while we wait for data, nothing is queued.
    """

    def __init__(self) -> None:
        self.overload_s = 0.0
        self._stall_s = self._waited_s = 0.0

    def __call__(self, step_s: float, busy_s: float, waited_s: float) -> float:
        """Takes the step in the timestamps since the last frame, and how we spent that time."""
        if step_s > 0:
            self.overload_s = max(0, self.overload_s + busy_s - max(step_s, waited_s))
        if waited_s - step_s > LATE_S >= self._waited_s and step_s > 0:
            self._stall_s = waited_s - step_s  # what was held up may now come all at once
        elif waited_s > step_s / 2:
            self._stall_s = 0
        else:
            self._stall_s = max(0, self._stall_s - step_s)
        self._waited_s = waited_s
        return self.overload_s + self._stall_s


def stream_shots(container: InputContainer, has_noise: bool | None = None) -> Iterator[Shot]:
    """Unless told, only codecs that code each picture alone are taken to keep a sensor's noise."""
    track, upright, lag = video_tracks(container)[0], Upright(), Lag()
    has_noise = track.codec_context.codec.intra_only if has_noise is None else has_noise
    waited_s, last_s, last_time = 0.0, time.monotonic(), None

    def packets() -> Iterator["av.Packet[Any]"]:
        nonlocal waited_s
        asked_s = time.monotonic()
        for packet in container.demux(track):
            waited_s += time.monotonic() - asked_s
            yield packet
            asked_s = time.monotonic()

    for frame in decode_packets(packets(), track.codec_context):
        now_s = time.monotonic()
        step_s = 0.0 if frame.time is None or last_time is None else frame.time - last_time
        late_s = lag(step_s, now_s - last_s - waited_s, waited_s)
        interval_s = min(max(step_s, 0), now_s - last_s, SILENCE_S)
        waited_s, last_s, last_time = 0.0, now_s, frame.time
        if lag.overload_s > GIVE_UP_LATE_S:
            raise VeilcamError("the stream has fallen behind")
        if late_s < LATE_S:
            yield Shot(partial(upright.picture, frame), interval_s, now_s - late_s, has_noise)
