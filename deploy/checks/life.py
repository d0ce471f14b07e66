"""A provisioned van's life, from its first boot to a broken update."""

import json
import re
from pathlib import Path

from depot import BOX, CAMERA, ENDPOINT, ROUTER, SITE, network_camera, run, tunnel
from guest import Guest, eventually
from releases import build

from box import Box, passed

CONFIG = f"""\
cameras:
  front: {{source: /dev/video0, size: [640, 360], fps: 0.2}}
  rear: {{source: "http://{CAMERA}/now.jpg", fps: 0.2}}
recording: {{directory: /var/lib/veilcam, segment_s: 10}}
box:
  wifi:
    - {{ssid: Elsewhere, password: not-in-reach}}
    - {{ssid: Dépôt 7, password: "it's a $ecret; #1"}}
  wireguard: {{endpoint: "{ENDPOINT}:51820", tunnel_only: true}}
  time_servers: [router]
  gps: /dev/ttyS1
  update_url: http://{SITE}
"""
UPDATE = "systemctl start --wait systemd-sysupdate"
HURRY_TIMER = r"""d=/run/systemd/system/systemd-sysupdate.timer.d; mkdir -p $d
printf '[Timer]\nOnActiveSec=5\nRandomizedDelaySec=0\nAccuracySec=1\n' >$d/zz.conf
systemctl daemon-reload; systemctl restart systemd-sysupdate.timer"""
# Frames stay fresh, so that /health answers 200.
BREAKS_RECORDING = {
    "etc/systemd/system/veilcam-api.service.d/z.conf": "[Service]\nLimitFSIZE=1K\n",
    "etc/systemd/system/veilcam-trial.service.d/z.conf": "[Service]\nTimeoutStartSec=90\n",
}


def provision(box: Box) -> None:
    (box.folder / "vans.csv").write_text(f"hostname,address\nvan,{BOX}/24\n")
    (box.folder / "all.yaml").write_text(CONFIG)
    box.veilcam("provision", "vans.csv", "fleet", "--config", "all.yaml")


def broken_config(box: Box) -> None:
    (path := box.folder / "veilcam.yaml").write_text("camreas: {}\n")
    box.guest.drop(path)
    box.guest.start()
    assert "did you mean 'cameras'" in eventually(lambda: box.guest.read("status.txt"))
    box.guest.kill()
    (box.folder / "fleet/van/device.pub").write_text(box.guest.read("device.pub"))
    provision(box)  # which pins that key, so it must last through all that follows
    passed("a broken config is explained on the FAT partition, beside the box's public key")


def reach(box: Box) -> None:
    guest = box.guest
    guest.drop(*(box.folder / "fleet/van").iterdir())
    guest.start()
    # Later lines may say `down`: an emulated frame takes so long that it is stale at times.
    eventually(lambda: re.search("health: (ok|degraded)", guest.read("status.txt")))
    eventually(guest.version)
    eventually(lambda: box.curl("/health")[0] != "000")
    assert f"\t{ROUTER.rpartition('.')[0]}." in run("wg", "show", "wg-veilcam", "endpoints")
    run("ip", "route", "add", "10.77.0.2", "via", BOX)  # as a neighbour on its wire could
    assert box.curl("/health")[0] == box.curl("/health", url=f"https://{BOX}:8080")[0] == "000"
    run("ip", "route", "del", "10.77.0.2")
    passed("with a static address, it joins Wi-Fi, and answers through WireGuard alone")
    eventually(lambda: "10.0.2.15/24 metric 2048" in guest.output("ip address"))
    passed("a USB modem gets an address of its own")
    eventually(lambda: f"^,*,{ROUTER}," in guest.output("chronyc -c sources"))
    eventually(lambda: guest.output("chronyc -c sources | awk -F, '$3 == \"GPS\" && $6'"))
    assert "2947" not in guest.output("ss -ltn")
    assert "0x47505344" in guest.output("ipcs -m")  # gpsd's position, which the API must not see
    api = "$(systemctl show --value -p MainPID veilcam-api)"
    assert "0x" not in guest.output(f"nsenter --ipc --target {api} ipcs -m")
    eventually(lambda: json.loads(box.fetch("/health"))["clock_synchronised"])
    passed("the router and a GPS receiver give the time, and the position is out of reach")


def frames_and_sandboxes(box: Box) -> None:
    guest = box.guest
    for camera in ("front", "rear"):
        assert box.fetch(f"/cameras/{camera}/frame").startswith(b"\xff\xd8")
    assert [box.curl(path, token=False)[0] for path in ("/health", "/frame")] == ["401"] * 2
    passed("curl gets a JPEG of the USB and the network camera with the token, and 401 without")
    print(guest.output("veilcam-acceptance cpu"))
    assert guest.output("hostname") == "van"
    assert guest.output("findmnt -no FSTYPE /") == "erofs"
    assert int(guest.output("findmnt -bno SIZE /var")) > 4e9
    assert not guest.output("find /var -name '*.journal' -not -path '*/veilcam/*'; swapon --show")
    assert guest.output("grep ^root: /etc/shadow | cut -d: -f2") in ("*", "!*")
    assert not guest.output("systemctl --failed --no-legend")
    passed("the sandboxes hold; root is read-only, data has grown, and logs are in memory")


def power_cut(box: Box) -> None:
    eventually(box.manifests)
    eventually(lambda: box.guest.output("find /var/lib/veilcam/ -name '*.journal' -size +1"))
    before = len(box.manifests())
    box.guest.kill()
    box.guest.start()
    eventually(lambda: len(box.manifests()) > before + 2)
    passed(f"after a kill mid-recording, pulled through the tunnel: {box.verify()}")


def good_update(box: Box, work: Path) -> None:
    guest, signature = box.guest, work / "run/site/SHA256SUMS.gpg"
    build(work, "3")
    good = signature.read_bytes()
    run("gpg", "--yes", "-u", "stranger", "-o", signature, "-b", signature.with_suffix(""))
    assert guest.ssh(UPDATE).returncode and "veilcam_3" not in guest.output("lsblk -o PARTLABEL")
    passed("an update signed by another key is refused")

    signature.write_bytes(good)
    assert guest.output("systemctl is-active systemd-sysupdate.timer") == "active"
    guest.output(HURRY_TIMER)
    eventually(lambda: "veilcam_3+2" in guest.output("ls /efi/EFI/Linux"))
    eventually(lambda: guest.ssh("cat /var/lib/veilcam-status/broken").stdout == "camera rear\n")
    box.restart_into("3")
    passed(f"its timer takes an update, which is kept though a camera was dead: {box.verify()}")


def broken_update(box: Box, work: Path) -> None:
    guest = box.guest
    build(work, "4", BREAKS_RECORDING)
    guest.output(UPDATE)
    guest.ssh("reboot")
    eventually(lambda: "the update waits for: recording\n" in guest.read("status.txt"))
    eventually(lambda: guest.version() == "3")
    assert "veilcam_4+0-2.efi" in guest.output("ls /efi/EFI/Linux")
    box.fetch("/cameras/front/frame")
    passed(f"an update that breaks recording is tried twice and rolled back: {box.verify()}")


def life(work: Path) -> None:
    folder, image = work / "run/van", work / "run/site/veilcam_2_x86-64.img.zst"
    with Guest(folder, image, modem=True) as guest:
        provision(box := Box(guest, folder))
        broken_config(box)
        with tunnel(folder / "fleet/wg-veilcam.conf"):
            with network_camera():
                for step in (reach, frames_and_sandboxes, power_cut):
                    step(box)
            good_update(box, work)
            broken_update(box, work)
