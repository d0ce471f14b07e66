"""Trains the generator to turn a flat layout into a street.

Most layouts are traced from a photo, which is then the answer. The rest are invented as on the
device, and the critics judge them. Both go through the device's own `generator_input`.
"""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from veilcam.core.arrays import Pixels
from veilcam.core.errors import SetupError, VeilcamError
from veilcam.core.kinds import GROUND, TRAFFIC, Kind
from veilcam.core.resampling import resample
from veilcam.raw.light import LightMeter, daylight
from veilcam.raw.picture import Picture
from veilcam.release.objects import Light
from veilcam.scenery.inputs import (
    INPUT_CHANNELS,
    LAYOUT_KINDS,
    SCENERY_WH,
    TONE_PITCH,
    generator_input,
)
from veilcam.scenery.layout import GROUND_SHADES, invent_layout
from veilcam.scenery.lighting import exposure
from veilcam_lab.data.examples import load_examples
from veilcam_lab.data.sets import resize_pair, split_photos
from veilcam_lab.networks.adgan import Generator, discriminators
from veilcam_lab.networks.blocks import autocast
from veilcam_lab.recipe import GeneratorStage
from veilcam_lab.sheets import contact_sheet
from veilcam_lab.training import adgan_losses as losses
from veilcam_lab.training.loop import Losses, Parts, Run, descend, fit
from veilcam_lab.training.start import start_weights

BETAS = (0.5, 0.99)
INVENTED_SHARE = 0.25  # of each batch
INVENTED_LAYOUTS = 200  # made once, as each costs as much as a training step's crops
DIMMING: dict[Light, tuple[float, float]] = {
    "day": (0.6, 1.2),
    "dusk": (0.3, 0.6),
    "night": (0.08, 0.35),
}


@dataclass(frozen=True)
class Street:
    """A photo by day, stretched to the generator's size as a frame is."""

    gray: Pixels
    kinds: Pixels


def build_generator(stage: GeneratorStage) -> Generator:
    return Generator(len(INPUT_CHANNELS), 1, stage.width, stage.depth, stage.kernel)


def trace_layout(gray: Pixels, kinds: Pixels, rng: np.random.Generator) -> Pixels:
    """A few flat shades and coarse kinds, like the polygons of an invented street."""
    step = rng.uniform(28, 56)
    offset = rng.uniform(0, step)
    levels = np.clip(np.round((np.arange(256) - offset) / step) * step + offset, 0, 255)
    smooth = cv2.medianBlur(gray, int(rng.choice([3, 5, 5, 7])))
    shade = cv2.medianBlur(cv2.LUT(smooth, levels.astype(np.uint8)), 3)
    coarse = cv2.medianBlur(kinds, 5)
    for kind, flat in GROUND_SHADES.items():  # so that the ground's tone must come from the kept
        shade[coarse == kind] = flat
    layout = np.dstack([shade, *((coarse == kind) * np.uint8(255) for kind in LAYOUT_KINDS)])
    return cv2.GaussianBlur(layout, (3, 3), 0.5)


def kept_ground(kinds: Pixels, rng: np.random.Generator) -> Pixels:
    """As masks come: none under `strict`, often without the pavement, and with pieces missing."""
    chance = rng.random()
    kept = np.isin(kinds, [] if chance < 0.15 else [Kind.ROAD] if chance < 0.5 else GROUND)
    patches = cv2.resize(rng.random((5, 8)), SCENERY_WH, interpolation=cv2.INTER_CUBIC)
    return np.asarray((kept & (patches > rng.uniform(0, 0.5))) * np.uint8(255))


def draw(
    street: Street, invented: Pixels | None, side: int, rng: np.random.Generator
) -> list[Pixels]:
    """One crop: the generator's input, the photo, and where its traffic and buildings are."""
    light: Light = ("day", "day", "dusk", "night")[rng.integers(4)]
    dimming, ground = rng.uniform(*DIMMING[light]), kept_ground(street.kinds, rng)
    seen = cv2.convertScaleAbs(street.gray, alpha=dimming)
    level = exposure(seen, ground, light)
    # The painter dims a painting by `level`, and its ground should then match what was seen.
    photo = cv2.convertScaleAbs(street.gray, alpha=rng.uniform(0.85, 1.15))
    # Ground is taught as a tone alone, so that no marking or object is ever painted on a road.
    on_ground = np.isin(street.kinds, GROUND) * np.uint8(255)
    lit = cv2.convertScaleAbs(seen, alpha=1 / level) if ground.any() else photo
    cv2.copyTo(resample(cv2.bitwise_and(lit, on_ground), on_ground, TONE_PITCH), on_ground, photo)

    height, width = ground.shape
    top = int(max(height - side, 0) * rng.random() ** 1.3)  # scenery is mostly high in the frame
    left, flip = rng.integers(max(width - side, 0) + 1), rng.choice([-1, 1])

    def crop(plane: Pixels) -> Pixels:
        return plane[top : top + side, left : left + side][:, ::flip].copy()

    photo, kinds = crop(photo), crop(street.kinds)
    layout = trace_layout(photo, kinds, rng) if invented is None else crop(invented)
    noise = rng.integers(0, 256, photo.shape, np.uint8)
    inputs = generator_input(crop(seen), crop(ground), level, layout, noise)
    target = photo[None].astype(np.float32) / 127.5 - 1
    return [inputs, target, np.isin(kinds, TRAFFIC)[None], (kinds == Kind.BUILDING)[None]]


def _by_day(rgb: Pixels) -> bool:
    return LightMeter().update(daylight(Picture.of(rgb))) == "day"


