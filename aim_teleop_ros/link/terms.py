"""The words of the protocol, as docs/protocol.md explains them.

Each member equals its text, so it can be compared with whatever a packet, a message or a bag holds.
Public types, such as `Targets` and `Status`, hold the plain text.
"""

from enum import StrEnum


class State(StrEnum):
    """What the receiver is doing. Where several apply, it reports the stop, then the robot's lack."""

    WAITING_FOR_ROBOT = "waiting_for_robot"
    ROBOT_STALE = "robot_stale"
    ESTOPPED = "estopped"
    TIMED_OUT = "timed_out"
    IDLE = "idle"
    RELEASED = "released"
    TRACKING = "tracking"


NO_ROBOT = (State.WAITING_FOR_ROBOT, State.ROBOT_STALE)
CAPTURE_RADIUS = 0.02  # m from a fixture's axis, within which `insert` locks to it
SIDEWAYS_SHARE = 0.1  # of the hand's motion across the axis, that `insert` follows


class Mode(StrEnum):
    """Which of the hand's motions a tool follows, or that it finds its own way to a pose."""

    FREE = "free"
    INSERT = "insert"
    ROTATE = "rotate"
    TRAVEL = "travel"


class Progress(StrEnum):
    """How far an arm in `travel` has got."""

    PLANNING = "planning"
    MOVING = "moving"
    ARRIVED = "arrived"
    NO_PATH = "no_path"


class Anchoring(StrEnum):
    """When a sender's pose is taken to mean where the tool is."""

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


class Interruption(StrEnum):
    """An event after which every sender must engage again."""

    STOP = "stop"
    RESET = "reset"
    CONFLICT = "conflict"
    OUTAGE = "outage"


class Driver(StrEnum):
    """Who leads the arms. A sender says so in `inputs`, and is otherwise taken for a person."""

    PERSON = "person"
    SCRIPT = "script"
    POLICY = "policy"


class EpisodeAction(StrEnum):
    START = "start"
    KEEP = "keep"
    DISCARD = "discard"
    UNDO = "undo"


MODES = (Mode.FREE, Mode.INSERT, Mode.ROTATE)  # those that a hand leads
JOINTS = "joints"  # in place of a mode, for an arm that is given joint positions and no pose
ANCHORINGS = tuple(Anchoring)
# The value of `features` in ee_state.
FEATURES = ("travel", "scene", "joints", "episodes")
