"""Everything that a tick depends on, besides the parameters and the frames it looks up."""

from collections.abc import Mapping

from msgspec import Struct

from aim_teleop_ros.link.targets import Targets
from aim_teleop_ros.link.terms import Remark


class JointReport(Struct, frozen=True):
    """One message of joint states. It mirrors msg/JointReport."""

    arrived: float  # s, monotonic
    positions: Mapping[str, float]
    stamp: float = 0.0  # s, on its publisher's clock


class TickContext(Struct, frozen=True):
    """The robot as seen through a back end that other programs may also use."""

    reports: tuple[JointReport, ...] = ()  # since the tick before, oldest first
    state_publishers: int = 1
    command_listeners: int = 0
    conflict: Remark | None = None  # who else commands the robot now, or what else forbids commands


class TickInput(Struct, frozen=True):
    """The input of one tick. The robot's state is in `context`, or else in `measured` and `restart`."""

    time: float  # s, monotonic
    targets: Targets | None = None
    measured: Mapping[str, float] = {}  # the joints read since the last tick
    time_scale: float = 1.0  # simulated seconds per second
    estop: bool = False
    clear_estop: bool = False
    restart: bool = False  # the simulator was reset
    filtered: bool = False  # `targets` have been through a pose filter already
    context: TickContext | None = None
    # msg/Tick holds neither of the next two, so a tick that has them cannot be recorded.
    # Positions by joint, for an arm that follows no pose. Whoever gives them is their deadman, and
    # must stop giving them at a stop.
    joint_goals: Mapping[str, float] | None = None
    # The command that the robot was last sent in place of ours. Its squeeze is taken over.
    sent_instead: Mapping[str, float] | None = None


def merged(reports: tuple[JointReport, ...]) -> dict[str, float]:
    """Return each joint's latest position in `reports`."""
    return {name: value for report in reports for name, value in report.positions.items()}
