"""The numbers that turn one scene net's outputs into decisions. Export fits them to that net."""

from typing import Annotated

from pydantic import BaseModel, Field, NonNegativeFloat, PositiveFloat, model_validator

from veilcam.core.kinds import Kind, ObjectKind

Score = Annotated[float, Field(gt=0, le=1)]


class Calibration(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    # How much each kind's probability counts when kept kinds are weighed against hidden ones.
    stakes: dict[str, PositiveFloat]
    scale_margin: PositiveFloat  # the net's scale is an estimate, and only too small a one leaks
    extra_blur: dict[str, Annotated[float, Field(ge=1)]]  # by kind
    road_blur: Annotated[float, Field(ge=1)] = 2.5  # cracks and painted words tell streets apart
    least_road_blur: NonNegativeFloat = 0.0  # in mean sides of the frame, where nothing stands
    # The least scale of a vehicle that fills the frame, in mean sides of the frame per metre.
    filling_scale: NonNegativeFloat = 0.0
    # By kind of object: the score at which it is shown, if it is a road user, and listed.
    shown_scores: dict[str, Score] = {}
    listed_scores: dict[str, Score] = {}
    object_scale: PositiveFloat = 1.0  # the net's scale on a road user, over the true one

    @model_validator(mode="after")
    def _known_kinds(self) -> "Calibration":
        kinds, objects = ({one.name.lower() for one in names} for names in (Kind, ObjectKind))
        if set(self.stakes) != kinds or not set(self.extra_blur) <= kinds:
            raise ValueError("stakes and extra_blur name other kinds than this veilcam knows")
        if not {*self.shown_scores, *self.listed_scores} <= objects:
            raise ValueError("the scores name other objects than this veilcam knows")
        return self


# Version 1 of the manifest has no calibration: these values were part of the code.
VERSION_1 = Calibration(
    stakes={
        "sky": 0.3,
        "building": 1.0,
        "plant": 0.12,
        "other": 0.5,
        "road": 0.5,
        "pavement": 0.02,
        "vehicle": 0.36,
        "person": 0.45,
        "rider": 0.45,
        "sign": 0.2,
        "obstacle": 0.4,
    },
    scale_margin=1.3,
    extra_blur={"sign": 3.0, "obstacle": 2.0},
)
