"""Fonts for the audit's captions and plates. Training draws with other ones."""

from pathlib import Path

import matplotlib
import numpy as np
from PIL import ImageFont

FONTS = ("DejaVuSansMono-Bold", "DejaVuSansMono", "DejaVuSans-Bold", "DejaVuSans")


def font(rng: np.random.Generator, size_px: float) -> ImageFont.FreeTypeFont:
    folder = Path(matplotlib.get_data_path(), "fonts", "ttf")
    return ImageFont.truetype(folder / f"{rng.choice(FONTS)}.ttf", size_px)
