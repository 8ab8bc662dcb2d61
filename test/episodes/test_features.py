"""A policy is shown what its dataset holds, in the dataset's units."""

import contextlib
import json
import threading

import av
import h5py
import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aim_teleop_ros.cli import main
from aim_teleop_ros.cli.learn import demonstrate
from aim_teleop_ros.episodes import evaluation
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.evaluation import Conditions
from aim_teleop_ros.episodes.export import statistics
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.resources import CONFIG
from aim_teleop_ros.senders.policy.playing import Options
from aim_teleop_ros.senders.scripting.scripts import read_waypoints
from aim_teleop_ros.visuomotor.running import Policy
from support.policies import creeping, policy_server, reply_with

CELL = Cell("so101", "block_in_bin")
JAW = (-0.174533, 1.74533)  # rad, in the maker's model. LeRobot calls these 0 and 100.
SEED = 3
ONE_TRY = ("--robot", "so101", "--scene", "block_in_bin", "--seeds", "1")


@pytest.fixture(scope="module")
def demos(tmp_path_factory):
    script = read_waypoints(CONFIG / "block_in_bin_waypoints.yaml")
    return demonstrate(CELL, tmp_path_factory.mktemp("demos"), script, SEED).folder


def exported(demos, folder, *options):
    assert main(["episodes", "export", str(demos), "-o", str(folder), *options]) == 0
    return folder


@pytest.fixture(scope="module")
def dataset(demos, tmp_path_factory):
    return exported(demos, tmp_path_factory.mktemp("datasets") / "lerobot")


def column(dataset, key):
    return np.array(pq.read_table(dataset / "data/chunk-000/file-000.parquet")[key].to_pylist())


@contextlib.contextmanager
def reciting(actions):
    """Yield the address of a policy that recites `actions`, and the requests that it is sent."""

    def recite(request):
        seen.append(request)
        first = 5 * (len(seen) - 1)
        return reply_with(actions[np.arange(first, first + 10).clip(max=len(actions) - 1)])

    seen = []
    with policy_server(recite) as url:
        yield url, seen


def played_back(dataset, actions):
    with reciting(actions) as (url, seen):
        options = Options.parsed(str(dataset), "")
        return evaluation.trial(
            Policy(url), CELL, Conditions(len(actions) / 20 + 3, options=options), SEED
        ), seen


def test_an_so101s_dataset_has_lerobots_names_degrees_and_percent(dataset):
    names = json.loads((dataset / "meta/info.json").read_text())["features"]["action"]["names"]
    motors = "shoulder_pan shoulder_lift elbow_flex wrist_flex wrist_roll gripper"
    assert names == [f"{motor}.pos" for motor in motors.split()]
    # The profile's grips of 1 and 0.1, which the waypoints use, are 1.2 and -0.033 rad.
    opened, closed = (100 * (angle - JAW[0]) / (JAW[1] - JAW[0]) for angle in (1.2, -0.033))
    for key in ("observation.state", "action"):
        home = [*np.degrees([0, -0.5, 0.4, 1.0, 0]), opened]
        assert column(dataset, key)[0] == pytest.approx(home, abs=0.1)
    assert column(dataset, "action")[:, 5].min() == pytest.approx(closed, abs=0.1)


def test_a_policy_sees_its_datasets_frames_and_the_datasets_actions_do_the_task(dataset, capsys):
    words = ["--first-seed", str(SEED), "--policy-features", str(dataset), "--seconds", "20"]
    with reciting(column(dataset, "action")) as (url, seen):
        assert main(["evaluate", url, *ONE_TRY, *words]) == 0
    assert "1 of 1 succeeded" in capsys.readouterr().out and seen[0]["prompt"] == "block inside bin"
    states = column(dataset, "observation.state")
    assert seen[0]["observation.state"] == pytest.approx(states[0], abs=0.1)
    # A reply's actions pass the filter and the limiter again, so the robot is a few frames late.
    for frame, request in zip(range(5, len(states), 5), seen[1:], strict=False):
        recent = states[frame - 4 : frame + 1]
        state = request["observation.state"]
        assert state == pytest.approx(state.clip(recent.min(axis=0), recent.max(axis=0)), abs=1.0)
    with av.open(str(dataset / "videos/observation.images.front/chunk-000/file-000.mp4")) as video:
        first = next(video.decode()).to_ndarray(format="rgb24")
    assert np.abs(seen[0]["observation.images.front"] - first.astype(int)).mean() < 3


def test_a_dataset_of_poses_and_parts_is_observed_alike(demos, tmp_path):
    dataset = exported(demos, tmp_path / "poses", "--actions", "poses", "--no-images")
    result, seen = played_back(dataset, column(dataset, "action"))
    assert result.why_not == ""
    for key in ("observation.state", "observation.environment_state"):
        assert seen[0][key] == pytest.approx(column(dataset, key)[0], abs=1e-3)


def test_an_act_dataset_is_observed_and_obeyed_with_the_gripper_joints_own_position(
    demos, tmp_path
):
    dataset = exported(demos, tmp_path / "act", "--format", "act", "--no-images")
    with h5py.File(dataset / "episode_0.hdf5") as file:
        result, seen = played_back(dataset, file["action"][:])
        for state in (file["observations/qpos"][0], seen[0]["observation.state"]):
            assert state == pytest.approx([0, -0.5, 0.4, 1.0, 0, 1.2], abs=2e-3)
    assert result.why_not == ""


def test_another_robots_dataset_is_an_error_and_not_a_score(dataset):
    with policy_server(creeping(0, 0.0)) as url, pytest.raises(TeleopError, match="another robot"):
        evaluation.trial(
            Policy(url),
            Cell("r1", "one_gear"),
            Conditions(1.0, options=Options.parsed(str(dataset), "")),
            1,
        )


def test_an_evaluation_says_that_it_waits_and_gives_up_on_a_server_that_never_answers(capfd):
    is_over = threading.Event()
    with policy_server(lambda _: is_over.wait(60) and None) as url:
        assert main(["evaluate", url, *ONE_TRY, "--policy-wait", "3.5"]) == 2
        is_over.set()
    errors = capfd.readouterr().err
    assert "waiting for the policy" in errors and "no answer in 3.5 s" in errors


@given(st.lists(st.floats(0, 1) | st.floats(0.99, 1) | st.just(1.0), min_size=1, max_size=200))
def test_the_floor_keeps_the_statistics_in_order_and_changes_only_narrow_ones(values):
    exact = statistics.of_rows(np.array(values))
    found = statistics.floored(exact, 1.0)
    ranks = [found[name][0] for name in ("min", "q01", "q10", "q50", "q90", "q99", "max")]
    assert min(np.diff(ranks)) > -1e-12 and found["std"] == pytest.approx(max(0.01, np.std(values)))
    for low, high, share in (("min", "max", 0), ("q01", "q99", 1), ("q10", "q90", 10)):
        ends = np.percentile(values, [share, 100 - share])
        assert found[high] - found[low] == pytest.approx(max(0.02, np.ptp(ends)))
        assert found[low] <= ends[0] + 1e-12 and found[high] >= ends[1] - 1e-12
