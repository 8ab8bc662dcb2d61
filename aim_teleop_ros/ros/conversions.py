"""Converts our types to ROS messages, whose quaternions are xyzw where ours are wxyz.

The opposite conversions need no ROS, and are in geometry/messages.py and control/tick/messages.py.
"""

import array
from functools import cache
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped, TransformStamped

from aim_teleop import msg
from aim_teleop_ros.control.reporting.status import Status
from aim_teleop_ros.control.tick.inputs import TickInput, merged
from aim_teleop_ros.control.tick.outputs import TickOutput
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.link.targets import Targets
from aim_teleop_ros.robot.model import WORLD


def _fill(position: Any, orientation: Any, pose: Pose) -> None:
    position.x, position.y, position.z = map(float, pose.p)
    orientation.w, orientation.x, orientation.y, orientation.z = map(float, pose.wxyz)


def fill_pose(message: Any, pose: Pose) -> None:
    _fill(message.position, message.orientation, pose)


def pose_message(frame: str, pose: Pose, stamp: Time) -> PoseStamped:
    message = PoseStamped()
    message.header.frame_id, message.header.stamp = frame, stamp
    fill_pose(message.pose, pose)
    return message


def transform_message(parent: str, child: str, pose: Pose, stamp: Time) -> TransformStamped:
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id, message.header.stamp = parent, stamp
    _fill(message.transform.translation, message.transform.rotation, pose)
    return message


@cache
def _shared_fields(kind: Any, struct: Any) -> list[tuple[str, bool]]:
    """Return each field of `struct` that the message `kind` has too, and whether it has a `has_` flag."""
    fields = kind.get_fields_and_field_types()
    plain = {n for n, each in fields.items() if "/" not in each or each == "geometry_msgs/Pose"}
    return [(name, f"has_{name}" in fields) for name in struct.__struct_fields__ if name in plain]


def _copied(value: Any, message: Any) -> Any:
    """Copy the struct `value`'s plain fields and poses to those of the same names in `message`."""
    kinds: tuple[Any, Any] = type(message), type(value)
    for name, is_optional in _shared_fields(*kinds):
        if isinstance(field := getattr(value, name), Pose):
            fill_pose(getattr(message, name), field)
        elif field is not None:
            setattr(message, name, field)
            if is_optional:
                setattr(message, f"has_{name}", True)
    return message


def targets_message(targets: Targets, now: float, stamp: Time, prefix: str) -> msg.EeTargets:
    """Return `targets` as of the time `now`, with `prefix` before the name of their frame."""
    message = _copied(targets, msg.EeTargets(age=max(0.0, now - targets.received)))
    message.header.stamp, message.header.frame_id = stamp, prefix + targets.frame
    message.arms = [_copied(arm, msg.ArmTarget()) for arm in targets.arms]
    return message


def status_message(status: Status, latency: float, stamp: Time, prefix: str) -> msg.TeleopStatus:
    """Return `status` with that `latency` in seconds, and with `prefix` before the world's name."""
    message = _copied(status, msg.TeleopStatus(latency=latency))
    message.header.stamp, message.header.frame_id = stamp, prefix + WORLD
    message.remarks = [_copied(each, msg.Remark()) for each in status.remarks]
    for arm in status.arms.values():
        entry = _copied(arm, msg.ArmStatus(position_error=arm.measured.distance_to(arm.target)))
        entry.orientation_error = arm.measured.angle_to(arm.target)
        message.arms.append(entry)
    return message


def _with_positions(message: Any, positions: Any) -> Any:
    message.name, message.position = list(positions), array.array("d", positions.values())
    return message


def tick_message(tick: TickInput, output: TickOutput, restarted: bool, stamp: Time) -> msg.Tick:
    """Return the msg/Tick of `tick`. `restarted` says whether it found that the robot had been reset."""
    message, context = _copied(tick, msg.Tick(state=output.state)), tick.context
    message.header.stamp, message.restart = stamp, tick.restart or restarted
    if tick.targets:
        message.has_targets, message.targets_received = True, tick.targets.received
        message.targets = targets_message(tick.targets, tick.time, stamp, "")
    if context:
        _copied(context, message).has_reports = True
        for each in context.reports:
            message.reports.append(
                _with_positions(_copied(each, msg.JointReport()), each.positions)
            )
        if context.conflict:
            _copied(context.conflict, message.conflict)
    _with_positions(message.measured, merged(context.reports) if context else tick.measured)
    for name, (link, pose, seconds) in output.frames.items():
        at = Time(sec=int(seconds), nanosec=int(seconds % 1.0 * 1e9))
        message.frames.append(transform_message(link, name, pose, at))
    return message


def reference_message(asked: Any, stamp: Time) -> msg.Reference:
    message = msg.Reference(mode=asked.modes, driver=asked.driver, force=asked.forces)
    message = _with_positions(message, asked.joints)
    message.header.stamp = stamp
    return message
