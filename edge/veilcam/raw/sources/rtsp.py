"""Network cameras that speak RTSP."""

from collections.abc import Iterator

import av

from veilcam.config.cameras import Camera
from veilcam.core.errors import VeilcamError, naming
from veilcam.core.tls import ffmpeg_tls
from veilcam.raw.sources.live import OPEN_S, QUICK_START, SILENCE_S, stream_shots
from veilcam.raw.sources.shot import Shot
from veilcam.raw.sources.video import ODD_METADATA

OPTIONS = QUICK_START | {"rtsp_transport": "tcp", "allowed_media_types": "video"}


def rtsp(camera: Camera) -> Iterator[Shot]:
    with naming(camera.source):
        try:
            with (
                ffmpeg_tls(camera.source, camera.certificate, "certificate") as tls,
                av.open(
                    camera.source,
                    container_options=OPTIONS | tls,
                    timeout=(OPEN_S, SILENCE_S),
                    **ODD_METADATA,
                ) as container,
            ):
                yield from stream_shots(container)
        except av.ExitError:
            raise VeilcamError("the camera is silent") from None
        raise VeilcamError("the stream ended")
