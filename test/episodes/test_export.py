"""Exports, read back with pyarrow, PyAV and h5py. .ci/lerobot has the real LeRobot read them."""

import json
import os
import signal
import sys

import av
import h5py
import numpy as np
import psutil
import pyarrow.parquet as pq
import pytest

from aim_teleop_ros.cli import main
from aim_teleop_ros.robot import load_robot
from support.episodes import ASKED_SPEED, CAMERAS, MEASURED_SPEED, bar_at, collection_of
from support.makers import Reference
from support.outside import R1_HOME
from support.processes import Process
from support.waiting import wait_for

FIRST, SECOND = "chunk-000/file-000", "chunk-000/file-001"
FAILED = ("--include", "failed")  # In these episodes, the planet is never seated.
TIMES = np.arange(20) / 20


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    """One episode with recorded pictures and a takeover, and a shorter one with neither."""
    first = {"drivers": ("person", "policy", "person", "policy")}
    second = {"seconds": 0.5, "cameras": ()}
    return collection_of(
        tmp_path_factory.mktemp("demos"), ("seat it", first), ("mets-le en place ⚙", second)
    )


def export(collection, folder, *options):
    return main(["episodes", "export", str(collection), "-o", str(folder), *FAILED, *options])


@pytest.fixture(scope="module")
def dataset(collection, tmp_path_factory):
    folder = tmp_path_factory.mktemp("datasets") / "lerobot"
    assert export(collection, folder) == 0
    return folder


def column(dataset, key, file=FIRST):
    return np.array(pq.read_table(dataset / f"data/{file}.parquet")[key].to_pylist())


def video(dataset, camera, file):
    with av.open(str(dataset / f"videos/observation.images.{camera}/{file}.mp4")) as container:
        return [(each.time, each.to_ndarray(format="rgb24")) for each in container.decode()]


def test_a_state_is_what_was_measured_and_an_action_the_next_reference_and_not_the_command(dataset):
    states, actions = column(dataset, "observation.state"), column(dataset, "action")
    assert states[:, 0] == pytest.approx(-0.4 + MEASURED_SPEED * TIMES, abs=1e-6)
    assert actions[:, 0] == pytest.approx(-0.4 + ASKED_SPEED * (TIMES + 0.05), abs=1e-6)
    assert actions[3, 1:] == pytest.approx(
        [1.9, -1.2, 0.1, 1, 0.2, 1, 0.4, 1.9, -1.2, -0.1, -1, -0.2, 0.25]
    )
    assert column(dataset, "parts.pose")[:, 10] == pytest.approx(-0.22 + 0.01 * TIMES, abs=1e-6)


def test_only_a_persons_frames_after_the_policys_are_an_intervention(dataset):
    assert np.flatnonzero(column(dataset, "intervention")).tolist() == [9, 10, 11, 12, 13]


def test_each_picture_is_beside_the_state_of_its_own_moment_though_it_came_later(dataset):
    for camera in CAMERAS:
        times, pictures = zip(*video(dataset, camera, FIRST), strict=True)
        assert times == pytest.approx(TIMES, abs=1e-4)
        assert [bar_at(each) for each in pictures] == list(range(20))


def test_an_episode_with_no_pictures_has_them_drawn(dataset):
    frames = video(dataset, "head", SECOND)
    red, green, blue = np.moveaxis(frames[0][1].astype(float), 2, 0)
    rows, columns = np.nonzero((red > 1.8 * green) & (red > 1.8 * blue) & (red > 90))
    assert len(frames) == 10 and len(rows) > 30 and 190 < np.median(columns) < 220  # the planet


def test_the_metadata_is_as_lerobot_reads_it(dataset):
    info, stats = (json.loads((dataset / f"meta/{n}.json").read_text()) for n in ("info", "stats"))
    assert [info[key] for key in ("codebase_version", "total_episodes", "total_frames")] == [
        "v3.0",
        2,
        30,
    ]
    assert info["features"]["action"]["names"][5:7] == ["left_arm_joint6.pos", "left_gripper.pos"]
    assert stats.keys() == info["features"].keys()
    assert np.shape(stats["observation.images.head"]["q99"]) == (3, 1, 1)
    both = np.vstack([column(dataset, "action", file) for file in (FIRST, SECOND)])
    assert stats["action"]["mean"] == pytest.approx(both.mean(axis=0), abs=1e-6)
    tasks = pq.read_table(dataset / "meta/tasks.parquet")
    assert tasks["task"].to_pylist() == ["seat it", "mets-le en place ⚙"]
    assert tasks.schema.pandas_metadata["index_columns"] == ["task"]
    second = pq.read_table(dataset / f"meta/episodes/{FIRST}.parquet").to_pylist()[1]
    assert [
        second[key] for key in ("dataset_from_index", "dataset_to_index", "data/file_index")
    ] == [20, 30, 1]
    assert column(dataset, "index", SECOND).tolist() == list(range(20, 30))
    assert set(column(dataset, "task_index", SECOND)) == {1}


