"""What a tick gives back to whoever runs the converter."""

from msgspec import Struct

from aim_teleop_ros.control.state.frames import Attachment
from aim_teleop_ros.link.targets import ArmTarget
from aim_teleop_ros.link.terms import Remark, State


class TickOutput(Struct, frozen=True):
    positions: list[float] | None  # for `robot.commanded_joints`; None if nothing is safe to send
    state: State
    tools: tuple[ArmTarget, ...]  # as given to IK
    frames: dict[str, Attachment]  # that were looked up, and so must be recorded with the tick
    reset_count: int  # of the last reset that has acted


class RobotHealth(Struct, frozen=True):
    """What has been found of the robot's state so far, for logs and diagnostics."""

    seeded: bool  # the command has started from the robot's joints
    restarted: float  # s, monotonic; when the robot was last found to have been reset
    doubt: Remark | None  # why commands pause; None if the state is trusted or merely absent
    disputes: int  # how often two sources, or two commanders, have been found
    not_finite: int  # how many joint values have been ignored
    last_not_finite: str  # the joint of the latest
