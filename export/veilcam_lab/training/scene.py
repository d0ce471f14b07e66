"""Trains the scene net in rounds, on people's labels, the teacher's labels and rendered streets."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from timm.optim import muon

from veilcam.config.framing import fit_area
from veilcam.core.arrays import Pixels
from veilcam.core.errors import SetupError
from veilcam_lab.data.sampler import Sampler
from veilcam_lab.networks.blocks import autocast, fast_dtype, to_batch
from veilcam_lab.networks.scene import SceneNet
from veilcam_lab.recipe import Round
from veilcam_lab.sheets import contact_sheet, overlay
from veilcam_lab.training import team
from veilcam_lab.training.drawing import draw_ahead, echoed
from veilcam_lab.training.loop import Losses, Run, descend, fit
from veilcam_lab.training.replay import Replay
from veilcam_lab.training.scene_losses import scene_losses
from veilcam_lab.training.start import finished_stages, start_weights
from veilcam_lab.training.targets import Batch, Targets, make_targets, mirrored, stacked

BACKBONE_PACE = 0.5
WEIGHT_DECAY = 0.05
STRETCHES = (0.67, 0.78, 1, 1, 1.11, 1.33)  # of a final crop's height


def _optimizer(net: SceneNet) -> torch.optim.Optimizer:
    backbone = [
        one for part in (net.stem, net.stages) for one in part.parameters() if one.requires_grad
    ]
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
    # Muon has no setting for this, and its bfloat16 takes 25 times as long where it is emulated.
    dtype = fast_dtype(backbone[0].device)
    muon.zeropower_via_newtonschulz = partial(muon.zeropower_via_newtonschulz, dtype=dtype)
    return muon.Muon(groups, nesterov=True)


def _train_round(run: Run, name: str, stage: Round, net: SceneNet, sampler: Sampler) -> None:
    net.stem.requires_grad_(stage.train_stem)
    device, framing, optimizer = run.device, run.recipe.scene.framing, _optimizer(net)

    def draw(size_wh: tuple[int, int], count: int, rng: np.random.Generator) -> list[Targets]:
        unsqueezed_wh = size_wh[0], round(size_wh[1] / framing.squeeze)
        crops = (sampler.draw(unsqueezed_wh, stage, rng) for _ in range(count))
        return [make_targets(one, framing, size_wh, stage) for one in crops]

    def draw_batch(number: int) -> Batch:
        size_wh, rng = stage.crop_wh, run.random(number)
        # On one shape, the net learns scale from the row.
        if number * stage.echo / stage.steps >= 1 - stage.final_share:
            width, height = stage.final_crop_wh
            size_wh = fit_area((width, height * rng.choice(STRETCHES) ** 2), width * height)
        return stacked(draw(size_wh, stage.batch, rng))

    def lessons(steps: range) -> Iterator[Batch]:
        turns = echoed(lambda numbers: draw_ahead(draw_batch, numbers, device), steps, stage.echo)
        return (mirrored(batch) if turn % 2 else batch for batch, turn in turns)

    def step(batch: Batch) -> Losses:
        net.train()
        with autocast(device):
            outputs = net(batch[0].permute(0, 3, 1, 2).float())
        return descend((optimizer, scene_losses(outputs, batch)))

    def sheet() -> Pixels:
        batch = draw(stage.crop_wh, 12, np.random.default_rng(0))
        guesses = net.eval()(to_batch([one.rgb for one in batch], device)).kinds.argmax(1)
        rows = zip(batch, guesses.cpu().numpy(), strict=True)
        cells = [(one.rgb, overlay(one.rgb, one.kinds), overlay(one.rgb, k)) for one, k in rows]
        return contact_sheet([cell for row in cells for cell in row], 6, stage.crop_wh)

    fast = Replay(step, optimizer) if device.type == "cuda" and team.alone() else step
    fit(run, name, stage, {"net": net, "optimizer": optimizer}, fast, sheet, lessons)


def train_scene(run: Run) -> None:
    stage = run.recipe.scene
    torch.manual_seed(run.recipe.seed)
    weights = start_weights(run, "scene")
    net = SceneNet(stage.backbone, stage.width, pretrained=not weights)
    net.to(run.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    if weights:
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