def test_statistics_are_of_all_the_frames_together_and_no_spread_is_under_the_floor(dataset):
    stats = json.loads((dataset / "meta/stats.json").read_text())
    moving = np.concatenate([column(dataset, "action", file)[:, 0] for file in (FIRST, SECOND)])
    wanted = {f"q{n:02d}": np.percentile(moving, n) for n in (1, 10, 50, 90, 99)}
    wanted |= {"min": moving.min(), "max": moving.max(), "std": moving.std()}
    assert {name: stats["action"][name][0] for name in wanted} == pytest.approx(wanted)
    still = {"min": 1.89, "q01": 1.89, "q10": 1.89, "q50": 1.9, "q99": 1.91, "std": 0.01}
    assert {name: stats["action"][name][1] for name in still} == pytest.approx(still)
    assert min(stats["observation.state"]["std"] + stats["parts.pose"]["std"]) == 0.01
    frames = [each for file in (FIRST, SECOND) for _, each in video(dataset, "head", file)]
    pixels, found = np.reshape(frames, (-1, 3)) / 255, stats["observation.images.head"]
    for name, each in (("std", pixels.std(axis=0)), ("q90", np.percentile(pixels, 90, axis=0))):
        assert np.ravel(found[name]) == pytest.approx(each, abs=0.004)


def test_act_files_are_all_of_one_length_with_grips_in_metres_and_poses_if_asked(
    collection, tmp_path
):
    assert export(collection, tmp_path / "act", "--format", "act", "--actions", "poses") == 0
    first, second = (h5py.File(tmp_path / f"act/episode_{n}.hdf5") for n in (0, 1))
    assert first.attrs["sim"] and second["action"].shape == first["observations/qvel"].shape == (
        20,
        20,
    )
    joints = R1_HOME | {"left_arm_joint1": -0.4 + ASKED_SPEED * 0.5}
    tool = Reference(load_robot("r1").urdf.text).pose("left_gripper_tcp", joints)
    assert second["action"][19, :10] == pytest.approx(
        [*tool[:3, 3], *tool[:3, 0], *tool[:3, 1], 0.04], abs=1e-5
    )
    assert [bar_at(each) for each in first["observations/images/left_hand_rgb"]] == list(range(20))
    drawn = second["observations/images/head_rgb"]
    assert drawn.shape == (20, 240, 320, 3) and drawn[9].any() and (drawn[19] == drawn[9]).all()


def test_nothing_is_overwritten_and_an_empty_or_wrong_folder_is_explained(
    collection, dataset, tmp_path, capsys
):
    assert export(collection, dataset) == export(tmp_path, tmp_path / "out") == 2
    errors = capsys.readouterr().err
    assert "never overwritten" in errors and "episodes:=" in errors


def test_after_a_full_disk_or_kill_9_there_is_no_export_and_it_can_be_run_again(
    collection, tmp_path
):
    words = [
        "episodes",
        "export",
        collection,
        "-o",
        out := tmp_path / "out",
        "--no-images",
        *FAILED,
    ]
    with Process(
        "prlimit", "--fsize=3000", "aim-teleop", *words, env={"PYTHONDONTWRITEBYTECODE": "1"}
    ) as full:
        assert full.wait() == 2 and "run this again" in full.output
    assert list(tmp_path.iterdir()) == []
    with Process("aim-teleop", *words) as killed:
        workers = wait_for(lambda: len(found := killed.children()) > 1 and found)
        os.kill(killed.popen.pid, signal.SIGKILL)
        wait_for(
            lambda: all(not p.is_running() or p.status() == psutil.STATUS_ZOMBIE for p in workers)
        )
    assert not out.exists() and main([*map(str, words)]) == 0
    assert [each.name for each in tmp_path.iterdir()] == ["out"]
    assert len(column(out, "observation.environment_state", SECOND)) == 10


def test_it_imports_neither_ros_nor_torch():
    code = (
        "import sys, aim_teleop_ros.episodes.export.lerobot, aim_teleop_ros.episodes.export.act\n"
    )
    with Process(
        sys.executable, "-c", code + "assert not {'rclpy', 'torch', 'numba'} & {*sys.modules}"
    ) as run:
        assert run.wait() == 0
