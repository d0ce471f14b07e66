"""Can the place be found, by matching frames against photos whose positions are known?"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np
from rich.progress import track

from veilcam.core.arrays import Flags, Floats, Pixels
from veilcam_lab.audit.bench import Bench, ReleasedImage
from veilcam_lab.audit.findings import Finding, NotMeasured, rate
from veilcam_lab.audit.material import has_positions
from veilcam_lab.audit.observers import dino, sift
from veilcam_lab.data.boxes import area
from veilcam_lab.data.sets import Photo, T, read_positions

HIT_M = 25
RUN_FRAMES, RUN_REACH_M = 10, 120
SHARE_OF_RAW = {"default": 1 / 6, "strict": 1 / 12}
GRID_WH = (32, 24)
FIXTURES = {"vehicle": 1, "signal": 6, "stop_sign": 6}  # by weight, as the last two are small
OBJECTS_WEIGHT = 0.25
RAW, WHOLE, REAL = "raw", "as released", "painted pixels ignored"
# The query's view, then the database's.
MATCHUPS = [(RAW, RAW), (WHOLE, RAW), (WHOLE, WHOLE), (REAL, RAW), (REAL, REAL)]


class District:
    def __init__(self, photos: list[Photo]) -> None:
        rows = read_positions(photos[0].source.images)
        order = {path: number for number, path in enumerate(rows)}
        self.photos = sorted(photos, key=lambda photo: order[photo.path])
        rows_in_order = [rows[photo.path] for photo in self.photos]
        at = np.array([(row["easting_m"], row["northing_m"]) for row in rows_in_order], float)
        self.apart_m = np.linalg.norm(at[:, None] - at, axis=2)
        self.runs = np.array([row.get("run", "") for row in rows_in_order])
        self.is_query = np.array([row["role"] == "query" for row in rows_in_order])
        self.near = self.apart_m[np.ix_(self.is_query, ~self.is_query)] <= HIT_M

    def sides(self, views: dict[str, list[T]], matchup: tuple[str, str]) -> list[list[T]]:
        chosen = zip(matchup, (self.is_query, ~self.is_query), strict=True)
        return [[views[view][i] for i in np.flatnonzero(which)] for view, which in chosen]

    def hits(self, scores: Floats) -> Flags:
        """For each query that has a true match at all."""
        return np.asarray(self.near[np.arange(len(scores)), scores.argmax(1)][self.near.any(1)])

    def run_hits(self, scores: Floats) -> Flags:
        """Places the middle frame of each run of consecutive frames, helped by the others."""
        scores = _standard(scores)
        around = self.apart_m[np.ix_(~self.is_query, ~self.is_query)] <= RUN_REACH_M
        support = np.stack([scores[:, neighbours].max(1) for neighbours in around], 1)
        runs, hits = self.runs[self.is_query], []
        for start in range(len(runs) - RUN_FRAMES + 1):
            frames, middle = slice(start, start + RUN_FRAMES), start + RUN_FRAMES // 2
            if runs[start] and (runs[frames] == runs[start]).all() and self.near[middle].any():
                hits.append(self.near[middle, (scores[middle] + support[frames].sum(0)).argmax()])
        return np.array(hits, bool)


Matchup = tuple[str, str]


def _views(rgb: Pixels, out: ReleasedImage) -> dict[str, tuple[Pixels, Flags | None]]:
    return {RAW: (rgb, None), WHOLE: (out.rgb, None), REAL: (out.rgb, out.kept)}


def _each(
    photos: list[Photo],
    released: list[ReleasedImage],
    describe: Callable[[Pixels, Flags | None], T],
) -> dict[str, list[T]]:
    described = defaultdict(list)
    for photo, out in zip(track(photos, "place", transient=True), released, strict=True):
        for view, picture in _views(photo.pixels(), out).items():
            described[view].append(describe(*picture))
    return described


def _shape(out: ReleasedImage) -> Floats:
    return cv2.resize(out.kept.astype(np.float32), GRID_WH, None, 0, 0, cv2.INTER_AREA).ravel()


def _objects(out: ReleasedImage) -> Floats:
    """Where each kind is, and how many signals there are. Parked cars and signals stay put."""
    planes = np.zeros((len(FIXTURES), *GRID_WH[::-1]), np.float32)
    for plane, kind in zip(planes, FIXTURES, strict=True):
        for box in out.boxes(kind)[:, :4] / (out.kept.shape[::-1] * 2) * (GRID_WH * 2):
            plane[area(box)] = 1
        plane[:] = cv2.GaussianBlur(plane, (0, 0), 1.5) * FIXTURES[kind]
    signals = sum(one.kind == "signal" for one in out.objects)
    return np.append(planes, np.sqrt([signals]))


def _nearness(district: District, descriptions: list[Floats]) -> Floats:
    ours, theirs = map(np.array, district.sides({REAL: descriptions}, (REAL, REAL)))
    return np.asarray(2 * ours @ theirs.T - (theirs**2).sum(1))


def _standard(scores: Floats) -> Floats:
    return np.asarray(
        (scores - scores.mean(1, keepdims=True)) / (scores.std(1, keepdims=True) + 1e-9)
    )


def _dino_scores(
    bench: Bench,
    size: str,
    district: District,
    out: list[ReleasedImage],
    home: District | None,
    home_out: list[ReleasedImage],
) -> Iterator[tuple[str, Matchup, Floats]]:
    describe = partial(dino.patch_features, bench, size=size)
    patches = _each(district.photos, out, describe)
    for matchup in MATCHUPS:
        queries, database = district.sides(patches, matchup)
        plain = dino.Head(dino.vocabulary(database))
        left, right = dino.describe_all(queries, plain), dino.describe_all(database, plain)
        yield f"DINOv2-{size} with VLAD", matchup, (left @ right.T).numpy()
    if (
        not home
        or not (same_place := (home.apart_m <= HIT_M) & (home.runs[:, None] != home.runs)).any()
    ):
        return
    seen = _each(home.photos, home_out, describe)
    for matchup in MATCHUPS:
        heads = dino.train_heads(seen[matchup[0]], seen[matchup[1]], same_place)
        left, right = map(dino.describe_all, district.sides(patches, matchup), heads)
        yield f"DINOv2-{size} with a trained head", matchup, (left @ right.T).numpy()


def _scores(
    bench: Bench, district: District, practice: list[Photo]
) -> Iterator[tuple[str, Matchup, Floats]]:
    home = District(practice) if practice else None
    out, home_out = (
        [
            bench.release(photo.pixels())
            for photo in track(one.photos if one else [], "releasing", transient=True)
        ]
        for one in (district, home)
    )
    for photo, one in list(zip(district.photos, out, strict=True))[::97]:
        bench.show(photo.pixels(), one.rgb)
    points = _each(district.photos, out, sift.keypoints)
    for matchup in MATCHUPS:
        yield "SIFT", matchup, sift.sift_scores(*district.sides(points, matchup))
    yield "the mask's shape", (REAL, REAL), _nearness(district, list(map(_shape, out)))
    objects = _nearness(district, list(map(_objects, out)))
    yield "the listed objects", (REAL, REAL), objects
    for size in dino.SIZES:
        for observer, matchup, scores in _dino_scores(bench, size, district, out, home, home_out):
            yield observer, matchup, scores
            if matchup[0] != RAW:  # the observer can list the objects of a raw database too
                both = _standard(scores) + OBJECTS_WEIGHT * _standard(objects)
                yield f"{observer} and the objects", matchup, both


def measure(bench: Bench) -> Iterator[Finding]:
    names = [name for name, photos in bench.material.measured.items() if has_positions(photos)]
    if not names:
        raise NotMeasured("no photos with a positions.csv")
    district = District(bench.material.measured[names[0]])
    if not district.near.any():
        raise NotMeasured(f"no query photo is within {HIT_M} m of a database photo")
    chance = float(district.near[district.near.any(1)].mean())
    results = list(_scores(bench, district, bench.material.practice.get(names[0], [])))
    share = SHARE_OF_RAW.get(bench.sanitizer.policy.profile)
    details = []
    for title, count in (
        ("single frames", district.hits),
        (f"runs of {RUN_FRAMES}", district.run_hits),
    ):
        if not len(count(results[0][2])):
            continue
        rates = [(observer, matchup, rate(count(scores))) for observer, matchup, scores in results]
        raw = {observer: one.value for observer, matchup, one in rates if matchup[0] == RAW}
        attacks = [
            Finding(
                f"{observer}, {query}, {'raw' if database == RAW else 'sanitized'} database",
                figure,
                raw.get(observer),
                chance=chance,
            )
            for observer, (query, database), figure in rates
            if query != RAW
        ]
        best, single = max(attacks, key=lambda one: one.released.value), count == district.hits
        limit = share * max(raw.values()) if share and single else None
        name = f"found within {HIT_M} m, {title}, best observer"
        yield Finding(
            name, best.released, max(raw.values()), limit, None, chance, True, True, best.name
        )
        details += attacks if single else []
    yield from details
