"""The recipe for unlabelled footage, and that nothing of the shipped models reaches it."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from PIL import Image

from support.media import picture, street, write_video
from support.tools import one_line, veilcam
from veilcam.config.manifest import SHIPPED, read_manifest
from veilcam.core.errors import VeilcamError
from veilcam.core.kinds import Kind
from veilcam.scenery.street.drive import Drive
from veilcam_lab.data.examples import read_taught
from veilcam_lab.data.labels import UNKNOWN
from veilcam_lab.onnx_export.card import model_card
from veilcam_lab.onnx_export.priors import even_prior
from veilcam_lab.recipe import RECIPES, Recipe, load_recipe
from veilcam_lab.streets.render import varied_street
from veilcam_lab.teaching.labelling import spare_road
from veilcam_lab.teaching.segmenter import Encoded
from veilcam_lab.teaching.transfer import aligned, fit_guesser
from veilcam_lab.training.estimate import remaining_work
from veilcam_lab.training.independence import check_independent, claim_folder
from veilcam_lab.training.loop import Run
from veilcam_lab.training.start import as_recorded

ROOT = Path(__file__).parents[2]
SPY = """
import os, sys
_log = open(os.environ["OPENED"], "a", buffering=1)
sys.addaudithook(lambda event, details: event == "open" and print(details[0], file=_log))
"""


@pytest.fixture
def bare_lab(tmp_path):
    """A copy of the code with no shipped weights, recipe or stakes, that lists what it opens."""
    code = tmp_path / "code"
    for name in ("edge", "export"):
        shutil.copytree(ROOT / name, code / name, ignore=shutil.ignore_patterns("shipped.yaml"))
    with (code / "edge/veilcam/config/calibration.py").open("a") as file:
        file.write("VERSION_1 = None\n")
    with (code / "export/veilcam_lab/__init__.py").open("a") as file:
        file.write(SPY)
    usual = {
        "PYTHONPATH": f"{code}/edge:{code}/export",
        "TMPDIR": str(tmp_path),
        "OPENED": str(tmp_path / "opened"),
        "VEILCAM_DATA": str(tmp_path / "nowhere"),
    }
    return lambda *arguments, **more: veilcam(*arguments, module="veilcam_lab", **usual, **more)


@pytest.mark.slow
def test_from_bare_footage_to_a_camera_without_anything_shipped(bare_lab, tmp_path):
    (images := tmp_path / "images").mkdir()
    views = [street((512, 288), seed=seed) for seed in range(2000, 2009)]
    for number, view in enumerate(views[:4]):
        Image.fromarray(view).save(images / f"{number}.jpg")
    write_video(images / "drive.mp4", views[4:], rate=1)
    recipe = yaml.safe_load((RECIPES / "own-images.yaml").read_text())
    recipe["teacher"] |= {"rendered": 10, "steps": 60, "batch": 4, "area_px": 364 * 210}
    recipe["teacher"]["backbone"] = "facebook/dinov2-small"
    recipe["scene"] |= {
        "steps": 450,
        "batch": 4,
        "rendered_share": 0.8,
        "learning_rate": 4e-3,
        "crop_wh": [224, 224],
        "final_crop_wh": [384, 288],
    }
    recipe["generator"] = {"steps": 4, "batch": 2}
    (path := tmp_path / "own.yaml").write_text(yaml.safe_dump(recipe))
    assert "set the variable" in one_line(bare_lab("train", path))
    run, models = tmp_path / "run", tmp_path / "models"

    def lab(*arguments):
        return bare_lab(*arguments, "--run", run, VEILCAM_IMAGES=str(images))

    result = lab("train", path, "--stage", "teacher")
    assert result.returncode == 0, result.stderr
    assert re.search(r"about \d+ min of training to go", result.stderr)
    assert {sheet.stem for sheet in run.glob("*.jpg")} == {"teacher", "labels"}
    shape = {"label": "obstacle", "shape_type": "rectangle", "points": [[0, 0], [9, 9]]}
    drawn = {"shapes": [shape], "imageWidth": 512, "imageHeight": 288}
    (run / "corrections/own/0.jpg.jpg").with_suffix(".json").write_text(json.dumps(drawn))

    result = lab("build", path, models, "--only", "scenery")
    assert (run / "report/report.json").exists(), result.stderr
    report = json.loads((run / "report/report.json").read_text())
    assert report["models"] == read_manifest(models).hashes
    assert report["measures"]["scenery"]["verdict"] == ("held", "missed")[result.returncode]
    assert (read_taught(run / "labels/own/0.jpg.npz")[0][:10, :10] == Kind.OBSTACLE).all()
    card = (models / "MODEL_CARD.md").read_text()
    assert "| own | model-labelled, 1 of them corrected in labelme | the integrator |" in card
    for file in models.iterdir():
        assert b"veilcam_lab/" not in file.read_bytes()
        assert str(tmp_path).encode() not in file.read_bytes()

    opened = (tmp_path / "opened").read_text()
    used = set(re.findall(r"models--(\w+)--([^/\n]+)", opened))
    assert len(used) >= 3 and all(f"`{owner}/{name}`" in card for owner, name in used)
    data = re.findall(r".*\.(?:jpg|png|np[yz]|onnx|pt)$", opened, re.M)
    assert data and all(name.startswith(str(tmp_path)) for name in data)
    # The control: a recipe that does need the shipped stakes cannot be exported from this copy.
    path.write_text(yaml.safe_dump(recipe | {"independent": False}))
    assert "VERSION_1.stakes" in lab("export", path, tmp_path / "other").stderr

    (config := tmp_path / "c.yaml").write_text("runtime: {models: models}")
    veilcam(
        "sanitize", images / "0.jpg", tmp_path / "o.jpg", "--config", config, "--masks", tmp_path
    )
    kept, kinds = picture(tmp_path / "0.png") > 0, Drive(2000, (512, 288), gap_m=4).truth()[0]
    assert kept[kinds == Kind.ROAD].mean() > 0.8 > 0.1 > kept[kinds == Kind.BUILDING].mean()


@pytest.fixture
def own(tmp_path, monkeypatch):
    monkeypatch.setenv("VEILCAM_IMAGES", str(tmp_path))
    return Run(load_recipe("own-images"), tmp_path / "run")


def test_other_weights_and_other_runs_are_refused(own):
    with pytest.raises(VeilcamError, match="was not trained independently"):
        claim_folder(own, SHIPPED)
    claim_folder(own, None)
    (own.folder / "scene.pt").touch()
    check_independent(own)
    claim_folder(Run(own.recipe.model_copy(update={"independent": False}), own.folder), None)
    with pytest.raises(VeilcamError, match="not independent; use a new run folder"):
        check_independent(own)


def test_independence_costs_no_blur():
    ours, shipped = even_prior().start, read_manifest(None).calibration
    assert all(ours.extra_blur[kind] >= blur for kind, blur in shipped.extra_blur.items())
    for name in ("road_blur", "least_road_blur", "filling_scale"):
        assert getattr(ours, name) >= getattr(shipped, name)


@pytest.mark.parametrize("name", ["labels-withheld", "open-only"])
def test_the_trials_are_own_images_on_unlabelled_training_photos(own, real_data, name):
    trial = load_recipe(name)
    assert trial.model_copy(update={"data": own.recipe.data}) == own.recipe
    for source in trial.data:
        assert source.pick and not (source.labels or source.signs or source.depth)
        assert "test" not in source.images.relative_to(real_data).parts


def test_the_card_names_every_source_and_keeps_text_in_its_cell(tmp_path):
    data = {"name": "own", "images": tmp_path, "credit": "A | B\n<b>", "terms": "ours"}
    recipe = Recipe(data=[data], teacher={"backbone": "someone/vit"})
    shipped = read_manifest(None)
    recorded = as_recorded(recipe) | {"started_from": shipped.recipe}
    card = model_card(recipe, shipped.model_copy(update={"recipe": recorded}), {})
    assert "| own | model-labelled | A \\| B \\<b> | ours |" in card
    assert re.search(r"\| `someone/vit` \|.*\| not known to veilcam", card)
    assert re.search(r"\| ImageNet \|.*non-commercial research", card)
    for source in ("kitti", "`facebook/dinov2-base`", "LVD-142M", "COCO 2017", "SA-1B"):
        assert card.count(f"\n| {source} |") == 1


def test_the_estimate_leaves_out_what_is_done(tmp_path):
    Image.fromarray(street()).save(tmp_path / "a.jpg")
    run = Run(Recipe(data=[{"name": "own", "images": tmp_path}], scene={"steps": 100}), tmp_path)
    before = remaining_work(run)
    torch.save({"step": 75}, tmp_path / "scene.pt")
    (tmp_path / "labels/own").mkdir(parents=True)
    (tmp_path / "labels/own/a.jpg.npz").touch()
    after = remaining_work(run)
    assert after["scene"] == pytest.approx(before["scene"] / 4)
    assert before["teacher"].all() and not after["teacher"].any()


def test_a_guess_learnt_from_drawings_carries_over_to_shifted_features():
    """Each kind has its own features, plus noise, plus one large offset for being a photo."""
    rng = np.random.default_rng(0)
    looks, offset = rng.normal(size=(len(Kind), 64)), rng.normal(0, 5, 64)

    def made(seed, shift, known):
        rgb, kinds = varied_street(np.random.default_rng(seed))
        features = looks[kinds[8::16, 8::16]] + shift + rng.normal(0, 0.5, (16, 28, 64))
        hints = kinds if known else np.full_like(kinds, UNKNOWN)
        return Encoded.of(features.astype(np.float16), rgb, hints, level=False), kinds[2::4, 2::4]

    streets = [made(seed, 0, known=True)[0] for seed in range(4)]
    photos, truths = zip(*(made(seed, offset, known=False) for seed in range(4, 8)), strict=True)
    torch.manual_seed(0)
    guesser = fit_guesser(aligned(streets, photos), photos, [])
    possible, truth = np.array([guesser.narrowed(one).possible for one in photos]), np.array(truths)
    only_road = possible[..., Kind.ROAD] & (possible.sum(3) == 1)
    assert (
        only_road[truth == Kind.ROAD].mean() > 0.8 > 0.02 > only_road[truth == Kind.BUILDING].mean()
    )


def test_glare_on_the_road_is_not_taught_as_scenery():
    truth = np.full((100, 60), Kind.BUILDING, np.uint8)
    truth[50:], truth[50:, :10], truth[70:80, 40:50] = Kind.ROAD, Kind.PLANT, Kind.VEHICLE
    truth[10:12] = Kind.ROAD  # a stray label, as on a ledge
    guess = truth.copy()
    guess[75:, 20:30] = Kind.PLANT
    spare_road(guess)
    truth[75:, 20:30] = UNKNOWN
    assert (guess == truth).all()
