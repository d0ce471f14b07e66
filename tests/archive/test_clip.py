import html
import re
import subprocess
import sys

import av
import numpy as np
import pytest

from support.recordings import BOX, FPS, SIZE_WH, Rig, clean_frame, options, released, span
from support.tools import one_line, veilcam
from veilcam.archive.clip.cut import make_clip
from veilcam.archive.clock import BoundedSpan
from veilcam.core.errors import VeilcamError

NOTE = "<script>alert(1)</script> Zoë"
SCALE = 640 // SIZE_WH[0]


@pytest.fixture(scope="module")
def pulled(tmp_path_factory):
    """Footage from 0 to 4 s with its third second erased, from 9 to 11 s, and at 1011 s."""
    folder = tmp_path_factory.mktemp("clip")
    rig = Rig(folder, ("front", "rear")).record(4).wait().record(2)
    rig.http.post("/events", json={"label": "shock", "before_s": 1, "after_s": 0, "note": NOTE})
    rig.wait(1000).record(1).wait().erase(2.1, 2.2)
    rig.pull(folder / "archive")
    return folder / "archive", rig.key


def decoded(path):
    with av.open(str(path)) as video:
        codec = video.streams[0].codec_context
        assert (codec.name, codec.format.name) == ("h264", "yuv420p")
        return {
            round(one.time, 2): one.to_ndarray(format="rgb24").astype(int) for one in video.decode()
        }


def is_card(rgb):
    return abs(rgb[:60].mean() - 20) < 3


def test_a_clip_keeps_true_times_shows_gaps_and_verifies(pulled, tmp_path):
    archive, key = pulled
    result = veilcam(
        "clip", archive, out := tmp_path / "out", "--device", "van", *options(0.5, 10.6)
    )
    assert result.returncode == 0, result.stderr
    assert sorted(path.name for path in out.glob("*.mp4")) == [
        f"van_{camera}_20231114T221320Z.mp4" for camera in ("front", "rear")
    ]
    frames = decoded(next(out.glob("*front*.mp4")))
    real = [time + 0.5 for time, rgb in frames.items() if not is_card(rgb)]
    assert real == [n / FPS for n in (*range(2, 8), *range(12, 16), *range(36, 43))]
    assert all(any(start < time + 0.5 < end for time in frames) for start, end in [(2, 3), (4, 9)])
    captions = [frames[time][SIZE_WH[1] * SCALE :] for time in (0, 0.25)]
    assert captions[0].max() > 200 and abs(captions[0] - captions[1]).max() > 100  # the time runs

    account = (out / "account.html").read_text()
    assert "erased on the device" in account and "nothing was recorded" in account
    assert NOTE in html.unescape(account) and "<script>" not in account
    command, script = (
        html.unescape(one) for one in re.findall(r'<pre id="\w+">(.*?)</pre>', account, re.S)
    )
    assert command == f"veilcam verify . --complete --key {key}"

    def strangers_check():
        return subprocess.run(
            [sys.executable, "-c", script], cwd=out, capture_output=True, text=True
        )

    assert strangers_check().stdout.count("ok\n") == 10 and "must print 10 lines" in account
    assert veilcam("verify", out).stdout.endswith("10 intact, 0 faults\n")
    assert (
        veilcam("verify", out, "--complete", "--key", key, XDG_STATE_HOME=str(tmp_path)).returncode
        == 0
    )
    next(out.glob("*rear*.mp4")).write_bytes(b"another film")
    (out / "sources/van/front/0000000001.mp4").write_bytes(b"another film")
    assert strangers_check().returncode == 1
    assert len(veilcam("verify", out).stderr.splitlines()) == 2


def test_hatching_marks_only_what_is_painted_and_objects_are_drawn(pulled, tmp_path):
    archive, key = pulled
    wanted = BoundedSpan(**span(0, 0.5, camera="rear"))
    pictures = {}
    for name, extras in {
        "plain": {},
        "hatch": {"hatch": True},
        "objects": {"objects": True},
    }.items():
        (video,) = make_clip(archive, tmp_path / name, "van", wanted, [key], **extras).videos
        pictures[name] = decoded(tmp_path / name / video.file)[0][: SIZE_WH[1] * SCALE]
    pink = {name: rgb[..., 0] - rgb[..., 1] > 100 for name, rgb in pictures.items()}
    kept = np.kron(clean_frame().cell_mask > 0, np.ones((SCALE, SCALE), bool))
    assert pink["hatch"][~kept].mean() > 0.1 and pink["hatch"][kept].mean() < 0.005
    assert not pink["plain"].any()
    left, top, right, bottom = (edge * SCALE for edge in BOX)
    for name, is_drawn in (("objects", True), ("plain", False)):
        edge = pictures[name][bottom, left:right]
        assert ((edge[:, 2] - edge[:, 0]).mean() > 40) == is_drawn and top < bottom


def test_a_long_gap_is_shortened_and_says_so(pulled, tmp_path):
    archive, key = pulled
    wanted = BoundedSpan(**span(9, 5000, camera="front"))
    (video,) = make_clip(archive, tmp_path, "van", wanted, [key]).videos
    assert [round((gap.until - gap.since).total_seconds()) for gap in video.gaps] == [1000, 3988]
    assert 12 < max(decoded(tmp_path / video.file)) < 13


def test_what_cannot_be_cut_is_named_and_leaves_nothing(pulled, tmp_path):
    archive, key = pulled
    for words, device, wanted, keys in [
        ("the nearest starts at 2023-11-14T22:13:30Z", "van", span(50, 60), [key]),
        ("no camera 'roof'", "van", span(0, 1, camera="roof"), [key]),
        ("signed by another key", "van", span(0, 1), ["ab" * 32]),
        ("no frame was captured", "van", span(0.1, 0.2), [key]),
    ]:
        with pytest.raises(VeilcamError, match=words):
            make_clip(archive, tmp_path / "out", device, BoundedSpan(**wanted), keys)
        assert not list(tmp_path.iterdir())
    said = one_line(veilcam("clip", archive, tmp_path, "--device", "vna", *options(0, 1)))
    assert "no device 'vna' here; it has van" in said
    with pytest.raises(VeilcamError, match="something is here already"):
        make_clip(archive, archive, "van", BoundedSpan(**span(0, 1)), [key])


def test_an_archive_of_0_2_0_gives_a_clip(tmp_path):
    old, out = released(tmp_path), tmp_path / "out"
    wanted = (
        "--device van-1 --since 2027-01-02T17:38:24Z --until 2027-01-02T17:38:27Z --hatch --objects"
    )
    assert veilcam("clip", old / "archive", out, *wanted.split()).returncode == 0
    assert len(decoded(next(out.glob("*front*.mp4")))) >= 11
    assert "listed no objects" in (out / "account.html").read_text()
    assert veilcam("verify", out, "--fleet", old / "fleet.yaml").returncode == 0
