"""Where the fit of a calibration starts, how far it may go, and the blur that it does not fit."""

from dataclasses import dataclass

from veilcam.config.calibration import VERSION_1, Calibration
from veilcam.config.manifest import CLASS_NAMES

MARGIN = 2.0  # an independent recipe's allowance for any estimate being wrong


@dataclass(frozen=True)
class Prior:
    start: Calibration
    fitted: dict[tuple[str, ...], tuple[float, float]]  # the stakes that move, and their bounds
    most_building_stake: float  # it is raised last, if too much of the buildings is still kept


def research_prior() -> Prior:
    """Tuned on the research sets."""
    start = Calibration(
        stakes=VERSION_1.stakes | {"pavement": 0.05, "vehicle": 1.5, "person": 2, "rider": 2},
        scale_margin=1,
        # A bumper is nearer than the rest of its vehicle. At the true scale a face keeps nearly
        # 5 samples across, and 4 name it.
        extra_blur=VERSION_1.extra_blur | {"vehicle": 1.5, "person": 1.9, "rider": 1.9},
        filling_scale=2.0,
        road_blur=3.5,
        least_road_blur=0.02,
    )
    # Held-out streets say little about nights and odd pictures, where a stake near zero would
    # decide alone, and a road user who counts no more than a wall would be lost.
    least = {
        ("person", "rider"): 2,
        ("vehicle",): 1.5,
        ("road",): 0.5,
        ("pavement",): 0.03,
        ("plant",): 0.12,
    }
    return Prior(start, {names: (stake, 20.0) for names, stake in least.items()}, 20.0)


def even_prior() -> Prior:
    """Fitted to no data: all kinds count alike, and every allowance is MARGIN or its square."""
    small, large = ("vehicle", "person", "rider", "obstacle"), MARGIN**2
    start = Calibration(
        stakes=dict.fromkeys(CLASS_NAMES, 1.0),
        scale_margin=1,
        extra_blur=dict.fromkeys(small, MARGIN) | {"sign": large},  # its letters are larger
        filling_scale=MARGIN,
        road_blur=large,
        least_road_blur=0.02,
    )
    # The teacher's labels are wrong here and there, so they may move a stake only so far, and
    # never make a road user count for less than the scenery.
    fitted: dict[tuple[str, ...], tuple[float, float]] = {
        ("person", "rider"): (1, large),
        ("vehicle",): (1, large),
        ("road",): (1 / MARGIN, MARGIN),
        ("pavement",): (1 / large, 1),
        ("plant",): (1 / MARGIN, MARGIN),
    }
    return Prior(start, fitted, most_building_stake=MARGIN)
