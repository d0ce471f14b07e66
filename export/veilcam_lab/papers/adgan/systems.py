"""Trains ADGAN as published, its ablation and its baselines: all turn a photo into a photo."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from veilcam.core.arrays import Pixels
from veilcam.core.kinds import Kind
from veilcam_lab.networks.adgan import Generator, discriminators
from veilcam_lab.networks.blocks import to_batch
from veilcam_lab.networks.unit import Unit
from veilcam_lab.papers.adgan.published import PIX2PIX, PIX2PIX_PRI, SINGLE_D, UNIT_PRI
from veilcam_lab.papers.frames import Frames
from veilcam_lab.papers.study import Study, Translator
from veilcam_lab.sheets import contact_sheet
from veilcam_lab.training import adgan_losses as losses
from veilcam_lab.training.loop import Losses, Parts, Run, descend, fit

KERNEL = 5
BETAS = (0.5, 0.999)
SIMILARITY_WEIGHT, PRIVACY_WEIGHT = 200, 10
L1_WEIGHT = 100  # in pix2pix, and for UNIT's reconstructions
UNIT_ADVERSARIAL_WEIGHT, UNIT_PRIOR_WEIGHT = 10, 0.1

# The generator's terms, and the discriminators' loss.
Terms = tuple[dict[str, Tensor], Tensor]
Game = Callable[[Tensor, Tensor], Terms]


def _contest(critics: nn.ModuleList, real: Tensor, fake: Tensor) -> tuple[Tensor, Tensor]:
    return losses.contest(*([critic(one)[-1] for critic in critics] for one in (real, fake)))


def _adgan(net: nn.Module, critics: nn.ModuleList, photo: Tensor, private: Tensor) -> Terms:
    painted = net(photo)
    adversarial, critics_loss = _contest(critics, photo, painted)
    return {
        "adversarial": adversarial,
        "similarity": SIMILARITY_WEIGHT * losses.similarity(painted, photo),
        "privacy": PRIVACY_WEIGHT * losses.privacy(painted, photo, private),
    }, critics_loss


def _pix2pix(
    net: nn.Module, critics: nn.ModuleList, hides: bool, photo: Tensor, private: Tensor
) -> Terms:
    painted = net(photo)
    pairs = (torch.cat([photo, one], 1) for one in (photo, painted))
    adversarial, critics_loss = _contest(critics, *pairs)
    terms = {"adversarial": adversarial, "l1": L1_WEIGHT * functional.l1_loss(painted, photo)}
    if hides:
        terms["privacy"] = PRIVACY_WEIGHT * losses.privacy(painted, photo, private)
    return terms, critics_loss


def _unit(net: Unit, critics: nn.ModuleList, photo: Tensor, private: Tensor) -> Terms:
    """The two halves of the batch are the two domains."""
    terms, critics_losses, photos = dict[str, Tensor](), [], photo.chunk(2)

    def decode(domain: int, latent: Tensor) -> Tensor:
        picture: Tensor = net.decoders[domain](latent + torch.randn_like(latent))
        return picture

    for here, there in ((0, 1), (1, 0)):
        latent = net.encoders[here](photos[here])
        translated = decode(there, latent)
        returned = net.encoders[there](translated)
        adversarial, critics_loss = _contest(critics[there : there + 1], photos[there], translated)
        gaps = [functional.l1_loss(decode(here, one), photos[here]) for one in (latent, returned)]
        distance = losses.distance(translated, photos[here], private.chunk(2)[here])
        terms |= {
            f"adversarial {here}": UNIT_ADVERSARIAL_WEIGHT * adversarial,
            f"l1 {here}": L1_WEIGHT * (gaps[0] + gaps[1]),
            f"prior {here}": UNIT_PRIOR_WEIGHT * (latent**2 + returned**2).mean(),
            f"privacy {here}": -PRIVACY_WEIGHT * distance,
        }
        critics_losses.append(critics_loss)
    return terms, critics_losses[0] + critics_losses[1]


def build(system: str, stage: Translator) -> tuple[nn.Module, nn.ModuleList, Game]:
    widths = stage.detail_critic_widths, stage.scene_critic_widths
    if system == UNIT_PRI:
        unit = Unit(stage.unit_width, stage.unit_blocks)
        critics = nn.ModuleList(discriminators(3, *widths)[1] for _ in range(2))
        return unit, critics, partial(_unit, unit, critics)
    if system in (PIX2PIX, PIX2PIX_PRI):
        net, critics = Generator(3, 3, stage.width, stage.depth, KERNEL), discriminators(6, *widths)
        return net, critics[1:], partial(_pix2pix, net, critics[1:], system == PIX2PIX_PRI)
    net = Generator(3, 3, stage.width, stage.depth, KERNEL, stage.dropout)
    critics = discriminators(3, *widths, stage.dropout)[1 if system == SINGLE_D else 0 :]
    return net, critics, partial(_adgan, net, critics)


@torch.no_grad()
def translate(net: nn.Module, rgb: Pixels) -> Pixels:
    painted = net.eval()(to_batch([rgb], next(net.parameters()).device) / 127.5 - 1)[0]
    return np.asarray(((painted + 1) * 127.5).round().byte().permute(1, 2, 0).cpu().numpy())


def train_system(run: Run[Study], system: str, frames: Frames) -> nn.Module:
    stage = run.recipe.adgan.translator
    torch.manual_seed(run.recipe.seed)
    net, critics, game = build(system, stage)
    for module in (net, critics):
        module.to(run.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = torch.optim.Adam(net.parameters(), betas=BETAS, fused=True)
    rival = torch.optim.Adam(critics.parameters(), betas=BETAS, fused=True)

    def crop(rng: np.random.Generator) -> Pixels:
        both, (width, height) = np.dstack(frames.draw(rng)), stage.crop_wh
        top, left = rng.integers((len(both) - height + 1, both.shape[1] - width + 1))
        return both[top : top + height, left : left + width]

    def step(rng: np.random.Generator) -> Losses:
        batch = to_batch([crop(rng) for _ in range(stage.batch)], run.device)
        net.train()
        terms, critics_loss = game(batch[:, :3] / 127.5 - 1, batch[:, 3:] == Kind.BUILDING)
        return descend((optimizer, terms), (rival, {"critics": critics_loss}))

    def sheet() -> Pixels:
        rng = np.random.default_rng(0)
        pictures = [frames.draw(rng)[0] for _ in range(4)]
        return contact_sheet([*pictures, *(translate(net, one) for one in pictures)], 4)

    parts: Parts = {"net": net, "critics": critics, "optimizer": optimizer, "rival": rival}
    fit(run, system, stage, parts, step, sheet)
    return net
