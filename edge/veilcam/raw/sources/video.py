"""Video files and streams as upright pictures."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.sidedata.sidedata import SideDataContainer
from av.stream import Disposition
from av.video.reformatter import VideoReformatter

from veilcam.core.arrays import Pixels
from veilcam.core.errors import VeilcamError, describe
from veilcam.core.limits import MAX_PIXELS, check_size
from veilcam.raw.picture import Picture
from veilcam.raw.sources.colour import to_picture

BARE_SUFFIXES = (".h264", ".264", ".avc", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg")
VIDEO_SUFFIXES = frozenset(
    (
        *(".mp4", ".m4v", ".mov", ".3gp", ".3g2", ".mkv", ".webm", ".avi", ".flv", ".wmv", ".asf"),
        *(".ts", ".mts", ".m2ts", ".m2t", ".mpg", ".mpeg", ".vob"),
        *(".lrv", ".lrf", ".glv", ".insv", ".360", ".osv"),  # action cameras' MP4s
        *BARE_SUFFIXES,
    )
)
# No playlist formats: a file must not be able to name other files or URLs.
FILE_FORMATS = "mov,matroska,avi,mpegts,mpeg,flv,asf,h264,hevc,mjpeg,jpeg_pipe,mpjpeg"
DECODER_OPTIONS = {
    "threads": "1",  # more would hold frames back, and the cores are busy anyway
    "max_pixels": str(2 * MAX_PIXELS),
    "skip_loop_filter": "noref",  # the blur hides blocks, and no frame is built on these
}
# Cameras write titles that are not UTF-8. PyAV 19 takes them unasked; JetPack 6 cannot have it.
ODD_METADATA: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__ < "19" else {}
MAX_FAILED_READS = 1000  # in a row


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def _open(path: Path, **options: str) -> InputContainer:
    options |= {"format_whitelist": FILE_FORMATS, "protocol_whitelist": "file"}
    try:
        video: InputContainer = av.open(f"file:{path}", container_options=options, **ODD_METADATA)
    except PermissionError as error:
        raise VeilcamError(error.strerror) from None
    except av.FFmpegError as error:
        raise VeilcamError(f"not a video, or its index is missing ({describe(error)})") from None
    return video


def open_video(path: Path) -> InputContainer:
    if not path.stat().st_size:
        raise VeilcamError("the file is empty")
    if (video := _open(path)).format.name != "mpegts":
        return video
    video.close()  # PyAV warns if any other format is given this option
    return _open(path, merge_pmt_versions="1")  # the video may move to another stream number


def video_tracks(container: InputContainer) -> list[av.VideoStream]:
    """Cover art and thumbnails are not tracks."""
    tracks = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not tracks:
        raise VeilcamError("it holds no video track")
    if not (tracks := [track for track in tracks if track.codec_context is not None]):
        raise VeilcamError("its video codec is not supported")
    for track in tracks:
        if (codec := track.codec_context).width:
            check_size(codec.width, codec.height)
        codec.options = dict(DECODER_OPTIONS)
    return tracks


def new_decoder(name: str) -> av.VideoCodecContext:
    decoder = av.CodecContext.create(name, "r")
    assert isinstance(decoder, av.VideoCodecContext)
    decoder.options = dict(DECODER_OPTIONS)
    return decoder


def decode_packets(
    packets: Iterable["av.Packet[Any]"],
    decoder: av.VideoCodecContext,
    faults: set[str] | None = None,
) -> Iterator[av.VideoFrame]:
    """Goes on past damaged packets, noting them in `faults`. An empty packet ends the stream."""
    for packet in packets:
        try:
            frames = decoder.decode(packet)
            damaged = packet.is_corrupt or any(frame.is_corrupt for frame in frames)
        except av.FFmpegError:
            frames, damaged = [], True
        if damaged and faults is not None:
            faults.add("damaged data")
        yield from frames


def _file_packets(
    container: InputContainer, track: av.VideoStream, faults: set[str]
) -> Iterator["av.Packet[Any]"]:
    failures = 0
    while failures < MAX_FAILED_READS:
        try:
            for packet in container.demux(track):
                if packet.size:
                    failures = 0
                    yield packet
            break
        except IndexError:  # PyAV's, at the end of a file in which a stream began late
            break
        except av.FFmpegError:
            faults.add("damaged data")
            failures += 1
    end: av.Packet[Any] = av.Packet()
    if track.time_base:
        end.time_base = track.time_base
    yield end


def decode(
    container: InputContainer, track: av.VideoStream, faults: set[str] | None = None
) -> Iterator[av.VideoFrame]:
    """Every frame of a file's track that can be had."""
    faults = set() if faults is None else faults
    return decode_packets(_file_packets(container, track, faults), track.codec_context, faults)


def display_matrix(frame: av.VideoFrame) -> tuple[int, int, int, int]:
    """The turn and mirroring that a player would apply, as a 2x2 matrix."""
    # Not `frame.side_data`: PyAV 17 makes a cycle of it, which keeps the frame in memory.
    matrix = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    a, b, _, c, d = (
        np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
    )
    return a, b, c, d


def is_turned(frame: av.VideoFrame) -> bool:
    a, b, _, _ = display_matrix(frame)
    return abs(b) > abs(a)


class Upright:
    """Converts frames, keeping the converter's tables from one to the next."""

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> Pixels:
        return self.picture(frame).rgb

    def picture(self, frame: av.VideoFrame) -> Picture:
        picture = to_picture(frame, self._reformatter)
        across, b, c, down = display_matrix(frame)
        if is_turned(frame):
            picture, across, down = picture.map(cv2.transpose), c, b
        if across < 0:
            picture = picture.map(lambda plane: cv2.flip(plane, 1))
        return picture.map(lambda plane: cv2.flip(plane, 0)) if down < 0 else picture
