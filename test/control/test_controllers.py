"""What is said of controllers that cannot take this robot's commands."""

import re
from dataclasses import replace

import pytest

from aim_teleop_ros.control.controllers.checks import Listed, check_cover, kind_of, settings_of
from aim_teleop_ros.control.controllers.gate import ControllerGate
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.link.terms import State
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


R1 = load_robot("r1")
ARMS = {name: R1.home[name] for name in R1.commanded_joints}
LEANING = {"torso_joint1": 0.6, "torso_joint2": -0.9, "torso_joint3": 0.5, "torso_joint4": 0.1}


def sent(gate, joints, command, **measured):
    gate.update(command, R1.home | measured, State.TRACKING, 0.0)
    return gate.positions_for(joints)


def test_a_torsos_own_controller_is_sent_commands_only_while_the_torso_is_driven():
    gate, joints = ControllerGate(R1), ["torso_joint4", "torso_joint1"]
    assert sent(gate, joints, ARMS) is None
    assert sent(gate, joints, ARMS | LEANING) == [0.1, 0.6]
    assert sent(gate, joints, ARMS) is None


def test_a_torso_in_an_arms_controller_stays_at_its_last_command_once_it_is_not_driven():
    gate, joints = ControllerGate(R1), ["left_arm_joint2", "torso_joint1"]
    assert sent(gate, joints, ARMS) == [1.9, 0.5]
    assert sent(gate, joints, ARMS | LEANING) == [1.9, 0.6]
    assert sent(gate, joints, ARMS, torso_joint1=0.61) == [1.9, 0.6]


def test_a_joint_that_another_node_moved_beside_the_undriven_torso_is_not_sent_back():
    gate, joints = ControllerGate(R1), ["torso_joint1", "servo_joint1"]
    assert sent(gate, joints, ARMS | LEANING) == [0.6, 0.0]
    assert sent(gate, joints, ARMS, servo_joint1=0.4) is None
    assert sent(gate, joints, ARMS | LEANING, servo_joint1=0.4) == [0.6, 0.4]


def test_a_torsos_path_tolerance_is_kept_apart_from_the_arms():
    values = {"joints": ["left_arm_joint1", "torso_joint1"]}
    values["constraints.torso_joint1.trajectory"] = 0.05
    values["constraints.left_arm_joint1.trajectory"] = 0.2
    settings = settings_of("body", Listed(JTC, "active"), values, R1)
    errors = settings.max_following_error, settings.max_torso_following_error
    assert errors == pytest.approx((0.16, 0.04))
