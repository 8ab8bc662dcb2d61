"""The pieces into which a demonstration is cut. Each is one arm's motion around one contact."""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.link.modes import Mode


class Kind(Enum):
    """What a segment does. The values name the approach to it, and the segment itself, in a failure."""

    PICK = "reaching for", "picking up"
    PLACE = "carrying", "placing"
    PUSH = "reaching for", "pushing"
    JOINT = "reaching for", "moving"  # a part on a joint, which is held or pushed
    SHARED = "going to share", "sharing"  # a handover or a two-handed carry
    PRESENT = "carrying", "presenting"  # a part that is held out for the other hand to work on


class Frame(NamedTuple):
    """One frame of a segment, as it was in the demonstration. Poses are in the world."""

    tool: Pose  # as it was commanded
    grip: float
    mode: Mode
    part: Pose
    share: float  # of the part's way from the segment's anchor to its destination
    is_pause: bool  # whether nothing moves until the next frame, so that a copy may skip it


class Anchor(NamedTuple):
    """A body that a motion is relative to."""

    name: str  # a part, a mount or the world
    pose: Pose  # in the demonstration


class Carried(NamedTuple):
    """The part that an arm holds as a segment begins."""

    name: str
    tool_from_part: Pose


@dataclass(frozen=True)
class Segment:
    """Frames are numbered through the whole demonstration. One that is None does not occur here."""

    kind: Kind
    arm: str
    part: str
    first: int
    frames: tuple[Frame, ...]
    anchor: Anchor  # which the start of the motion follows
    destination: Anchor | None  # which its end follows, if that is another body
    carried: Carried | None
    touches: int  # the frame from which the arm affects the scene
    grips: tuple[int, ...]  # the frames by which the fingers must have got hold of the part
    opens: tuple[int, ...]  # those at which they begin to let go of it
    linked: tuple[int, int] | None  # the frames between which both hands carry the part
    settled: Pose  # the part's pose as it is let go, or at the end
    is_centred: bool  # whether the part must be on the tool's axis, because it will be inserted
    goals: tuple[int, ...]  # the indices of the goals that it meets
    leader: int  # the index of the segment whose adaptation it shares, which is usually its own
    related: frozenset[int]  # the other arm's segments with which it keeps its order and timing

    @property
    def last(self) -> int:
        return self.first + len(self.frames) - 1
