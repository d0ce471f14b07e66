"""ROS bags in and out. Other libraries make the inputs and read the outputs."""

import io
import json
import re
import sqlite3
import struct
import tracemalloc
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from mcap.reader import make_reader
from mcap.records import Chunk
from mcap.stream_reader import StreamReader, get_chunk_data_stream
from rosbags.highlevel import AnyReader
from rosbags.rosbag2.metadata import parse_qos

from support.bags import DELAY_NS, KINDS, QOS, START_NS, STEP_NS, Bag, pixels_of, read_bag, stamp_ns
from support.media import gap, jpeg, picture, read_video, street
from support.tools import one_line, veilcam
from veilcam.raw.bags import pixels, sorting
from veilcam.raw.files import bag as bag_job

DRIVE = [street(z_m=number / 4) for number in range(6)]
REAR = [street(z_m=-number / 4, seed=2) for number in range(6)]
GRAY = cv2.cvtColor(DRIVE[0], cv2.COLOR_RGB2GRAY)
SECRET, LATITUDE = "planted-depot", 48.858370123
STAMPS = [START_NS + number * STEP_NS for number in range(6)]
FRONT, BACK, SIDE = "/front/image_raw", "/rear/image/compressed", "/side/video"


def packets(frames, name="libx264", **options):
    codec = av.CodecContext.create(name, "w")
    codec.height, codec.width = frames[0].shape[:2]
    codec.pix_fmt, codec.time_base = "yuv420p", Fraction(1, 10)
    own = {"x265-params": "log-level=none:bframes=0"} if name == "libx265" else {}
    codec.options = {"bf": "0", "crf": "15"} | own | options
    found = []
    for number, rgb in enumerate(frames):
        frame = av.VideoFrame.from_ndarray(rgb, "rgb24").reformat(format="yuv420p")
        frame.pts = number
        found += codec.encode(frame)
    return found + codec.encode()


def drive(kind):
    bag = Bag(kind)
    for number, packet in enumerate(packets(DRIVE)):
        bag.camera_info("/front/camera_info", number)
        bag.image(FRONT, number, DRIVE[number])
        bag.fix("/gps", number, LATITUDE)
        bag.compressed(BACK, number, jpeg(REAR[number], comment=SECRET))
        bag.video(SIDE, number, bytes(packet))
        bag.image("/front/range", number, np.full((8, 8), 0x5A17, np.uint16), "16UC1")
        bag.add("/log", number, "std_msgs/String", SECRET)
    return bag


def one_camera(kind, frames=DRIVE):
    bag = Bag(kind)
    for number, rgb in enumerate(frames):
        bag.image(FRONT, number, rgb)
    return bag


def sanitized(sanitize, source, **options):
    out = source.parent / "out" / source.name.removesuffix(".active")
    (outcome,) = sanitize(source, out, **options).outcomes
    assert outcome.status == "done", outcome.message
    return outcome, read_bag(out)


