"""The table of modes. Senders, the receiver, targeting and IK all take a mode's rules from here."""

from enum import Enum, StrEnum, auto
from typing import NamedTuple

CAPTURE_RADIUS = 0.02  # m from a fixture's axis, within which a mode can lock to that fixture
SIDEWAYS_SHARE = 0.1  # of the hand's motion across the axis, which `insert` follows


class Mode(StrEnum):
    """The value of an arm's `mode` on the wire."""

    FREE = "free"
    INSERT = "insert"
    ROTATE = "rotate"
    TRAVEL = "travel"
    JOINTS = "joints"


class Input(Enum):
    """What a packet's entry for an arm means."""

    HAND = auto()  # a hand's pose, which is anchored, smoothed and followed
    DESTINATION = auto()  # a pose to which the arm plans a path
    JOINT_POSITIONS = auto()


class Rules(NamedTuple):
    """How an arm behaves in one mode. The axis is the tool's z axis as the mode began."""

    input: Input = Input.HAND
    along: float = 1.0  # the share of the hand's motion along the axis that the tool follows
    across: float = 1.0  # the same across the axis
    spins: bool = True  # whether the tool follows turns about the axis
    tilts: bool = True  # whether it follows other turns; a mode that does must follow all motion
    locks_to_fixture: bool = False  # whether it follows a nearby fixture, or a held part's joint
    is_gentle: bool = False  # whether `contact_force` applies, and the arm slows near known parts
    linear_speed: str = "free_linear_speed"  # the parameter that limits the tool's speed
    angular_speed: str = "free_angular_speed"


RULES: dict[str, Rules] = {
    Mode.FREE: Rules(),
    Mode.INSERT: Rules(
        across=SIDEWAYS_SHARE,
        tilts=False,
        locks_to_fixture=True,
        is_gentle=True,
        linear_speed="insert_linear_speed",
        angular_speed="insert_angular_speed",
    ),
    Mode.ROTATE: Rules(along=0.0, across=0.0, tilts=False, angular_speed="rotate_angular_speed"),
    Mode.TRAVEL: Rules(Input.DESTINATION),
    Mode.JOINTS: Rules(Input.JOINT_POSITIONS),
}
HAND_MODES = tuple(Mode(mode) for mode, rules in RULES.items() if rules.input is Input.HAND)
