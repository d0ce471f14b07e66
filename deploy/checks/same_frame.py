"""Does another machine sanitize a frame alike? There: write FILE. Here: compare FILE."""

import platform
import sys

import numpy as np

from veilcam import Runtime, Sanitizer
from veilcam.street.drive import Drive

MOST_MASK_DIFFERENCE = 0.005  # of all pixels
MOST_MEAN_DIFFERENCE = 1.0  # gray levels


def main(job: str, path: str) -> None:
    sanitizer = Sanitizer(runtime=Runtime(provider="cpu", seed=0))
    if job == "write":
        frame = sanitizer.process(rgb := Drive(5, (1280, 720), gap_m=6).render())
        np.savez(path, rgb=rgb, pixels=frame.pixels, mask=frame.mask, machine=platform.machine())
        return
    theirs = np.load(path)
    frame = sanitizer.process(theirs["rgb"])
    mask = (frame.mask != theirs["mask"]).mean()
    gray = np.abs(frame.pixels.astype(int) - theirs["pixels"]).mean()
    machines = f"{theirs['machine']} and {platform.machine()}"
    print(f"{machines}: masks differ on {mask:.3%} of pixels, pictures by {gray:.3f} gray levels")
    sys.exit(bool(mask > MOST_MASK_DIFFERENCE or gray > MOST_MEAN_DIFFERENCE))


if __name__ == "__main__":
    main(*sys.argv[1:])
