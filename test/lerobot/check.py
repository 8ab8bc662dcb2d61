"""An export in the real LeRobot, whose environment .ci/lerobot names in AIM_TELEOP_LEROBOT."""

import contextlib
import json

import numpy as np
import pyarrow.parquet as pq
import pytest

from aim_teleop_ros.cli import main
from aim_teleop_ros.cli.learn import demonstrate
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.data import read_episode
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.resources import CONFIG
from aim_teleop_ros.senders.scripting.scripts import read_waypoints
from aim_teleop_ros.servos.bus import Bus
from aim_teleop_ros.servos.drives import inspect
from aim_teleop_ros.twin.calibration import load_calibration
from support.demonstrations import episodes, some_episodes
from support.episodes import ASKED_SPEED, CAMERAS, MEASURED_SPEED, bar_at, collection_of
from support.follower_arm import FollowerArm
from support.lerobot import act_options, lerobot, served
from support.operated import operated
from support.processes import Process
from support.servo_bus import ServoBus
from support.so101_desk import COLOURS, TASK, launched, record_block_into_bin, write_desk
from support.waiting import wait_for

pytestmark = pytest.mark.timeout(900)
TASKS = ("seat it", "mets-le en place ⚙")
LOAD = """
import sys, numpy
from lerobot.datasets.lerobot_dataset import LeRobotDataset
dataset = LeRobotDataset("local/demos", root=sys.argv[1], video_backend="pyav")
frames = [dataset[n] for n in range(len(dataset))]
assert dataset.meta.stats["action"]["q99"].shape == (14,)
numpy.savez(sys.argv[2], **{key: numpy.array([each[key] for each in frames]) for key in frames[0]})
"""
STATISTICS = """
import json, sys
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.scripts.augment_dataset_quantile_stats import compute_quantile_stats_for_dataset
dataset = LeRobotDataset("local/demos", root=sys.argv[1], video_backend="pyav")
found = compute_quantile_stats_for_dataset(dataset, use_sampling=False)
json.dump(found, open(sys.argv[2], "w"), default=lambda array: array.tolist())
"""
# The follower's own conversion of actions to servo ticks, with no port opened.
TICKS = """
import json, pathlib, sys
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.robots.so_follower import SO101FollowerConfig, SOFollower
folder = pathlib.Path(sys.argv[2])
robot = SOFollower(SO101FollowerConfig(port="unused", id="arm", calibration_dir=folder))
dataset = LeRobotDataset("local/demos", root=sys.argv[1])
assert dataset.features["action"]["names"] == list(robot.action_features)
rows = [dict(enumerate(action.tolist(), 1)) for action in dataset.hf_dataset["action"]]
json.dump([list(robot.bus._unnormalize(row).values()) for row in rows], open(folder / "ticks", "w"))
"""
# The arm as LeRobot reads it, with its own calibration from the servos; and the dataset's last frame.
READ_ARM = """
import json, pathlib, sys
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.robots.so_follower import SO101FollowerConfig, SOFollower
folder = pathlib.Path(sys.argv[3])
robot = SOFollower(SO101FollowerConfig(port=sys.argv[2], id="arm", calibration_dir=folder))
robot.bus.connect()
robot.bus.calibration = robot.bus.read_calibration()
dataset = LeRobotDataset("local/demos", root=sys.argv[1], video_backend="pyav")
assert dataset.features["observation.state"]["names"] == list(robot.observation_features)
last = dataset[len(dataset) - 1]
found = {key: last[key].tolist() for key in ("observation.state", "action")}
found |= {key: last[key].mean((1, 2)).tolist() for key in dataset.meta.camera_keys}
found |= {"arm": list(robot.get_observation().values()), "task": last["task"]}
json.dump(found, open(folder / "found", "w"))
robot.bus.disconnect(disable_torque=False)
"""
# What lerobot-calibrate does to each kind of arm, before it asks the user to move the joints.
CONNECT = """
import pathlib, sys
from lerobot.robots.so_follower import SO101FollowerConfig, SOFollower
from lerobot.teleoperators.so_leader import SO101LeaderConfig, SOLeader
more = {"id": "arm", "calibration_dir": pathlib.Path(sys.argv[3])}
follower = SOFollower(SO101FollowerConfig(port=sys.argv[1], **more))
for arm in (follower, SOLeader(SO101LeaderConfig(port=sys.argv[2], **more))):
    arm.connect(calibrate=False)
    arm.disconnect()
"""


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lerobot")
    collection_of(folder / "demos", *((task, {"drivers": ("policy", "person")}) for task in TASKS))
    words = ["export", folder / "demos", "--include", "failed", "-o", folder / "dataset"]
    assert main(["episodes", *map(str, words)]) == 0
    return folder / "dataset"


