"""Times the camera, files and Python beside their peers. Run it alone; it prints a table.

python benchmarks/speed.py CLIP PHOTO_FOLDER --deface PATH --earlier CHECKOUT [--only PART]
"""

import argparse
import itertools
import json
import re
import statistics
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

import cv2
import numpy as np
import torch
from timing import VEILCAM, command, in_turn, row, seconds  # first: it finds `support`

from support.service import Service
from veilcam import Runtime, Sanitizer
from veilcam.archive.documents import Segment
from veilcam.core.telemetry import forbid_telemetry
from veilcam.raw.inference.session import Session
from veilcam.raw.sources.images import list_images
from veilcam.raw.sources.video import Upright, decode, open_video, video_tracks
from veilcam_lab.audit.bench import release_all
from veilcam_lab.networks.adgan import Generator
from veilcam_lab.onnx_export.graphs import to_onnx

SIZES = [(854, 480), (1280, 720), (1920, 1080), (3840, 2160)]
SCENE_STAGE = """
import statistics, sys, av, veilcam
sanitizer = veilcam.Sanitizer(runtime=veilcam.Runtime(threads=1))
frames = (frame.to_ndarray(format="rgb24") for frame in av.open(sys.argv[1]).decode(video=0))
print(statistics.median(sanitizer.process(rgb).stage_seconds["scene"] for rgb in frames))
"""


def read_frames(clip):
    with open_video(clip) as container:
        yield from map(Upright(), decode(container, video_tracks(container)[0]))


def videos(given, scratch):
    count, ours = sum(1 for _ in read_frames(given.clip)), [*VEILCAM, "sanitize", given.clip]
    works = {
        "sanitize": command(*ours, scratch / "v{}.mp4"),
        "with --size native": command(*ours, scratch / "n{}.mp4", "--size", "native"),
        "with --objects": command(*ours, scratch / "o{}.mp4", "--objects", scratch / "o{}"),
        "with --masks": command(*ours, scratch / "m{}.mp4", "--masks", scratch / "m{}"),
    }
    if given.earlier:
        works["the earlier one"] = command(*ours, scratch / "e{}.mp4", checkout=given.earlier)
    if given.deface:
        options = ["--backend", "onnxrt", "--scale", "640x360", "-o", scratch / "d.mp4"]
        works["deface"] = command(given.deface, given.clip, *options)
    took = dict(zip(works, in_turn(works.values()), strict=True))
    for name, one in took.items():
        against = f", {took['deface'] / one:.1f}x deface" if given.deface else ""
        row(f"a video: {name}", f"{count / one:.1f} fps{against}")


def _versions(given):
    return {"": None} | ({", the earlier one": given.earlier} if given.earlier else {})


def photos(given, scratch):
    images, versions = list_images(given.photos), _versions(given)
    works = [
        command(*VEILCAM, "sanitize", images[0], scratch / f"{len(name)}-{{}}.jpg", checkout=one)
        for name, one in versions.items()
    ]
    for name, took in zip(versions, in_turn(works, 9), strict=True):
        row(f"one photo{name}", f"{took:.2f} s")
    every = seconds(command(*VEILCAM, "sanitize", given.photos, scratch / "f{}"), 1)
    row(f"{len(images)} photos", f"{len(images) / every:.1f} a second")


def scene(given, _):
    versions = _versions(given)
    words = sys.executable, "-c", SCENE_STAGE, given.clip
    runs = [[float(command(*words, checkout=v)(0)) for v in versions.values()] for _ in range(3)]
    for name, took in zip(versions, np.median(runs, 0), strict=True):
        row(f"the scene stage of a frame{name}", f"{1000 * took:.1f} ms")


def _bench(name, versions, scratch, *options, camera=None, recording=None):
    """Each version twice, in turn."""
    config = {"cameras": {"main": {"source": "demo"} | (camera or {})}, "recording": recording}
    (path := scratch / "bench.yaml").write_text(json.dumps(config))
    words = [*VEILCAM, "bench", "--config", path, "--json", "--seconds", 8, *options]
    runs = [
        [json.loads(command(*words, checkout=one)(0)) for one in versions.values()]
        for _ in range(len(versions))
    ]
    for version, *own in zip(versions, *runs, strict=True):
        rates = np.mean([[camera["fps"] for camera in one["cameras"].values()] for one in own], 0)
        latency, cores, start = np.mean(
            [(one["latency_ms"]["p95"], one["cores_used"], one["first_frame_s"]) for one in own], 0
        )
        memory = max(max(one["memory_mb"]) for one in own)
        figures = f"{latency:.1f} ms | {cores:.2f} cores | {memory} MB | {start:.1f} s"
        row(name + version, f"{rates.sum():.1f} fps ({min(rates):.1f} at least) | {figures}")