@pytest.mark.parametrize("kind", KINDS)
def test_a_round_trip(sanitize, sanitizer, tmp_path, made_up_objects, kind, monkeypatch):
    monkeypatch.setattr(sorting, "WINDOW_PICTURES", 7)
    source = drive(kind).write(tmp_path)
    extras = {name: tmp_path / name for name in ("masks", "objects")}
    outcome, topics = sanitized(sanitize, source, **extras)
    assert (outcome.frames, outcome.message) == (18, None)
    endings = ("", "/veilcam/mask", "/veilcam/objects")
    cameras = {name + end for name in (FRONT, BACK, SIDE) for end in endings}
    assert set(topics) == cameras | {"/front/camera_info"}
    for messages in topics.values():
        assert [(time_ns - DELAY_NS, stamp_ns(one)) for time_ns, one in messages] == [
            (stamp, stamp) for stamp in STAMPS
        ]
        assert getattr(messages[0][1], "header", messages[0][1]).frame_id == "optical"

    def of(topic):
        return [content for _, content in topics[topic]]

    front = list(map(sanitizer.fork().process, DRIVE))
    rear = [one.pixels for one in map(sanitizer.fork().process, (picture(jpeg(a)) for a in REAR))]
    side = read_video(io.BytesIO(b"".join(bytes(one.data) for one in of(SIDE))))[0]
    for number, want in enumerate(front):
        assert gap(pixels_of(of(FRONT)[number]), want.pixels) == 0
        assert gap(pixels_of(of(f"{FRONT}/veilcam/mask")[number]), want.mask) == 0
        assert gap(picture(bytes(of(BACK)[number].data)), rear[number]) < 2
        assert gap(side[number][140:], want.pixels[140:]) < 5
    assert set(np.unique(picture(bytes(of(f"{BACK}/veilcam/mask")[0].data)))) == {0, 255}

    car, signal, _ = of(f"{SIDE}/veilcam/objects")[2].detections
    assert (car.bbox.size_x, car.bbox.size_y, car.results[0].pose.pose.position.z) == (
        120,
        70,
        11.5,
    )
    if kind.startswith("ros1"):
        assert (car.bbox.center.x, car.header.seq, car.results[0].id) == (160, 7, 3)
    else:
        assert (car.bbox.center.position.x, car.id) == (160, "7")
        assert [one.hypothesis.class_id for one in signal.results] == ["signal", "red"]

    stem = kind.partition(".")[0]
    last = json.loads((tmp_path / f"objects/{stem}.track2.jsonl").read_text().splitlines()[-1])
    assert (last["topic"], last["frame"], last["time_s"]) == (BACK, 5, 0.5)
    assert gap(picture(tmp_path / f"masks/{stem}/000005.png"), front[5].mask) == 0
    assert sanitize(source, outcome.job.target, **extras).counts["skipped"] == 1
    assert sanitize(source, outcome.job.target, keep=["/gps"]).counts["done"] == 1


@pytest.mark.parametrize("kind", KINDS)
def test_order_qos_and_calibration_stay(sanitize, tmp_path, kind):
    def recorded(path):
        if kind.endswith(".mcap"):
            with path.open("rb") as file:
                found = list(make_reader(file).iter_messages(log_time_order=False))
            return [
                (a.topic, a.metadata | {"note": ""}, b.publish_time, b.sequence, b.data)
                for _, a, b in found
            ]
        with AnyReader([path]) as reader:
            return [
                (one.topic, one.ext, one.digest, at, data) for one, at, data in reader.messages()
            ]

    source = drive(kind).write(tmp_path)
    after = recorded(sanitized(sanitize, source)[0].job.target)
    before = [one for one in recorded(source) if one[0] in {one[0] for one in after}]
    assert [one[:4] for one in after if "/veilcam/" not in one[0]] == [one[:4] for one in before]
    assert after[0] == before[0]
    assert all(one[1] == before[0][1] for one in after)
    if "folder" in kind:
        assert after[0][1].offered_qos_profiles == parse_qos(QOS)