def test_every_state_action_task_and_frame_is_loaded_right(dataset, tmp_path):
    with lerobot("python", "-c", LOAD, dataset, tmp_path / "frames.npz") as run:
        assert run.wait(600) == 0
    loaded, steps = np.load(tmp_path / "frames.npz"), np.tile(np.arange(20), 2)
    rest = [1.9, -1.2, 0.1, 1, 0.2, 1, 0.4, 1.9, -1.2, -0.1, -1, -0.2]
    states = [[-0.4 + MEASURED_SPEED * n / 20, *rest, 1] for n in steps]
    actions = [[-0.4 + ASKED_SPEED * (n + 1) / 20, *rest, 0.25] for n in steps]
    assert loaded["observation.state"] == pytest.approx(np.array(states), abs=1e-6)
    assert loaded["action"] == pytest.approx(np.array(actions), abs=1e-6)
    assert loaded["task"].tolist() == [task for task in TASKS for _ in range(20)]
    assert loaded["intervention"].ravel().tolist() == (steps >= 9).tolist()
    for camera in CAMERAS:
        assert [
            bar_at(np.moveaxis(each, 0, 2)) for each in loaded[f"observation.images.{camera}"]
        ] == steps.tolist()


def test_a_merged_export_and_its_validation_share_load_with_their_edits(tmp_path):
    days = [
        some_episodes(tmp_path / name, [seed], cameras=CAMERAS)
        for seed, name in enumerate(("monday", "tuesday"))
    ]
    for day, task in zip(days, TASKS, strict=True):
        assert episodes("trim", day, 1, "--start", 0.25) == 0
        assert episodes("label", day, 1, "--task", task) == 0
    out, tasks = tmp_path / "out", []
    assert episodes("export", *days, "--val", 0.5, "-o", out) == 0
    for folder in (out, out / "val"):
        with lerobot("python", "-c", LOAD, folder, tmp_path / "frames.npz") as run:
            assert run.wait(600) == 0
        loaded = np.load(tmp_path / "frames.npz")
        tasks += set(loaded["task"].tolist())
        pictures = np.moveaxis(loaded[f"observation.images.{CAMERAS[0]}"], 1, 3)
        assert len(pictures) == 55  # The bar leaves the picture after the fortieth frame.
        assert [bar_at(each) for each in pictures[:35]] == list(range(5, 40))
    assert sorted(tasks) == sorted(TASKS)


@pytest.fixture(scope="module")
def so101(tmp_path_factory):
    """Two demonstrations by a simulated SO-101, on different layouts, and their export."""
    folder = tmp_path_factory.mktemp("so101")
    script = read_waypoints(CONFIG / "block_in_bin_waypoints.yaml")
    for seed in (1, 2):
        demos = demonstrate(Cell("so101", "block_in_bin"), folder / "demos", script, seed)
    assert main(["episodes", "export", str(demos.folder), "-o", str(folder / "dataset")]) == 0
    return demos, folder / "dataset"


def test_lerobots_own_statistics_match_ours_apart_from_the_floor(so101, tmp_path):
    with lerobot("python", "-c", STATISTICS, so101[1], tmp_path / "theirs.json") as run:
        assert run.wait(600) == 0
    theirs = json.loads((tmp_path / "theirs.json").read_text())
    ours = json.loads((so101[1] / "meta/stats.json").read_text())
    assert ours.keys() == theirs.keys()
    # As docs/datasets.md states them: 0.01 rad, m or of white, and 1% of the gripper's travel.
    numbers = np.array([*[np.degrees(0.01)] * 5, 0.7136])
    floors = {"observation.state": numbers, "action": numbers}
    floors |= {"parts.pose": 0.01, "observation.images.front": 0.01}
    tables = [pq.read_table(each) for each in sorted(so101[1].glob("data/*/*.parquet"))]
    for key in ours:
        a, b = ({n: np.ravel(x) for n, x in each[key].items()} for each in (ours, theirs))
        assert a.keys() == b.keys() and a["count"] == b["count"]
        floor, span, is_video = floors.get(key, 0.0), b["max"] - b["min"], "images" in key
        near = 1e-3
        assert a["mean"] == pytest.approx(b["mean"], abs=near), key
        assert a["std"] == pytest.approx(np.maximum(b["std"], floor), abs=near), key
        if not is_video:
            rows = np.concatenate([table[key].to_pylist() for table in tables]).astype(float)
            rows = rows.reshape(len(rows), -1)
        for low, high in (("min", "max"), ("q01", "q99"), ("q10", "q90"), ("q50", "q50")):
            is_floored = np.isclose(a[high] - a[low], 2 * floor, 1e-3) & (low != high)
            for name in (low, high):
                # LeRobot reads a quantile from 5,000 bins, and we interpolate between two frames.
                if is_video and low == "min":  # The extreme pixel may be in a frame that we skip.
                    assert (b["min"] - near <= a[name]).all() and (a[name] <= b["max"] + near).all()
                    slack = 0.03
                elif is_video:
                    slack = 1 / 255 + near
                elif low == "min":
                    slack = near
                else:
                    share, frame = int(name[1:]) / 100, 1 / len(rows)
                    around = np.quantile(rows, [share - frame, share + frame], axis=0)
                    slack = np.ptp(around, axis=0) + span / 2000 + near
                allowed = slack + 2 * floor * is_floored
                assert (np.abs(a[name] - b[name]) <= allowed).all(), (key, name, a[name], b[name])


