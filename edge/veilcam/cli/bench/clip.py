"""A clip of the demo drive, to measure with when the user gives none."""

from fractions import Fraction
from pathlib import Path

import av

from veilcam.scenery.street.drive import Drive

FRAMES = 60


def write_demo_clip(path: Path, size_wh: tuple[int, int], fps: float) -> None:
    """The pixels are rendered, so this encodes nothing that a camera saw."""
    with av.open(str(path), "w") as output:
        rate = Fraction(fps).limit_denominator(1001)
        stream = output.add_stream("libx264", rate, {"preset": "superfast"})
        size_wh = size_wh[0] // 2 * 2, size_wh[1] // 2 * 2
        stream.codec_context.width, stream.codec_context.height = size_wh
        for number in range(FRAMES):
            rgb = Drive(0, size_wh, z_m=number / 5).render()
            output.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        output.mux(stream.encode())
