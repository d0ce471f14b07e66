import struct
import subprocess
from fractions import Fraction

import av
import numpy as np
import pytest

from support.media import add_track, gap, read_video, street, write_video
from support.tools import need

FRAMES = [street(z_m=number / 2) for number in range(10)]
SECRET = "planted-51.5N"
UNEVEN = [Fraction(ms, 1000) for ms in (0, 33, 67, 100, 400, 433, 467, 900, 933, 1000)]


def with_matrix(turn, matrix):
    def make(path):
        content = bytearray(write_video(path, list(map(turn, FRAMES))).read_bytes())
        a, b, c, d = (value << 16 for value in matrix)
        struct.pack_into(">5i", content, content.rindex(b"tkhd") + 44, a, b, 0, c, d)
        path.write_bytes(content)

    return make


def encoded(**settings):
    return lambda path: write_video(path, FRAMES, **settings)


KINDS = {
    "h264.mkv": encoded(),
    "h264.avi": encoded(),
    "late.ts": encoded(times=[3600 + Fraction(number, 25) for number in range(10)]),
    "hevc.MOV": encoded(codec="libx265"),
    "10-bit.mp4": encoded(codec="libx265", pix_fmt="yuv420p10le"),
    "mjpeg.avi": encoded(codec="mjpeg", pix_fmt="yuvj422p"),
    "left.mp4": with_matrix(np.rot90, (0, 1, -1, 0)),
    "right.mp4": with_matrix(lambda rgb: np.rot90(rgb, -1), (0, -1, 1, 0)),
    "upside-down.mp4": with_matrix(lambda rgb: rgb[::-1, ::-1], (-1, 0, 0, -1)),
    "mirrored.mp4": with_matrix(np.fliplr, (-1, 0, 0, 1)),
    "what: 100%d?.mp4": encoded(),
}


@pytest.mark.parametrize("name", KINDS)
def test_an_ordinary_video_comes_out_like_a_clean_one(sanitize, sanitizer, tmp_path, name):
    KINDS[name](tmp_path / name)
    (outcome,) = sanitize(tmp_path / name, tmp_path / "out.mp4").outcomes
    assert (outcome.status, outcome.message) == ("done", None)
    frames, times = read_video(tmp_path / "out.mp4")
    assert times == pytest.approx(np.arange(10) / 25, abs=1e-3)
    for got, clean in zip(frames, map(sanitizer.fork(), FRAMES), strict=True):
        assert gap(got[140:], clean[140:]) < 5


def test_odd_size_pixel_aspect_and_uneven_times_are_kept(sanitize, tmp_path):
    frames = [rgb[:239, :317] for rgb in FRAMES]
    settings = {"pix_fmt": "yuv444p", "times": UNEVEN, "sample_aspect_ratio": Fraction(4, 3)}
    source = write_video(tmp_path / "in.mp4", frames, max_b_frames=0, **settings)
    sanitize(source, out := tmp_path / "out.mp4", tmp_path / "masks")
    frames, times = read_video(out)
    assert (frames[0].shape, times) == ((239, 317), pytest.approx(list(map(float, UNEVEN))))
    with av.open(str(out)) as container:
        assert container.streams.video[0].sample_aspect_ratio == Fraction(4, 3)
    assert len(list(tmp_path.glob("masks/in/*.png"))) == 10


def test_a_title_that_is_not_utf_8_does_no_harm(sanitize, tmp_path):
    with av.open(str(source := tmp_path / "in.mp4"), "w") as output:
        output.metadata["title"] = "Caf? camera"
        output.mux(add_track(output, FRAMES))
    source.write_bytes(source.read_bytes().replace(b"Caf? camera", "Café camera".encode("latin-1")))
    assert b"Caf\xe9" in source.read_bytes()
    sanitize(source, out := tmp_path / "out.mp4")
    assert len(read_video(out)[0]) == len(FRAMES)


def test_only_video_gets_through_and_each_track_has_its_file(sanitize, tmp_path):
    with av.open(str(two := tmp_path / "two.mkv"), "w") as output:
        front, rear = add_track(output, FRAMES), add_track(output, [f[:120, :160] for f in FRAMES])
        output.mux([*front, *rear])
    (tmp_path / "gps.srt").write_text(f"1\n00:00:00,000 --> 00:00:00,300\n{SECRET}\n")
    arguments = (
        f"-v error -i {two} -f lavfi -i sine=d=0.4 -i gps.srt -f lavfi -i color=d=0.04 "
        "-map 1 -map 0 -map 2 -map 3 -c:v copy -c:v:2 mjpeg -disposition:v:2 attached_pic "
        f"-c:s mov_text -metadata title={SECRET} in.mp4"
    )
    subprocess.run([need("ffmpeg"), *arguments.split()], cwd=tmp_path, check=True)
    batch = sanitize(tmp_path / "in.mp4", tmp_path / "out")
    outputs = sorted((tmp_path / "out").iterdir())
    assert [path.name for path in outputs] == ["in.mp4", "in.track2.mp4"]
    for path, width in zip(outputs, (320, 160), strict=True):
        assert SECRET.encode() not in path.read_bytes()
        with av.open(str(path)) as container:
            codecs = [stream.codec_context for stream in container.streams]
            assert [(codec.name, codec.width) for codec in codecs] == [("h264", width)]
            assert batch.policy_hash in container.metadata["comment"]
    outputs[1].unlink()
    assert sanitize(tmp_path / "in.mp4", tmp_path / "out").counts["done"] == 1


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.ts", None),
        ("a.mkv", {"live": "1"}),
        ("a.avi", None),
        ("a.mp4", {"movflags": "faststart"}),
        ("a.mov", {"movflags": "frag_every_frame+empty_moov"}),
    ],
)
def test_a_cut_off_file_gives_its_readable_frames_and_says_so(sanitize, tmp_path, name, options):
    source = write_video(tmp_path / name, FRAMES * 3, options, gop_size=5, max_b_frames=0)
    source.write_bytes(source.read_bytes()[: source.stat().st_size * 6 // 10])
    (outcome,) = sanitize(source, tmp_path / "out.mp4").outcomes
    assert outcome.status == "done"
    assert "cut off or damaged" in outcome.message
    assert 10 < len(read_video(tmp_path / "out.mp4")[0]) == outcome.frames < 30


def test_clips_joined_end_to_end_keep_every_frame(sanitize, tmp_path):
    small = [rgb[:120, :160] for rgb in FRAMES]
    parts = [write_video(tmp_path / "part.ts", frames).read_bytes() for frames in (FRAMES, small)]
    (tmp_path / "joined.ts").write_bytes(b"".join(parts))
    sanitize(tmp_path / "joined.ts", tmp_path / "out.mp4")
    assert read_video(tmp_path / "out.mp4")[1] == pytest.approx(np.arange(20) / 25)