def cameras(given, scratch):
    both, ours, record = _versions(given), {"": None}, {"directory": "rec"}
    clip, four = ("--source", given.clip), ("--cameras", 4)
    _bench("one camera", both, scratch, *clip)
    _bench("one, recording", ours, scratch, *clip, recording=record)
    _bench("one at 1080p", ours, scratch, *clip, camera={"size": [1920, 1080]})
    _bench("four, recording", both, scratch, *clip, *four, recording=record)
    _bench("four at fps: 15", ours, scratch, *clip, *four, "--fps", 15, recording=record)


def recording(given, scratch):
    """The bytes are the real service's. The same encoder's loss is measured beside it."""
    settings = {"directory": "rec", "segment_s": 10}
    service = Service(scratch / "bytes", "--source", str(given.clip), recording=settings).ready()
    segment = Segment.model_validate(service.segments(1)[0]["manifest"]["body"])
    service.stop()
    rates = {
        name[10:]: 8e-6 * content.size * 30 / segment.frames
        for name, content in segment.files.items()
    }
    parts = ", ".join(f"{name} {rate:.2f}" for name, rate in rates.items())
    row("a recording at 30 fps", f"{sum(rates.values()):.2f} Mbit/s: {parts}")
    frames, sanitizer = list(read_frames(given.clip)), Sanitizer()
    released = map(sanitizer.fork(seed=zlib.crc32(frames[0].tobytes())), frames)
    pairs = zip(released, release_all(sanitizer, frames, recorded=True), strict=True)
    each = [cv2.PSNR(gray, played.rgb[..., 1].copy()) for gray, played in pairs]
    row("against the released frames", f"{statistics.mean(each):.1f} dB; worst {min(each):.1f}")


def library(given, _):
    torch.manual_seed(0)
    picture = np.zeros((3, 256, 512), np.float32)
    net = Generator(3, 3, width=64, depth=8, kernel=5)
    model = to_onnx(net, [torch.from_numpy(picture)[None]], ["in", "out"], {})
    session = Session("ADGAN", model.SerializeToString())
    theirs = 1 / seconds(lambda _: session({"in": picture}), 9)
    row("ADGAN's generator alone, 512x256", f"{theirs:.1f} fps")
    frames = list(itertools.islice(read_frames(given.clip), 96))
    single, shared = Sanitizer(), Sanitizer(runtime=Runtime(threads=1))
    for size in SIZES:
        sized = [cv2.resize(rgb, size) for rgb in frames]
        each = len(sized) / seconds(lambda _, sized=sized: list(map(single, sized)))
        many = len(sized) / seconds(
            lambda _, sized=sized: [one.pixels for one in shared.process_all(sized, 2)]
        )
        rates = f"{each:.0f} fps, {each / theirs:.0f}x; process_all {many:.0f} fps"
        row(f"Sanitizer, {size[0]}x{size[1]}", f"{rates}, {many / theirs:.0f}x")


def requests(given, scratch):
    service = Service(scratch / "live", "--source", str(given.clip)).ready()
    for path in ("/frame", "/frame?size=native", "/objects", "/mask", "/health"):
        first = service.health()["cameras"]["main"]["sequence"]
        load = subprocess.check_output(["wrk", "-t1", "-c8", "-d3", service.url + path], text=True)
        rate = (service.health()["cameras"]["main"]["sequence"] - first) / 3
        assert "Non-2xx" not in load
        served = float(re.search(r"Requests/sec:\s*(\S+)", load)[1])
        row(f"GET {path}, 8 connections", f"{served:.0f} a second, camera at {rate:.1f} fps")
    service.stop()


PARTS = {
    one.__name__: one for one in (videos, photos, scene, cameras, recording, library, requests)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=lambda text: Path(text).absolute())
    parser.add_argument("photos", type=Path)
    parser.add_argument("--deface")
    parser.add_argument("--earlier", type=Path, help="a checkout of another version")
    parser.add_argument("--only", action="append", choices=PARTS)
    arguments = parser.parse_args()
    forbid_telemetry()  # for deface too
    with tempfile.TemporaryDirectory() as folder:
        for part in arguments.only or PARTS:
            PARTS[part](arguments, Path(folder))
