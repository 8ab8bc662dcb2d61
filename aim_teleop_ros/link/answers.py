"""The ee_state message, which the receiver sends and senders read. docs/protocol.md gives the fields.

Codes are typed as text, so that a sender still reads an answer with a code that it does not know.
"""

from collections.abc import Sequence
from typing import Any

from msgspec import UNSET, Struct, UnsetType, field

from aim_teleop_ros.geometry import Pose, quaternion
from aim_teleop_ros.link.checklist import Page
from aim_teleop_ros.link.episodes import Episodes
from aim_teleop_ros.link.terms import FEATURES, TorsoMode, TorsoState

CUT = "..."  # ends a `message` or a `refused` that was shortened to fit the datagram


def _always(default: Any) -> Any:
    """Declare a field that is sent even when it has its default value."""
    return field(default_factory=lambda: default)


class WirePose(Struct):
    p: tuple[float, float, float]
    q: tuple[float, float, float, float]  # w, x, y, z

    @property
    def pose(self) -> Pose:
        x, y, z = self.p
        return Pose((x, y, z), quaternion.normalized(self.q))


class ArmReport(WirePose, omit_defaults=True):
    """One arm's state. Its own `p`, `q` and `grip` are the commanded ones."""

    id: str
    ee_frame: str
    grip: float
    clamped: tuple[str, ...]  # each a `Cause`
    home: WirePose
    measured: WirePose
    travel: str = ""  # a `Progress`
    goal_id: int | None = None
    why: str = ""  # `clamped` in words


class DriveSample(Struct, omit_defaults=True):
    """One arm's joints as last commanded and as last measured. Times are the robot's, in seconds."""

    sent_at: float
    sent: list[float]
    measured_at: float
    measured: list[float]
    gravity: list[float]  # N m that each joint needs to hold the arm, according to the URDF
    grip: float | None = None  # measured
    stroke: tuple[float, ...] = ()


Drives = dict[str, DriveSample]  # by arm


class TorsoReport(Struct, omit_defaults=True):
    """The torso's state. The last two fields are given only with `about` of "drives" or "joints"."""

    mode: str = TorsoMode.HOLD.value
    state: str = TorsoState.NOT_DRIVEN.value
    joints: Sequence[str] = ()
    measured: Sequence[float] = ()


class Lock(Struct, frozen=True, omit_defaults=True):
    fixture: str
    offset: float  # m from the tool point to the fixture's axis
    joint: bool = False  # whether the tool follows the joint of a part that it holds


class Reply(Struct, frozen=True, omit_defaults=True):
    """The progress of the command that quoted the time `t`."""

    t: float
    outcome: str  # an `Outcome`
    message: str
    reason: str = ""  # a `Failure`, if the command failed


class SceneReport(Struct, omit_defaults=True):
    """Either the scene's state, in the first three fields, or the reply to one command."""

    locks: dict[str, Lock] | None = None
    task: Page | None = None
    episodes: Episodes | None = None
    fresh_scene: Reply | None = None
    episode: Reply | None = None


class EeState(Struct, tag="ee_state", omit_defaults=True):
    state: str  # a `State`
    v: int = _always(1)
    t: float = _always(0.0)
    frame: str = _always("")
    frames: Sequence[str] = _always(())
    features: Sequence[str] = _always(FEATURES)
    arms: Sequence[ArmReport] = _always(())
    owner: bool = _always(False)
    seq: int = _always(0)
    epoch: str = _always("")
    refused: str = _always("")  # the asker's last refusal, in words
    refusal: str = ""  # the `Refused` code of that refusal
    message: str = ""
    reasons: tuple[str, ...] = ()  # a `Reason` for each remark in `message`
    interruption: str = ""  # an `Interruption`
    resets: int = 0
    nonce: str = ""
    world: WirePose | None = None
    linked: bool = False
    torso: TorsoReport | None = None  # if the profile has a torso group
    # One of the next three replaces the poses if the request has `about`.
    drives: Drives | UnsetType | None = UNSET  # None while no commands are being sent
    joints: dict[str, Sequence[str]] | None = None
    scene: SceneReport | None = None
