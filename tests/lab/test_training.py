"""These download the pretrained backbones from Hugging Face."""

import shutil

import pytest
import torch
from PIL import Image
from safetensors.torch import save_file

from support.media import street
from veilcam.config.manifest import SHIPPED, read_manifest
from veilcam.core.errors import VeilcamError
from veilcam.raw.inference.session import Session
from veilcam.scenery.street.drive import Drive
from veilcam_lab.onnx_export.folder import export_models
from veilcam_lab.onnx_export.graphs import scene_graph
from veilcam_lab.recipe import Recipe, Round, load_recipe
from veilcam_lab.teaching.labelling import train_teacher
from veilcam_lab.training import drawing, loop, scene, start
from veilcam_lab.training.generator import train_generator

TINY = {"steps": 4, "batch": 2, "checkpoint_every": 2}
SMALL = {"crop_wh": (64, 64), "final_crop_wh": (64, 64)}


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taught")
    for name in ("images", "labels"):
        (folder / name).mkdir()
    for seed in range(3):
        drive = Drive(seed, (320, 192))
        Image.fromarray(drive.render()).save(folder / f"images/{seed}.jpg")
        Image.fromarray(drive.truth()[0]).save(folder / f"labels/{seed}.png")
    data = {"name": "own", "images": folder / "images", "labels": folder / "labels"}
    recipe = Recipe(
        device="cpu", data=[data | {"hold_out": 0.4}], scene=TINY | SMALL, generator=TINY
    )
    train_teacher(run := loop.Run(recipe, folder / "run"))
    return run


@pytest.fixture
def new_run(taught, tmp_path):
    def make(name="run", **changes):
        shutil.copytree(taught.folder / "labels", tmp_path / name / "labels")
        return loop.Run(taught.recipe.model_copy(update=changes), tmp_path / name)

    return make


@pytest.mark.parametrize(
    ("name", "train"), [("scene", scene.train_scene), ("generator", train_generator)]
)
@pytest.mark.slow
def test_a_resumed_run_equals_an_unbroken_one(new_run, monkeypatch, name, train):
    unbroken, resumed = new_run("a"), new_run("b")
    train(unbroken)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(loop, "track", lambda steps, *_, **__: (n for n in steps if 1 / (3 - n[0])))
        train(resumed)
    assert resumed.checkpoint(name)["step"] == 2
    train(resumed)
    torch.testing.assert_close(resumed.checkpoint(name)["net"], unbroken.checkpoint(name)["net"])


@pytest.mark.slow
def test_crops_drawn_ahead_by_other_processes_give_the_same_weights(new_run, monkeypatch):
    weights = []
    for workers in (0, 2):
        monkeypatch.setattr(drawing, "spare_cores", lambda _, workers=workers: workers)
        scene.train_scene(run := new_run(f"with-{workers}"))
        weights.append(run.checkpoint("scene")["net"])
    torch.testing.assert_close(*weights)


@pytest.mark.parametrize("echo", [1, 2, 5])
def test_each_batch_has_its_turns_wherever_the_run_resumes(echo):
    whole = list(drawing.echoed(iter, range(2003), echo))
    assert [turn for batch, turn in whole if batch == 150] == list(range(echo))
    for done in (1, 77, 1500):
        assert list(drawing.echoed(iter, range(done, 2003), echo)) == whole[done:]


@pytest.mark.slow
@pytest.mark.parametrize("train_stem", [False, True])
def test_the_stem_learns_only_when_asked(new_run, train_stem):
    scene.train_scene(run := new_run(polish=Round(**TINY, **SMALL, echo=2, train_stem=train_stem)))
    before, after = (run.checkpoint(name)["net"]["stem.0.weight"] for name in run.recipe.rounds)
    assert before.equal(after) != train_stem


@pytest.mark.slow
def test_a_round_from_exported_weights_equals_one_in_the_same_run(new_run, tmp_path):
    polish = Round(**TINY, **SMALL)
    scene.train_scene(whole := new_run("whole", polish=polish))
    (models := tmp_path / "models").mkdir()
    first = loop.Run(whole.recipe.model_copy(update={"polish": None}), whole.folder)
    manifest = read_manifest(None).model_copy(update={"recipe": start.as_recorded(first.recipe)})
    (models / "manifest.json").write_text(manifest.model_dump_json())
    weights = {key: one.contiguous() for key, one in start.final_weights(first, "scene").items()}
    for file in start.WEIGHTS_FILES.values():
        save_file(weights, models / file)

    start.adopt(later := new_run("later", polish=[polish]), models)
    assert start.finished_stages(later) == ["scene", "generator"]
    scene.train_scene(later)
    assert not (later.folder / "scene.pt").exists()
    torch.testing.assert_close(*(start.final_weights(run, "scene") for run in (later, whole)))
    assert not torch.equal(
        start.final_weights(later, "scene")["scores.weight"], weights["scores.weight"]
    )

    start.adopt(other := new_run("other", seed=1), models)
    assert start.finished_stages(other) == []
    with pytest.raises(VeilcamError, match="began from ImageNet"):
        start.adopt(whole, models)


@pytest.mark.slow
def test_an_untrained_model_is_not_exported(new_run, tmp_path):
    run = new_run()
    scene.train_scene(run)
    train_generator(run)
    with pytest.raises(
        VeilcamError, match=r"fails the start-up test|agrees with the float one on only"
    ):
        export_models(run, tmp_path / "models")
    assert not (tmp_path / "models").exists()


@pytest.mark.slow
def test_the_shipped_recipe_is_the_one_that_made_the_shipped_models(real_data, tmp_path):
    start.adopt(run := loop.Run(load_recipe("shipped"), tmp_path), SHIPPED)
    assert start.finished_stages(run) == [*run.recipe.rounds, "generator"]
    graph = scene_graph(run).SerializeToString()
    nets = Session("rebuilt", graph), Session("shipped", (SHIPPED / "scene.onnx").read_bytes())
    torch.testing.assert_close(
        *(net({"rgb": street((320, 192))}) for net in nets), atol=1e-3, rtol=1e-3
    )
