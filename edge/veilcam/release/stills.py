"""One sanitized frame as an image file's bytes."""

import io
import zlib
from collections.abc import Sequence
from functools import cache
from typing import Any

import cv2
import numpy as np

from veilcam.core.arrays import Pixels
from veilcam.core.errors import VeilcamError
from veilcam.release.cells import Cells
from veilcam.release.frame import SanitizedFrame, sealed
from veilcam.release.link import Frame
from veilcam.release.mark import as_xmp, make_mark
from veilcam.release.mask_bits import from_bits, to_bits

QUALITY = 85
XMP_HEADER = b"http://ns.adobe.com/xap/1.0/\0"
TIFF_XMP_TAG = 700


@cache
def enable_heif() -> None:
    """Teaches Pillow to read and write it."""
    import pillow_heif

    pillow_heif.register_heif_opener(thumbnails=False)


def _encode(suffix: str, picture: Pixels, settings: Sequence[int]) -> bytes:
    done, content = cv2.imencode(suffix, picture, settings)
    if not done:
        raise VeilcamError(f"the {suffix} encoder failed")
    return content.tobytes()


def _jpeg(pixels: Pixels, policy_hash: str, job: str = "") -> bytes:
    """Through OpenCV, which unlike Pillow lets other threads run meanwhile."""
    picture = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    jpeg = _encode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, QUALITY))
    xmp = XMP_HEADER + as_xmp(make_mark(policy_hash, job))
    after_jfif = 4 + int.from_bytes(jpeg[4:6], "big")
    segment = b"\xff\xe1" + (len(xmp) + 2).to_bytes(2, "big") + xmp
    return b"".join((jpeg[:after_jfif], segment, jpeg[after_jfif:]))


def encode_jpeg(frame: SanitizedFrame, job: str = "") -> bytes:
    return _jpeg(sealed(frame).pixels, frame.policy_hash, job)


def encode_image(frame: SanitizedFrame, image_format: str, job: str = "") -> bytes:
    """In one of the formats of `raw.sources.images.IMAGE_FORMATS`."""
    if image_format == "JPEG":
        return encode_jpeg(frame, job)
    from PIL import Image, PngImagePlugin  # a camera never needs these

    enable_heif()
    xmp = as_xmp(make_mark(sealed(frame).policy_hash, job))
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", xmp.decode())
    settings: dict[str, dict[str, Any]] = {
        "PNG": {"pnginfo": text, "compress_level": 1},
        "TIFF": {"tiffinfo": {TIFF_XMP_TAG: xmp}},
        "WEBP": {"xmp": xmp, "quality": QUALITY, "method": 2},
        "HEIF": {"xmp": xmp, "quality": 60, "enc_params": {"preset": "ultrafast"}},
    }
    content = io.BytesIO()
    Image.fromarray(frame.pixels).save(content, image_format, **settings[image_format])
    return content.getvalue()


def encode_mask(frame: SanitizedFrame) -> bytes:
    """A PNG that is 255 where kept."""
    return _encode(".png", sealed(frame).mask, ())


def sent_mask(frame: SanitizedFrame) -> bytes:
    """As it goes over the link, and into the journal."""
    return zlib.compress(to_bits(sealed(frame).cell_mask), 1)


def received_jpeg(frame: Frame, native: bool) -> bytes:
    """Of a frame that has come over the link. Most are never asked for."""
    cells = Cells(frame.size_wh)
    pixels: Pixels = np.frombuffer(frame.pixels, np.uint8).reshape(*cells.size_wh[::-1], -1)
    pixels = pixels if pixels.shape[2] == 3 else pixels[..., 0]
    return _jpeg(pixels if native else cells.expand(pixels), frame.policy_hash)


def received_mask(frame: Frame, native: bool) -> bytes:
    cells = Cells(frame.size_wh)
    mask = from_bits(zlib.decompress(frame.mask), cells.size_wh) * np.uint8(255)
    return _encode(".png", mask if native else cells.expand_mask(mask), ())
