"""A disk image running in qemu, whose network reaches nothing but this machine's loopback."""

import shutil
import socket
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

OVMF = Path("/usr/share/OVMF")
SITE = "10.0.2.100"  # exists only inside qemu, which hands its connections to `site_port`
LOG_TO_SERIAL = "console=ttyS0 systemd.journald.forward_to_console=1 systemd.show_status=no"
PATIENCE_S = 2400
T = TypeVar("T")


def run(*command: object, **options: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(probe: Callable[[], T]) -> T:
    deadline = time.monotonic() + PATIENCE_S
    while not (result := probe()):
        assert time.monotonic() < deadline, "gave up waiting; see console.log"
        time.sleep(2)
    return result


class Guest:
    def __init__(self, folder: Path, image: Path, site_port: int) -> None:
        self._folder, self._disk = folder, folder / "disk.img"
        self._site_port, self._ssh_port, self.api_port = site_port, free_port(), free_port()
        self._fat = f"{self._disk}@@1M"
        self._qemu: subprocess.Popen[bytes] | None = None
        run("zstd", "-qdf", image, "-o", self._disk)
        run("truncate", "-s", "8G", self._disk)
        shutil.copy(OVMF / "OVMF_VARS_4M.fd", folder / "vars.fd")
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "ssh")

    def drop(self, *files: Path) -> None:
        run("mcopy", "-o", "-i", self._fat, *files, "::")

    def read(self, name: str) -> str:
        command = ["mtype", "-i", self._fat, f"::{name}"]
        return subprocess.run(command, capture_output=True, text=True).stdout

    def start(self) -> None:
        ports = {self.api_port: 8080, self._ssh_port: 22}
        forwards = ",".join(f"hostfwd=tcp:127.0.0.1:{ours}-:{its}" for ours, its in ports.items())
        site = f"guestfwd=tcp:{SITE}:80-cmd:socat - TCP:127.0.0.1:{self._site_port}"
        options = [
            ("-machine", "q35"),
            ("-accel", "tcg"),
            ("-cpu", "Westmere"),  # capture crashes under qemu 7.2's `max`, which has AVX2
            # The guest's clock counts instructions, or emulation would make every frame stale.
            ("-icount", "shift=0"),
            ("-m", "2048"),
            ("-display", "none"),
            ("-chardev", f"file,id=log,path={self._folder}/console.log,append=on"),
            ("-serial", "chardev:log"),
            ("-smbios", f"type=11,value=io.systemd.stub.kernel-cmdline-extra={LOG_TO_SERIAL}"),
            ("-drive", f"if=pflash,format=raw,readonly=on,file={OVMF}/OVMF_CODE_4M.fd"),
            ("-drive", f"if=pflash,format=raw,file={self._folder}/vars.fd"),
            ("-drive", f"if=virtio,format=raw,file={self._disk}"),
            ("-device", "virtio-rng-pci"),
            ("-nic", f"user,model=virtio-net-pci,restrict=on,{forwards},{site}"),
        ]
        self._qemu = subprocess.Popen(["qemu-system-x86_64", *sum(options, ())])

    def kill(self) -> None:
        if self._qemu:
            self._qemu.kill()
            self._qemu.wait()

    def ssh(self, command: str) -> subprocess.CompletedProcess[str]:
        known = f"UserKnownHostsFile={self._folder}/known"
        options = ["BatchMode=yes", "ConnectTimeout=60", "StrictHostKeyChecking=accept-new", known]
        login = ["-F", "none", "-i", f"{self._folder}/ssh", "-p", str(self._ssh_port)]
        words = ["ssh", "-q", *login, *(f"-o{one}" for one in options), "root@127.0.0.1", command]
        return subprocess.run(words, capture_output=True, text=True)

    def output(self, command: str) -> str:
        done = self.ssh(command)
        assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
        return done.stdout.strip()

    def version(self) -> str:
        """Empty while the guest does not answer."""
        return self.ssh(". /etc/os-release; echo $IMAGE_VERSION").stdout.strip()
