"""Checks that ros2_control controllers can take this robot's commands. Each error gives the fix."""

import math
import re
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


_EFFORT_GRIPPER = "effort_controllers/GripperActionController"
KINDS = {
    "forward_command_controller/ForwardCommandController": Kind.FORWARD,
    "position_controllers/JointGroupPositionController": Kind.FORWARD,
    "joint_trajectory_controller/JointTrajectoryController": Kind.TRAJECTORY,
    "ur_controllers/ScaledJointTrajectoryController": Kind.TRAJECTORY,
    "position_controllers/GripperActionController": Kind.GRIPPER,
    _EFFORT_GRIPPER: Kind.GRIPPER,
    "parallel_gripper_action_controller/GripperActionController": Kind.PARALLEL_GRIPPER,
}
_FROM_DESIRED, _OPEN_LOOP = "interpolate_from_desired_state", "open_loop_control"
_SCALING = "speed_scaling.initial_scaling_factor"
_PATH_TOLERANCE = re.compile(r"constraints\.(.+)\.trajectory")
_NEEDED = {"joint", "joints", "interface_name", "interpolation_method", _FROM_DESIRED, _OPEN_LOOP}
_NEEDED |= {"max_effort", "max_effort_interface", _SCALING}
_TOLERANCE_SHARE = 0.8  # The rest allows for joint states that are a few cycles old.
_IN_ITS_FILE = "in the controllers' YAML file, and restart the driver"


class Listed(NamedTuple):
    """A controller as the controller manager lists it."""

    type: str
    state: str
    required: tuple[str, ...] = ()  # command interfaces; empty until it is configured
    claimed: tuple[str, ...] = ()


class Settings(NamedTuple):
    """What a controller's parameters mean for the commands that it is sent."""

    joints: tuple[str, ...]  # in the controller's own order
    effort: float = 0.0  # N or N m for a gripper's goals; 0 if no limit is known
    max_following_error: float = math.inf  # rad
    reports_speed_scaling: bool = False
    warnings: tuple[str, ...] = ()
    max_torso_following_error: float = math.inf  # rad; it applies only while the torso is driven


def kind_of(name: str, listed: Mapping[str, Listed], manager: str = "/controller_manager") -> Kind:
    """Return the kind of the controller `name`, among those that the node `manager` has listed.

    Raises:
        TeleopError: The controller is missing or not active, or does not take positions.
    """
    if name not in listed:
        usable = [each for each in listed if listed[each].type in KINDS]
        fix = f"or name another ({expected(name, usable)})" if usable else "with `spawner`"
        raise TeleopError(f"controller {name} is not loaded; load it, {fix}")
    controller = listed[name]
    if controller.type not in KINDS:
        raise TeleopError(
            f"controller {name} is a {controller.type}, which takes no positions; name a forward "
            "position, joint trajectory or gripper action controller"
        )
    if controller.state != "active":
        option = "" if manager == "/controller_manager" else f" -c {manager}"
        command = f"ros2 control {_activation(name, listed)}{option}"
        raise TeleopError(f"controller {name} is {controller.state}; run `{command}`")
    return KINDS[controller.type]


def _activation(name: str, listed: Mapping[str, Listed]) -> str:
    """Return the `ros2 control` arguments for the next step toward activating a controller."""
    if listed[name].state == "unconfigured":
        return f"set_controller_state {name} inactive"
    # Drivers also refuse two command interfaces of one joint, such as position and velocity.
    joints = {interface.rpartition("/")[0] for interface in listed[name].required}
    holders = [
        other
        for other, controller in listed.items()
        if other != name and any(each.rpartition("/")[0] in joints for each in controller.claimed)
    ]
    deactivate = f" --deactivate {' '.join(holders)}" if holders else ""
    return f"switch_controllers --activate {name}{deactivate}"


