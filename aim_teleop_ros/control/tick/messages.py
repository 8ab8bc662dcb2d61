"""Reading our ROS messages back into the converter's types, whether rclpy or a bag reader made them."""

from typing import Any

from aim_teleop_ros.control.state.frames import Attachment
from aim_teleop_ros.control.tick.inputs import JointReport, TickContext, TickInput
from aim_teleop_ros.geometry.messages import from_pose_message, from_transform_message, stamp_of
from aim_teleop_ros.link.targets import ArmTarget, Targets
from aim_teleop_ros.link.terms import Remark

# The fields that `Targets` and msg/EeTargets hold in the same form.
PLAIN_FIELDS = tuple(
    name
    for name in Targets.__struct_fields__
    if name not in ("received", "t", "frame", "arms", "clutch_ignored")
)


def _arm_from_message(arm: Any) -> ArmTarget:
    return ArmTarget(
        arm.id,
        from_pose_message(arm.pose),
        arm.ee_frame,
        arm.grip if arm.has_grip else None,
        arm.mode,
        arm.too_far,
        arm.fixture,
        from_pose_message(arm.fixture_pose),
        tuple(map(float, arm.joints)),
        arm.goal_id if arm.has_goal_id else None,
    )


def targets_from_message(message: Any, received: float, frame_prefix: str = "") -> Targets:
    """Return a msg/EeTargets that arrived at the time `received`, without its `frame_prefix`."""
    return Targets(
        received,
        t=message.t if message.has_t else None,
        frame=message.header.frame_id.removeprefix(frame_prefix),
        arms=tuple(map(_arm_from_message, message.arms)),
        **{name: getattr(message, name) for name in PLAIN_FIELDS},
    )


def _positions(state: Any) -> dict[str, float]:
    return dict(zip(state.name, map(float, state.position), strict=True))


def input_from_tick(tick: Any) -> TickInput:
    """Return the input that a msg/Tick recorded."""
    reports = tuple(
        JointReport(each.arrived, _positions(each), each.stamp) for each in tick.reports
    )
    conflict = Remark(tick.conflict.reason, tick.conflict.text) if tick.conflict.reason else None
    context = TickContext(reports, tick.state_publishers, tick.command_listeners, conflict)
    targets = targets_from_message(tick.targets, tick.targets_received)
    return TickInput(
        time=tick.time,
        targets=targets if tick.has_targets else None,
        measured=_positions(tick.measured),
        time_scale=tick.time_scale,
        estop=tick.estop,
        clear_estop=tick.clear_estop,
        restart=tick.restart,
        filtered=tick.filtered,
        context=context if tick.has_reports else None,
    )


def frames_from_tick(tick: Any) -> dict[str, Attachment]:
    """Return what the converter's `lookup` must answer while the msg/Tick `tick` is replayed."""
    return {
        frame.child_frame_id: Attachment(
            frame.header.frame_id,
            from_transform_message(frame.transform),
            stamp_of(frame),
        )
        for frame in tick.frames
    }
