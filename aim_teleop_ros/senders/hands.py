"""All of a sender's hands, and how up to date the receiver's answers about them are."""

import math

from msgspec.structs import replace

from aim_teleop_ros.link import wire
from aim_teleop_ros.link.fields import Message
from aim_teleop_ros.link.modes import Mode
from aim_teleop_ros.link.session import Session
from aim_teleop_ros.link.targets import ArmTarget
from aim_teleop_ros.senders.hand import Hand, Travel
from aim_teleop_ros.senders.pair import Pair

SIDES = {"L": "Left", "R": "Right"}
_FILTER_LAG = 0.1  # s by which an answer must follow a motion, to be sure to show it
_APART = 0.05  # s between two answers, if comparing them is to show whether a tool moves


def arm_name(arm_id: str, arms: int) -> str:
    """Return the display name of an arm on a robot that has that many `arms`."""
    return f"{SIDES.get(arm_id, arm_id)} arm" if arms > 1 else "Arm"


class Hands(dict[str, Hand]):
    """Each arm's `Hand`, by arm id. It is empty until the robot is known."""

    def __init__(self) -> None:
        self.known = -math.inf  # the time up to which the hands know what became of the tools
        self.moved_at = -math.inf  # when this sender last did anything that moves a tool
        self.pair: Pair | None = None  # while the hands are linked

    def observe(self, session: Session) -> bool:
        """Read the session's answer if it is new, and return whether the robot's arms have changed."""
        if not session.tools or session.answered_up_to < self.known + _APART:
            return False
        self.known, to_world = session.answered_up_to, session.frame_from_world.inverse()
        if is_new := session.tools.keys() != self.keys():
            self.clear()
            self.pair = None
        for arm, pose in session.tools.items():
            entry, tool = session.arm(arm), to_world @ pose
            self.setdefault(arm, Hand(tool, entry.grip)).observe(tool, entry)
        if self.pair:
            self.pair.observe()
        return is_new

    def set_linked(self, linked: bool) -> None:
        """Link the two hands at their present poses, which puts both in `free`; or unlink them."""
        self.halt()
        self.pair = Pair(self) if linked else None
        for hand in self.values() if linked else ():
            hand.mode = Mode.FREE

    def moving_with(self, arm: str) -> tuple[str, ...]:
        """Return `arm`, or both arms while they are linked."""
        return tuple(self) if self.pair else (arm,)

    def steered(self, arm: str) -> Hand:
        """Return the hand that takes the motion which is asked of `arm`."""
        return self.pair.hand if self.pair else self[arm]

    def travels(self, arm: str, travel: Travel) -> dict[str, Travel]:
        """Return the `travel` of `arm`, and that of any arm which is linked to it, by arm."""
        if not self.pair:
            return {arm: travel}
        goals = self.pair.tools_at(self.pair.pose_with(arm, travel.goal))
        return {each: travel.toward(goal) for each, goal in goals.items()}

    @property
    def are_up_to_date(self) -> bool:
        """Whether the last answer reflects every motion that this sender has sent."""
        return self.known > self.moved_at + _FILTER_LAG

    @property
    def have_settled(self) -> bool:
        """Whether every tool that is not in a planned motion is at rest."""
        resting = (each.travel or (each.at_rest and not each.is_braking) for each in self.values())
        return self.are_up_to_date and all(resting)

    def halt(self) -> None:
        for hand in self.values():
            hand.halt()
        if self.pair:
            self.pair.hand.halt()

    def let_go(self, now: float) -> None:
        self.halt()
        for hand in self.values():
            if hand.is_away:
                self.moved_at = now
            hand.travel, hand.progress, hand.joints = None, "", ()
            hand.grip_is_set = hand.is_braking = hand.has_failed = False

    def start_from_tools(self) -> None:
        for hand in self.values():
            hand.start_from_tool()
        if self.pair:
            self.pair.start_from_tools()

    def advance(self, now: float, dt: float, precision: bool, is_clamped: bool) -> None:
        """Move each hand toward its goal for `dt` seconds."""
        free = [hand for hand in self.values() if not hand.is_away]
        if not self.pair:
            for hand in free:
                self._advance(hand, now, dt, precision, is_clamped)
        elif len(free) == len(self):
            self._advance(self.pair.hand, now, dt, precision, is_clamped)
            self.pair.carry_hands()

    def _advance(
        self, hand: Hand, now: float, dt: float, precision: bool, is_clamped: bool
    ) -> None:
        is_lost = is_clamped and hand.is_far_from_tool()
        if not is_lost and hand.advance(precision, dt):
            self.moved_at = now
        elif is_lost or self.have_settled:
            # The hand has arrived or is clamped. Drop what remains, so that it cannot act later.
            hand.halt()
            if is_lost:
                hand.start_from_tool()

    def fields(self, session: Session, every_grip: bool = True) -> Message:
        """Return a packet's `frame` and `arms`. Unless `every_grip`, an unset grip is left out."""
        entries, (frame, frame_from_world) = [], session.frame_to_send()
        for arm, hand in self.items():
            grip = hand.grip if every_grip or hand.grip_is_set else None
            pose, mode = (hand.travel.goal, Mode.TRAVEL) if hand.travel else (hand.pose, hand.mode)
            if not hand.is_braking:
                target = ArmTarget(arm, frame_from_world @ pose, grip=grip, mode=mode)
                if hand.travel:
                    target = replace(target, goal_id=hand.travel.id)
                if hand.joints:
                    target = replace(target, mode=Mode.JOINTS, joints=hand.joints)
                entries.append(wire.arm_entry(target))
        return {"frame": frame, "arms": entries}
