"""Lists a root filesystem's Debian and Python packages with their licences: licences.py ROOT"""

import re
import subprocess
import sys
from collections.abc import Iterator
from importlib.metadata import distributions
from pathlib import Path

NOTES = {
    "av": "bundles FFmpeg with x264 and x265 (GPL)",
    "opencv-python-headless": "bundles FFmpeg (LGPL)",
    "pillow-heif": "bundles x265 (GPL)",
    "veilcam": "the shipped weights are non-commercial: see MODEL_CARD.md",
}


def debian(root: Path) -> Iterator[tuple[str, ...]]:
    query = ["dpkg-query", f"--root={root}", "-Wf", "${Package} ${Version}\n"]
    for name, version in map(str.split, subprocess.check_output(query, text=True).splitlines()):
        notice = Path("usr/share/doc", name, "copyright")
        text = (root / notice).read_text(errors="replace") if (root / notice).exists() else ""
        named = sorted(set(re.findall(r"^License: *(\S.*?) *$", text, re.M)))
        yield "debian", name, version, "; ".join(named) or f"see /{notice}"


def python(root: Path) -> Iterator[tuple[str, ...]]:
    folders = [str(path) for path in root.glob("opt/veilcam/lib/*/site-packages")]
    for facts in (one.metadata for one in distributions(path=folders)):
        classified = [one for one in facts.get_all("Classifier", []) if one.startswith("License")]
        stated = facts.get_all("License-Expression") or classified or facts.get_all("License", [])
        names = [one.rpartition(":: ")[2].partition("\n")[0] for one in stated]
        note = NOTES.get(facts["Name"].replace("_", "-"))
        yield "python", facts["Name"], facts["Version"], "; ".join(filter(None, [*names, note]))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for row in [
        ("from", "package", "version", "licence"),
        *debian(folder),
        *sorted(python(folder)),
    ]:
        print(*row, sep="\t")
