import contextlib
import io
import itertools
from fractions import Fraction

import av
import numpy as np
from PIL import Image

from veilcam.config.cameras import Camera
from veilcam.raw.picture import Picture
from veilcam.raw.sources.opening import open_source
from veilcam.release.stills import enable_heif
from veilcam.scenery.street.drive import Drive

TICK = Fraction(1, 90_000)
enable_heif()


def street(size_wh=(320, 240), z_m=0.0, seed=5):
    return Drive(seed, size_wh, z_m, gap_m=4).render()


def picture(content):
    return np.asarray(Image.open(io.BytesIO(content) if isinstance(content, bytes) else content))


def gap(a, b):
    return np.abs(a.astype(float) - b).mean()


def add_track(output, frames, codec="libx264", pix_fmt="yuv420p", rate=25, times=None, **settings):
    """Adds the stream at once, and encodes when the result is iterated."""
    options = {"x265-params": "log-level=none"} if codec == "libx265" else {}
    tick = 1 / Fraction(rate) if output.format.name in ("avi", "h264", "hevc") else TICK
    stream = output.add_stream(codec, rate, options, time_base=tick)
    height, width = frames[0].shape[:2]
    for name, value in {"height": height, "width": width, "pix_fmt": pix_fmt, **settings}.items():
        setattr(stream.codec_context, name, value)

    def packets():
        for number, rgb in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24")
            frame.pts = round((times[number] if times else number / Fraction(rate)) / tick)
            frame.time_base = tick
            yield from stream.encode(frame)
        yield from stream.encode()

    return packets()


def write_video(path, frames, options=None, kind=None, **settings):
    with av.open(str(path), "w", kind, options) as output:
        output.mux(list(add_track(output, frames, **settings)))
    return path


def read_video(path):
    """Gray frames, and their times."""
    with av.open(path if isinstance(path, io.BytesIO) else str(path)) as container:
        frames = list(container.decode(video=0))
    return [f.to_ndarray(format="rgb24")[..., 1] for f in frames], [f.time for f in frames]


def jpeg(rgb, **options):
    Image.fromarray(rgb).save(content := io.BytesIO(), "JPEG", quality=90, **options)
    return content.getvalue()


def first_pictures(count, **camera):
    """From a source, as they come before `size` and `rotation`."""
    with contextlib.closing(open_source(Camera(**camera))) as shots:
        return [Picture.of(shot.picture()).rgb for shot in itertools.islice(shots, count)]