def everything_in(path):
    """Each file's bytes, and those that its compressed chunks hold."""
    content = b""
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        content += file.read_bytes()
        if file.suffix == ".mcap":
            chunks = StreamReader(io.BytesIO(file.read_bytes()), emit_chunks=True).records
            for stream, size in (get_chunk_data_stream(c) for c in chunks if isinstance(c, Chunk)):
                content += stream.read(size)
        elif file.suffix == ".bag":
            with AnyReader([file]) as reader:
                content += b"".join(data for *_, data in reader.messages())
    return content


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_no_raw_byte_and_no_coordinate_survives(sanitize, tmp_path, kind, colour):
    rng, bag = np.random.default_rng(0), drive(kind)
    noisy = DRIVE[0] ^ rng.integers(0, 16, DRIVE[0].shape, np.uint8)
    gray = cv2.cvtColor(noisy, cv2.COLOR_RGB2GRAY)
    bag.image("/a", 6, noisy)
    bag.image("/b", 6, gray, "mono8")
    bag.image("/c", 6, gray, "no-such-encoding")
    bag.compressed("/d", 6, packed := jpeg(noisy))
    bag.video("/e", 6, coded := bytes(packets([noisy])[0]))
    bag.add(
        "/f",
        6,
        "acme/Debug",
        bag.make("sensor_msgs/Image", bag.header(6), 1, 1, "", 0, 1, gray.ravel()),
    )
    raw = (noisy.tobytes(), gray.tobytes(), packed[1000:], coded[1000:])
    pieces = [
        data[at : at + 24] for data in raw for at in range(0, len(data) - 24, len(data) // 60)
    ]
    pieces += [SECRET.encode(), struct.pack("<d", LATITUDE), b"\x17\x5a" * 32]
    source = bag.write(tmp_path, secret=SECRET)
    before = everything_in(source)
    assert sum(piece in before for piece in pieces) > 0.95 * len(pieces)  # SQLite splits a few
    assert all(piece in before for piece in pieces[-3:])
    out = tmp_path / "out"
    batch = sanitize(source, out / kind, out / "masks", out / "objects", colour=colour)
    after = everything_in(out)
    assert b"the scenery is synthetic" in after
    assert not [piece for piece in pieces if piece in after]
    said = batch.summary()
    for name in ("/gps (sensor_msgs/NavSatFix)", "/front/range (depth)", "/log", "/f (acme/Debug)"):
        assert name in said
    assert ("attachments" in said) == kind.endswith(".mcap")
    assert "/c: 1 of 1 pictures left out (the encoding" in batch.outcomes[0].message


def mosaic(pattern):
    rows, columns = np.indices(GRAY.shape)
    channels = np.array(["rgb".index(letter) for letter in pattern]).reshape(2, 2)
    return DRIVE[0][rows, columns, channels[rows % 2, columns % 2]]


def by_ffmpeg(name):
    frame = av.VideoFrame.from_ndarray(DRIVE[0], "rgb24").reformat(format=name)
    planes = (np.asarray(one).reshape(-1, one.line_size) for one in frame.planes)
    return np.vstack([one[:, : 640 if "422" in name else 320] for one in planes])


def nv24():
    y, v, u = cv2.split(cv2.cvtColor(DRIVE[0], cv2.COLOR_RGB2YCrCb))
    return np.vstack([y, np.dstack([u, v]).reshape(-1, 320)])


DEEP = DRIVE[0].astype(np.uint16) * 257
ENCODINGS = {
    "bgr8": lambda: DRIVE[0][..., ::-1],
    "8UC3": lambda: DRIVE[0][..., ::-1],
    "rgba8": lambda: np.dstack([DRIVE[0], GRAY * 0]),
    "bgra8": lambda: np.dstack([DRIVE[0][..., ::-1], GRAY * 0]),
    "mono8": lambda: GRAY,
    "mono16": lambda: (GRAY.astype(np.uint16) << 8 | 9).astype(">u2"),
    "mono16 of 12 bits": lambda: GRAY.astype(np.uint16) << 4,
    "rgb16": lambda: DEEP,
    "bgr16": lambda: DEEP[..., ::-1],
    **{f"bayer_{one}8": lambda one=one: mosaic(one) for one in ("rggb", "bggr", "gbrg", "grbg")},
    "bayer_grbg16": lambda: mosaic("grbg").astype(np.uint16) * 257,
    "yuv422": lambda: by_ffmpeg("uyvy422"),
    "yuv422_yuy2": lambda: by_ffmpeg("yuyv422"),
    "nv12": lambda: by_ffmpeg("nv12"),
    "nv21": lambda: by_ffmpeg("nv21"),
    "nv24": nv24,
}


def read_back(bag):
    _, name, _, data = bag.messages[0]
    return pixels.Levels()(pixels.read_still(bag.store.deserialize_cdr(data, name))).squeeze()


@pytest.mark.parametrize("name", ENCODINGS)
def test_every_usual_encoding_reads_like_rgb(name):
    for padding in (0, 0 if name == "nv24" else 13):
        bag = Bag("ros2.mcap")
        bag.image(FRONT, 0, ENCODINGS[name](), name.split()[0], padding, (320, 240))
        assert gap(read_back(bag), GRAY if "mono" in name else DRIVE[0]) < 3


@pytest.mark.parametrize(
    ("coding", "values"),
    [("png", DEEP[..., ::-1]), ("bayer_rggb8; png compressed bayer_rggb8", mosaic("rggb"))],
)
def test_compressed_encodings(coding, values):
    (bag := Bag("ros2.mcap")).compressed(
        FRONT, 0, cv2.imencode(".png", values)[1].tobytes(), coding
    )
    assert gap(read_back(bag), DRIVE[0]) < 3


@pytest.mark.parametrize(
    ("coding", "name", "options"),
    [("h265", "libx265", {}), ("vp9", "libvpx-vp9", {}), ("h264", "libx264", {"bf": "2"})],
)
def test_video_of_any_codec_keeps_its_stamps(sanitize, tmp_path, coding, name, options):
    bag = Bag("ros2.mcap")
    for number, packet in enumerate(packets(DRIVE, name, **options)):
        bag.video(SIDE, packet.pts, bytes(packet), coding)
        bag.messages[-1] = (*bag.messages[-1][:2], STAMPS[number], bag.messages[-1][3])
    outcome, topics = sanitized(sanitize, bag.write(tmp_path))
    assert outcome.message is None
    assert [(stamp_ns(one), one.format) for _, one in topics[SIDE]] == [(s, "h264") for s in STAMPS]


def test_bad_messages_cost_only_themselves(sanitize, tmp_path):
    bag = Bag("ros2.mcap")
    for number, packet in list(enumerate(packets(DRIVE, g="3", sc_threshold="0")))[1:]:
        bag.video(SIDE, number, bytes(packet))
        bag.compressed(BACK, number, jpeg(DRIVE[0]) if number != 2 else b"")
        bag.image(FRONT, number, DRIVE[0], size_wh=(320, 240 * (1 + (number == 4))))
    bag.messages.append((FRONT, *bag.messages[-1][1:3], b"\0\1\0\0junk"))
    outcome, topics = sanitized(sanitize, bag.write(tmp_path))
    assert [len(topics[name]) for name in (SIDE, BACK, FRONT)] == [3, 4, 4]
    assert f"{SIDE}: 2 of 5 pictures left out (video cannot be decoded before" in outcome.message


def test_a_rotated_camera_gets_a_calibration_that_fits(sanitize, sanitizer, tmp_path):
    bag = one_camera("ros2.mcap", [np.rot90(DRIVE[0])])
    bag.camera_info("/front/camera_info", 0, (240, 320))
    bag.image("/rear/image", 0, DRIVE[0])
    before = bag.store.deserialize_cdr(bag.messages[1][3], bag.messages[1][1])
    views, fork = [], bag_job.new_stream

    def spy(settings, camera):
        views.append(camera.field_of_view_deg)
        return fork(settings, camera)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bag_job, "new_stream", spy)
        camera = {"rotation": 90, "topic": FRONT}
        topics = sanitized(sanitize, bag.write(tmp_path), camera=camera)[1]
    for name in (FRONT, "/rear/image"):
        assert gap(pixels_of(topics[name][0][1]), sanitizer.fork()(DRIVE[0])) == 0
    after = topics["/front/camera_info"][0][1]

    def project(info, point):
        k, d, none = np.reshape(info.k, (3, 3)), np.array(info.d), np.zeros(3)
        return cv2.projectPoints(np.array([point]), none, none, k, d)[0].ravel()

    x, y = project(before, (0.3, -0.2, 1.0))
    assert project(after, (0.2, 0.3, 1.0)) == pytest.approx((319 - y, x))
    assert (after.width, list(after.p[:3])) == (320, pytest.approx(list(after.k[:3])))
    assert views == [pytest.approx(np.degrees(2 * np.arctan(160 / 309))), None]


