"""Real cameras' pictures are exported as they were taken, and never beside drawn ones."""

import io
import json
from types import SimpleNamespace

import av
import numpy as np
import pytest
from PIL import Image

from aim_teleop_ros.bags import raw_images, topics
from aim_teleop_ros.bags.message_types import known_types
from aim_teleop_ros.bags.topics import Topic
from aim_teleop_ros.cli import main
from aim_teleop_ros.episodes.cached import loaded
from aim_teleop_ros.episodes.collection import Cell
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.ros.launch.learning import cameras_for
from aim_teleop_ros.visuomotor.model import load_model
from support.episodes import _header, _made, messages, record, recording_in
from support.lessons import BRIEFLY, verb

SECOND = 10**9
BARE = Cell("r1", "none")
REAL = {"cell": BARE, "sim": "none"}


def pictures(rate, size, stamp):
    """Two seconds from a camera whose picture, a PNG, is 100 grey levels brighter each second."""
    for at in np.arange(0, 2.01, 1 / rate):
        Image.new("RGB", size, (round(100 * at),) * 3).save(file := io.BytesIO(), "PNG")
        data = np.frombuffer(file.getvalue(), np.uint8)
        message = _made(topics.JPEG, _header(stamp(at)), "png", data)
        serialised = bytes(known_types().serialize_cdr(message, topics.JPEG))
        topic = Topic(f"/{topics.compressed('wrist')}", topics.JPEG)
        yield topic, round((1 + at) * SECOND), serialised


def record_real(folder, *camera):
    heard = sorted([*messages(2.0, (), began=SECOND), *pictures(*camera)], key=lambda it: it[1])
    with recording_in(folder, needs=("wrist",), cameras="external", **REAL) as recording:
        for _ in range(2):  # The first round shows the camera's rate.
            for each in heard:
                recording.hear(*each)
            if not recording.state.recording:
                recording.start(SECOND)
        assert "exports will" not in recording.keep(3 * SECOND)


def export(folder, out, *options):
    return main(["episodes", "export", str(folder), "-o", str(out), *options])


def video(dataset, number):
    path = dataset / f"videos/observation.images.wrist/chunk-000/file-{number:03d}.mp4"
    with av.open(str(path)) as container:
        return np.array([each.to_ndarray(format="rgb24") for each in container.decode()])


def test_pictures_of_any_rate_size_and_clock_are_exported_at_their_moments(tmp_path, capsys):
    record_real(demos := tmp_path / "demos", 30, (65, 49), lambda at: 7.0 + at)
    record_real(demos, 1, (65, 49), lambda at: 7.0 + at)
    record_real(demos, 30, (128, 96), lambda _: 0.0)
    with recording_in(demos, **REAL) as recording:
        recording.keep(record(recording, cameras=()))
    out = tmp_path / "out"
    assert export(demos, out) == 0
    said, times = capsys.readouterr().out, np.arange(40) / 20
    assert "3, with real pictures" in said and "1 left out: 1 without pictures" in said
    for number, shown in enumerate((times, np.floor(times), times)):
        frames = video(out, number)
        assert frames.shape == (40, 48, 64, 3)
        assert frames.mean(axis=(1, 2, 3)) == pytest.approx(100 * shown, abs=4.5)
    main(["episodes", "list", str(demos)])
    listed = capsys.readouterr().out
    assert (listed.count("real pictures"), listed.count("no pictures")) == (3, 1)


def test_nothing_is_drawn_for_a_real_robot_that_had_no_cameras(tmp_path, capsys):
    with recording_in(tmp_path / "demos", **REAL) as recording:
        recording.keep(record(recording, cameras=()))
    assert export(tmp_path / "demos", tmp_path / "out") == 0
    assert "with no pictures" in capsys.readouterr().out
    assert not (tmp_path / "out/videos").exists()


def test_real_and_drawn_episodes_never_share_a_dataset(tmp_path, capsys):
    record_real(demos := tmp_path / "demos", 10, (64, 48), lambda at: 7.0 + at)
    with recording_in(demos, cell=BARE) as recording:
        recording.keep(record(recording, cameras=()))
    assert export(demos, tmp_path / "out") == 2 and "--pictures real" in capsys.readouterr().err
    assert export(demos, tmp_path / "out", "--pictures", "real") == 0
    sources = json.loads((tmp_path / "out/sources.json").read_text())
    assert (sources["pictures"], len(sources["episodes"])) == ("real", 1)


