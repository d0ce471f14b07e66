"""How alike two boxes are."""

import numpy as np

from veilcam.core.arrays import Floats


def overlaps(first: Floats, second: Floats) -> Floats:
    """Intersection over union of each pair of rows, which begin left, top, right, bottom."""
    a, b = first.T[:4, :, None], np.ascontiguousarray(second.T[:4])
    start, end = np.maximum(a[:2], b[:2, None]), np.minimum(a[2:], b[2:, None])
    width, height = np.maximum(end - start, 0)
    shared, areas = width * height, [(one[2] - one[0]) * (one[3] - one[1]) for one in (a, b)]
    return np.asarray(shared / np.maximum(areas[0] + areas[1] - shared, 1e-6))