def test_a_native_picture_gets_a_calibration_that_fits(sanitize, tmp_path):
    bag = one_camera("ros2.mcap", [street((1280, 720))])
    bag.camera_info("/front/camera_info", 0, (1280, 720))
    before = bag.store.deserialize_cdr(bag.messages[1][3], bag.messages[1][1])
    topics = sanitized(sanitize, bag.write(tmp_path), native=True)[1]
    after = topics["/front/camera_info"][0][1]
    assert pixels_of(topics[FRONT][0][1]).shape == (after.height, after.width) == (360, 640)
    assert (after.k[0], after.k[2]) == pytest.approx((before.k[0] / 2, (before.k[2] - 0.5) / 2))


def cloud(bag, field):
    fields = [bag.make("sensor_msgs/PointField", field, 0, 7, 1)]
    points = False, 4, 4000, np.zeros(4000, np.uint8), True
    bag.add("/t", 0, "sensor_msgs/PointCloud2", bag.header(0), 1, 1000, fields, *points)


def numbers(bag, name, values):
    bag.add(
        "/t", 0, f"std_msgs/{name}MultiArray", bag.make("std_msgs/MultiArrayLayout", [], 0), values
    )


def wrapped(bag):
    fields = bag.header(0), 4, 4, "mono8", 0, 4, GRAY[0, :16]
    bag.add("/t", 0, "acme/Debug", bag.make("sensor_msgs/Image", *fields))


