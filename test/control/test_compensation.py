"""Lag and sag, measured on the simulated robot. Times are the simulation's."""

import mujoco
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aim_teleop_ros.control.converter import Converter
from aim_teleop_ros.control.drives.load_kernel import load_torques
from aim_teleop_ros.control.ik.limiter import Limiter
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.robot.masses import lumps, weight_moments
from aim_teleop_ros.sim.mujoco.world import World
from support import feel as measures
from support.feel import PRESSING, Feel, error_at_rest
from support.harness import DT, Harness, entry, moved
from support.rig import LAG, Rig

UP, LEFT = (0, 0, 1), (0, 1, 0)
KNOWN = {"drive_lag": LAG, "drive_stiffness": 1050, "drive_sags": True}


@pytest.mark.parametrize("name", ["r1", "so101"])
def test_the_loads_are_those_that_mujoco_finds(name):
    robot = load_robot(name)
    world, limiter = World(robot, sags=True), Limiter(robot)
    kinematics, joints, own = limiter.kinematics, robot.arms["L"].joints, limiter.joints["L"]
    masses, dofs = lumps(robot, kinematics), [world.model.joint(j).dofadr[0] for j in joints]
    values = st.lists(st.floats(-2, 2), min_size=len(joints), max_size=len(joints))

    @settings(max_examples=20)
    @given(values, values)
    def check(positions, accelerations):
        for joint, position in zip(joints, positions, strict=True):
            world.data.joint(joint).qpos = position
        mujoco.mj_forward(world.model, world.data)
        asked, inertial = np.zeros((2, world.model.nv))
        asked[dofs] = accelerations
        mujoco.mj_mulM(world.model, world.data, inertial, asked)
        inertial, weight = (
            (inertial - world.model.dof_armature * asked)[dofs],
            world.data.qfrc_bias[dofs],
        )

        kinematics.set(world.positions())
        asked, torques = np.zeros((2, len(kinematics.q)))
        asked[own] = accelerations
        arm = limiter.arms[0]
        load_torques(arm, kinematics.bodies, kinematics.poses, masses, asked, 9.81, 0.0, torques)
        # MuJoCo gives a gram to each link that has no mass.
        assert torques[own] == pytest.approx(weight + inertial, abs=0.03)
        moments = np.array(weight_moments(kinematics, masses, joints))
        assert 9.81 * moments == pytest.approx(weight, abs=0.03)

    check()


@pytest.mark.parametrize(
    ("kind", "off", "on"), [("adaptive", 0.095, 0.035), ("lowpass", 0.16, 0.095)]
)
def test_the_tool_trails_the_hand_by_much_less_than_the_drives_lag(kind, off, on):
    assert measures.lag(Feel(known=False, filter=kind)) > off
    assert 0 < measures.lag(Feel(filter=kind)) < on


@pytest.mark.parametrize("simulator", [{}, {"sags": True, "rate": 60.0, "state_delay": 0.02}])
def test_it_neither_overshoots_nor_passes_on_a_hands_noise(simulator):
    feel = Feel(filter="adaptive", **simulator)
    for way in (UP, LEFT):
        assert measures.reach_overshoot(feel, way) < 0.001
        assert measures.stop_overshoot(feel, way) < 0.001
    assert measures.jitter(feel, 3.0) < 0.00035


@pytest.mark.parametrize("told", [0.5, 1.5])
def test_with_the_lag_wrong_by_half_the_tool_comes_to_rest_without_ringing(told):
    feel = Feel(filter="adaptive", sags=True, drive_lag=told * 0.095)
    times, points = feel.follow(lambda t: moved(feel.start, (0, 0, min(0.1, 0.2 * t))), 3.0)
    errors = points[times > 0.5, 2] - feel.start[2, 3] - 0.1
    signs = np.sign(errors[np.abs(errors) > 0.0002])
    assert np.count_nonzero(np.diff(signs)) <= 1
    assert np.abs(errors[-100:]).max() < 0.0001


def test_under_gravity_the_tool_rests_where_it_is_asked_to_even_with_a_weight():
    off, on = (Feel(known, sags=True, scene=PRESSING) for known in (False, True))
    assert error_at_rest(off, off.start) > 0.004
    assert error_at_rest(on, on.start) < 0.0001
    assert error_at_rest(on, measures.pick_up(on)) < 0.0001

    aside = measures.pointing_down((0.55, 0.1, 1.1))
    on.go(aside, 1.0, 0.6, grip=0.0)
    assert error_at_rest(on, aside) < 0.0003, "the weight is known elsewhere too"
    on.go(aside, 0.1, 1.5, grip=1.0)
    assert error_at_rest(on, aside) < 0.0001, "and is forgotten once it is let go"


def test_starting_from_a_robot_that_sags_does_not_lower_it_again():
    for known, least, most in ((False, 0.004, 0.01), (True, 0.0, 0.0001)):
        feel = Feel(known, sags=True)
        assert least <= np.linalg.norm((feel.tool() - feel.tool(feel.states[0][1]))[:3, 3]) < most


def test_sag_that_no_mass_explains_is_taken_out_at_rest():
    feel = Feel(known=False, sags=True, drive_lag=0.095)
    feel.run(2.0)
    assert error_at_rest(feel, feel.start) < 0.0001


