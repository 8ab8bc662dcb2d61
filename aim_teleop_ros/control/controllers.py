"""Whether a set of ros2_control controllers can take this robot's commands, and if not, the cure."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from aim_teleop_ros.errors import TeleopError, expected
from aim_teleop_ros.robot import Robot


class Kind(StrEnum):
    FORWARD = "forward"
    TRAJECTORY = "trajectory"
    GRIPPER = "gripper"
    PARALLEL_GRIPPER = "parallel gripper"


_ANY_INTERFACE = "forward_command_controller/ForwardCommandController"
KINDS = {
    _ANY_INTERFACE: Kind.FORWARD,
    "position_controllers/JointGroupPositionController": Kind.FORWARD,
    "joint_trajectory_controller/JointTrajectoryController": Kind.TRAJECTORY,
    "ur_controllers/ScaledJointTrajectoryController": Kind.TRAJECTORY,
    "position_controllers/GripperActionController": Kind.GRIPPER,
    "effort_controllers/GripperActionController": Kind.GRIPPER,
    "parallel_gripper_action_controller/GripperActionController": Kind.PARALLEL_GRIPPER,
}
FROM_DESIRED = "interpolate_from_desired_state"


class Listed(NamedTuple):
    """As the controller manager has it."""

    type: str
    state: str


def kind_of(name: str, listed: Mapping[str, Listed]) -> Kind:
    """Raises `TeleopError` unless that controller is active, and of a kind that can be fed."""
    if name not in listed:
        usable = [each for each in listed if listed[each].type in KINDS]
        cure = f"or name another ({expected(name, usable)})" if usable else "with `spawner`"
        raise TeleopError(f"controller {name} is not loaded; load it, {cure}")
    kind, state = listed[name]
    if kind not in KINDS:
        raise TeleopError(
            f"controller {name} is a {kind}, which takes no positions; name a forward position, "
            "joint trajectory or gripper action controller"
        )
    if state != "active":
        cure = f"ros2 control switch_controllers --activate {name}"
        if state == "unconfigured":
            cure = f"ros2 control set_controller_state {name} inactive`, and then `{cure}"
        raise TeleopError(f"controller {name} is {state}; run `{cure}`")
    return KINDS[kind]


def parameters_to_read(listed: Listed) -> list[str]:
    """The first names its joints. rclcpp answers nothing at all if it is asked for one that it lacks."""
    if KINDS[listed.type] in (Kind.GRIPPER, Kind.PARALLEL_GRIPPER):
        return ["joint"]
    return ["joints", "interface_name"] if listed.type == _ANY_INTERFACE else ["joints"]


def joints_of(name: str, values: Mapping[str, Any], robot: Robot) -> list[str]:
    """In its own order, from the parameters that were read. Raises `TeleopError` if they do not fit."""
    if (interface := values.get("interface_name", "position")) != "position":
        raise TeleopError(
            f"controller {name} commands {interface}; set its interface_name to position"
        )
    joints = [values["joint"]] if values.get("joint") else list(values.get("joints") or ())
    if not joints:
        raise TeleopError(f"controller {name} names no joints; set its parameter for them")
    if "joint" in values and joints[0] not in robot.gripper_joints:
        known = expected(joints[0], robot.gripper_joints) if robot.gripper_joints else "it has none"
        raise TeleopError(
            f"controller {name} has {joints[0]}, no gripper joint of the profile; {known}"
        )
    for joint in joints:
        if joint not in robot.urdf.joints:
            raise TeleopError(
                f"controller {name} has the joint {joint}, which {robot.urdf.name} lacks; check "
                "robot:=, and any prefix of the joints' names"
            )
    return joints


def check_cover(joints: Mapping[str, Sequence[str]], robot: Robot) -> None:
    """Raises `TeleopError` unless the controllers, whose `joints` these are, have every arm's."""
    covered = {joint for each in joints.values() for joint in each}
    if lacking := [joint for joint in robot.arm_joints if joint not in covered]:
        raise TeleopError(f"no controller has {lacking[0]}; add its controller to controllers:=")
