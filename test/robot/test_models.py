"""Kinematics and clearance, against the makers' URDFs and independent arithmetic."""

import numpy as np
import pytest

from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.robot.clearance import Clearance
from aim_teleop_ros.robot.kinematics import Kinematics
from aim_teleop_ros.robot.urdf import read_urdf
from support.harness import Harness
from support.makers import Reference, maker_urdf, matrix, profile_of, separation


def random_positions(robot, chance):
    joints = [joint for joint in robot.urdf.joints.values() if joint.moves]
    return {
        joint.name: chance.uniform(max(joint.lower, -3), min(joint.upper, 3)) for joint in joints
    }


@pytest.mark.parametrize("name", ["r1", "so101", "g1", "panda", "ur5"])
def test_every_link_is_where_the_makers_urdf_puts_it(name, tmp_path):
    maker, robot = Reference(maker_urdf(name)), load_robot(profile_of(name, tmp_path))
    kinematics, chance = Kinematics(robot), np.random.default_rng(0)
    for _ in range(5):
        positions = random_positions(robot, chance)
        kinematics.set(positions)
        for link in maker.joints:
            for pose in (kinematics.pose(link), robot.urdf.pose_of(link, positions)):
                assert max(separation(matrix(*pose), maker.pose(link, positions))) < 2e-5, link


@pytest.mark.parametrize("name", ["r1", "so101"])
def test_the_shipped_limits_are_the_makers(name):
    ours = load_robot(name).urdf.joints
    for joint in read_urdf(maker_urdf(name)).joints.values():
        assert (ours[joint.name].lower, ours[joint.name].upper) == pytest.approx(
            (joint.lower, joint.upper)
        )


def test_the_r1_torso_is_where_the_assembly_scene_holds_it():
    robot = load_robot("r1")
    torso = robot.urdf.pose_of("torso", robot.home)
    assert torso.p == pytest.approx((0.095, 0, 1.061), abs=6e-4)
    assert torso.z_axis == pytest.approx((np.sin(0.2), 0, np.cos(0.2)), abs=1e-4)


def test_the_r1s_hands_are_watched_against_each_other_the_torso_the_head_and_the_table():
    robot = load_robot("r1")
    names = [capsule.link for capsule in robot.profile.capsules]
    pairs = Clearance(robot).pairs[["first", "second"]].tolist()
    watched = {frozenset((names[a], names[b] if b >= 0 else "table")) for a, b in pairs}
    for link in ("left_arm_link4", "left_arm_link5", "left_arm_link6"):
        for other in ("right_arm_link6", "right_arm_link2", "torso_link4", "torso_link2", "table"):
            assert {link, other} in watched
    assert {"left_arm_link6", "left_arm_link2"} in watched


def test_the_least_distance_is_that_found_by_sampling():
    harness, chance, compared = Harness(), np.random.default_rng(0), 0
    solver = harness.converter.ik.solver
    while compared < 25:
        positions = random_positions(harness.robot, chance) | {
            "torso_joint1": 0.5,
            "torso_joint2": -0.8,
        }
        solver.kinematics.set(positions)
        solver.clearance.update(solver.kinematics)
        if 0 < solver.clearance.least < 0.05:
            assert solver.clearance.least == pytest.approx(
                harness.least_clearance(positions), abs=2e-4
            )
            compared += 1
