"""Episodes and datasets include the torso whenever it was driven."""

import json

import h5py
import numpy as np
import pyarrow.parquet as pq
import pytest

from aim_teleop_ros.bags import topics
from aim_teleop_ros.bags.message_types import known_types
from aim_teleop_ros.bags.topics import Topic
from aim_teleop_ros.cli import main
from aim_teleop_ros.cli.learn import demonstrate
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.multiplying.whole import multiply
from aim_teleop_ros.resources import CONFIG
from aim_teleop_ros.senders.scripting.scripts import read_waypoints
from support import bags
from support.episodes import TORSO, collection_of, record, recording_in
from support.makers import Reference, maker_urdf
from support.outside import R1_HOME


def driven_in_the_middle(at):
    """Another node turns it, we drive it 0.05 rad ahead, and the other node turns it again."""
    return 0.2 * at, 0.2 * at + 0.05 if 0.29 < at < 0.61 else None


@pytest.fixture(scope="module")
def demos(tmp_path_factory):
    undriven = {"cameras": (), "torso": lambda at: (0.3, None)}
    partly = {"cameras": (), "torso": driven_in_the_middle}
    return collection_of(tmp_path_factory.mktemp("demos"), ("a", undriven), ("b", partly))


def exported(demos, folder, *options):
    words = ["export", str(demos), "-o", str(folder), "--include", "failed", "--no-images"]
    assert main(["episodes", *words, *options]) == 0
    return json.loads((folder / "features.json").read_text())


def column(dataset, key, episode):
    table = pq.read_table(dataset / f"data/chunk-000/file-00{episode}.parquet")
    return np.array(table[key].to_pylist())


def test_the_list_says_which_episodes_drove_the_torso(demos, capsys):
    assert main(["episodes", "list", str(demos)]) == 0
    assert ["torso" in each for each in capsys.readouterr().out.splitlines()[:2]] == [False, True]


def test_the_torsos_action_is_its_reference_while_it_is_driven_and_otherwise_where_it_is(
    demos, tmp_path
):
    features = exported(demos, tmp_path / "d")
    assert features["torso"] and features["names"][14:] == [f"{each}.pos" for each in TORSO]
    for key in ("observation.state", "action"):
        assert np.allclose(column(tmp_path / "d", key, 0)[:, 14:], [0.5, -0.8, 0.5, 0.3])
    after = np.arange(1, 21) / 20
    lead = 0.05 * ((after > 0.29) & (after < 0.61))
    assert column(tmp_path / "d", "action", 1)[:, 17] == pytest.approx(0.2 * after + lead, abs=1e-5)
    states = column(tmp_path / "d", "observation.state", 1)
    assert states[:, 17] == pytest.approx(0.2 * (after - 0.05), abs=1e-5)


def test_poses_are_in_the_world_wherever_the_torso_carries_the_arms(demos, tmp_path):
    exported(demos, tmp_path / "d", "--actions", "poses", "--format", "act")
    with h5py.File(tmp_path / "d/episode_1.hdf5") as file:
        action = file["action"][9]  # for 0.5 s
    tool = Reference(maker_urdf("r1")).pose("right_arm_link6", R1_HOME | {"torso_joint4": 0.15})
    assert action[10:13] == pytest.approx((tool @ (0, 0, 0.09, 1))[:3], abs=1e-4)
    assert action[20:] == pytest.approx([0.5, -0.8, 0.5, 0.15], abs=1e-5)


def test_a_dataset_in_which_it_was_never_driven_has_no_trace_of_the_torso(tmp_path):
    demos = collection_of(tmp_path / "demos", ("a", {"cameras": (), "seconds": 0.5}))
    assert "torso" not in json.dumps(exported(demos, tmp_path / "d"))


@pytest.mark.parametrize(("before", "is_damaged"), [("moving", True), ("not_following", False)])
def test_an_episode_in_which_the_torso_stops_following_is_damaged(tmp_path, before, is_damaged):
    with recording_in(tmp_path) as recording:
        end = record(recording, cameras=(), torso=driven_in_the_middle)
        for state in (before, "not_following"):
            status = bags.message("aim_teleop/TeleopStatus", torso_state=state)
            data = bytes(known_types().serialize_cdr(status, topics.STATUS))
            recording.hear(Topic("/teleop/status", topics.STATUS), end, data)
        assert ("damaged: the torso did not follow" in recording.keep(end)) == is_damaged


def test_a_pick_from_the_low_shelf_is_multiplied_with_the_torsos_help(tmp_path):
    script = read_waypoints(CONFIG / "low_shelf_waypoints.yaml")
    demos = demonstrate(Cell("r1", "low_shelf"), tmp_path / "demos", script, moves_torso=True)
    assert multiply(demos, 1, tmp_path / "more").failures == {}
    notes = json.loads((tmp_path / "more/episode_0001/episode.json").read_text())
    assert (notes["verdict"], notes["drove_torso"]) == ("success", True)