def test_nothing_is_corrected_from_a_stop_until_a_person_engages():
    rig = Rig(drive_lag=LAG)
    rig.asks.add("stop")
    rig.run(0.3)
    rig.robot.sag[rig.robot.names.index("left_arm_joint2")], began = 0.01, rig.now
    rig.run(1.5)
    rig.asks.add("clear")
    rig.run(1.5)
    assert np.ptp(rig.since(began), axis=0).max() == 0.0
    rig.engage({"arms": []})
    rig.run(2.5)
    assert rig.robot.positions["left_arm_joint2"] == pytest.approx(1.9, abs=0.0002)


def test_an_arm_that_a_dispute_stopped_in_mid_motion_does_not_go_back_when_it_ends():
    rig = Rig(**KNOWN | {"drive_sags": False})
    home = rig.tool()
    rig.engage(lambda t: {"arms": [entry("L", moved(home, (0, 0, 0.3 * t)))]})
    rig.run(0.5)
    rig.stray, rig.publishers = (dict.fromkeys(rig.robot.names, 0.0), 0.0), 2
    rig.run(1.0)
    rig.stray, rig.publishers, before = None, 1, rig.tool()
    rig.run(4.0)
    assert rig.commands[-1][0] > rig.now - 0.02
    assert np.linalg.norm((rig.tool() - before)[:3, 3]) < 0.001


@pytest.mark.parametrize(
    ("fields", "mode", "top"),
    [({}, "free", 1.0), ({"precision": 1}, "free", 0.05), ({}, "insert", 0.1)],
)
def test_the_robot_itself_keeps_the_speed_limits(fields, mode, top):
    feel = Feel(filter="adaptive", sags=True, catch_up_linear_speed=3)
    feel.fields |= fields
    axis, first = feel.start[:3, 2], len(feel.states)
    hand = lambda t: moved(feel.start, -0.2 * axis * (t % 1.0 > 0.5))  # noqa: E731
    _, points = feel.follow(hand, 2.2, mode=mode)
    fastest = np.linalg.norm(points[3:] - points[:-3], axis=1).max() / (3 * feel.cycle)
    assert 0.5 * top < fastest < 1.1 * top
    joints = [[each[name] for name in feel.model.arm_joints] for _, each in feel.states[first:]]
    assert np.abs(np.diff(joints, axis=0)).max() / feel.cycle < 3.3


@pytest.mark.parametrize("seed", range(3))
def test_what_is_published_keeps_the_joint_limits_and_the_clearance(seed):
    """Both hands are flung at the table, the body and each other."""
    harness, chance = (
        Harness(filter="adaptive", catch_up_linear_speed=3, free_contact_force=0, **KNOWN),
        np.random.default_rng(seed),
    )
    trailing = dict(harness.command)

    def trail(command):
        trailing.update({name: q + (command[name] - q) * DT / LAG for name, q in trailing.items()})
        return trailing

    harness.measure, homes = trail, {arm: harness.tool(arm) for arm in "LR"}
    harness.mark()
    for _ in range(8):
        goals = [
            entry(
                arm,
                moved(
                    pose,
                    chance.uniform((0.1, -0.1, 0.8), (0.7, 0.1, 1.1)) - pose[:3, 3],
                    chance.normal(0, 1, 3),
                ),
            )
            for arm, pose in homes.items()
        ]
        harness.operator.stream(chance.uniform(0.2, 0.6), *goals, anchor="absolute")
    joints, limits = (
        harness.joints(),
        [harness.robot.urdf.joints[n] for n in harness.robot.arm_joints],
    )
    assert (joints >= [each.lower - 1e-9 for each in limits]).all()
    assert (joints <= [each.upper + 1e-9 for each in limits]).all()
    too_fast = np.abs(harness.joint_speeds()).max(axis=1) > 3.0 + 1e-6
    assert too_fast.mean() < 0.05, "only to give up a lead that has come too near something"
    least = min(harness.least_clearance(command) for _, command in harness.history[::2])
    assert 0.0094 < least < 0.011


def test_beside_a_wall_the_tool_keeps_its_height(tmp_path):
    (scene := tmp_path / "wall.yaml").write_text(
        "obstacles: [{name: wall, box: [0.02, 1.0, 0.6], xyz: [0.80, 0.2, 1.2]}]"
    )
    feel = Feel(sags=True, scene=str(scene))
    feel.go(moved(feel.start, (0.25, 0, 0)), 1.0, 2.5)
    assert "collision" in feel.arm.clamped
    assert feel.tool()[2, 3] == pytest.approx(feel.arm.commanded.p[2], abs=0.002)


def test_until_the_drives_are_known_the_command_is_the_reference():
    harness = Harness(drive_stiffness=1050, drive_sags=True)
    harness.operator.stream(0.3, entry("L", moved(harness.tool(), (0, 0, 0.1))))
    commanded = harness.converter.status().arms["L"].commanded
    assert harness.tool()[:3, 3] == pytest.approx(commanded.p, abs=1e-12)


def test_stiffnesses_for_another_robot_are_refused():
    with pytest.raises(TeleopError, match=r"has 5 values; expected one, or one for each of .* 12"):
        Converter(Parameters().changed({"drive_lag": 0.1, "drive_stiffness": [20] * 5}))


def test_on_a_busy_machine_it_still_helps_and_overshoots_little():
    feel, chance = Feel(filter="adaptive"), np.random.default_rng(0)
    feel.tick_time = lambda: min(0.12, chance.exponential(0.025))
    assert measures.lag(feel) < 0.07
    assert max(measures.stop_overshoot(feel, UP) for _ in range(5)) < 0.01