@pytest.mark.parametrize("kind", ["ros1.bag", "ros2.mcap"])
@pytest.mark.parametrize(
    ("add", "objection"),
    [
        (lambda bag: bag.fix("/t", 0, LATITUDE), None),
        (lambda bag: cloud(bag, "x"), None),
        (lambda bag: numbers(bag, "Float32", np.ones(4, np.float32)), None),
        (lambda bag: cloud(bag, "rgb"), "its points have colours"),
        (wrapped, "its type can hold a picture"),
        (lambda bag: bag.image("/t", 0, GRAY.astype(np.uint16), "16UC1"), "its type can hold"),
        (lambda bag: numbers(bag, "UInt8", GRAY[0]), "its type can hold a picture"),
        (lambda bag: numbers(bag, "Float32", np.float32(GRAY.ravel())), "free-form messages"),
        (lambda bag: bag.add("/t", 0, "std_msgs/String", "data:/9j/4AAQ"), "it holds a picture"),
    ],
)
def test_a_topic_is_kept_on_request_unless_it_can_hold_a_picture(
    sanitize, tmp_path, kind, add, objection
):
    add(bag := one_camera(kind, DRIVE[:1]))
    out = tmp_path / "out" / kind
    (outcome,) = sanitize(bag.write(tmp_path), out, keep=["t", FRONT, "/typo"]).outcomes
    if objection:
        assert re.search(f"cannot keep /t .*{objection}", outcome.message)
        assert not list(tmp_path.glob("out/*"))
    else:
        assert outcome.message.endswith("/typo: the bag has no such topic")
        assert bag.messages[1][3] in everything_in(out)
        assert read_bag(out)[FRONT][0][1].encoding == "mono8"


NOISY = [rgb ^ np.random.default_rng(0).integers(0, 16, rgb.shape, np.uint8) for rgb in DRIVE * 2]


@pytest.mark.parametrize(
    ("kind", "compression"),
    [
        *(("ros2.mcap", one) for one in (None, "ZSTD", "LZ4")),
        *(("ros1.bag", one) for one in (None, "BZ2", "LZ4")),
        *((kind, one) for kind in KINDS[3:] for one in (None, "MESSAGE", "FILE")),
    ],
)
def test_a_compressed_bag_and_a_cut_one(sanitize, tmp_path, kind, compression):
    source = one_camera(kind, NOISY).write(tmp_path, compression)
    outcome, topics = sanitized(sanitize, source)
    assert (outcome.message, len(topics[FRONT])) == (None, 12)
    file = source
    if source.is_dir():  # rosbag2 compresses a file, and writes metadata, only when it is done
        (source / "metadata.yaml").unlink()
        (file,) = source.iterdir()
        if compression == "FILE":
            return
        file = file.rename(file.with_stem(f"{kind}_0"))
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 7 // 10])
    outcome, topics = sanitized(sanitize, source)
    assert "cut off or damaged" in outcome.message
    assert 5 + (compression != "BZ2") * 2 <= len(topics[FRONT]) == outcome.frames <= 8


