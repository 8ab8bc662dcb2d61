"""The senders' and the receiver's messages, in terms of the controls that the page has."""

import re
from typing import Any, NamedTuple

from aim_teleop_ros.console.anatomy import Anatomy
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.geometry.messages import from_pose_message
from aim_teleop_ros.link.terms import Cause
from aim_teleop_ros.senders.hands import arm_name

_GONE_ON = (0.003, 0.03)  # m and rad from where an arm was held up, after which that is old news


class Wording(NamedTuple):
    how: str  # to drive
    phrases: tuple[tuple[str, str], ...]  # a pattern, and the words in its place

    def __call__(self, text: str, arms: int) -> str:
        for pattern, words in self.phrases:
            text = re.sub(pattern, words, text)
        if arms == 1:
            text = re.sub(r"\b(Left|Right) arm", "The arm", text)
            text = re.sub(r"\b(left|right) arm", "arm", text)
        return text


_ENGAGE_AGAIN = r"release the clutch and engage( it)? again( \(.*?\))?"
_ONCE_RELEASED = (r"(engage|ask) once its clutch is released", "try again once it lets go")
ON_THE_PAGE = Wording(
    "Drag an arrow or an arc on the tool",
    (
        (
            r"Engage the clutch to move",
            "The keys move the arm only while Space is held; press it afresh",
        ),
        (r"engage the clutch to move", "take hold of a handle or a button to move"),
        (_ENGAGE_AGAIN, "let go, then take hold again"),
        (r"engage the clutch again", "take hold again"),
        _ONCE_RELEASED,
        (r"\bor reset\b", "or press Reset target"),
    ),
)
IN_THE_HEADSET = Wording(
    "Squeeze, or curl three fingers, and that arm follows your hand",
    (
        (r"Engage the clutch to move", "An arm moves only while you squeeze"),
        (r"engage the clutch to move", "squeeze to move"),
        (_ENGAGE_AGAIN, "let go, then squeeze again"),
        (r"engage the clutch again", "squeeze again"),
        _ONCE_RELEASED,
        (r"\bor reset\b", "or let go"),
        (r"until it is cleared", "until it is cleared: hold A, or Mode, for 2 s"),
    ),
)


class _Halt(NamedTuple):
    why: str
    tool: Pose


class Halts:
    """Why each arm last fell short. That is kept after the operator lets go, until it moves on."""

    def __init__(self, anatomy: Anatomy) -> None:
        self._anatomy = anatomy
        self._halts: dict[str, _Halt] = {}

    @property
    def named(self) -> list[str]:
        """The links, joints and bodies that the reasons are about."""
        return [name for halt in self._halts.values() for name in self._anatomy.named_in(halt.why)]

    def words(self, arms: list[Any]) -> list[str]:
        """A line for each of the status's `arms` that has a reason."""
        lines = []
        for arm in arms:
            tool, halt = from_pose_message(arm.measured), self._halts.pop(arm.id, None)
            if arm.clamped:  # An arm that is only planning has a message too.
                halt = _Halt(arm.message, tool)
            if halt is None:
                continue
            if tool.distance_to(halt.tool) < _GONE_ON[0] and tool.angle_to(halt.tool) < _GONE_ON[1]:
                if Cause.LATE_STATE not in arm.clamped:  # That passes by itself.
                    self._halts[arm.id] = halt
                tense = "is" if arm.clamped else "was"
                why = self._anatomy.plain(halt.why, arm.id)
                lines.append(f"{arm_name(arm.id, len(arms))} {tense} held up: {why}")
        return lines
