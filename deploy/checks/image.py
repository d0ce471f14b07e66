"""Builds the image and puts it through a box's life in qemu. As root: image.py WORK [PART...]

The parts are `upgrade`, `life` and `arm64`; without any, all run. WORK/base-*, the bootstrapped
Debians, are used again by a later run. Each guest's folder in WORK/run has its console.log.
"""

import os
import shutil
import sys
from pathlib import Path

from by_hand import arm64, upgrade
from depot import enter_depot, update_site
from life import life
from releases import build, make_keys

PARTS = {"upgrade": upgrade, "life": life, "arm64": arm64}  # `life` publishes newer versions


def main(work: Path, wanted: list[str]) -> None:
    if unknown := set(wanted) - set(PARTS):
        sys.exit(f"no part '{unknown.pop()}'; there are {', '.join(PARTS)}")
    shutil.rmtree(work / "run", ignore_errors=True)
    os.environ["XDG_STATE_HOME"] = str(work / "run/state")  # for the keys that `pull` pins
    make_keys(work)
    enter_depot()
    if wanted != ["arm64"]:
        build(work, "2")
    with update_site(work / "run/site"):
        for name, part in PARTS.items():
            if name in (wanted or PARTS):
                part(work)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
