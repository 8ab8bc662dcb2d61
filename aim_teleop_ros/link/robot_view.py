"""The interface through which the receiver asks about the robot."""

from collections.abc import Sequence
from typing import Protocol

from aim_teleop_ros.link.answers import Drives, EeState, SceneReport
from aim_teleop_ros.link.engagement import Interruptions
from aim_teleop_ros.link.fields import Refusal
from aim_teleop_ros.link.targets import ArmTarget
from aim_teleop_ros.link.terms import Refused
from aim_teleop_ros.link.wire import Packet


class RobotView(Protocol):
    """What the receiver must know of the robot. Each method may raise `Refusal`."""

    def frame(self, name: str) -> str:
        """Return a packet's `frame` with any alias resolved."""

    def ee_frame(self, arm_id: str, name: str) -> str:
        """Return an arm's `ee_frame` with any alias resolved. An empty `name` means its tool frame."""

    def describe(self, frame: str | None, is_owner: bool = False) -> EeState:
        """Return the robot's part of ee_state, with poses in `frame`, or with none.

        For the owner, a frame that the driven torso carries is as it stood at the engage.
        """

    def torso_joints(self) -> tuple[Sequence[str], Sequence[float]]:
        """Return the names of the torso group's joints, and their positions once they are measured."""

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


def check_against_robot(packet: Packet, robot: RobotView) -> None:
    """Raise `Refusal` if `packet` asks for joints, a torso or a pair of arms that `robot` lacks."""
    for arm in packet.arms:
        if arm.joints and len(arm.joints) != len(names := robot.joints()[arm.id]):
            problem = f"arms[].joints has {len(arm.joints)} values; expected {len(names)}"
            raise Refusal(Refused.BAD_FIELD, problem)
    if packet.linked and sum(len(names) >= 6 for names in robot.joints().values()) < 2:
        problem = "linked is 1, but that needs two arms of six joints or more; unlink the hands"
        raise Refusal(Refused.BAD_FIELD, problem)
    if packet.torso_lift or packet.torso_turn or packet.torso_joints:
        if not (count := len(robot.torso_joints()[0])):
            problem = "the robot's profile has no torso group; add one, or send no torso fields"
            raise Refusal(Refused.BAD_FIELD, problem)
        if len(packet.torso_joints) not in (0, count):
            problem = f"torso_joints has {len(packet.torso_joints)} values; expected {count}"
            raise Refusal(Refused.BAD_FIELD, problem)
