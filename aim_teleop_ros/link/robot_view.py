"""The interface through which the receiver asks about the robot."""

from collections.abc import Sequence
from typing import Protocol

from aim_teleop_ros.link.answers import Drives, EeState, SceneReport
from aim_teleop_ros.link.engagement import Interruptions
from aim_teleop_ros.link.targets import ArmTarget


class RobotView(Protocol):
    """What the receiver must know of the robot. Each method may raise `Refusal`."""

    def frame(self, name: str) -> str:
        """Return a packet's `frame` with any alias resolved."""

    def ee_frame(self, arm_id: str, name: str) -> str:
        """Return an arm's `ee_frame` with any alias resolved. An empty `name` means its tool frame."""

    def describe(self, frame: str | None) -> EeState:
        """Return the robot's part of ee_state, with poses in `frame`, or with none."""

    def drives(self) -> Drives | None:
        """Return each arm's joints as last sent and as last measured, or None until they are known."""

    def joints(self) -> dict[str, Sequence[str]]:
        """Return the names of each arm's joints, from base to tool."""

    def scene(self, page: int) -> SceneReport:
        """Return each arm's fixture lock, the recorder's state, and that `page` of the goals."""

    def is_stopped(self) -> bool:
        """Return whether the emergency stop is latched."""

    def interruptions(self) -> Interruptions:
        """Return the interruptions that did not come from a packet."""

    def state_age(self, now: float) -> float:
        """Return the seconds since the joint states were last heard, or 0 before the first."""

    def gap_to_tool(self, frame: str, arm: ArmTarget) -> tuple[float, float]:
        """Return the metres and radians from an arm's commanded tool pose to that target."""
