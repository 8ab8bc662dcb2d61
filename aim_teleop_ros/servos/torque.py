"""Turns a follower's torque on and off without a jump, and chooses the limits with which each servo runs."""

import math
from collections.abc import Callable, Mapping

from aim_teleop_ros.servos import registers
from aim_teleop_ros.servos.bus import Bus
from aim_teleop_ros.servos.registers import Command, Live, Stored
from aim_teleop_ros.twin.telemetry import TICKS_PER_TURN

SPEED_LIMIT = 2400  # ticks a second: 3.7 rad/s, just above the profile's top speed
# The gripper's torque limit at rest. It is below the 25% at which LeRobot makes it cut its torque.
SQUEEZE = 200
_MARGIN = 0.9  # of the drive that a speed is taken to use
_MOST_FOR_GRIPPER = 500
_START = (100, 300)  # the speed and torque limits while a goal has yet to be read back
_PUSHING = 30  # A servo with this load is holding something up.
_MOVED = 10  # ticks
_OUTSIDE = 20  # ticks beyond its range from which a joint may start, since a servo clamps its goal
_SINKING, _SINKING_STEPS = 1.5, 30  # s, and the steps in that time
_WRAP = 40  # ticks that a goal keeps from where the encoder wraps


def within_range(ticks: float, stored: Stored) -> int:
    """Return the nearest goal that is inside the servo's range, and clear of the encoder's wrap."""
    least, most = max(stored.range_min, _WRAP), min(stored.range_max, TICKS_PER_TURN - 1 - _WRAP)
    return round(min(most, max(least, ticks)))


def free_speed(volts: float) -> float:
    """Return the ticks a second at full drive and no load. Below 9 V, the servo is the 7.4 V kind."""
    return max(volts, 1.0) * (480.0 if volts < 9.0 else 256.0)


def command(joint: str, goal: int, stored: Stored, moving: Live | None = None) -> Command:
    """Return `goal` with the joint's limits. Without the reading of a `moving` joint, they are for rest.

    A torque limit caps the motor's voltage, and a turning motor uses part of that to keep its speed. So
    the gripper's limit grows with its speed: the jaw moves quickly, yet presses with only `SQUEEZE`.
    """
    limit = stored.max_torque
    if joint == "gripper":
        share = _MARGIN * moving.speed / free_speed(moving.voltage / 10) if moving else 0.0
        limit = min(limit, _MOST_FOR_GRIPPER, SQUEEZE + int(1000 * share))
    return Command(goal, SPEED_LIMIT, limit)


def why_not_start(servos: Mapping[str, Live], stored: Mapping[str, Stored]) -> str:
    """Return why enabling torque here would move a joint, or an empty string if it would not."""
    for joint, live in servos.items():
        beyond = abs(live.position - within_range(live.position, stored[joint]))
        if beyond > _OUTSIDE and not _is_holding(joint, live, stored[joint]):
            degrees = math.ceil(beyond * 360 / TICKS_PER_TURN)
            return (
                f"{joint} is {degrees} degrees outside its range; turn it toward its middle by hand"
            )
    return ""


def _is_holding(joint: str, live: Live, stored: Stored) -> bool:
    """Return whether the servo holds with its present goal, in a way that our limits will not disturb."""
    is_strong = live.torque_limit >= command(joint, live.goal, stored).torque_limit
    is_at_goal = abs(live.goal - live.position) <= _MOVED
    return live.torque_enable == 1 and is_strong and (is_at_goal or live.load >= _PUSHING)


def start(bus: Bus, servos: Mapping[str, Live], stored: Mapping[str, Stored]) -> dict[str, int]:
    """Make the arm hold where it is, and return each joint's goal. Return nothing if that must be retried.

    A servo that already holds keeps its goal, so that the arm neither sags further nor lets go of a part.
    Any other may have a stale goal, which is replaced and read back before its torque is enabled.
    """
    slack = [joint for joint, live in servos.items() if not _is_holding(joint, live, stored[joint])]
    goals = {
        joint: within_range(live.position if joint in slack else live.goal, stored[joint])
        for joint, live in servos.items()
    }
    registers.write_limits(bus, dict.fromkeys(slack, _START))
    registers.write_commands(bus, {joint: Command(goals[joint], *_START) for joint in slack})
    for joint, live in registers.read_live(bus).items():
        has_moved = abs(live.position - servos[joint].position) > _MOVED
        if joint in slack and (has_moved or live.goal != goals[joint]):
            return {}
    registers.enable_torque(bus, goals)
    registers.write_commands(bus, {j: command(j, goal, stored[j]) for j, goal in goals.items()})
    return {} if lost_settings(registers.read_live(bus)) else goals


def lost_settings(servos: Mapping[str, Live]) -> list[str]:
    """Return the joints whose servos are not as `start` left them, as after a loss of power."""
    return [
        joint
        for joint, live in servos.items()
        if live.torque_enable != 1 or live.speed_limit != SPEED_LIMIT
    ]


def bound_gripper(bus: Bus, stored: Stored) -> None:
    """Give the gripper its torque limit for rest, since nothing may lower that limit later."""
    registers.write_limits(bus, {"gripper": (SPEED_LIMIT, min(SQUEEZE, stored.max_torque))})


def leave_gripper(bus: Bus, live: Live, stored: Stored) -> None:
    """Bound a gripper that is closing or squeezing. Give any other the limit that other programs expect."""
    if live.torque_enable and abs(live.goal - live.position) > _MOVED:
        bound_gripper(bus, stored)
    else:
        registers.write_limits(bus, {"gripper": (SPEED_LIMIT, stored.max_torque)})


def let_go(bus: Bus, stored: Mapping[str, Stored], sleep: Callable[[float], object]) -> None:
    """Lower the torque limits to nothing, so that the arm sinks, and then restore them with torque off."""
    servos = registers.read_live(bus)
    limits = {joint: live.torque_limit for joint, live in servos.items() if live.torque_enable}
    for left in reversed(range(_SINKING_STEPS if any(limits.values()) else 0)):
        lowered = {joint: each * left // _SINKING_STEPS for joint, each in limits.items()}
        registers.write_limits(bus, {joint: (SPEED_LIMIT, each) for joint, each in lowered.items()})
        sleep(_SINKING / _SINKING_STEPS)
    registers.disable_torque(bus, servos)
    limp = [joint for joint, live in registers.read_live(bus).items() if not live.torque_enable]
    registers.write_limits(bus, {joint: (SPEED_LIMIT, stored[joint].max_torque) for joint in limp})
