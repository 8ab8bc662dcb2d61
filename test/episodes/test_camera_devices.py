"""A scene's camera that names a webcam or a video file: its frames, its faults and its collections."""

import io
import itertools
import json
import os
import random
import subprocess
import sys
import wave

import numpy as np
import pytest
from PIL import Image

from aim_teleop_ros.episodes.cell import Cell, copy_of
from aim_teleop_ros.episodes.collection import Collection, OpenCollection, check_fits
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.ros.cameras.capture import Frame, frames_of, played
from aim_teleop_ros.ros.cameras.feed import Feed
from aim_teleop_ros.ros.cameras.frames import FrameConverter
from aim_teleop_ros.ros.launch.learning import cameras_for
from aim_teleop_ros.scene.cameras import cameras_of
from aim_teleop_ros.scene.devices import Device
from support.videos import as_jpeg, plain, plug_in, webcam_environment, without_tables, write_video

NOISE = np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8)
JPEG = as_jpeg(NOISE)
MIXED = "[{name: top, device: /dev/video0, size: [64, 48]}, {name: side, xyz: [0, 0, 1]}]"


def pixels(picture):
    return np.asarray(Image.open(io.BytesIO(picture)) if isinstance(picture, bytes) else picture)


def cell_with(folder, cameras, more=""):
    (path := folder / "scene.yaml").write_text(f"cameras: {cameras}\n{more}")
    return Cell.of("so101", str(path))


def chosen(cell, **given):
    values = dict.fromkeys(("cameras", "camera_topics", "camera_devices", "episodes"), "")
    return cameras_for(values | {"sim": "mujoco"} | given, *cell.load())


class Clock:
    now = 100.0

    def sleep(self, seconds):
        self.now += seconds


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("a.mp4", "libx264", 30),
        ("a b.avi", "mjpeg", 10),
        ("50%.mov", "mjpeg", 60),
        ("a.h264", "libx264", 25),
    ],
)
def test_a_file_plays_in_order_at_its_own_rate_and_loops(tmp_path, name, codec, rate):
    path = write_video(tmp_path / name, [plain(40 * n) for n in range(5)], codec, rate)
    clock, converter = Clock(), FrameConverter(None)
    frames = played(str(path), lambda: clock.now, clock.sleep)
    for count, frame in enumerate(itertools.islice(frames, 12)):
        assert clock.now == pytest.approx(100 + (count + 1) / rate) == frame.captured
        picture = converter.picture(frame.content)
        assert isinstance(picture, bytes) == (codec == "mjpeg")
        assert pixels(picture).mean() == pytest.approx(40 * (count % 5), abs=4)
    clock.now = 200.0
    assert [next(frames).captured for _ in range(2)] == pytest.approx([200, 200 + 1 / rate])


def test_a_whole_jpeg_is_passed_on_and_one_without_tables_or_an_end_is_completed():
    converter = FrameConverter((64, 48))
    for sent in (JPEG, without_tables(JPEG), JPEG[:-2], JPEG + bytes(99), JPEG + b"old\xff\xd9"):
        assert converter.picture(converter.whole(sent)) == JPEG
    for own in (as_jpeg(NOISE, optimize=True), as_jpeg(NOISE, progressive=True)):
        assert converter.whole(own) == own


def test_a_torn_jpeg_is_dropped():
    converter, chance = FrameConverter(None), random.Random(0)
    whole = as_jpeg(np.asarray(Image.fromarray(NOISE).resize((320, 240))))
    for _ in range(100):
        start = whole[: (cut := chance.randrange(len(whole) - 2000))]
        # It lacks its end, with or without padding; one USB packet; or its start.
        for torn in (start, start + bytes(40_000), start + whole[cut + 1012 :], whole[cut + 1 :]):
            assert converter.whole(torn) is None, cut
    assert converter.whole(whole) == whole


def test_a_damaged_jpeg_is_passed_on_only_if_an_export_can_decode_it():
    converter, chance, passed = FrameConverter(None), random.Random(0), 0
    for _ in range(1000):
        damaged = bytearray(JPEG)
        damaged[chance.randrange(len(JPEG))] = chance.choice((0, 255, chance.randrange(256)))
        if data := converter.whole(bytes(damaged)):
            passed += pixels(data).ndim == 3
    assert 100 < passed < 900


def test_a_picture_of_another_shape_is_cropped_and_not_stretched():
    wide = plain(0, (192, 48))
    wide[:, 48:144] = 200
    picture = FrameConverter((32, 24)).picture(as_jpeg(wide))
    assert picture.shape == (24, 32, 3) and picture.min() > 190


