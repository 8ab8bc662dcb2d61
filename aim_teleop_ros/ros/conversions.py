"""Our types as ROS messages, whose quaternions are xyzw where ours are wxyz.

What a bag must be read back into with no ROS is in geometry/messages.py and control/tick/messages.py.
"""

import array
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped, TransformStamped

from aim_teleop import msg
from aim_teleop_ros.control.reporting.status import Status
from aim_teleop_ros.control.tick.inputs import TickContext, TickInput, merged
from aim_teleop_ros.control.tick.messages import PLAIN_FIELDS
from aim_teleop_ros.control.tick.outputs import TickOutput
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.link.targets import Targets
from aim_teleop_ros.link.terms import Remark
from aim_teleop_ros.robot.model import WORLD

_ARM_FIELDS = ("id", "mode", "following", "message", "grip", "seed_count", "fixture", "travel")
_ARM_POSES = ("target", "commanded", "measured")
_STATUS_FIELDS = ("state", "message", "owner", "precision", "reset_count")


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


def _fill_targets(message: Any, targets: Targets, now: float, stamp: Time, prefix: str) -> None:
    message.header.stamp, message.header.frame_id = stamp, prefix + targets.frame
    for name in PLAIN_FIELDS:
        setattr(message, name, getattr(targets, name))
    message.has_t, message.t = targets.t is not None, targets.t or 0.0
    message.age = max(0.0, now - targets.received)
    for arm in targets.arms:
        entry = msg.ArmTarget(
            id=arm.id,
            ee_frame=arm.ee_frame,
            has_grip=arm.grip is not None,
            grip=arm.grip or 0.0,
            mode=arm.mode,
            joints=arm.joints,
            has_goal_id=arm.goal_id is not None,
            goal_id=arm.goal_id or 0,
            too_far=arm.too_far,
            fixture=arm.fixture,
        )
        fill_pose(entry.pose, arm.pose)
        if arm.fixture:
            fill_pose(entry.fixture_pose, arm.fixture_pose)
        message.arms.append(entry)


def targets_message(targets: Targets, now: float, stamp: Time, prefix: str) -> msg.EeTargets:
    message = msg.EeTargets()
    _fill_targets(message, targets, now, stamp, prefix)
    return message


def status_message(status: Status, latency: float, stamp: Time, prefix: str) -> msg.TeleopStatus:
    message = msg.TeleopStatus(
        latency=latency, **{name: getattr(status, name) for name in _STATUS_FIELDS}
    )
    message.header.stamp, message.header.frame_id = stamp, prefix + WORLD
    message.remarks = list(map(_remark_message, status.remarks))
    for arm in status.arms.values():
        entry = msg.ArmStatus(
            clamped=list(arm.clamped),
            fixture_offset=arm.fixture_offset,
            has_goal_id=arm.goal_id is not None,
            goal_id=arm.goal_id or 0,
            position_error=arm.measured.distance_to(arm.target),
            orientation_error=arm.measured.angle_to(arm.target),
            **{name: getattr(arm, name) for name in _ARM_FIELDS},
        )
        for name in _ARM_POSES:
            fill_pose(getattr(entry, name), getattr(arm, name))
        message.arms.append(entry)
    return message


def _remark_message(remark: Remark) -> msg.Remark:
    return msg.Remark(reason=str(remark.reason), text=remark.text)


def _fill_context(message: msg.Tick, context: TickContext) -> None:
    message.has_reports, message.state_publishers = True, context.state_publishers
    message.command_listeners = context.command_listeners
    for each in context.reports:
        report = msg.JointReport(arrived=each.arrived, stamp=each.stamp, name=list(each.positions))
        report.position = array.array("d", each.positions.values())
        message.reports.append(report)
    if context.conflict:
        message.conflict = _remark_message(context.conflict)


def tick_message(tick: TickInput, output: TickOutput, restarted: bool, stamp: Time) -> msg.Tick:
    """Return the msg/Tick of `tick`. `restarted` says whether it found that the robot had been reset."""
    message = msg.Tick(
        time=tick.time,
        time_scale=tick.time_scale,
        filtered=tick.filtered,
        estop=tick.estop,
        clear_estop=tick.clear_estop,
        restart=tick.restart or restarted,
        state=output.state,
    )
    message.header.stamp = stamp
    if tick.targets:
        message.has_targets, message.targets_received = True, tick.targets.received
        _fill_targets(message.targets, tick.targets, tick.time, stamp, "")
    if tick.context:
        _fill_context(message, tick.context)
    measured = merged(tick.context.reports) if tick.context else tick.measured
    message.measured.name, message.measured.position = list(measured), list(measured.values())
    for name, (link, pose, seconds) in output.frames.items():
        at = Time(sec=int(seconds), nanosec=int(seconds % 1.0 * 1e9))
        message.frames.append(transform_message(link, name, pose, at))
    return message


def reference_message(asked: Any, stamp: Time) -> Any:
    message = msg.Reference(name=list(asked.joints), mode=asked.modes, driver=asked.driver)
    message.header.stamp, message.position = stamp, array.array("d", asked.joints.values())
    return message
