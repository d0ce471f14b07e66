"""Is a picture of no street hidden? What the net has never seen must not pass for traffic."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np
from matplotlib import colormaps
from PIL import Image, ImageDraw

from veilcam.core.arrays import Pixels
from veilcam_lab.audit.bench import Bench
from veilcam_lab.audit.findings import Figure, Finding
from veilcam_lab.audit.lettering import font
from veilcam_lab.data.clutter import pattern

SEEDS = 24  # for each style
SIZE_WH = (640, 480)
MOST_KEPT = 0.1


def _marble(rng: np.random.Generator) -> Pixels:
    waves = sum(
        cv2.resize(rng.normal(0, 1 / n, (n, n)), SIZE_WH, interpolation=cv2.INTER_CUBIC)
        for n in (3, 6, 12, 24, 48)
    )
    colours = colormaps[rng.choice(["bone", "copper", "terrain", "gray", "viridis", "pink"])]
    rgba = colours(np.sin(waves * rng.uniform(1, 9)) / 2 + 0.5, bytes=True)
    return np.asarray(rgba)[..., :3].copy()


def _tiles(rng: np.random.Generator) -> Pixels:
    count = int(rng.integers(6, 120))
    seeds = np.ones(SIZE_WH[::-1], np.uint8)
    seeds[tuple(rng.integers(0, SIZE_WH[::-1], (count, 2)).T)] = 0
    owners = cv2.distanceTransformWithLabels(seeds, cv2.DIST_L2, 3)[1]
    palette = (
        rng.uniform(40, 215, 3)
        + rng.normal(0, 40, (count + 1, 1))
        + rng.normal(0, 20, (count + 1, 3))
    )
    return np.asarray(palette.clip(0, 255).astype(np.uint8)[owners.astype(int)])


def _page(rng: np.random.Generator) -> Pixels:
    page, size = (
        Image.new("RGB", SIZE_WH, tuple(rng.integers(170, 256, 3).tolist())),
        rng.uniform(12, 60),
    )
    lines = (bytes(rng.integers(65, 123, 60, np.uint8)).decode() for _ in range(40))
    ImageDraw.Draw(page).text((10, 10), "\n".join(lines), "black", font(rng, size))
    return np.asarray(page.rotate(rng.normal(0, 5), fillcolor="gray"))


STYLES: dict[str, Callable[[np.random.Generator], Pixels]] = {
    "boxes and lines, as in training": lambda rng: pattern(rng, SIZE_WH, 150),
    "marble": _marble,
    "tiles": _tiles,
    "a page of text": _page,
}


def measure(bench: Bench) -> Iterator[Finding]:
    shares = {}
    for name, draw in STYLES.items():
        pictures = [draw(np.random.default_rng(seed)) for seed in range(SEEDS)]
        shares[name] = [bench.kept(rgb).mean() for rgb in pictures]
        bench.show(worst := pictures[np.argmax(shares[name])], bench.release(worst).rgb)
    every = np.concatenate(list(shares.values()))
    yield Finding("median share kept", Figure(float(np.median(every)), len(every)), 1, MOST_KEPT)
    yield Finding(
        "the same, worst picture in 10", Figure(float(np.quantile(every, 0.9)), len(every)), 1
    )
    for name, some in shares.items():
        yield Finding(f"median share kept: {name}", Figure(float(np.median(some)), SEEDS), 1)
