"""What a device's user can ask for. A device reports these, and knows nothing of packets.

Motion is in metres and as a rotation vector, along the world's axes. An `arm` of None is the
active one.
"""

from collections.abc import Iterable
from typing import Protocol

from msgspec import Struct

from aim_teleop_ros.geometry import Pose, Vector
from aim_teleop_ros.link.modes import Mode
from aim_teleop_ros.link.terms import EpisodeAction


class Request(Struct, frozen=True):
    pass


class Device(Protocol):
    def read(self, now: float, dt: float) -> Iterable[Request]:
        """Return the requests made since the last call, `dt` seconds ago, without blocking.

        Each request acts before the next is taken, so a generator sees what its last one did.
        """


class Engage(Request, frozen=True):
    """Engage the clutch, taking over from any script."""


class Release(Request, frozen=True):
    """Release the clutch so that the arms hold, and end any script."""

    why: str | None = None  # to tell the operator


class LetGo(Request, frozen=True):
    """The operator released the control that was held as the clutch. A running script continues."""


class Stop(Request, frozen=True):
    """Latch the emergency stop. It is repeated until the receiver confirms it."""


class ClearStop(Request, frozen=True):
    """Clear the emergency stop, unless another sender asserts it."""


class SwitchScript(Request, frozen=True):
    """Hand the arms to the script, or back to the operator with the clutch as it was."""


class Reset(Request, frozen=True):
    """Move each arm's target to where its tool is."""


class Episode(Request, frozen=True):
    """Control the recorder. Keep and discard also release the clutch, since a scene reset follows."""

    action: EpisodeAction


class Precision(Request, frozen=True):
    on: bool


class PrecisionFor(Request, frozen=True):
    seconds: float


class SelectArm(Request, frozen=True):
    arm: str | None = None  # None for the other one


class SetMode(Request, frozen=True):
    mode: Mode | None = None  # None for the next one
    arm: str | None = None


class Link(Request, frozen=True):
    """Link the hands so that they move as one rigid body, or unlink them."""

    on: bool | None = None  # None for the opposite of the present state


class Notify(Request, frozen=True):
    """Show the operator a message from a device."""

    text: str


class Motion(Request, frozen=True, kw_only=True):
    """A request that acts only while the clutch is engaged."""

    arm: str | None = None


class Nudge(Motion, frozen=True):
    """One of a series of small steps. Motion beyond the speed limit is dropped, and not queued."""

    by: Vector
    turn: Vector
    duration: float = 0.0  # s over which to spread the step; 0 sends it in the next packet


class Push(Motion, frozen=True):
    """A step that is completed in full, however long that takes."""

    by: Vector
    turn: Vector


class Track(Motion, frozen=True):
    """The pose of a tracked hand. Only its motion counts, so its origin may be anywhere."""

    pose: Pose | None  # None while it is lost
    grip: float | None = None  # of its fingers
    scale: float = 1.0


class Hold(Motion, frozen=True):
    """Stop one arm where it is, while the other continues."""


class Mirror(Motion, frozen=True):
    """A leader arm's joint positions, which control the arm until the clutch is released."""

    joints: tuple[float, ...]
    grip: float | None = None


class MoveTorso(Motion, frozen=True):
    """Move the torso while the tools stay still. Each speed is a share of the top speed, from -1 to 1."""

    lift: float  # positive raises it
    turn: float  # positive turns it to the left
    duration: float = 0.0  # s after which it stops, unless asked again; 0 for one packet


class Grip(Motion, frozen=True):
    """Set a gripper. While the hands are linked, an `arm` of None sets both, as it does in `GripBy`."""

    opening: float  # 0 closed to 1 open


class GripBy(Motion, frozen=True):
    change: float


class GoHome(Motion, frozen=True):
    both: bool = False  # every arm, whatever it is doing


class GoTo(Motion, frozen=True):
    pose: Pose  # of the tool, in the world


class PointDown(Motion, frozen=True):
    pass