def check_daylight(run: Run) -> None:
    """Asked before the scene net's hours too."""
    sets = (split_photos(source)[0] for source in run.recipe.data if source.scenery)
    if not any(_by_day(photo.pixels()) for photos in sets for photo in photos):
        raise VeilcamError(
            "data: the generator needs daylight photos in a set with 'scenery: true'"
        )


def _streets(run: Run) -> list[Street]:
    check_daylight(run)
    return [
        Street(*resize_pair(cv2.cvtColor(one.rgb, cv2.COLOR_RGB2GRAY), one.kinds, SCENERY_WH))
        for source in run.recipe.data
        if source.scenery
        for one in load_examples(source, run.folder)
        if _by_day(one.rgb)
    ]


def _invented_layouts(count: int, rng: np.random.Generator) -> list[Pixels]:
    poses = rng.uniform((0, 1.3, 0.35, 0.35), (500, 2.2, 0.65, 0.65), (count, 4)).tolist()
    return [
        invent_layout(seed, z_m, aspect, (x, y), colour=False)[0]
        for seed, (z_m, aspect, x, y) in enumerate(poses)
    ]


def _channel(inputs: Tensor, name: str) -> Tensor:
    return inputs[:, INPUT_CHANNELS.index(name), None]


def _free(inputs: Tensor) -> Tensor:
    """Where the critics shape an invented street. On sky or ground they would ask for traffic."""
    return torch.maximum(_channel(inputs, "facade"), _channel(inputs, "plant")) > 0


def _layout_gap(painted: Tensor, inputs: Tensor) -> Tensor:
    """An invented street follows its layout and the kept ground: coarsely where it is free."""
    sky, free = _channel(inputs, "sky") > 0, _free(inputs)
    kept = (_channel(inputs, "mask") > 0) & ~sky & ~free
    gap = painted - torch.where(kept, _channel(inputs, "kept"), _channel(inputs, "shade"))
    return functional.avg_pool2d(gap * free, 4).abs().mean() + (gap * ~free).abs().mean()


def train_generator(run: Run) -> None:
    stage, streets = run.recipe.generator, _streets(run)
    layouts = _invented_layouts(
        min(INVENTED_LAYOUTS, stage.steps), np.random.default_rng(run.recipe.seed)
    )
    traced = stage.batch - int(stage.batch * INVENTED_SHARE)
    torch.manual_seed(run.recipe.seed)
    net = build_generator(stage)
    if weights := start_weights(run, "generator"):
        try:
            net.load_state_dict(weights)
        except RuntimeError:
            raise SetupError("--start-from: its generator has another size") from None
    critics = discriminators(1, stage.detail_critic_widths, stage.scene_critic_widths)
    for module in (net, critics):
        module.to(run.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = torch.optim.Adam(net.parameters(), betas=BETAS, fused=True)
    critic_optimizer = torch.optim.Adam(critics.parameters(), betas=BETAS, fused=True)

    def batch(rng: np.random.Generator) -> list[Tensor]:
        crops = [
            draw(streets[street], layouts[layout] if place >= traced else None, stage.crop_px, rng)
            for place, (street, layout) in enumerate(
                rng.integers((len(streets), len(layouts)), size=(stage.batch, 2)).tolist()
            )
        ]
        parts = (torch.from_numpy(np.stack(part)) for part in zip(*crops, strict=True))
        return [part.to(run.device, memory_format=torch.channels_last) for part in parts]

    def judge(picture: Tensor) -> list[list[Tensor]]:
        with autocast(run.device):
            return [critic(picture) for critic in critics]

    def step(rng: np.random.Generator) -> Losses:
        inputs, *paired = batch(rng)
        photo, traffic, buildings = (part[:traced] for part in paired)
        with autocast(run.device):
            everything = net.train()(inputs).float()
        # No loss reaches the generator where traffic stands, so it never learns to paint any.
        painted = torch.where(traffic, photo, everything[:traced])
        invented, layouts_in = everything[traced:], inputs[traced:]
        judged = torch.where(_free(layouts_in), invented, invented.detach())
        real, fake = judge(photo), judge(torch.cat([painted, judged]))
        adversarial, critic_loss = losses.contest(
            *([one[-1].float() for one in side] for side in (real, fake))
        )
        traced_features = [layer[:traced] for layer in fake[1]]
        terms = {
            "adversarial": stage.adversarial_weight * adversarial,
            "similarity": stage.similarity_weight * losses.similarity(painted, photo),
            "privacy": stage.privacy_weight * losses.privacy(painted, photo, buildings),
            "features": stage.feature_weight * losses.feature_gap(traced_features, real[1]).float(),
            "tone": stage.similarity_weight
            * functional.avg_pool2d(painted - photo, 8).abs().mean(),
        }
        if len(invented):
            terms["layout"] = stage.similarity_weight * _layout_gap(invented, layouts_in)
        # One pass through the discriminators serves both players.
        return descend((optimizer, terms), (critic_optimizer, {"critics": critic_loss}))

    def sheet() -> Pixels:
        inputs, photo, *_ = batch(np.random.default_rng(0))
        rows = torch.cat([_channel(inputs, "shade"), net.eval()(inputs), photo])[:, 0]
        return contact_sheet(
            list(((rows + 1) * 127.5).byte().cpu().numpy()), stage.batch, (192, 192)
        )

    parts: Parts = {
        "net": net,
        "critics": critics,
        "optimizer": optimizer,
        "rival": critic_optimizer,
    }
    fit(run, "generator", stage, parts, step, sheet)
