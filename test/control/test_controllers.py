"""What is said of controllers that cannot take this robot's commands."""

import pytest

from aim_teleop_ros.control.controllers import Listed, check_cover, joints_of, kind_of
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.robot import load_robot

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
        ({"joints": ["left_elbow_flex"]}, "left_elbow_flex, which .* lacks"),
        ({"joint": "elbow_flex"}, "no gripper joint.*gripper"),
    ],
)
def test_so_is_one_whose_joints_do_not_fit(values, words):
    with pytest.raises(TeleopError, match=words):
        joints_of("arm", values, load_robot("so101"))


def test_so_is_an_arms_joint_that_none_has():
    with pytest.raises(TeleopError, match="no controller has elbow_flex"):
        check_cover({"arm": ["shoulder_lift", "shoulder_pan"]}, load_robot("so101"))
