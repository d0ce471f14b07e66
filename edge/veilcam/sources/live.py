"""Real cameras: V4L2, RTSP, HTTP MJPEG and GStreamer. Each gives up when its camera goes silent."""

import os
import shlex
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from typing import IO

import av
import cv2
from av.container import InputContainer

from veilcam.config.cameras import Camera
from veilcam.errors import VeilcamError, naming
from veilcam.sources.shot import Shot
from veilcam.sources.video import Upright, decode, video_tracks

SILENCE_S = 3.0
OPEN_S = 10.0  # a stream starts at its next key frame
V4L2_WH = (1280, 720)
QUICK_START = {"analyzeduration": "1", "probesize": "32768", "fpsprobesize": "0"}
GSTREAMER_ENDING = "videoconvert ! video/x-raw,format=I420 ! matroskamux streamable=true ! fdsink"


def v4l2(camera: Camera) -> Iterator[Shot]:
    with naming(camera.source):
        os.close(os.open(camera.source, os.O_RDWR | os.O_NONBLOCK))  # OpenCV would not say why
        device = cv2.VideoCapture(os.path.realpath(camera.source), cv2.CAP_V4L2)
        try:
            if not device.isOpened():
                raise VeilcamError("not a video capture device, or in use")
            # USB 2 carries 720p at 30 fps only as MJPEG; other cameras keep their own format.
            device.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            width, height = camera.size or V4L2_WH
            device.set(cv2.CAP_PROP_FRAME_WIDTH, width)
            device.set(cv2.CAP_PROP_FRAME_HEIGHT, height)
            device.set(cv2.CAP_PROP_FPS, camera.fps or 30)
            while (picture := device.read())[0]:
                yield Shot(partial(cv2.cvtColor, picture[1], cv2.COLOR_BGR2RGB))
            raise VeilcamError("the device gives no frames")
        finally:
            device.release()


def _shots(container: InputContainer) -> Iterator[Shot]:
    upright = Upright()
    for frame in decode(container, video_tracks(container)[0]):
        yield Shot(partial(upright, frame))


def url(camera: Camera) -> Iterator[Shot]:
    options = QUICK_START | {"rtsp_transport": "tcp", "allowed_media_types": "video"}
    with naming(camera.source):
        try:
            with av.open(
                camera.source,
                container_options=options,
                timeout=(OPEN_S, SILENCE_S),
                metadata_errors="ignore",
            ) as container:
                yield from _shots(container)
        except av.ExitError:
            raise VeilcamError("the camera is silent") from None
        raise VeilcamError("the stream ended")


def _gstreamer_command(pipeline: str) -> list[str]:
    if not (program := shutil.which("gst-launch-1.0")):
        raise VeilcamError("gst-launch-1.0 is not installed; install gstreamer1.0-tools")
    words = shlex.split(pipeline.replace("!", " ! "))
    if "!" in words:
        last = len(words) - words[::-1].index("!")
        if words[last : last + 1] == ["appsink"]:  # as pipelines written for OpenCV end
            words = words[: last - 1]
    if any(word.endswith(("sink", "tee")) and "=" not in word for word in words):
        raise VeilcamError("a pipeline must have no sink or tee: they would take raw frames")
    return [program, "-q", *words, "!", *GSTREAMER_ENDING.split(), "sync=false"]


def _complaint(log: IO[bytes]) -> str:
    log.seek(0)
    lines = log.read(4096).decode(errors="replace").splitlines()
    return next((line for line in lines if line.startswith(("ERROR", "WARNING: err"))), "")


def gstreamer(camera: Camera) -> Iterator[Shot]:
    ours, theirs = socket.socketpair()  # unlike a pipe, a socket can time out
    with naming("GStreamer"), ours, theirs, tempfile.TemporaryFile() as log:
        command = _gstreamer_command(camera.source)
        child = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=theirs.fileno(), stderr=log
        )
        theirs.close()
        cause = "the pipeline ended"
        try:
            ours.settimeout(OPEN_S)
            with av.open(ours.makefile("rb", 0), "r", "matroska", QUICK_START) as container:
                ours.settimeout(SILENCE_S)
                yield from _shots(container)
        except av.FFmpegError:
            pass
        except OSError:
            cause = "the pipeline is silent"
        finally:
            child.kill()
            child.wait()
        raise VeilcamError(_complaint(log) or cause)