def is_needed(parameter: str) -> bool:
    """Return whether `settings_of` uses the controller parameter with this name."""
    return parameter in _NEEDED or bool(_PATH_TOLERANCE.fullmatch(parameter))


def settings_of(name: str, listed: Listed, values: Mapping[str, Any], robot: Robot) -> Settings:
    """Interpret `values`, the parameters of the controller `name`.

    Raises:
        TeleopError: The controller is configured so that it could not move this robot.
    """
    joints, kind = _joints_of(name, values, robot), KINDS[listed.type]
    if kind == Kind.TRAJECTORY:
        return _trajectory_settings(name, joints, values, robot)
    if kind == Kind.FORWARD:
        return Settings(joints)
    return _gripper_settings(name, listed, joints, values, robot)


def _joints_of(name: str, values: Mapping[str, Any], robot: Robot) -> tuple[str, ...]:
    if (interface := values.get("interface_name", "position")) != "position":
        raise TeleopError(
            f"controller {name} commands {interface}; set its interface_name to position"
        )
    joints = (values["joint"],) if values.get("joint") else tuple(values.get("joints") or ())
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


def _trajectory_settings(
    name: str, joints: tuple[str, ...], values: Mapping[str, Any], robot: Robot
) -> Settings:
    if values.get("interpolation_method") == "none":
        raise TeleopError(
            f"controller {name} has interpolation_method none, so it never reaches a streamed "
            f"point; set that to splines {_IN_ITS_FILE}"
        )

    def allowed_error(group: Sequence[str]) -> float:
        tolerances = (values.get(f"constraints.{joint}.trajectory") or math.inf for joint in group)
        return _TOLERANCE_SHARE * min(tolerances, default=math.inf)

    warning = (
        f"controller {name} starts each command from the measured joints, so the arm will lag and "
        f"judder; set {_FROM_DESIRED}: true {_IN_ITS_FILE}"
    )
    return Settings(
        joints,
        max_following_error=allowed_error(robot.arm_joints),
        max_torso_following_error=allowed_error(robot.torso_joints),
        reports_speed_scaling=_SCALING in values,
        warnings=() if values.get(_FROM_DESIRED) or values.get(_OPEN_LOOP) else (warning,),
    )


def _gripper_settings(
    name: str, listed: Listed, joints: tuple[str, ...], values: Mapping[str, Any], robot: Robot
) -> Settings:
    effort = min(values.get("max_effort") or math.inf, robot.urdf.joints[joints[0]].effort)
    if math.isfinite(effort):
        return Settings(joints, effort)
    problem = f"neither controller {name} nor the URDF gives an effort limit for {joints[0]}"
    fix = f"set max_effort {_IN_ITS_FILE}"
    if listed.type == _EFFORT_GRIPPER or values.get("max_effort_interface"):
        raise TeleopError(f"{problem}, so the gripper would never move; {fix}")
    return Settings(joints)  # This controller passes no effort to its hardware.


def check_cover(joints: Mapping[str, Sequence[str]], robot: Robot) -> list[str]:
    """Return a warning for each gripper that no controller has. `joints` are by controller.

    Raises:
        TeleopError: No controller has one of the arms' joints.
    """
    covered = {joint for each in joints.values() for joint in each}
    if lacking := [joint for joint in robot.arm_joints if joint not in covered]:
        raise TeleopError(f"no controller has {lacking[0]}; add its controller to controllers:=")
    return [
        f"no controller has {arm.gripper.joints[0]}, so that gripper will not move"
        for arm in robot.arms.values()
        if arm.gripper and covered.isdisjoint(arm.gripper.joints)
    ]


def why_torso_cannot_move(joints: Mapping[str, Sequence[str]], robot: Robot) -> str:
    """Name a torso joint that no controller has, or return "". `joints` are by controller."""
    for joint in robot.torso_joints:
        if not any(joint in each for each in joints.values()):
            return f"no controller has {joint}, so the torso holds; add its controller to controllers:="
    return ""
