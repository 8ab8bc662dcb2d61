"""The advice that names a page's own controls, and the reasons for which each arm was held up."""

from typing import Any, NamedTuple

from aim_teleop_ros.console.anatomy import Anatomy
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.geometry.messages import from_pose_message
from aim_teleop_ros.link.terms import Cause
from aim_teleop_ros.senders.hands import arm_name

_GONE_ON = (
    0.003,
    0.03,
)  # m and rad from where an arm was held up, beyond which the reason is dropped


class Wording(NamedTuple):
    """One page's advice for each situation. The state and the reason codes select it."""

    ready: str
    released: str
    engage_again: str  # The clutch has been held since before an interruption.
    move_hint: str  # Motion was requested with the clutch released.
    reset: str
    stopped: str = "Nothing moves until it is cleared"


ON_THE_PAGE = Wording(
    ready="Drag an arrow or an arc on the tool",
    released="Take hold of a handle or a button to move",
    engage_again="let go, then take hold again",
    move_hint="The keys move the arm only while Space is held; press it afresh",
    reset="To reset, press Reset target",
)
IN_THE_HEADSET = Wording(
    ready="Squeeze, or curl three fingers, and that arm follows your hand",
    released="Squeeze to move",
    engage_again="let go, then squeeze again",
    move_hint="An arm moves only while you squeeze",
    reset="To reset, let go",
    stopped="Nothing moves until it is cleared: hold A, or Mode, for 2 s",
)


class _Halt(NamedTuple):
    why: str
    tool: Pose


class Halts:
    """Remembers why each arm was last held up, until that arm moves on."""

    def __init__(self, anatomy: Anatomy, wording: Wording) -> None:
        self._anatomy, self._wording = anatomy, wording
        self._halts: dict[str, _Halt] = {}

    @property
    def named(self) -> list[str]:
        """The names of the links, joints and bodies that appear in those reasons."""
        return [name for halt in self._halts.values() for name in self._anatomy.named_in(halt.why)]

    def words(self, arms: list[Any]) -> list[str]:
        """Return a line for each of the status's `arms` that is or was held up."""
        lines = []
        for arm in arms:
            tool, halt = from_pose_message(arm.measured), self._halts.pop(arm.id, None)
            if arm.clamped:  # An arm that is only planning has a message too.
                needs_reset = Cause.BLOCKED in arm.clamped or Cause.DISPLACED in arm.clamped
                halt = _Halt(arm.message + f". {self._wording.reset}" * needs_reset, tool)
            if halt is None:
                continue
            if tool.distance_to(halt.tool) < _GONE_ON[0] and tool.angle_to(halt.tool) < _GONE_ON[1]:
                if Cause.LATE_STATE not in arm.clamped:  # That passes by itself.
                    self._halts[arm.id] = halt
                tense = "is" if arm.clamped else "was"
                why = self._anatomy.plain(halt.why, arm.id)
                lines.append(f"{arm_name(arm.id, len(arms))} {tense} held up: {why}")
        return lines
