"""Sanitized frames as H.264, for files and for the live service."""

from fractions import Fraction

import av
import cv2
import numpy as np
from av.video.frame import PictureType
from av.video.reformatter import ColorRange

from veilcam.core.resampling import pad_to
from veilcam.release.cells import Cells
from veilcam.release.frame import SanitizedFrame, sealed
from veilcam.release.link import TICK

# One quantiser for all frames: rate control would look at each frame once more, for no gain here.
X264_OPTIONS = {"qp": "26", "bf": "0", "x264-params": "psy=0:weightp=0:scenecut=0"}
KEY_FRAME_EVERY_S = 1.0  # the most that a recording or a new viewer waits
BT601 = 6  # FFmpeg's number for the colour matrix that both converters below use
NEUTRAL_CHROMA = 128


def _even(size_wh: tuple[int, int]) -> tuple[int, int]:
    return size_wh[0] + size_wh[0] % 2, size_wh[1] + size_wh[1] % 2


def configure(codec: av.VideoCodecContext, size_wh: tuple[int, int], tick: Fraction) -> None:
    """An odd size needs 4:4:4, since 4:2:0 cannot hold it."""
    codec.width, codec.height = size_wh
    codec.pix_fmt = "yuv420p" if size_wh == _even(size_wh) else "yuv444p"
    # A frame that is scaled up from its cells holds so little detail that searching gains little.
    preset = "ultrafast" if Cells(size_wh).side_px > 1 else "superfast"
    codec.time_base, codec.options = tick, {**X264_OPTIONS, "preset": preset}
    codec.colorspace, codec.color_range = BT601, ColorRange.MPEG


def to_video_frame(frame: SanitizedFrame, codec: av.VideoCodecContext, pts: int) -> av.VideoFrame:
    size_wh = codec.width, codec.height
    if sealed(frame).cell_pixels.ndim == 3:
        pixels = np.ascontiguousarray(pad_to(frame.pixels, size_wh, cv2.BORDER_REPLICATE))
        picture = av.VideoFrame.from_ndarray(pixels, "rgb24")
        picture = picture.reformat(format=codec.pix_fmt, dst_colorspace="itu601", threads=1)
    else:
        picture = av.VideoFrame(*size_wh, codec.pix_fmt or "")
        luma, *chroma = (np.asarray(p).reshape(-1, p.line_size) for p in picture.planes)
        levels = frame.cells.expand(cv2.convertScaleAbs(frame.cell_pixels, None, 219 / 255, 16))
        luma[:, : codec.width] = pad_to(levels, size_wh, cv2.BORDER_REPLICATE)
        for plane in chroma:
            plane.fill(NEUTRAL_CHROMA)
    picture.pts, picture.time_base = pts, codec.time_base
    return picture


class LiveEncoder:
    """One packet out for each frame in, at once. Key frames carry their own headers."""

    def __init__(self, size_wh: tuple[int, int], fps: float) -> None:
        self.frame_wh = size_wh
        self._codec = av.CodecContext.create("libx264", "w")
        configure(self._codec, _even(size_wh), TICK)  # every player takes 4:2:0
        self._codec.options |= {"tune": "zerolatency", "forced-idr": "1"}
        self._codec.framerate, self._codec.thread_count = Fraction(max(round(fps), 1)), 1
        self._next_key_s = 0.0

    def encode(self, frame: SanitizedFrame, monotonic_s: float) -> tuple[bytes, bool]:
        """The packet, and whether it is a key frame."""
        picture = to_video_frame(frame, self._codec, round(monotonic_s / TICK))
        if monotonic_s >= self._next_key_s:
            picture.pict_type, self._next_key_s = PictureType.I, monotonic_s + KEY_FRAME_EVERY_S
        (packet,) = self._codec.encode(picture)
        return bytes(packet), packet.is_keyframe
