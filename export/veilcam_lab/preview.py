"""Before and after, side by side. Unlike anything in `veilcam`, this writes raw pixels."""

from pathlib import Path

import av
import cv2
import numpy as np
from PIL import Image

from veilcam.config.service import Config
from veilcam.core.arrays import Pixels
from veilcam.core.atomic import atomic_path
from veilcam.core.errors import SetupError, naming
from veilcam.raw.sanitizer import Sanitizer
from veilcam.raw.sources.images import IMAGE_FORMATS, is_image, list_images, read_image
from veilcam.raw.sources.video import Upright, decode, open_video, video_tracks
from veilcam_lab.data.sets import spread
from veilcam_lab.sheets import contact_sheet

WARNING = "HOLDS RAW PIXELS - do not release"
BANNER_PX = 32
ROW_PX = 1600
MOST_PAIRS = 24


def before_and_after(pairs: list[tuple[Pixels, Pixels]]) -> Pixels:
    columns = 2 if len(pairs) == 1 else 4
    height, width = pairs[0][0].shape[:2]
    cell_wh = ROW_PX // columns, max(2, round(ROW_PX / columns * height / width / 2) * 2)
    banner = np.full((BANNER_PX, ROW_PX, 3), (179, 38, 30), np.uint8)
    cv2.putText(banner, WARNING, (8, 23), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255, 255, 255), 2)
    return np.vstack(
        [banner, contact_sheet([one for pair in pairs for one in pair], columns, cell_wh)]
    )


def _video(source: Path, partial: Path, sanitizer: Sanitizer) -> None:
    with open_video(source) as container, av.open(str(partial), "w", "mp4") as output:
        track = video_tracks(container)[0]
        stream = output.add_stream("libx264", track.guessed_rate or 25, {"preset": "veryfast"})
        for rgb in map(Upright(), decode(container, track)):
            sheet = before_and_after([(rgb, sanitizer(rgb))])
            if not (codec := stream.codec_context).is_open:
                codec.height, codec.width = sheet.shape[:2]
            output.mux(stream.encode(av.VideoFrame.from_ndarray(sheet, "rgb24")))
        output.mux(stream.encode())


def make_preview(source: Path, out: Path, config: Config) -> None:
    stills = source.is_dir() or is_image(source)
    if out.suffix.lower() not in (allowed := IMAGE_FORMATS if stills else [".mp4"]):
        raise SetupError(f"{out}: the preview of this input must end in one of {' '.join(allowed)}")
    if out.exists():
        raise SetupError(f"{out} exists; choose a new name")
    regions = next(iter(config.cameras.values())).hidden_regions
    sanitizer = Sanitizer(config.policy, config.runtime, regions)
    with atomic_path(out) as partial:
        if not stills:
            with naming(source):
                return _video(source, partial, sanitizer)
        pairs = []
        for path in spread(list_images(source), MOST_PAIRS) if source.is_dir() else [source]:
            with naming(path):
                pairs.append((rgb := read_image(path), sanitizer.fork()(rgb)))
        Image.fromarray(before_and_after(pairs)).save(partial, IMAGE_FORMATS[out.suffix.lower()])
