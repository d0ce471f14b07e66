"""Which segments must go."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from veilcam.archive.index import Rows

AT_ONCE = 32  # so that deleting much, as under a lowered quota, does not hold up the recorder
HELD_BOUND = 0.8  # of the quota; past it, holds would stop the recording

Doomed = dict[str, list[int]]  # sequences, by camera


def ages_s(rows: Rows, run_s: float, now_s: float | None) -> NDArray[np.float64]:
    """The least that each segment's age can be. `now_s` is None if the clock is not synchronised.

    A wrong clock must not delete anything, so wall time counts only when both ends are sure.
    """
    running: NDArray[np.float64] = run_s - rows["run_s"]
    if now_s is None:
        return running
    switched_off = np.where(rows["synchronised"], now_s - rows["end_s"] - running, 0).clip(0)
    return np.asarray(running + np.maximum.accumulate(switched_off[::-1])[::-1])


def _merged(parts: Iterable[tuple[str, Rows]]) -> list[tuple[float, int, str, int]]:
    """Running time, sequence, camera and size, oldest first."""
    return sorted(
        (run_s, sequence, name, size)
        for name, rows in parts
        for run_s, sequence, size in rows[["run_s", "sequence", "size"]].tolist()
    )


def _take(candidates: list[tuple[float, int, str, int]], size: float, doomed: Doomed) -> Doomed:
    for _, sequence, name, freed in candidates:
        if size <= 0:
            break
        doomed.setdefault(name, []).append(sequence)
        size -= freed
    return doomed


def oldest(cameras: dict[str, Rows], size: float) -> Doomed:
    """The oldest segments that are not held, to at least that many bytes."""
    unheld = (
        (name, rows[np.flatnonzero(~rows["held"])[:AT_ONCE]]) for name, rows in cameras.items()
    )
    # With more than AT_ONCE of them, one camera's newer segments could pass another's older ones.
    return _take(_merged(unheld)[:AT_ONCE], size, {}) if size > 0 else {}


def too_old(cameras: dict[str, Rows], limit_s: float, run_s: float, now_s: float | None) -> Doomed:
    doomed = {}
    for name, rows in cameras.items():
        is_old = (ages_s(rows, run_s, now_s) > limit_s) & ~rows["held"]
        if is_old.any():
            doomed[name] = rows["sequence"][is_old][:AT_ONCE].tolist()
    return doomed


def held_beyond_bound(cameras: dict[str, Rows], quota: float) -> Doomed:
    """The newest held segments, once the store is over its quota and holds have most of it."""
    held = {name: rows[rows["held"]] for name, rows in cameras.items()}
    excess = sum(int(rows["size"].sum()) for rows in held.values()) - HELD_BOUND * quota
    return _take(_merged(held.items())[::-1], excess, {}) if excess > 0 else {}
