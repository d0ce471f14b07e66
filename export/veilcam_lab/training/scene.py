"""Trains the scene net in rounds, on people's labels, the teacher's labels and rendered streets."""

import numpy as np
import torch
from timm.optim.muon import Muon

from veilcam.config.framing import fit_area
from veilcam.core.arrays import Pixels
from veilcam.core.errors import SetupError
from veilcam_lab.data.sampler import Sampler
from veilcam_lab.networks.blocks import autocast, to_batch
from veilcam_lab.networks.scene import SceneNet
from veilcam_lab.recipe import Round
from veilcam_lab.sheets import contact_sheet, overlay
from veilcam_lab.training.loop import Run, descend, fit
from veilcam_lab.training.scene_losses import scene_losses
from veilcam_lab.training.start import finished_stages, start_weights
from veilcam_lab.training.targets import Targets, make_targets

BACKBONE_PACE = 0.5
WEIGHT_DECAY = 0.05
STRETCHES = (0.67, 0.78, 1, 1, 1.11, 1.33)  # of a final crop's height


def _optimizer(net: SceneNet) -> torch.optim.Optimizer:
    backbone = list(net.stages.parameters())
    head = [value for name, value in net.named_parameters() if not name.startswith("st")]
    groups = [
        {
            "params": [v for v in values if (v.ndim > 1) == weights],
            "pace": pace,
            "weight_decay": WEIGHT_DECAY * weights,
        }
        for values, pace in ((backbone, BACKBONE_PACE), (head, 1.0))
        for weights in (True, False)
    ]
    return Muon(groups, nesterov=True)


def _train_round(run: Run, name: str, stage: Round, net: SceneNet, sampler: Sampler) -> None:
    device, framing, optimizer = run.device, run.recipe.scene.framing, _optimizer(net)

    def draw(size_wh: tuple[int, int], count: int, rng: np.random.Generator) -> list[Targets]:
        unsqueezed_wh = size_wh[0], round(size_wh[1] / framing.squeeze)
        crops = (sampler.draw(unsqueezed_wh, stage, rng) for _ in range(count))
        return [make_targets(one, framing, size_wh, stage) for one in crops]

    def draw_batch(rng: np.random.Generator, progress: float) -> list[Targets]:
        size_wh = stage.crop_wh
        if progress >= 1 - stage.final_share:  # on one shape, the net learns scale from the row
            width, height = stage.final_crop_wh
            size_wh = fit_area((width, height * rng.choice(STRETCHES) ** 2), width * height)
        return draw(size_wh, stage.batch, rng)

    def step(batch: list[Targets]) -> dict[str, float]:
        net.train()
        with autocast(device):
            outputs = net(to_batch([one.rgb for one in batch], device))
        return descend((optimizer, scene_losses(outputs, batch)))

    def sheet() -> Pixels:
        batch = draw(stage.crop_wh, 12, np.random.default_rng(0))
        guesses = net.eval()(to_batch([one.rgb for one in batch], device)).kinds.argmax(1)
        rows = zip(batch, guesses.cpu().numpy(), strict=True)
        cells = [(one.rgb, overlay(one.rgb, one.kinds), overlay(one.rgb, k)) for one, k in rows]
        return contact_sheet([cell for row in cells for cell in row], 6, stage.crop_wh)

    fit(run, name, stage, {"net": net, "optimizer": optimizer}, step, sheet, draw_batch)


def train_scene(run: Run) -> None:
    stage = run.recipe.scene
    torch.manual_seed(run.recipe.seed)
    net = SceneNet(stage.backbone, stage.width).to(run.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    if weights := start_weights(run, "scene"):
        try:
            net.load_state_dict(weights)
        except RuntimeError:
            raise SetupError("--start-from: its scene net has another backbone or width") from None
    rounds = {
        name: one for name, one in run.recipe.rounds.items() if name not in finished_stages(run)
    }
    if rounds:
        sampler = Sampler(run.recipe, run.folder)
        for name, one in rounds.items():
            _train_round(run, name, one, net, sampler)
