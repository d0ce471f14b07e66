"""Follows objects from frame to frame by their boxes alone, never by how they look."""

from dataclasses import dataclass
from itertools import count

import numpy as np

from veilcam.core.arrays import Floats
from veilcam.raw.overlap import overlaps

MOST_MISSED = 12  # frames
LEAST_IOU = 0.25
GROWTH = 0.2  # boxes are matched this much larger, as a narrow one outruns its own width
FADE = 0.85  # for each missed frame: of two tracks that fit a box, the fresher one gets it
FOLLOW = 0.4  # how fast a track's speed follows its last step
_CENTRE = np.tile(np.eye(2) / 2, (2, 2))  # from edges to the centre's x, y, x, y


@dataclass
class _Track:
    number: int
    group: str
    box: Floats
    step: Floats  # of the box's edges, each frame
    missed: int = 0


def _grown(boxes: Floats) -> Floats:
    reach = (boxes[:, 2:] - boxes[:, :2]) * GROWTH
    return np.hstack([boxes[:, :2] - reach, boxes[:, 2:] + reach])


class Tracker:
    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._numbers = count(1)

    def update(self, boxes: Floats, groups: list[str], sure: list[bool]) -> list[int | None]:
        """Each box's track. One that is not `sure` can carry on an unbroken track, and no other."""
        tracks, numbers = self._tracks, list[int | None]([None] * len(boxes))
        for track in tracks:
            track.missed += 1
        expected = np.array([one.box + one.step * one.missed for one in tracks]).reshape(-1, 4)
        likeness = overlaps(_grown(boxes), _grown(expected))
        pairs = np.argwhere(likeness >= LEAST_IOU).tolist()
        likeness *= [FADE**track.missed for track in tracks]
        for row, column in sorted(
            pairs, key=lambda pair: (not sure[pair[0]], -likeness[pair[0], pair[1]])
        ):
            track = tracks[column]
            free = numbers[row] is None and track.missed > 0 and track.group == groups[row]
            if free and (sure[row] or track.missed == 1):
                shift = (boxes[row] - track.box) @ _CENTRE / track.missed
                track.step += FOLLOW * (shift - track.step)
                track.box, track.missed, numbers[row] = boxes[row], 0, track.number
        self._tracks = [track for track in tracks if track.missed <= MOST_MISSED]
        for row, box in enumerate(boxes):
            if numbers[row] is None and sure[row]:
                numbers[row] = number = next(self._numbers)
                self._tracks.append(_Track(number, groups[row], box, np.zeros(4)))
        return numbers
