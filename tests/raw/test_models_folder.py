"""Model folders of each version, and the hash that names what ran."""

import json
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest

from support.media import street
from support.models import copy_models
from veilcam import Policy, Runtime, Sanitizer, VeilcamError
from veilcam.config.manifest import AUDITED_DIGITS
from veilcam.core.kinds import Kind
from veilcam.scenery.street.drive import Drive

RELEASE_0_2_0 = "e442299"


@pytest.fixture
def version_1(tmp_path):
    for name in ("manifest.json", "scene.onnx", "scene-int8.onnx", "generator.onnx"):
        command = ["git", "show", f"{RELEASE_0_2_0}:models/{name}"]
        found = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True)
        if found.returncode:
            pytest.skip("this copy lacks the history with release 0.2.0")
        (tmp_path / name).write_bytes(found.stdout)
    return tmp_path


def test_a_version_1_folder_loads_with_the_values_that_it_had(version_1):
    sanitizer = Sanitizer(runtime=Runtime(models=version_1))
    manifest, drive = sanitizer.manifest, Drive(7, (960, 540), gap_m=4)
    assert (manifest.calibration.stakes["person"], manifest.calibration.scale_margin) == (0.45, 1.3)
    assert manifest.framing.size_wh((1280, 720)) == (512, 288)
    frame, kinds = sanitizer.process(drive.render()), drive.truth()[0]
    assert not manifest.lists_objects and frame.objects == ()
    assert (
        frame.mask[kinds == Kind.VEHICLE].mean()
        > 230
        > 10
        > frame.mask[kinds == Kind.BUILDING].mean()
    )


def recalibrated(folder, **change):
    manifest = json.loads((copy_models(folder) / "manifest.json").read_text())
    manifest["calibration"] |= change
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return Runtime(models=folder)


def test_the_hash_names_the_calibration_and_the_network_that_ran(sanitizer, tmp_path):
    others = [
        Sanitizer(runtime=recalibrated(tmp_path, scale_margin=2.5)),
        Sanitizer(runtime=Runtime(int8=False)),
        Sanitizer(Policy(colour=True)),
    ]
    assert len({one.policy_hash[:AUDITED_DIGITS] for one in (sanitizer, *others)}) == 4
    assert not (others[1].plan(street()).px_per_m == sanitizer.plan(street()).px_per_m).all()


def test_far_road_has_a_least_blur_that_spares_traffic_and_pavement(tmp_path):
    drive = Drive(7, (960, 540), gap_m=12)
    without, plan = (
        Sanitizer(runtime=recalibrated(tmp_path, least_road_blur=share)).plan(drive.render())
        for share in (0, 0.02)
    )
    least_px, traffic = 0.02 * 720, plan.traffic > 0
    kinds = cv2.resize(drive.truth()[0], traffic.shape[::-1], interpolation=cv2.INTER_NEAREST)
    bare, pavement = (
        cv2.erode((kinds == kind).view(np.uint8), np.ones((7, 7))) > 0
        for kind in (Kind.ROAD, Kind.PAVEMENT)
    )
    assert np.mean(without.blur_px[bare] < least_px) > 0.02
    assert np.mean(plan.blur_px[bare] < least_px - 0.01) < 0.002
    for spared in (traffic, pavement):
        assert without.blur_px[spared].min() < least_px
        assert np.array_equal(plan.blur_px[spared], without.blur_px[spared])


def test_a_camera_with_hidden_regions_can_be_matched_to_its_audit(sanitizer):
    camera = sanitizer.fork([(0, 0.9, 1, 1)]).policy_hash
    assert camera != sanitizer.policy_hash
    assert camera[:AUDITED_DIGITS] == sanitizer.policy_hash[:AUDITED_DIGITS]


@pytest.mark.parametrize(
    "change", [{"scale_margin": 0}, {"stakes": {"sky": 1}}, {"extra_blur": {"person": 0.5}}]
)
def test_a_broken_calibration_is_refused(tmp_path, change):
    with pytest.raises(VeilcamError, match="not a model manifest"):
        Sanitizer(runtime=recalibrated(tmp_path, **change))