def test_only_the_newest_frame_is_taken_once_and_never_a_stale_one():
    feed = Feed(Device("top", "/dev/video0"), 0.0)
    feed.read(Frame(as_jpeg(plain(50 * n)), 0.1 * n) for n in range(4))
    assert pixels(feed.take(0.3).content).mean() == 150 and feed.take(0.3) is None
    feed.read([Frame(JPEG, 0.4)])
    assert feed.take(1.0) is None


def test_a_device_that_falls_silent_or_sends_only_torn_frames_is_reported_until_it_recovers():
    feed = Feed(Device("top", "/dev/video0"), 0.0)
    assert feed.problem(1.0) is None
    feed.read([Frame(JPEG[:900], 4.0)])
    assert feed.take(4.0) is None and "/dev/video0 gives no whole pictures" in feed.problem(4.0)
    feed.read([Frame(JPEG, 5.0)])
    assert feed.take(5.0) and feed.problem(5.0) == "" and "no whole pictures" in feed.problem(9.0)


def test_a_fault_that_passes_as_a_webcam_is_plugged_in_is_not_reported():
    def failing(words):
        raise TeleopError(words)
        yield

    feed, said = Feed(Device("top", "/dev/video0"), 0.0), []
    for words in ("failed", "unplugged", "unplugged", "forbidden"):
        feed.read(failing(words))
        said.append(feed.problem(1.0))
    assert said == [None, None, "unplugged", "unplugged"]
    feed.read([Frame(JPEG, 60.0)])
    assert feed.take(60.0) and feed.problem(60.0) == ""


def test_a_path_with_no_video_gets_its_cause_and_its_fix(tmp_path):
    whole = write_video(tmp_path / "whole.mp4", [NOISE] * 3).read_bytes()
    bad = {"empty.mp4": b"", "cut.mp4": whole[:2000], "notes.txt": b"Some words.\n" * 99}
    for name, data in bad.items():
        (tmp_path / name).write_bytes(data)
    with wave.open(str(tmp_path / "sound.wav"), "w") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(800))
    os.mkfifo(tmp_path / "pipe")
    for name, words in {
        **dict.fromkeys((*bad, "sound.wav"), "has no video that can be read; name"),
        **dict.fromkeys(("pipe", ".", "/dev/null"), "is not a video capture device; name"),
        "gone.mp4": "is not found; correct the path",
        "/dev/v4l/by-id/gone": "is not connected; plug it in",
    }.items():
        with pytest.raises(TeleopError, match=f"^{tmp_path / name} {words}"):
            next(frames_of(Device("top", str(tmp_path / name))))


READER = """
import glob, json, os, sys, time
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.ros.cameras.capture import frames_of
from aim_teleop_ros.ros.cameras.frames import FrameConverter
from aim_teleop_ros.scene.devices import Device

found = {}
for path in sys.argv[1:]:
    converter, seen = FrameConverter(None), found.setdefault(os.path.basename(path)[:-7], [])
    try:
        for content, captured in frames_of(Device("top", path, (320, 240))):
            age = time.monotonic() - captured
            if isinstance(content, bytes):
                seen.append((age, converter.whole(content).hex()))
            else:
                seen.append((age, bool(converter.picture(content).min() > 250)))
            if len(seen) == 12:
                os.unlink(path)
    except TeleopError as error:
        seen.append(str(error))
found["open"] = [each for each in map(os.path.realpath, glob.glob("/proc/self/fd/*")) if ".webcam" in each]
print(json.dumps(found), file=sys.stderr)
"""


def test_ffmpegs_own_v4l2_input_reads_a_stand_in_driver_and_its_faults_are_explained(tmp_path):
    frames = dict.fromkeys(
        ("usual", "wallclock", "busy", "crowded", "metadata"), without_tables(JPEG)
    )
    frames["yuyv"] = bytes((235, 128)) * (64 * 48)  # white
    paths = [plug_in(tmp_path / f"{name}.webcam", frame) for name, frame in frames.items()]
    env = os.environ | webcam_environment(tmp_path)
    run = subprocess.run(
        [sys.executable, "-c", READER, *paths], env=env, capture_output=True, text=True, timeout=60
    )
    assert run.returncode == 0 and run.stdout.startswith("asked for MJPG at 320x240\n"), run
    found = json.loads(run.stderr)
    for name, picture in (("usual", JPEG.hex()), ("wallclock", JPEG.hex()), ("yuyv", True)):
        *seen, last = found[name]
        assert len(seen) >= 12 and {each for _, each in seen} == {picture}
        # The driver's stamps are 40 ms old. Those on another clock give way to the time of arrival.
        assert (min(age for age, _ in seen) >= 0.04) == (name != "wallclock")
        assert "is not connected; plug it in" in last
    assert "is in use; close" in found["busy"][0] and "USB bandwidth" in found["crowded"][0]
    assert "is not a video capture device" in found["metadata"][0] and found["open"] == []


