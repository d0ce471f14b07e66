"""How long the rest of a run will take: known costs, scaled by two short trials of this machine."""

import math
from collections.abc import Callable
from time import perf_counter

import cv2
import numpy as np
import torch

from veilcam_lab.data.examples import taught_path
from veilcam_lab.data.sets import taught_photos
from veilcam_lab.networks.blocks import autocast, conv_block
from veilcam_lab.recipe import Stage
from veilcam_lab.training.loop import Run
from veilcam_lab.training.start import finished_stages

TRIAL_S = 0.5
# Seconds on one core of an AMD EPYC with bfloat16: in OpenCV and numpy, and in the networks.
TRIALS = np.array((0.00048, 0.0042))
PHOTO, RENDERED_STREET = np.array((0.1, 1.4)), np.array((0.15, 0.55))
TEACHER_CROP = np.array((0.002, 0.007))
SCENE_MEGAPIXEL, GENERATOR_MEGAPIXEL = np.array((0.09, 0.2)), np.array((0.2, 0.8))


def _seconds(work: Callable[[], object]) -> float:
    work()  # the first call sets things up
    start, calls = perf_counter(), 0
    while (spent := perf_counter() - start) < TRIAL_S:
        work()
        calls += 1
    return spent / calls


def time_trials(device: torch.device) -> np.ndarray:
    picture, layer = np.zeros((288, 512, 3), np.uint8), conv_block(96, 96, 3).to(device)
    batch = torch.ones(4, 96, 32, 32, device=device).to(memory_format=torch.channels_last)

    def learn() -> float:
        with autocast(device):
            loss = layer(batch).sum()
        loss.backward()
        return float(loss.item())

    return np.array((_seconds(lambda: cv2.GaussianBlur(picture, (0, 0), 2)), _seconds(learn)))


def remaining_work(run: Run) -> dict[str, np.ndarray]:
    """For each stage, less what its checkpoints hold already."""
    recipe, adopted = run.recipe, finished_stages(run)

    def crops(name: str, stage: Stage) -> int:
        done = run.checkpoint(name)["step"] if (run.folder / f"{name}.pt").exists() else 0
        return max(stage.steps - done, 0) * stage.batch * (name not in adopted)

    photos = [photo for source in recipe.data for photo in taught_photos(source)]
    photos = [photo for photo in photos if not taught_path(run.folder, photo).exists()]
    new = sum(not (run.folder / "features" / f"{photo.key}.npy").exists() for photo in photos)
    teacher = new * PHOTO + (len(photos) - new) * PHOTO * (1, 0)
    if not all(photo.fully_labelled for photo in photos):
        teacher += recipe.teacher.rendered * RENDERED_STREET
        teacher += crops("teacher", recipe.teacher) * TEACHER_CROP
    scene = np.zeros(2)
    for name, one in recipe.rounds.items():
        early, final = math.prod(one.crop_wh), math.prod(one.final_crop_wh)
        megapixels = crops(name, one) * (early + (final - early) * one.final_share) / 1e6
        scene += megapixels * SCENE_MEGAPIXEL / (one.echo, 1)
    generator_px = crops("generator", recipe.generator) * recipe.generator.crop_px**2
    return {
        "teacher": teacher,
        "scene": scene,
        "generator": generator_px / 1e6 * GENERATOR_MEGAPIXEL,
    }


def remaining_seconds(run: Run) -> dict[str, float]:
    slowness = time_trials(run.device) / TRIALS
    return {name: float(cost @ slowness) for name, cost in remaining_work(run).items()}


def in_words(seconds: float) -> str:
    minutes = math.ceil(seconds / 60)
    return f"{minutes} min" if minutes < 100 else f"{minutes / 60:.1f} h"
