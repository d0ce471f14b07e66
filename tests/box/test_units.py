import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from PIL import Image

from support.media import street
from support.tools import eventually, need
from veilcam.config.service import load_config

DEPLOY = Path(__file__).parents[2] / "deploy"


@pytest.mark.parametrize("name", ["capture", "api", "setup", "status"])
def test_each_service_scores_2_or_better(tmp_path, name):
    analyze = need("systemd-analyze")
    subprocess.run([DEPLOY / "systemd/install-units", tmp_path], check=True)
    options = ["--offline=true", f"--root={tmp_path}", "--threshold=20"]
    subprocess.run([analyze, "security", *options, f"veilcam-{name}.service"], check=True)


def test_the_scripts_pass_shellcheck():
    scripts = [path for path in DEPLOY.rglob("*") if path.is_file() and os.access(path, os.X_OK)]
    assert scripts
    subprocess.run([need("shellcheck"), *scripts], check=True)


def test_systemd_understands_every_unit(tmp_path):
    subprocess.run([DEPLOY / "systemd/install-units", tmp_path], check=True)
    units = tmp_path / "etc/systemd/system"
    for path in (
        *DEPLOY.glob("image/overlay/etc/systemd/system/veilcam-*"),
        *DEPLOY.glob("*/veilcam-*"),
    ):
        shutil.copy(path, units)
    for path in (DEPLOY / "jetson/gpu.conf", DEPLOY / "pi/camera.conf"):
        shutil.copy(path, units / "veilcam-capture.service.d")
    command = [
        need("systemd-analyze"),
        "verify",
        *sorted(filter(Path.is_file, units.glob("veilcam-*"))),
    ]
    said = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    assert [line for line in said if "is not executable" not in line] == []


@pytest.mark.parametrize("python", ["3.10", "3.11", "3.13", "3.14"])
def test_the_lock_has_a_hashed_version_of_each_dependency(python):
    locked = {}
    for entry in (DEPLOY / "locks/runtime.txt").read_text().replace("\\\n", "").splitlines():
        pin, *hashes = entry.split("--hash=sha256:")
        assert hashes and "/" not in entry
        one = Requirement(pin.strip())
        if not one.marker or one.marker.evaluate({"python_full_version": f"{python}.0"}):
            locked[one.name] = str(one.specifier).removeprefix("==")
    project = (DEPLOY.parent / "pyproject.toml").read_text()
    wanted = re.findall(r'^ *"(.*?)"', project.split("dependencies = [")[1].split("\n]")[0], re.M)
    assert wanted
    for one in map(Requirement, wanted):
        assert locked.get(one.name, "") in one.specifier, f"{one}: run deploy/locks/update"
    assert locked["numpy"].startswith("1.") == (python == "3.10")


def test_the_compose_example_records_to_its_volume():
    service = yaml.safe_load((DEPLOY / "examples/compose.yaml").read_text())["services"]["veilcam"]
    sources = {one.split(":")[1]: one.split(":")[0] for one in service["volumes"]}
    config = load_config(DEPLOY / "examples" / sources["/etc/veilcam/veilcam.yaml"])
    assert sources[str(config.recording.directory)] == "recordings"
    assert [one.source for one in config.cameras.values()] == service["devices"]


def test_capture_tells_systemd_only_of_real_frames(tmp_path, serve, monkeypatch):
    (frames := tmp_path / "frames").mkdir()
    sections = {"cameras": {"main": {"source": str(frames)}}, "api": {"socket": f"{tmp_path}/s"}}
    api = serve("--role", "api", **sections)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(path := str(tmp_path / "notify"))
        monkeypatch.setenv("NOTIFY_SOCKET", path)
        serve("--role", "capture", **sections)
        eventually(lambda: api.health().get("provider"))
        systemd.settimeout(1)
        with pytest.raises(TimeoutError):
            systemd.recv(99)
        Image.fromarray(street()).save(frames / "a.jpg")
        systemd.settimeout(30)
        assert [systemd.recv(99) for _ in range(2)] == [b"READY=1\nWATCHDOG=1"] * 2