@pytest.mark.parametrize(
    ("given", "drawn", "external"),
    [
        ({}, 0, {}),
        ({"episodes": "demos"}, 3, {}),
        ({"episodes": "demos", "sim": "isaac"}, 3, {}),
        ({"cameras": "true", "sim": "none"}, 3, {}),
        ({"episodes": "demos", "sim": "none", "cameras": "false"}, 0, {}),
        ({"episodes": "demos", "sim": "none"}, 0, {"head": "", "left_hand": "", "right_hand": ""}),
        ({"camera_topics": "a = /x/y, head"}, 0, {"a": "/x/y", "head": ""}),
    ],
)
def test_cameras_are_external_by_default_for_a_robot_that_is_not_simulated(given, drawn, external):
    values = {"sim": "mujoco", "cameras": "", "camera_topics": "", "episodes": ""} | given
    cameras = cameras_for(values, *loaded(BARE))
    assert (len(cameras.drawn), cameras.external) == (drawn, external)


@pytest.mark.parametrize("text", ["/x/y", "a=/x,a=/y", "a=/x//y", "a=", "../a=/x"])
def test_a_faulty_list_of_camera_topics_is_refused(text):
    with pytest.raises(TeleopError, match="camera_topics:="):
        cameras_for({"cameras": "", "camera_topics": text}, *loaded(BARE))


def image(encoding, rows, big=False):
    """Eight by eight pixels, from the bytes that repeat in each row, with padding after each row."""
    lines = [bytes(row) * (8 * rows[-1] // len(row)) + b"\xee" * 3 for row in rows[:-1]]
    data = b"".join(lines) * (8 // len(lines))
    return SimpleNamespace(encoding=encoding, width=8, height=8, data=data, is_bigendian=big)


@pytest.mark.parametrize(
    ("picture", "colour"),
    [
        (image("rgb8", [(200, 100, 0), 3]), (200, 100, 0)),
        (image("bgr8", [(0, 100, 200), 3]), (200, 100, 0)),
        (image("bgra8", [(0, 100, 200, 255), 4]), (200, 100, 0)),
        (image("mono8", [(90,), 1]), (90, 90, 90)),
        (image("mono16", [(0, 90), 2]), (90, 90, 90)),
        (image("mono16", [(90, 0), 2], big=True), (90, 90, 90)),
        (image("yuv422", [(90, 81, 240, 81), 2]), (255, 0, 0)),  # BT.601's red
        (image("yuv422_yuy2", [(81, 90, 81, 240), 2]), (255, 0, 0)),
        (image("bayer_rggb8", [(200, 100), (100, 0), 1]), (200, 100, 0)),
        (image("bayer_gbrg8", [(100, 0), (200, 100), 1]), (200, 100, 0)),
    ],
)
def test_the_common_raw_encodings_keep_their_colours(picture, colour):
    assert np.abs(raw_images.to_rgb(picture) - np.array(colour)).max() <= 3


@pytest.mark.parametrize("picture", [image("32FC1", [(0,), 4]), image("rgb8", [(0,), 1])])
def test_a_depth_image_or_one_that_is_too_short_is_refused(picture):
    with pytest.raises(TeleopError):
        raw_images.to_rgb(picture)


def test_a_real_robots_export_trains_a_model_that_wants_its_camera_and_leaves_the_idle_arm(
    tmp_path,
):
    record_real(demos := tmp_path / "demos", 30, (64, 48), lambda at: 7.0 + at)
    assert export(demos, tmp_path / "out") == 0
    assert verb("train", tmp_path / "out", "-o", tmp_path / "model", *BRIEFLY) == 0
    features = (model := load_model(tmp_path / "model")).features
    assert (features.sizes, features.idle_arms) == ({"wrist": (64, 48)}, ("R",))
    state = np.float32([0.5, 0, 1, 1, 0, 0, 0, 1, 0, 1] * 2)
    seen = {"observation.state": state, "observation.images.wrist": np.zeros((48, 64, 3), np.uint8)}
    actions = model.answer(seen)["actions"]
    assert np.isfinite(actions).all() and (actions[:, 10:] == state[10:]).all()