def test_a_devices_path_is_from_the_scenes_folder_and_a_link_is_kept(tmp_path):
    (tmp_path / "link").symlink_to("/dev/null")
    cell = cell_with(tmp_path, "[{name: a, device: link}, {name: b, device: ~/b.mp4}]")
    paths = [each.path for each in chosen(cell).devices]
    assert paths == [f"{tmp_path}/link", os.path.expanduser("~/b.mp4")]
    for bad in ("0", "''", "", '"a\\0"'):
        with pytest.raises(TeleopError, match=r"device is .*; expected the path of a webcam"):
            cell_with(tmp_path, f"[{{name: a, device: {bad} }}]").load()


TOP = Device("top", "/dev/video0", (64, 48))


@pytest.mark.parametrize(
    ("given", "external", "devices"),
    [
        ({}, {"side": ""}, [TOP]),
        ({"sim": "none"}, {"side": ""}, [TOP]),
        ({"cameras": "true", "episodes": "demos"}, {"side": ""}, [TOP]),
        ({"cameras": "false"}, {}, []),
        ({"replay": "true"}, {}, []),
        ({"camera_topics": "top,zed=/zed"}, {"zed": "/zed"}, [TOP]),
        ({"camera_topics": "top=/usb"}, {"top": "/usb"}, []),
        (
            {"camera_devices": "top=/dev/video2, side = /my clip.mp4"},
            {},
            [("top", "/dev/video2", (64, 48)), ("side", "/my clip.mp4", None)],
        ),
    ],
)
def test_no_camera_is_drawn_beside_a_device(tmp_path, given, external, devices):
    assert chosen(cell_with(tmp_path, MIXED), **given) == ((), external, tuple(devices))


def test_the_launch_may_give_the_devices_of_a_scene_that_has_none():
    cell = Cell("so101", "block_in_bin")
    assert chosen(cell, camera_devices="top=/dev/video0").names == ["top"]
    for text, words in (("/dev/video0", "expected a name"), ("a=x,a=y", "twice"), ("z=x", "both")):
        with pytest.raises(TeleopError, match=words):
            chosen(cell, camera_devices=text, camera_topics="z=/zed")


def test_a_device_with_no_pose_is_drawn_from_in_front_and_not_from_inside_the_robot(tmp_path):
    top, side = cameras_of(*cell_with(tmp_path, MIXED, "table_top: -0.1").load())
    assert top.xyz[0] > 0.3 and top.size == (64, 48) and side.xyz == (0, 0, 1.1)


def test_a_collection_goes_on_with_another_device_and_with_its_own_copy_of_the_scene(tmp_path):
    write_video(tmp_path / "clip.mp4", [NOISE])
    folder = tmp_path / "demos"
    OpenCollection(folder, cell_with(tmp_path, "[{name: top, device: clip.mp4}]")).close()
    assert not [
        each
        for each in folder.rglob("*")
        if each.is_file() and (each.suffix == ".mp4" or b"clip" in each.read_bytes())
    ]
    today = cell_with(tmp_path, "[{name: top, device: /dev/video2}]")
    assert check_fits(folder, today) == folder
    stored = Collection(folder).cell
    assert copy_of(stored) == copy_of(today) and chosen(stored).names == []
    with pytest.raises(TeleopError, match="camera_devices:=top=/dev/video0"):
        chosen(stored, episodes="demos")
    again = chosen(stored, episodes="demos", camera_devices="top=/dev/video4")
    assert again == ((), {}, (("top", "/dev/video4", None),))
    with pytest.raises(TeleopError, match="a different scene"):
        check_fits(folder, cell_with(tmp_path, "[{name: wrist, device: /dev/video2}]"))


def test_the_copy_of_a_scene_without_a_device_keeps_its_bytes(tmp_path):
    copy = copy_of(cell_with(tmp_path, "[{name: top}]"))["scene.json"]
    assert copy == b'{\n "cameras": [\n  {\n   "name": "top"\n  }\n ]\n}\n'
