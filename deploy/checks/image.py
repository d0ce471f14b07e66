"""Builds the x86-64 image and puts it through a box's life in qemu. As root: image.py WORK

WORK/base, the bootstrapped Debian, is used again by a later run.
"""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from guest import SITE, Guest, eventually, run

DEPLOY = Path(__file__).parents[1]
SIGNER = "veilcam-test"
CONFIG = f"""\
cameras: {{front: {{source: /dev/video0, size: [640, 360], fps: 0.5}}}}
recording: {{directory: /var/lib/veilcam, segment_s: 10}}
box: {{update_url: "http://{SITE}", time_servers: [{SITE}]}}
"""
UPDATE = "systemctl start --wait systemd-sysupdate"
LATE_TIMER = "[Timer]\nOnBootSec=\nOnBootSec=1d\n"  # so that updates come when asked for
STARTED_S = time.monotonic()


def passed(what: str) -> None:
    print(f"ok at {time.monotonic() - STARTED_S:4.0f} s  {what}", flush=True)


def build(work: Path, version: str, broken: bool = False) -> None:
    files = {
        "etc/modules-load.d/vivid.conf": "vivid\n",
        "etc/modprobe.d/vivid.conf": "options vivid n_devs=1 node_types=0x1\n",
        "etc/systemd/system/systemd-sysupdate.timer.d/z.conf": LATE_TIMER,
    }
    if broken:
        (packages,) = (work / "base/usr/lib").glob("python3.*")
        files[f"opt/veilcam/lib/{packages.name}/site-packages/veilcam/weights/scene.onnx"] = "no"
        files["etc/systemd/system/veilcam-trial.service.d/z.conf"] = (
            "[Service]\nTimeoutStartSec=45\n"
        )
    for name, text in files.items():
        (path := work / "run/overlays" / version / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    options = ["--base", work / "base", "--overlay", work / "run/overlays" / version]
    run(DEPLOY / "image/build", work / "run/site", version, "--update-key", SIGNER, *options)


class Box:
    def __init__(self, work: Path, site_port: int) -> None:
        self.work, self.folder = work, work / "run"
        self.guest = Guest(self.folder, self.folder / "site/veilcam_1_x86-64.img.zst", site_port)
        self.url, self.files = f"https://127.0.0.1:{self.guest.api_port}", self.folder / "fleet/van"
        (self.folder / "vans.csv").write_text(f"hostname,url\nvan,{self.url}\n")
        (self.folder / "all.yaml").write_text(CONFIG)
        self.provision()

    def provision(self) -> None:
        options = ["vans.csv", "fleet", "--config", "all.yaml"]
        run("veilcam", "provision", *options, cwd=self.folder)

    def curl(self, path: str, token: bool = True) -> tuple[str, bytes]:
        secret = (self.files / "token.txt").read_text().strip()
        command = [
            "curl",
            "-s",
            "-m",
            "60",
            "-w",
            "%{http_code}",
            "--cacert",
            f"{self.files}/tls.crt",
        ]
        command += ["-H", f"Authorization: Bearer {secret}"] if token else []
        answer = subprocess.run([*command, self.url + path], capture_output=True).stdout
        return answer[-3:].decode(), answer[:-3]

    def fetch(self, path: str) -> bytes:
        return eventually(lambda: (got := self.curl(path))[0] == "200" and got[1])

    def segments(self) -> int:
        return len(json.loads(self.fetch("/recordings"))["segments"])

    def verify(self) -> str:
        run("veilcam", "pull", "fleet/fleet.yaml", "archive", cwd=self.folder)
        options = ["archive", "--fleet", "fleet/fleet.yaml", "--complete"]
        return run("veilcam", "verify", *options, cwd=self.folder).strip()


def broken_config(box: Box) -> None:
    (path := box.folder / "veilcam.yaml").write_text("camreas: {}\n")
    box.guest.drop(path)
    box.guest.start()
    assert "did you mean 'cameras'" in eventually(lambda: box.guest.read("status.txt"))
    box.guest.kill()
    (box.files / "device.pub").write_text(box.guest.read("device.pub"))
    box.provision()  # which pins that key, so it must last through all that follows
    passed("a broken config is explained on the FAT partition, beside the box's public key")


def frames_and_sandboxes(box: Box) -> None:
    guest = box.guest
    guest.drop(
        *box.files.iterdir(), shutil.copy(box.folder / "ssh.pub", box.folder / "authorized_keys")
    )
    guest.start()
    health = json.loads(box.fetch("/health"))
    assert box.fetch("/frame").startswith(b"\xff\xd8")
    assert [box.curl(path, token=False)[0] for path in ("/health", "/frame")] == ["401"] * 2
    passed(f"curl gets a JPEG with the token and 401 without; /health is '{health['status']}'")
    eventually(guest.version)
    print(guest.output("veilcam-acceptance cpu"))
    assert guest.output("hostname") == "van"
    assert guest.output("findmnt -no FSTYPE /") == "erofs"
    assert int(guest.output("findmnt -bno SIZE /var")) > 4e9
    assert not guest.output("find /var -name '*.journal' -not -path '*/veilcam/*'; swapon --show")
    assert guest.output("grep ^root: /etc/shadow | cut -d: -f2") in ("*", "!*")
    assert not guest.output("systemctl --failed --no-legend")
    assert "health: ok" in guest.read("status.txt") or "health: degraded" in guest.read(
        "status.txt"
    )
    passed("the sandboxes hold; root is read-only, data has grown, and logs are in memory")


def power_cut(box: Box) -> None:
    eventually(box.segments)
    eventually(lambda: box.guest.output("find /var/lib/veilcam/ -name '*.journal' -size +1"))
    before = box.segments()
    box.guest.kill()
    box.guest.start()
    eventually(lambda: box.segments() > before + 1)
    passed(f"after a kill mid-recording: {box.verify()}")


def updates(box: Box) -> None:
    guest, signature = box.guest, box.folder / "site/SHA256SUMS.gpg"
    build(box.work, "2")
    good = signature.read_bytes()
    run("gpg", "--yes", "-u", "stranger", "-o", signature, "-b", signature.with_suffix(""))
    eventually(guest.version)
    assert guest.ssh(UPDATE).returncode and "veilcam_2" not in guest.output("lsblk -o PARTLABEL")
    passed("an update signed by another key is refused")

    signature.write_bytes(good)
    guest.output(UPDATE)
    guest.ssh("reboot")
    eventually(lambda: guest.version() == "2")
    eventually(lambda: "veilcam_2.efi" in guest.output("ls /efi/EFI/Linux"))
    passed(f"a good update is taken and confirmed: {box.verify()}")

    build(box.work, "3", broken=True)
    guest.output(UPDATE)
    guest.ssh("reboot")
    eventually(lambda: b"altered or damaged" in box.curl("/health")[1])
    eventually(lambda: guest.version() == "2")
    assert "veilcam_3+0-2.efi" in guest.output("ls /efi/EFI/Linux")
    box.fetch("/frame")
    passed(f"a broken update is tried twice and rolled back: {box.verify()}")


def main(work: Path) -> None:
    shutil.rmtree(work / "run", ignore_errors=True)
    (keys := work / "run/gnupg").mkdir(0o700, parents=True)
    os.environ["GNUPGHOME"] = str(keys)
    for name in (SIGNER, "stranger"):
        run(
            "gpg",
            "-q",
            "--batch",
            "--passphrase",
            "",
            "--quick-gen-key",
            name,
            "ed25519",
            "sign",
            "0",
        )
    build(work, "1")
    handler = partial(SimpleHTTPRequestHandler, directory=work / "run/site")
    site = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=site.serve_forever, daemon=True).start()
    box = Box(work, site.server_port)
    try:
        for step in (broken_config, frames_and_sandboxes, power_cut, updates):
            step(box)
    finally:
        box.guest.kill()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
