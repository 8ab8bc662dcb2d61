"""All of a sender's hands, and how up to date the receiver's answers about them are."""

import math

from msgspec.structs import replace

from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.link import wire
from aim_teleop_ros.link.fields import Message
from aim_teleop_ros.link.modes import Mode
from aim_teleop_ros.link.session import Session
from aim_teleop_ros.link.targets import ArmTarget
from aim_teleop_ros.senders.hand import Hand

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

    def observe(self, session: Session) -> bool:
        """Read the session's answer if it is new, and return whether the robot's arms have changed."""
        if not session.tools or session.answered_up_to < self.known + _APART:
            return False
        self.known, to_world = session.answered_up_to, session.frame_from_world.inverse()
        if is_new := session.tools.keys() != self.keys():
            self.clear()
        for arm, pose in session.tools.items():
            entry, tool = session.arm(arm), to_world @ pose
            self.setdefault(arm, Hand(tool, entry.grip)).observe(tool, entry)
        return is_new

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

    def let_go(self, now: float) -> None:
        for hand in self.values():
            if hand.is_away:
                self.moved_at = now
            hand.halt()
            hand.travel, hand.progress, hand.joints = None, "", ()
            hand.grip_is_set = hand.is_braking = hand.has_failed = False

    def start_from_tools(self) -> None:
        for hand in self.values():
            hand.start_from_tool()

    def advance(self, now: float, dt: float, precision: bool, is_clamped: bool) -> None:
        """Move each hand toward its goal for `dt` seconds."""
        for hand in self.values():
            if hand.is_away:
                continue
            is_lost = is_clamped and hand.is_far_from_tool()
            if not is_lost and hand.advance(precision, dt):
                self.moved_at = now
            elif is_lost or self.have_settled:
                # The hand has arrived or is clamped. Drop what remains, so that it cannot act later.
                hand.halt()
                if is_lost:
                    hand.start_from_tool()

    def entries(self, frame_from_world: Pose, every_grip: bool = True) -> list[Message]:
        """Return a packet's `arms`. Unless `every_grip`, a grip that was never set is left out."""
        entries = []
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
        return entries
