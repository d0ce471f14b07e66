import os
import socket
import subprocess
from pathlib import Path

import pytest
from PIL import Image

from support.media import street
from support.tools import eventually, need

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
