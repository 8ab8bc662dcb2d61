"""Copies keep pushes, motions along a joint and two-handed work, and differ in more than their layout."""

import math

import numpy as np
import pytest

from aim_teleop_ros.episodes.collection import Collection
from aim_teleop_ros.episodes.export.selection import Choice
from aim_teleop_ros.episodes.export.whole import Options, export
from support.tasks import CASES, TASKS, baton_is_handed_over, copies, demonstration, is_still, steps

PUCK = (
    "obstacles: [{name: stand, box: [0.06, 0.06, 0.03], xyz: [0.58, 0.3, 0.915]}]\n"
    "parts: [{name: puck, cylinder: [0.02, 0.04], xyz: [0.58, 0.1, 0.92], scatter: {x: 0.02, yaw: 3}}]\n"
    "goals: [{part: puck, rests_on: stand}]\n"
)
OFF = "start grasp grasp_turn pace mass friction disturbance lighting colours camera camera_turn"


def made(tmp_path, task, *seeds):
    one = demonstration(tmp_path / "one", *TASKS[task])
    episodes = copies(one, seeds)
    assert np.concatenate([is_still(each) for each in episodes]).mean() < 0.05
    return one.load()[0], episodes


def tools(robot, episode, arm, joints=None):
    at = joints or episode.measured_at
    return [robot.urdf.pose_of(robot.arms[arm].tool, at(frame)) for frame in range(len(episode))]


def test_a_push_is_aimed_from_each_new_place_at_the_goal(tmp_path):
    for episode in made(tmp_path, "push", 1, 2, 3)[1]:
        path = np.array([each["block"].p for each in episode.parts])
        assert math.dist(path[0], (0.55, 0.2, 0.925)) > 0.01 and np.ptp(path[:, 2]) < 0.002
        assert math.dist(path[-1], (0.55, 0.08, 0.925)) < 0.025


def test_the_drawer_is_opened_filled_and_shut_and_its_joint_is_exported(tmp_path):
    import pyarrow.parquet as pq

    _, (episode,) = made(tmp_path, "drawer", 2)
    opening = [each["drawer"].distance_to(episode.parts[0]["drawer"]) for each in episode.parts]
    x, y, z = (episode.parts[-1]["drawer"].inverse() @ episode.parts[-1]["block"]).p
    assert max(opening) > 0.11 and opening[-1] < 0.005
    assert 0 < x < 0.15 and abs(y) < 0.08 and z < 0.02
    export([Collection(episode.path.parent)], tmp_path / "out", Options(choice=Choice(False)))
    column = pq.read_table(tmp_path / "out/data/chunk-000/file-000.parquet")["parts.joint"]
    assert column.to_pylist() == pytest.approx(opening, abs=2e-4)


def test_a_hinged_lid_is_opened_along_its_arc(tmp_path):
    _, (episode,) = made(tmp_path, "lid", 1)
    first, last = episode.parts[0], episode.parts[-1]
    assert first["chest_lid"].angle_to(last["chest_lid"]) == pytest.approx(1.4, abs=0.1)
    assert np.abs((last["chest"].inverse() @ last["puck"]).p).max() < 0.07


def test_a_part_that_is_turned_where_it_stands_is_not_moved_off_its_place(tmp_path):
    one = demonstration(tmp_path / "one", CASES / "key.yaml", CASES / "key_waypoints.yaml")
    for episode in copies(one, (2, 5)):
        keys = [each["key"] for each in episode.parts]
        assert keys[0].angle_to(keys[-1]) == pytest.approx(0.7, abs=0.15)
        assert max(each.distance_to(keys[0]) for each in keys) < 0.001


def test_in_a_handover_both_hands_hold_the_baton_together_and_it_never_falls(tmp_path):
    robot, (episode,) = made(tmp_path, "handover", 3)
    assert baton_is_handed_over(episode, robot)


def test_two_hands_carry_the_tray_in_step(tmp_path):
    robot, (episode,) = made(tmp_path, "tray", 1)
    pairs = zip(tools(robot, episode, "L"), tools(robot, episode, "R"), episode.parts, strict=True)
    spans = [
        (left.inverse() @ right).p for left, right, parts in pairs if parts["tray"].p[2] > 0.905
    ]
    assert len(spans) > 30 and np.ptp(spans, axis=0).max() < 0.002
    assert episode.parts[-1]["tray"].p == pytest.approx((0.58, 0.15, 0.9), abs=0.02)


