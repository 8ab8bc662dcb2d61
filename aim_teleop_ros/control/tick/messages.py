"""Reading our ROS messages back into the converter's types, whether rclpy or a bag reader made them."""

from typing import Any

from aim_teleop_ros.control.state.frames import Attachment
from aim_teleop_ros.control.tick.inputs import JointReport, TickContext, TickInput
from aim_teleop_ros.geometry.messages import from_pose_message, from_transform_message, stamp_of
from aim_teleop_ros.link.targets import ArmTarget, Targets
from aim_teleop_ros.link.terms import Remark


def _fields(message: Any, struct: Any) -> dict[str, Any]:
    """Return the fields of `message` that `struct` has too. One whose `has_` flag is off is None."""
    names = (name for name in struct.__struct_fields__ if hasattr(message, name))
    return {n: getattr(message, n) if getattr(message, f"has_{n}", True) else None for n in names}


def _arm_from_message(arm: Any) -> ArmTarget:
    fields = _fields(arm, ArmTarget)
    fields |= {name: from_pose_message(fields[name]) for name in ("pose", "fixture_pose")}
    fields["joints"] = tuple(map(float, arm.joints))
    return ArmTarget(**fields)


def targets_from_message(message: Any, received: float, frame_prefix: str = "") -> Targets:
    """Return a msg/EeTargets that arrived at the time `received`, without its `frame_prefix`."""
    fields = _fields(message, Targets)
    fields["arms"] = tuple(map(_arm_from_message, message.arms))
    fields["torso_joints"] = tuple(map(float, fields.get("torso_joints", ())))
    return Targets(received, frame=message.header.frame_id.removeprefix(frame_prefix), **fields)


def _positions(state: Any) -> dict[str, float]:
    return dict(zip(state.name, map(float, state.position), strict=True))


def input_from_tick(tick: Any) -> TickInput:
    """Return the input that a msg/Tick recorded."""
    reports = tuple(
        JointReport(each.arrived, _positions(each), each.stamp) for each in tick.reports
    )
    conflict = Remark(tick.conflict.reason, tick.conflict.text) if tick.conflict.reason else None
    context = TickContext(reports, tick.state_publishers, tick.command_listeners, conflict)
    fields = _fields(tick, TickInput)
    fields["measured"] = _positions(tick.measured)
    fields["targets"] = fields["targets"] and targets_from_message(
        tick.targets, tick.targets_received
    )
    return TickInput(**fields, context=context if tick.has_reports else None)


def frames_from_tick(tick: Any) -> dict[str, Attachment]:
    """Return what the converter's `lookup` must answer while the msg/Tick `tick` is replayed."""
    return {
        frame.child_frame_id: Attachment(
            frame.header.frame_id, from_transform_message(frame.transform), stamp_of(frame)
        )
        for frame in tick.frames
    }