@pytest.mark.parametrize("compression", [None, "LZ4"])
def test_a_ros1_bag_that_was_never_closed(sanitize, tmp_path, compression):
    """Its header has no index, and its open chunk says that it is empty."""
    source = one_camera("ros1.bag", NOISY[:3]).write(tmp_path, compression)
    content = bytearray(source.read_bytes())
    index_at = content.index(b"index_pos=") + 10
    (end,) = struct.unpack_from("<Q", content, index_at)
    struct.pack_into("<Q", content, index_at, 0)
    struct.pack_into("<Q", content, content.index(b"size=", 4096) + 5, 0)
    (source := source.rename(tmp_path / "ros1.bag.active")).write_bytes(content[: end - 9000])
    outcome, topics = sanitized(sanitize, source)
    assert ("cut off" in outcome.message, len(topics[FRONT])) == (True, 2)


def test_a_split_bag_of_an_older_ros_in_a_folder_with_other_things(tmp_path):
    (bag := tmp_path / "card #1?/run.1").mkdir(parents=True)
    for number, name in ((0, "run.1_9.db3"), (1, "run.1_10.db3")):
        part = Bag("sqlite-folder")
        part.image(FRONT, number, DRIVE[number])
        part.fix("/gps", number, LATITUDE)
        (file,) = part.write(tmp_path / str(number)).glob("*.db3")
        with closing(sqlite3.connect(file)) as database:
            database.executescript(
                "DROP TABLE message_definitions; DROP TABLE schema; DROP TABLE metadata;"
                "ALTER TABLE topics DROP COLUMN type_description_hash"
            )
        file.rename(bag / name)
    (bag / "run.1_11.db3").touch()
    one_camera("ros1.bag", DRIVE[:1]).write(bag.parent)
    (bag.parent / "text.mcap").write_text("404")
    result = veilcam(
        "sanitize", bag.parent, out := tmp_path / "out #1?", "--keep-topic", "/gps", "--json"
    )
    assert "text.mcap: not an MCAP file" in result.stderr
    assert "run.1_11.db3: the file is empty" in result.stderr
    assert (json.loads(result.stdout)["done"], result.returncode) == (2, 1)
    topics = read_bag(out.rename(tmp_path / "out") / "run.1")
    assert [stamp_ns(one) for _, one in topics[FRONT]] == STAMPS[:2]
    assert topics["/gps"][1][1].latitude == LATITUDE


@pytest.mark.parametrize("kind", KINDS[1:4])
def test_no_bag_of_the_users_is_replaced(sanitize, tmp_path, kind):
    source, other = (one_camera(kind, DRIVE[:1]).write(tmp_path / name) for name in "ab")
    before = everything_in(other)
    assert "is not veilcam's output" in sanitize(source, other).outcomes[0].message
    assert everything_in(other) == before


def test_a_bag_without_a_camera_says_what_it_has(tmp_path):
    (bag := Bag("ros1.bag")).fix("/gps", 0, LATITUDE)
    line = one_line(veilcam("sanitize", bag.write(tmp_path), tmp_path / "out"))
    assert line.endswith("no camera topic that veilcam reads (/gps (sensor_msgs/NavSatFix))")


@pytest.mark.parametrize("kind", KINDS[1:4])
def test_memory_does_not_grow_with_a_bags_length(sanitize, tmp_path, kind, monkeypatch):
    """benchmarks/bags.py measures the whole process, with full windows of pictures."""
    monkeypatch.setattr(sorting, "WINDOW_MESSAGES", 50)
    monkeypatch.setattr("veilcam.raw.bags.mcap_file.CHUNK_BYTES", 1 << 20)
    peaks = []
    for run, count in enumerate((1, 3000, 12_000)):
        bag = one_camera(kind, DRIVE[:1])
        bag.add("/t", 0, "std_msgs/String", "x" * 1000)
        bag.messages += bag.messages[-1:] * count
        source = bag.write(tmp_path / str(run))
        tracemalloc.start()
        assert sanitize(source, tmp_path / f"out{run}" / kind, keep=["/t"]).counts["done"]
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 50 * 9000
