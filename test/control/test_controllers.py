"""What is said of controllers that cannot take this robot's commands."""

import re
from dataclasses import replace

import pytest

from aim_teleop_ros.control.controllers.checks import Listed, check_cover, kind_of, settings_of
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.robot.urdf import parse_urdf

JTC = "joint_trajectory_controller/JointTrajectoryController"


@pytest.mark.parametrize(
    ("listed", "words"),
    [
        ({}, "arm is not loaded; load it, with `spawner`"),
        ({"arms": Listed(JTC, "active")}, "arm is not loaded.*arms"),
        ({"arm": Listed(JTC, "inactive")}, "switch_controllers --activate arm"),
        ({"arm": Listed(JTC, "unconfigured")}, "set_controller_state arm inactive"),
        ({"arm": Listed("effort_controllers/Other", "active")}, "Other, which takes no positions"),
    ],
)
def test_one_that_is_missing_inactive_or_of_another_kind_is_named_with_the_cure(listed, words):
    with pytest.raises(TeleopError, match=words):
        kind_of("arm", listed)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"joints": ["elbow_flex"], "interface_name": "velocity"}, "interface_name to position"),
        ({}, "names no joints"),
        ({"joints": ["elbow_flex"], "interpolation_method": "none"}, "set that to splines"),
        ({"joints": ["left_elbow_flex"]}, "left_elbow_flex, which .* lacks"),
        ({"joint": "elbow_flex"}, "no gripper joint.*gripper"),
    ],
)
def test_so_is_one_whose_joints_do_not_fit(values, words):
    with pytest.raises(TeleopError, match=words):
        settings_of("arm", Listed(JTC, "active"), values, load_robot("so101"))


def test_so_is_an_arms_joint_that_none_has():
    with pytest.raises(TeleopError, match="no controller has elbow_flex"):
        check_cover({"arm": ["shoulder_lift", "shoulder_pan"]}, load_robot("so101"))


def test_the_printed_switch_deactivates_whatever_has_the_joints_and_names_another_manager():
    listed = {
        "arm": Listed(JTC, "inactive", required=("a/position", "b/position")),
        "jog": Listed("other", "active", claimed=("b/velocity",)),
        "hand": Listed("other", "active", claimed=("c/position",)),
    }
    with pytest.raises(TeleopError, match="--activate arm --deactivate jog -c /cell/manager`"):
        kind_of("arm", listed, "/cell/manager")


def gripper_effort(package, urdf_effort, **values):
    robot = load_robot("so101")
    text = re.sub(r'effort="[^"]*"', f'effort="{urdf_effort}"', robot.urdf.text)
    listed = Listed(f"{package}/GripperActionController", "active")
    robot = replace(robot, urdf=parse_urdf(text))
    return settings_of("hand", listed, {"joint": "gripper", **values}, robot).effort


@pytest.mark.parametrize(("urdf", "controller", "goal"), [(0, 5, 5), (1000, 5, 5), (3, 0, 3)])
def test_a_gripper_goal_has_the_lower_of_the_efforts_that_are_given(urdf, controller, goal):
    assert gripper_effort("effort_controllers", urdf, max_effort=controller) == goal


def test_a_gripper_that_needs_an_effort_and_has_none_is_refused():
    with pytest.raises(TeleopError, match="never move; set max_effort"):
        gripper_effort("effort_controllers", 0, max_effort=0.0)
    with pytest.raises(TeleopError, match="never move; set max_effort"):
        gripper_effort(
            "parallel_gripper_action_controller", 0, max_effort_interface="gripper/limit"
        )