def test_lerobots_follower_would_send_an_so101_to_the_joints_that_were_recorded(so101, tmp_path):
    """The servo ticks that LeRobot makes of each action are read back as the twin reads a real arm's."""
    demos, dataset = so101
    robot, scene = demos.load()
    ranges = {name: (700 + 30 * n, 3300 + 10 * n) for n, name in enumerate(robot.commanded_joints)}
    servos = {
        name: {"id": n, "drive_mode": 0, "homing_offset": 0, "range_min": low, "range_max": high}
        for n, (name, (low, high)) in enumerate(ranges.items(), 1)
    }
    (tmp_path / "arm.json").write_text(json.dumps(servos))
    with lerobot("python", "-c", TICKS, dataset, tmp_path) as run:
        assert run.wait(600) == 0
    scales = load_calibration(tmp_path / "arm.json").joints
    reached = [
        [scales[name].radians(each) for name, each in zip(ranges, row, strict=True)]
        for row in json.loads((tmp_path / "ticks").read_text())
    ]
    takes = [read_episode(each, robot, scene) for each in demos.episodes()]
    recorded = [np.transpose([take.reference[name][1:] for name in ranges]) for take in takes]
    assert np.array(reached) == pytest.approx(np.vstack(recorded), abs=0.002)  # about one tick


@contextlib.contextmanager
def trained_and_served(dataset, tmp_path):
    """The address of the example's server, with ACT after four steps on `dataset`."""
    chunks = {"policy.chunk_size": 20, "policy.n_action_steps": 20}
    options = act_options(dataset, tmp_path / "train", steps=4, batch_size=2, **chunks)
    with lerobot("lerobot-train", *options) as run:
        assert run.wait(600) == 0
    with served(tmp_path / "train", dataset) as address:
        yield address


def test_act_trains_on_it_and_its_checkpoint_drives_the_robot_through_the_example(
    dataset, tmp_path
):
    with trained_and_served(dataset, tmp_path) as address:  # noqa: SIM117
        with operated(cameras="true", scene="one_gear") as robot:
            robot.process.wait_for_output("drawing head")
            with Process("aim-teleop", "send", "policy", address, "--port", robot.port) as sender:
                # In every frame that it was shown, the right gripper is asked to be a quarter open.
                wait_for(
                    lambda: abs(robot.joints["right_gripper_axis1"] - 0.01) < 0.002,
                    120,
                    lambda: sender.output,
                )
                assert robot.status.arms[0].mode == "joints"


def test_a_followers_episode_loads_in_lerobots_units_and_its_policy_drives_that_arm(tmp_path):
    """This is docs/so101.md, with the stand-in for the arm and video files for the webcams."""
    desk, demos, dataset = write_desk(tmp_path), tmp_path / "demos", tmp_path / "dataset"
    with FollowerArm(tmp_path / "follower", "block_in_bin") as arm:
        with launched(arm, scene=desk, episodes=demos, task=TASK) as robot:
            record_block_into_bin(robot, arm)
        assert main(["episodes", "export", str(demos), "-o", str(dataset)]) == 0
        with lerobot("python", "-c", READ_ARM, dataset, arm.path, tmp_path) as run:
            assert run.wait(600) == 0
        found = json.loads((tmp_path / "found").read_text())
        assert found["observation.state"] == pytest.approx(found["arm"], abs=0.3)
        assert found["action"] == pytest.approx(found["arm"], abs=2.0) and found["task"] == TASK
        for name, colour in COLOURS.items():
            seen = 255 * np.array(found[f"observation.images.{name}"])
            assert seen == pytest.approx(colour, abs=10)
        with trained_and_served(dataset, tmp_path) as address, launched(arm, scene=desk) as robot:
            before = arm.angles
            with Process("aim-teleop", "send", "policy", address, "--port", robot.port) as sender:
                wait_for(
                    lambda: np.abs(arm.angles - before).max() > 0.1, 120, lambda: sender.output
                )
                assert robot.status.arms[0].mode == "joints"


def test_lerobot_leaves_a_mark_by_which_its_follower_is_told_from_its_leader(tmp_path):
    class Unguarded(ServoBus):
        def take(self, name, address, data):
            self.servos[name].memory[address : address + len(data)] = data

    with Unguarded(tmp_path / "follower") as follower, Unguarded(tmp_path / "leader") as leader:
        with lerobot("python", "-c", CONNECT, follower.path, leader.path, tmp_path) as run:
            assert run.wait(600) == 0
        assert inspect(Bus(str(follower.path), "follower"), None)["drive_stiffness"] == [12.0] * 5
        with pytest.raises(TeleopError, match="seems to be a leader"):
            inspect(Bus(str(leader.path), "follower"), None)
