"""Reading our ROS messages back into the converter's types, whether rclpy or a bag reader made them."""

from typing import Any

from aim_teleop_ros.control.state.frames import Attachment
from aim_teleop_ros.control.tick.inputs import JointReport, TickContext, TickInput
from aim_teleop_ros.geometry.messages import from_pose_message, from_transform_message, stamp_of
from aim_teleop_ros.link.targets import ArmTarget, Targets, from_mode_text

# Fields that `Targets` and msg/EeTargets have in common.
PLAIN_FIELDS = tuple(
    name
    for name in Targets.__struct_fields__
    if name not in ("received", "t", "frame", "arms", "clutch_ignored")
)


def _arm_from_message(arm: Any) -> ArmTarget:
    mode, joints = from_mode_text(arm.mode)
    return ArmTarget(
        arm.id,
        from_pose_message(arm.pose),
        arm.ee_frame,
        arm.grip if arm.has_grip else None,
        mode,
        arm.too_far,
        arm.fixture,
        from_pose_message(arm.fixture_pose),
        joints,
    )


def targets_from_message(message: Any, received: float, frame_prefix: str = "") -> Targets:
    arms = tuple(map(_arm_from_message, message.arms))
    return Targets(
        received,
        t=message.t if message.has_t else None,
        frame=message.header.frame_id.removeprefix(frame_prefix),
        arms=arms,
        **{name: getattr(message, name) for name in PLAIN_FIELDS},
    )


def _context(message: Any) -> TickContext:
    reports = tuple(
        JointReport(
            each.arrived, dict(zip(each.name, map(float, each.position), strict=True)), each.stamp
        )
        for each in message.reports
    )
    return TickContext(reports, message.state_publishers, message.command_listeners, message.rival)


def input_from_tick(tick: Any, context: Any = None) -> TickInput:
    """`context` is the msg/TickContext of the same time, if there is one."""
    return TickInput(
        time=tick.time,
        targets=targets_from_message(tick.targets, tick.targets_received)
        if tick.has_targets
        else None,
        measured=dict(zip(tick.measured.name, map(float, tick.measured.position), strict=True)),
        time_scale=tick.time_scale,
        estop=tick.estop,
        clear_estop=tick.clear_estop,
        restart=tick.restart,
        filtered=tick.filtered,
        context=context and _context(context),
    )


def frames_from_tick(tick: Any) -> dict[str, Attachment]:
    """What the converter's `lookup` must answer during this tick."""
    return {
        frame.child_frame_id: Attachment(
            frame.header.frame_id,
            from_transform_message(frame.transform),
            stamp_of(frame),
        )
        for frame in tick.frames
    }
