"""What a tick gives back to whoever runs the converter."""

from msgspec import Struct

from aim_teleop_ros.control.state.frames import Attachment
from aim_teleop_ros.link.targets import ArmTarget
from aim_teleop_ros.link.terms import State


class TickOutput(Struct, frozen=True):
    positions: list[float] | None  # for `names`; None if nothing is safe to send
    state: State
    tools: tuple[ArmTarget, ...]  # as given to IK
    frames: dict[str, Attachment]  # that were looked up, and so must be recorded with the tick
    reset_count: int  # of the last reset that has acted
    names: tuple[str, ...]  # `robot.commanded_joints`, and then the torso's while it is driven
