"""The solver's Jacobian, against finite differences of forward kinematics that shares no code with it."""

import functools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from aim_teleop_ros.control.ik.solver import Goal, Solver
from aim_teleop_ros.resources import CONFIG
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.robot.loading import build_robot
from aim_teleop_ros.robot.urdf import parse_urdf
from support.makers import Reference

STEP = 1e-6


@functools.cache
def built(name):
    robot = load_robot(name.removesuffix(" with a slide"))
    if name.endswith("slide"):
        text = (CONFIG / "robots" / "r1.urdf").read_text()
        text = text.replace('left_arm_joint4" type="revolute', 'left_arm_joint4" type="prismatic')
        robot = build_robot(robot.profile, parse_urdf(text), name)
    return robot, Solver(robot), Reference(robot.urdf.text)


@pytest.mark.parametrize("name", ["r1", "so101", "r1 with a slide"])
@settings(max_examples=20)
@given(angles=st.lists(st.floats(-1.5, 1.5), min_size=6, max_size=6))
def test_each_column_is_the_tools_motion_for_that_joint(name, angles):
    robot, solver, reference = built(name)
    for number, (arm_id, arm) in enumerate(robot.arms.items()):
        q = dict(zip(arm.joints, angles, strict=False))
        solver.limiter.seed(arm_id, list(q.values()))
        solver.step({arm_id: Goal(robot.home_pose(arm_id), "free", 1.0, 1.0)}, 0.001)
        for column, joint in enumerate(arm.joints):
            before, after = (
                reference.pose(arm.tool, robot.home | q | {joint: q[joint] + step})
                for step in (-STEP, STEP)
            )
            turn = Rotation.from_matrix(after[:3, :3] @ before[:3, :3].T).as_rotvec()
            expected = np.concatenate([(after - before)[:3, 3], turn]) / (2 * STEP)
            assert solver.limiter.arms["jacobian"][number, :, column] == pytest.approx(
                expected, abs=1e-6
            )
