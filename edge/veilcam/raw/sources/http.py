"""Network cameras that speak HTTP: an MJPEG stream, a snapshot URL, or a video stream."""

import itertools
import time
from collections.abc import Generator, Iterator
from functools import partial

import av
import httpx

from veilcam.config.cameras import Camera
from veilcam.core.errors import VeilcamError, naming
from veilcam.core.tls import verifying_context
from veilcam.raw.sources.live import OPEN_S, QUICK_START, SILENCE_S, stream_shots
from veilcam.raw.sources.mjpeg import START, split_jpegs
from veilcam.raw.sources.shot import Shot
from veilcam.raw.sources.video import (
    FILE_FORMATS,
    ODD_METADATA,
    Upright,
    decode_packets,
    new_decoder,
)

SNAPSHOT_FPS = 10
JPEG_TYPES = ("multipart/", "image/jp", "image/pjp")


class _Login(httpx.Auth):
    """Sends the password only once the camera has said how it wants it."""

    def __init__(self, url: httpx.URL) -> None:
        self._login = (url.username, url.password)
        self._chosen: httpx.Auth | None = None

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        if self._chosen is None:
            response = yield request
            if response.status_code != 401:
                return
            digest = "digest " in response.headers.get("www-authenticate", "").lower()
            self._chosen = (httpx.DigestAuth if digest else httpx.BasicAuth)(*self._login)
        yield from self._chosen.auth_flow(request)


class _Body:
    """Chunks as the file that FFmpeg reads. It never waits for more than has come."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = chunks, b""

    def read(self, size: int) -> bytes:
        chunk = self._rest or next(self._chunks, b"")
        self._rest = chunk[size:]
        return chunk[:size]


def _client(camera: Camera) -> httpx.Client:
    url = httpx.URL(camera.source)
    return httpx.Client(
        auth=_Login(url) if url.userinfo else None,
        verify=verifying_context(camera.source, camera.certificate, "certificate"),
        timeout=OPEN_S,
        follow_redirects=True,
        trust_env=False,  # raw frames go through no proxy
    )


def _video_shots(chunks: Iterator[bytes], kind: str) -> Iterator[Shot]:
    options = QUICK_START | {"format_whitelist": FILE_FORMATS}
    try:
        container = av.open(_Body(chunks), "r", container_options=options, **ODD_METADATA)
    except av.FFmpegError:
        fix = "give the URL of its MJPEG stream or JPEG snapshot"
        raise VeilcamError(f"it sends {kind[:40] or 'no video'}; {fix}") from None
    with container:
        yield from stream_shots(container)
    raise VeilcamError("the stream ended")


def _shots(client: httpx.Client, camera: Camera) -> Iterator[Shot]:
    """Asks again whenever an answer ends, which is all that a snapshot URL needs."""
    url = httpx.URL(camera.source).copy_with(userinfo=b"")
    decoder, upright, last_s = new_decoder("mjpeg"), Upright(), time.monotonic()
    while True:
        asked_s = time.monotonic()
        with client.stream("GET", url) as response:
            if not response.is_success:
                raise VeilcamError(f"it answers {response.status_code} {response.reason_phrase}")
            response.request.extensions["timeout"]["read"] = SILENCE_S  # now that it has begun
            kind, body = response.headers.get("content-type", "").lower(), response.iter_bytes()
            chunks = itertools.chain([first := next(body, b"")], body)
            if not kind.startswith(JPEG_TYPES) and not first.startswith((START, b"--", b"\r\n--")):
                yield from _video_shots(chunks, kind)
            for frame in decode_packets(map(av.Packet, split_jpegs(chunks)), decoder):
                interval_s, last_s = time.monotonic() - last_s, time.monotonic()
                yield Shot(
                    partial(upright.picture, frame), min(interval_s, SILENCE_S), has_noise=True
                )
        if time.monotonic() - last_s > SILENCE_S and last_s < asked_s:
            raise VeilcamError("it sends no JPEG picture")
        time.sleep(max(0, asked_s + 1 / (camera.fps or SNAPSHOT_FPS) - time.monotonic()))


def http(camera: Camera) -> Iterator[Shot]:
    with naming(camera.source), _client(camera) as client:
        try:
            yield from _shots(client, camera)
        except httpx.TimeoutException:
            raise VeilcamError("the camera is silent") from None
