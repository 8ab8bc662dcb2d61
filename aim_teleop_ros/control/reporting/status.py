"""What the arms are doing, as data. These mirror msg/TeleopStatus and msg/ArmStatus."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.link.terms import NO_ROBOT, Cause, Reason, Remark, State

IN_WORDS: dict[str, str] = {
    State.WAITING_FOR_ROBOT: "Waiting for the robot's joint states",
    State.IDLE: "Ready; nobody is sending",
    State.RELEASED: "Holding; engage the clutch to move",
    State.TRACKING: "Following the operator",
    State.TIMED_OUT: "Holding; the sender has gone silent",
    State.ROBOT_STALE: "Holding; the robot's joint states have stopped",
    State.ESTOPPED: "Emergency stop; clear it, then engage the clutch again",
}
CURES: dict[str, str] = {
    Cause.UNREACHABLE: "out of reach; bring the target back",
    Cause.JOINT_LIMIT: "a joint is at its limit; turn or move the other way",
    Cause.SINGULARITY: "the arm cannot move that way from this posture",
    Cause.COLLISION: "too near the table, an obstacle, the body or the other arm",
    Cause.TOO_FAR: "engaged {too_far:.2f} m from the tool; `frame` may be wrong, or a reset is needed",
    Cause.BLOCKED: "the arm is not following its commands; free it, or reset",
    Cause.DISPLACED: "the arm rests away from its command; free it, or reset to start from there",
    Cause.LATE_STATE: "the robot's joint states are late, so the arm waits for them",
    Cause.CONTACT: "the tool presses as hard as it may; back off, or line it up",
    Cause.NO_PATH: "no way there was found; choose another pose, or lead the arm by hand",
}
_CANNOT_FOLLOW = (*NO_ROBOT, State.ESTOPPED)
AWAITS_ENGAGE = "Holding; release the clutch and engage again (with no clutch, reset)"
_PAUSES_COMMANDS = (
    *(Reason.SETTLING, Reason.STATE_JUMP, Reason.STATE_CONFLICT),
    *(Reason.COMMAND_CONFLICT, Reason.EARLIER_STACK, Reason.CONTROLLER, Reason.SERVO_FAULT),
)


def in_words(state: str, remarks: Sequence[Remark]) -> str:
    """Return the `message` of a status that has this `state` and these `remarks`."""
    lead, sentences = IN_WORDS[state], []
    for remark in remarks:
        if remark.reason in _PAUSES_COMMANDS:
            is_stopped = state == State.ESTOPPED
            lead = (f"{lead}. Also, " if is_stopped else "Not commanding: ") + remark.text
        elif remark.reason == Reason.MISSING_JOINTS:
            lead = f"{lead} ({remark.text})"
        else:
            lead = AWAITS_ENGAGE if remark.reason == Reason.AWAITS_ENGAGE else lead
            sentences.append(remark.text)
    return ". ".join([lead, *sentences])


class Feedback(Protocol):
    """What the pose filter needs from the stage after it."""

    @property
    def reset_count(self) -> int:
        """The number of the last reset that has acted."""

    @property
    def torso_at_engage(self) -> tuple[float, ...]:
        """The torso's joints as the clutch was engaged; empty if it is released or they are not driven."""

    def may_follow(self, arm_id: str) -> bool: ...

    def waits_for_state(self, arm_id: str) -> bool:
        """Return whether the arm holds only because its input is late, and will go on from where it is."""

    def tool(self, arm_id: str) -> Pose:
        """Return the arm's commanded `world_from_tool`."""

    def grip(self, arm_id: str) -> float: ...


class ArmStatus(Struct, frozen=True):
    id: str
    mode: str
    following: bool
    clamped: tuple[str, ...]
    message: str
    target: Pose  # in the world, like the next two
    commanded: Pose
    measured: Pose
    grip: float
    seed_count: int
    fixture: str = ""
    fixture_offset: float = 0.0  # m
    follows_joint: bool = False  # whether the fixture is the joint of a held part
    travel: str = ""  # in that mode: planning, moving, arrived or no_path
    goal_id: int | None = None  # of the goal that `travel` is about


class Status(Struct, frozen=True):
    """The state of control after a tick. It is also the `Feedback` of a pose filter in another process."""

    state: str = State.WAITING_FOR_ROBOT.value
    message: str = IN_WORDS[State.WAITING_FOR_ROBOT]
    owner: str = ""
    precision: bool = False
    reset_count: int = 0
    arms: dict[str, ArmStatus] = {}  # empty until the robot is known
    remarks: tuple[Remark, ...] = ()  # what `message` says beyond the state, with reason codes
    linked: bool = False
    squeeze: float = 0.0  # N between linked hands, as estimated; negative for a pull
    torso_mode: str = ""  # a `TorsoMode`; empty if the profile has no torso group
    torso_state: str = ""  # a `TorsoState`
    torso_at_engage: tuple[float, ...] = ()  # the driven torso's joints as the clutch was engaged

    def may_follow(self, arm_id: str) -> bool:
        return self.state not in _CANNOT_FOLLOW and Cause.BLOCKED not in self.arms[arm_id].clamped

    def waits_for_state(self, arm_id: str) -> bool:
        is_late = self.state in (State.ROBOT_STALE, State.TIMED_OUT)
        return is_late or Cause.LATE_STATE in self.arms[arm_id].clamped

    def tool(self, arm_id: str) -> Pose:
        return self.arms[arm_id].commanded

    def grip(self, arm_id: str) -> float:
        return self.arms[arm_id].grip
