"""The words of the protocol, as docs/protocol.md explains them.

Each member equals its text, so it can be compared with whatever a packet, a message or a bag holds.
Public types, such as `Targets` and `Status`, hold the plain text.
"""

from enum import StrEnum, auto

from msgspec import Struct


class State(StrEnum):
    """What the receiver is doing. If several states apply, a stop comes first, then a missing robot."""

    WAITING_FOR_ROBOT = "waiting_for_robot"
    ROBOT_STALE = "robot_stale"
    ESTOPPED = "estopped"
    TIMED_OUT = "timed_out"
    IDLE = "idle"
    RELEASED = "released"
    TRACKING = "tracking"


NO_ROBOT = (State.WAITING_FOR_ROBOT, State.ROBOT_STALE)


class Progress(StrEnum):
    """The progress of an arm in the mode `travel`."""

    PLANNING = "planning"
    MOVING = "moving"
    ARRIVED = "arrived"
    NO_PATH = "no_path"


class Anchoring(StrEnum):
    """When the offset between a sender's pose and the tool is set."""

    ABSOLUTE = "absolute"
    ON_RESET = "on_reset"
    ON_ENGAGE = "on_engage"


class Cause(StrEnum):
    """Why an arm falls short of its target: an entry of `clamped`."""

    UNREACHABLE = "unreachable"
    JOINT_LIMIT = "joint_limit"
    SINGULARITY = "singularity"
    COLLISION = "collision"
    TOO_FAR = "too_far"
    BLOCKED = "blocked"
    DISPLACED = "displaced"
    LATE_STATE = "late_state"
    CONTACT = "contact"
    NO_PATH = "no_path"


class TorsoMode(StrEnum):
    """The value of the parameter `torso`."""

    HOLD = "hold"
    AUTO = "auto"


class TorsoState(StrEnum):
    """What the torso is doing."""

    NOT_DRIVEN = "not_driven"  # It is read, and left to any other node.
    STILL = "still"
    MOVING = "moving"
    LIMITED = "limited"  # The operator asks for a motion that it cannot make.
    NOT_FOLLOWING = "not_following"  # It did not obey, and so is no longer driven.


class Filter(StrEnum):
    """How a sender's poses are smoothed."""

    LOWPASS = "lowpass"
    ADAPTIVE = "adaptive"


class Reason(StrEnum):
    """The code of a `Remark`: something that the state alone does not say."""

    AWAITS_ENGAGE = "awaits_engage"  # The clutch has been held since before an interruption.
    MISSING_JOINTS = "missing_joints"
    SETTLING = "settling"  # The arms must stand still before commands start from them.
    STATE_JUMP = "state_jump"
    STATE_CONFLICT = "state_conflict"
    COMMAND_CONFLICT = "command_conflict"
    EARLIER_STACK = "earlier_stack"
    CONTROLLER = "controller"  # A ros2_control controller cannot take commands.
    SERVO_FAULT = "servo_fault"  # A follower's servos cannot take commands.
    SERVO_WARNING = "servo_warning"
    OTHER_PUBLISHER = "other_publisher"  # It has not commanded our joints so far.
    SLOW_LOOP = "slow_loop"
    UNBOUNDED_FORCE = "unbounded_force"
    TORSO_NOT_FOLLOWING = "torso_not_following"


class Remark(Struct, frozen=True):
    """A reason code for programs, with its explanation for people. It mirrors msg/Remark."""

    reason: str  # a `Reason`
    text: str


class Interruption(StrEnum):
    """An event after which every sender must engage again."""

    STOP = "stop"
    RESET = "reset"
    CONFLICT = "conflict"
    OUTAGE = "outage"
    FAULT = "fault"


class Driver(StrEnum):
    """Who drives the arms. A sender says so in `inputs`; the default is a person."""

    PERSON = "person"
    SCRIPT = "script"
    POLICY = "policy"


class EpisodeAction(StrEnum):
    START = "start"
    KEEP = "keep"
    DISCARD = "discard"
    UNDO = "undo"


class Refused(StrEnum):
    """Why the receiver refused a datagram: the value of `refusal` in ee_state."""

    TOO_LONG, NOT_JSON, NOT_FINITE = auto(), auto(), auto()
    MISSING_FIELD, BAD_FIELD, OUT_OF_RANGE = auto(), auto(), auto()
    UNKNOWN_ARM, REPEATED_ARM, UNKNOWN_MODE, NO_CLUTCH = auto(), auto(), auto(), auto()
    UNKNOWN_FRAME, ARM_FRAME, STALE_FRAME = auto(), auto(), auto()
    OUT_OF_ORDER, NOT_OWNER, RELEASE_CLUTCH, OLD_EPOCH = auto(), auto(), auto(), auto()
    AWAITS_RESUME, NO_ROBOT, OVERLOADED, WRONG_PORT = auto(), auto(), auto(), auto()
    BAD_SIGNATURE, BAD_NONCE, REPLAYED, TOO_MANY_SENDERS = auto(), auto(), auto(), auto()


class Outcome(StrEnum):
    """The progress of a scene reset or an episode command."""

    WORKING, DONE, FAILED = auto(), auto(), auto()


class Failure(StrEnum):
    """Why a scene reset or an episode command failed."""

    TOO_LATE, SUPERSEDED, OLD_EPOCH, ESTOPPED, NOT_OWNER = auto(), auto(), auto(), auto(), auto()
    NOT_SERVED, NO_ANSWER, REJECTED = auto(), auto(), auto()


class Alarm(StrEnum):
    """The code of the episode recorder's `alarm`."""

    RECORDER_GONE, DAMAGED, CANNOT_RECORD = auto(), auto(), auto()


# The value of `features` in ee_state.
FEATURES = ("travel", "scene", "joints", "episodes")