def test_arms_that_took_turns_at_independent_jobs_work_at_the_same_time(tmp_path):
    _, (episode,) = made(tmp_path, "sort", 2)
    is_lifted = {
        name: np.array([each[name].p[2] > 0.97 for each in episode.parts])
        for name in ("red_cube", "red_can", "blue_bar")
    }
    assert ((steps(episode, "left_arm") > 1e-3) & (steps(episode, "right_arm") > 1e-3)).mean() > 0.1
    assert is_lifted["blue_bar"].argmax() < np.flatnonzero(is_lifted["red_can"])[-1]


@pytest.fixture(scope="module")
def pucks(tmp_path_factory):
    (scene := tmp_path_factory.mktemp("puck") / "scene.yaml").write_text(PUCK)
    one = demonstration(scene.with_name("one"), scene, CASES / "clutter_waypoints.yaml")
    return one, copies(one, (1, 2, 3, 4))


def grasp_of(robot, episode):
    """Return the tool's pose, and the puck's, as the puck leaves the table."""
    frame = next(n for n, each in enumerate(episode.parts) if each["puck"].p[2] > 0.925)
    return tools(robot, episode, "L")[frame], episode.parts[frame]["puck"]


def test_the_hand_does_not_copy_the_yaw_of_a_round_part(pucks):
    grasps = [grasp_of(pucks[0].load()[0], each) for each in pucks[1]]
    tool_turn, puck_turn = (
        max(p.angle_to(each[0]) for p in each) for each in zip(*grasps, strict=True)
    )
    assert tool_turn < 0.1 and puck_turn > 1.0


def test_copies_differ_in_start_grasp_and_pace_as_their_notes_say(pucks):
    robot, offsets = pucks[0].load()[0], []
    for episode in pucks[1]:
        drawn, (tool, puck) = episode.notes.variation, grasp_of(robot, episode)
        assert {name: episode.joints[name][0] for name in drawn.start} == pytest.approx(
            drawn.start, abs=0.005
        )
        offsets.append((tool.inverse().apply(puck.p)[0], -drawn.grasps[0].xyz[0]))
    assert np.ptp([each.joints["left_arm_joint2"][0] for each in pucks[1]]) > 0.03
    assert np.ptp(offsets, axis=0).min() > 0.001
    assert np.ptp(np.diff(offsets, axis=1)) < 0.001
    for name in ("pace", "masses", "frictions", "look"):
        assert len({repr(getattr(each.notes.variation, name)) for each in pucks[1]}) == 4


def test_a_disturbance_moves_the_arm_and_leaves_the_actions_as_they_would_have_been(
    pucks, tmp_path
):
    (scene := tmp_path / "calm.yaml").write_text(PUCK + "variation: {disturbance: 0}")
    episode = next(each for each in pucks[1] if each.notes.variation.disturbances)
    one = demonstration(tmp_path / "one", scene, CASES / "clutter_waypoints.yaml")
    (calm,), robot = copies(one, [episode.notes.seed]), one.load()[0]
    first = round(20 * episode.notes.variation.disturbances[0].at)

    def apart(view):
        paths = (
            tools(robot, each, "L", getattr(each, view))[first : first + 16]
            for each in (episode, calm)
        )
        return [a.distance_to(b) + 0.1 * a.angle_to(b) for a, b in zip(*paths, strict=True)]

    assert max(apart("measured_at")) > 0.004 and apart("measured_at")[-1] < 0.0005
    assert max(apart("asked_at")) < 0.0005


def test_an_episode_is_made_again_from_its_seed(pucks):
    (again,), first = copies(pucks[0], [3]), pucks[1][2]
    assert again.notes == first.notes and again.parts == first.parts


def test_a_scene_can_turn_every_variation_off(tmp_path):
    zeros = ", ".join(f"{key}: 0" for key in OFF.split())
    (scene := tmp_path / "fixed.yaml").write_text(PUCK + f"variation: {{{zeros}, textures: no}}")
    one = demonstration(tmp_path / "one", scene, CASES / "clutter_waypoints.yaml")
    first, second = (each.notes.variation for each in copies(one, (1, 2)))
    assert first == second and first.pace == 1 and first.start["left_arm_joint2"] == 1.9
