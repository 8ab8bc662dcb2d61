"""The generated gears in MuJoCo, and the goals that judge them, against the gearbox's own figures."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.scene import task
from aim_teleop_ros.scene.layout import layout
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.sim.drives import drive_parameters
from aim_teleop_ros.sim.mujoco.world import World
from support.gearbox import SEATS, assert_assembled, build, millimetres, place, posed, yaw

R1 = load_robot("r1")
SCENE, ROCO = load_scene("gearbox_full", R1), load_scene("roco", R1)
PLANETS = ["gear_1", "gear_2", "gear_3"]


@pytest.fixture(scope="module")
def made_once():
    return World(R1, SCENE)


@pytest.fixture
def world(made_once):
    made_once.reset()
    return made_once


def test_with_the_sun_turned_the_planets_go_at_minus_one_and_the_ring_at_minus_a_third(world):
    build(world, *SEATS)
    world.step(0.3)
    assert_assembled(world.parts())
    turns, integral, spin = [], 0.0, world.data.joint("part:sun").qvel
    for seconds in (0.3, 1.2):  # The first takes up the slack.
        for _ in range(round(seconds / 0.002)):
            torque = min(0.5, integral := integral + 0.002 * (1.2 - spin[5]))
            world.data.xfrc_applied[world.model.body("sun").id, 5] = torque
            world.step(0.002)
        turns.append([yaw(world.parts(), name) for name in ("sun", "gear_1", "ring")])
    sun, planet, ring = (b - a for a, b in zip(*turns, strict=True))
    assert sun > 45
    assert (planet / sun, ring / sun) == pytest.approx((-1, -1 / 3), rel=0.03)


@pytest.mark.parametrize(
    ("name", "turned", "rests_at"),
    [
        ("sun", 0, 9.0),
        ("sun", 15, 34.3),
        ("ring", 10, 9.9),
        ("ring", 5, 34.3),
        ("reducer", 180, 0.4),
        ("reducer", 90, 31.0),
    ],
)
def test_a_part_drops_home_in_step_and_rests_on_top_out_of_it(world, name, turned, rests_at):
    build(world, *list(SEATS)[: list(SEATS).index(name)])
    place(world, name, (0.0, 0.0, 35.0), turned)
    world.step(0.4)
    assert millimetres(world.parts(), name)[2] == pytest.approx(rests_at, abs=2.5)


def standings(**changes):
    """With every part in its seat, but for `changes`: the arguments of `posed`, by part."""
    carrier = Pose((0.6, 0.0, 0.9))
    poses = {name: posed(carrier, *changes.get(name, [seat])) for name, seat in SEATS.items()}
    parts = {"carrier": carrier, **poses}
    return task.judge(SCENE, parts), task.score(SCENE, parts)


def test_a_right_assembly_meets_every_goal_and_scores_five_by_the_challenges_formula():
    goals, score = standings()
    assert [each.verdict.met for each in goals] == [True] * 6
    assert score == "RoCo score: 5 of 6"


def test_the_challenges_sixth_point_is_for_a_reducer_that_is_not_home():
    goals, score = standings(reducer=[(0, 0, 8)])
    assert (goals[5].verdict.met, score) == (False, "RoCo score: 6 of 6")


@pytest.mark.parametrize(
    ("name", "how", "advice"),
    [
        ("sun", [(0, 0, 34), 8], "turn it 8 degrees clockwise"),
        ("sun", [(0, 0, 34), 22], "turn it 8 degrees anticlockwise"),
        ("sun", [(0, 0, 34), 30], "24 mm down"),
        ("ring", [(0, 0, 9.9), 0, 3], "leans 3 degrees"),
        ("ring", [(0, 0, 9.9), 2], "turn it 2 degrees clockwise"),
        ("reducer", [(0, 0, 33), 28], "turn it 28 degrees clockwise"),
        ("reducer", [(-30, 40, 33)], "30 mm forward and 40 mm right"),
    ],
)
def test_a_part_that_is_not_seated_is_told_what_to_do(name, how, advice):
    [goal] = [each for each in standings(**{name: how})[0] if each.part == name]
    assert not goal.verdict.met
    assert advice in goal.advice


def test_any_gear_may_be_the_sun():
    goals, _ = standings(sun=[SEATS["gear_2"]], gear_2=[SEATS["sun"]])
    assert all(each.verdict.met for each in goals)
    assert goals[3].part == "gear_2"


def test_a_sun_is_not_seated_before_its_planets():
    sun = standings(gear_3=[(80, 180, 0)])[0][3]
    assert (sun.verdict.met, sun.advice) == (False, "first seat gear_3")


@settings(max_examples=40)
@given(st.floats(-180, 180))
def test_gears_that_have_turned_together_are_still_assembled(turn):
    turns = dict.fromkeys(PLANETS, -turn) | {"sun": turn, "reducer": turn, "ring": -turn / 3}
    goals, _ = standings(**{name: [SEATS[name], by] for name, by in turns.items()})
    assert all(each.verdict.met for each in goals)


@settings(max_examples=10)
@given(st.integers(1, 2**31))
def test_a_seed_lays_the_challenges_parts_out_within_its_ranges_and_apart(seed):
    poses = list(layout(ROCO, seed).values())
    radii = [0.07, 0.035, 0.035, 0.035, 0.035, 0.10, 0.04]
    assert poses[0].p[:2] == (0.6, 0.0)
    assert [math.copysign(1, each.p[1]) for each in poses[1:5]] == [1, 1, -1, -1]
    for i, pose in enumerate(poses):
        assert 0.5 <= pose.p[0] <= 0.7 and abs(pose.p[1]) <= 0.4
        for j in range(i):
            assert pose.distance_to(poses[j]) > radii[i] + radii[j]


def test_the_challenges_scene_has_its_drives_and_the_teleop_nodes_are_told():
    world = World(R1, ROCO)
    assert drive_parameters(R1, False, ROCO.drives) == {
        "drive_lag": pytest.approx(100 / 1050, abs=1e-4),
        "drive_sags": True,
        "drive_stiffness": [1050],
    }
    assert world.model.actuator("left_gripper_axis1").gainprm[0] == 25000
    world.step(1.0)
    assert max(abs(world.positions()[name] - R1.home[name]) for name in R1.arm_joints) > 0.005
