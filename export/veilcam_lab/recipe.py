"""A training recipe: which data, which networks, for how long."""

import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt

from veilcam.config.framing import NET_STRIDE_PX, Framing
from veilcam.config.loading import Settings, load

LabelFormat = Literal[
    "veilcam", "camvid", "cityscapes", "cityscapes-colour", "labelme", "yolo", "signals", "plate"
]
RECIPES = Path(__file__).parent / "recipes"


def _existing_folder(path: Path) -> Path:
    folder = Path(os.path.expandvars(path)).expanduser()
    if not folder.is_dir():
        fix = "set the variable" if "$" in str(folder) else "check the path"
        raise ValueError(f"{folder} is not a folder; {fix}")
    return folder


NetSide = Annotated[int, Field(ge=64, multiple_of=NET_STRIDE_PX)]
Folder = Annotated[Path, AfterValidator(_existing_folder)]


class DataSet(Settings):
    name: str = Field(pattern=r"^[\w-]+$")
    images: Folder
    # At most so many varied pictures are taken from its photos and videos, and half of those held
    # out are kept for the audit. Without it, all its photos are used, and no video.
    pick: int | None = Field(default=None, ge=3)
    labels: Folder | None = None
    format: LabelFormat = "veilcam"
    signs: Folder | None = None  # YOLO boxes named after the images: 0 signal, 1 sign
    weight: PositiveFloat = 1.0  # this set's share of the scene net's batches
    hold_out: float = Field(default=0.2, ge=0, le=1)  # for export to fit its thresholds on
    camera_height_m: PositiveFloat = 1.4
    horizon: float | None = Field(default=None, gt=0, lt=1)  # of a fixed camera, from the top
    depth: Folder | None = None  # 16-bit PNGs named after the images, 256 to the metre
    focal_px: PositiveFloat | None = None  # lets labels stand in for depth
    scenery: bool = True  # whether the generator learns from it
    credit: str = "the integrator"
    terms: str = "the integrator's own"


class Stage(Settings):
    steps: PositiveInt
    batch: PositiveInt = 8
    learning_rate: PositiveFloat
    checkpoint_every: PositiveInt = 200


class TeacherStage(Stage):
    backbone: str = "facebook/dinov2-base"
    steps: PositiveInt = 2400
    learning_rate: PositiveFloat = 2e-3
    # The backbone sees each photo at `zoom`, within these two areas.
    zoom: PositiveFloat = 0.8
    area_px: PositiveInt = 392 * 294
    most_area_px: PositiveInt = 672 * 378
    rendered: int = Field(default=0, ge=0)  # rendered streets to fit on, for recipes without labels
    review: int = Field(default=0, ge=0)  # labelled photos to show, and to offer for correcting
    confidence: float = Field(default=0.6, ge=0, lt=1)  # less certain pixels teach nothing


class Round(Stage):
    """One run of the scene net's training, from the weights that the round before left."""

    steps: PositiveInt = 24000
    batch: PositiveInt = 12
    learning_rate: PositiveFloat = 1e-3
    crop_wh: tuple[NetSide, NetSide] = (256, 288)
    # The last steps' crops have about this area, in the shapes of all kinds of camera.
    final_crop_wh: tuple[NetSide, NetSide] = (352, 288)
    final_share: float = Field(default=0.28, ge=0, le=1)
    macro_share: float = Field(default=0, ge=0, le=1)  # crops that a plate or a wall fills
    mosaic_share: float = Field(default=0, ge=0, le=1)  # crops of several small views
    occluded_people: float = Field(default=0, ge=0)  # pasted behind vehicles, in the mean crop
    # A centre's bell is raised by this and cut at 1, as a large object has no one centre.
    centre_plateau: float = Field(default=1, ge=1)
    rare_weight: PositiveFloat = 1  # of every object but a vehicle, in learning to list them
    echo: PositiveInt = 1  # each batch is used so many times, mirrored on every second
    train_stem: bool = False  # the backbone's first layers too


class SceneStage(Round):
    backbone: str = "mobilenetv4_conv_small.e2400_r224_in1k"
    width: PositiveInt = 48
    learning_rate: PositiveFloat = 1.5e-3
    rendered_share: float = Field(default=0.03, ge=0, le=1)
    framing: Framing = Framing()


class GeneratorStage(Stage):
    width: PositiveInt = 16
    depth: int = Field(default=4, ge=2, le=8)
    kernel: int = Field(default=4, ge=3, le=5)
    scene_critic_widths: tuple[PositiveInt, ...] = (16, 32, 48, 64)
    detail_critic_widths: tuple[PositiveInt, ...] = (8, 8, 8, 8)
    steps: PositiveInt = 4000
    learning_rate: PositiveFloat = 4e-4
    crop_px: PositiveInt = 96
    adversarial_weight: float = Field(default=1.0, ge=0)
    similarity_weight: float = Field(default=4.0, ge=0)
    privacy_weight: float = Field(default=0.005, ge=0)
    feature_weight: float = Field(default=4.0, ge=0)


class Basics(Settings):
    seed: int = Field(default=0, ge=0)
    device: Literal["auto", "cpu", "cuda"] = "auto"


class Recipe(Basics):
    # Takes nothing from the shipped models: neither their weights nor their calibration.
    independent: bool = False
    data: list[DataSet] = Field(min_length=1)
    teacher: TeacherStage = TeacherStage()
    scene: SceneStage = SceneStage()
    polish: Round | list[Round] | None = None
    generator: GeneratorStage = GeneratorStage()

    @property
    def rounds(self) -> dict[str, Round]:
        """The scene net's rounds, by the names of their checkpoints."""
        later = [self.polish] if isinstance(self.polish, Round) else self.polish or []
        return {"scene": self.scene} | {f"polish-{n}": one for n, one in enumerate(later, 1)}


def load_recipe(name_or_path: str) -> Recipe:
    """A recipe that ships with the lab, by name, or a YAML file."""
    built_in = RECIPES / f"{name_or_path}.yaml"
    return load(Recipe, built_in if built_in.is_file() else Path(name_or_path))
