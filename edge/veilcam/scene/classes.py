"""What the scene net tells apart, and the size at which it looks."""

import math
from enum import IntEnum

NET_AREA_PX = 512 * 288
NET_STRIDE_PX = 32
MAX_NET_SIDE_PX = 1024


class Kind(IntEnum):
    """The scene net's classes, in the order of its output channels."""

    SKY = 0
    BUILDING = 1
    PLANT = 2
    OTHER = 3  # poles, fences, captions and anything unfamiliar
    ROAD = 4
    PAVEMENT = 5
    VEHICLE = 6
    PERSON = 7
    RIDER = 8
    SIGN = 9  # signs and signals
    OBSTACLE = 10  # an unknown thing standing in the roadway


GROUND = (Kind.ROAD, Kind.PAVEMENT)
PEOPLE = (Kind.PERSON, Kind.RIDER)
TRAFFIC = (Kind.VEHICLE, *PEOPLE)
KEEPABLE = (*GROUND, *TRAFFIC, Kind.SIGN, Kind.OBSTACLE)


def fit_area(
    size_wh: tuple[int, int], area_px: int = NET_AREA_PX, stride_px: int = NET_STRIDE_PX
) -> tuple[int, int]:
    """The size of about `area_px` with this aspect ratio, so that any camera costs the same."""
    zoom = math.sqrt(area_px / (size_wh[0] * size_wh[1]))
    width, height = (
        min(max(round(side * zoom / stride_px), 1), MAX_NET_SIDE_PX // stride_px) * stride_px
        for side in size_wh
    )
    return width, height
