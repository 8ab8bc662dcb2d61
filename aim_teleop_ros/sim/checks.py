"""Checks what a running simulator publishes against a robot's profile."""

import difflib
import itertools
import math
from collections.abc import Generator
from dataclasses import dataclass, field

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.robot import Robot

STEPS = ("joint states", "joint names", "limits", "rate", "clock", "QoS", "drives", "torso")
MIN_RATE = 10.0  # Hz
_LIMIT_SLACK = 0.02  # rad, and a tenth of that in m


@dataclass
class Observation:
    """What the simulator published during a period of `seconds`."""

    seconds: float
    positions: dict[str, float] = field(default_factory=dict)
    arrivals: dict[str, list[float]] = field(default_factory=dict)  # of each joint; s, monotonic
    stamp: float | None = None  # of the last joint state
    clock: list[tuple[float, float]] = field(default_factory=list)  # arrival, and simulated time
    wall_time: float = 0.0
    state_publishers: int = 0
    # For each subscriber to the command: whether it is transient-local, and its queue depth or 0.
    command_readers: list[tuple[bool, int]] = field(default_factory=list)


def _names(robot: Robot, seen: Observation) -> str:
    needed = robot.needed_joints
    spare = [name for name in seen.positions if name not in robot.home]
    lacking = [
        name + "".join(f" (it has {near})" for near in difflib.get_close_matches(name, spare, n=1))
        for name in needed
        if name not in seen.positions
    ]
    if lacking:
        raise TeleopError(
            f"the simulator lacks {', '.join(lacking)}; use a profile and URDF with its names"
        )
    return f"all {len(needed)} of the profile's joints are published"


def _limits(robot: Robot, seen: Observation) -> str:
    outside = []
    for name, position in seen.positions.items():
        if joint := robot.urdf.joints.get(name):
            slack = _LIMIT_SLACK / (10 if joint.kind == "prismatic" else 1)
            if not joint.lower - slack <= position <= joint.upper + slack:
                limits = f"{joint.lower:g} to {joint.upper:g}"
                outside.append(f"{name} is at {position:.3f}, outside {limits}")
    if outside:
        raise TeleopError(
            f"{'; '.join(outside)}; check its units and zero, or use a URDF that matches"
        )
    return "every joint is within the profile's limits"


def _rate(robot: Robot, seen: Observation) -> str:
    arrivals = [seen.arrivals[name] for name in robot.arm_joints if name in seen.arrivals]
    slowest = min(arrivals or seen.arrivals.values(), key=len)
    rate = len(slowest) / seen.seconds
    gap = max((b - a for a, b in itertools.pairwise(slowest)), default=math.inf)
    if rate < MIN_RATE or gap > 0.5:
        raise TeleopError(
            f"{rate:.0f} Hz, with gaps of up to {gap:.2f} s; expected {MIN_RATE:.0f} Hz or more, and none "
            "over 0.5 s, in which the arms hold. Lighten the scene, or turn cameras off"
        )
    return f"{rate:.0f} Hz"


def _clock(_: Robot, seen: Observation) -> str:
    on_wall_clock = not seen.stamp or abs(seen.stamp - seen.wall_time) < 3600.0
    if len(seen.clock) < 2:
        if on_wall_clock:
            return "none is published, so leave use_sim_time off"
        raise TeleopError(
            "stamps are in simulation time, but no clock is published; add ROS2PublishClock"
        )
    (start, first), (end, last) = seen.clock[0], seen.clock[-1]
    factor = (last - first) / max(end - start, 1e-3)
    if factor <= 0.0:
        raise TeleopError("simulation time stands still or has gone back; press Play")
    if not on_wall_clock and abs((seen.stamp or 0.0) - last) > 1.0:
        raise TeleopError(
            "the joint states' stamps are not on the clock; feed both from one time node"
        )
    advice = "" if on_wall_clock else "; launch with use_sim_time:=true"
    return f"{factor:.2f} of real time{advice}"


def _qos(_: Robot, seen: Observation) -> str:
    problems = []
    if not seen.command_readers:
        problems.append("nothing subscribes to joint_command; add ROS2SubscribeJointState")
    if any(latched for latched, _ in seen.command_readers):
        problems.append(
            "joint_command's subscriber is transient-local, and so hears nothing; make it volatile"
        )
    if seen.command_readers and (depth := min(depth for _, depth in seen.command_readers)) > 1:
        problems.append(f"joint_command is queued {depth} deep, which adds lag; set queueSize to 1")
    if problems:
        raise TeleopError("; ".join(problems))
    if any(depth for _, depth in seen.command_readers):
        return "compatible"
    return "compatible (this DDS hides queue depth: check that queueSize is 1)"


def _drives(_: Robot, __: Observation) -> str:
    return (
        "not measured, since that moves the arms. Unless the launch built this robot, run "
        "`aim-teleop tune -o drives.yaml` beside the stack, to compensate for their lag and sag"
    )


def _torso(robot: Robot, seen: Observation) -> str:
    if not robot.torso_joints:
        return "the profile has no torso group"
    finding = "not moved; when it is driven, the status reports a torso that does not follow"
    for name in robot.torso_joints:
        home = robot.home[name]
        if abs((position := seen.positions.get(name, home)) - home) > _LIMIT_SLACK:
            away = (
                f"{name} is at {position:.3f}, and torso:=auto draws it toward its home of {home:g}"
            )
            return f"{finding}. {away}"
    return finding


def check_simulator(robot: Robot, seen: Observation) -> Generator[str | TeleopError, None, None]:
    """Yield a finding or an error for each of `STEPS`. One failed step does not stop the others."""
    if not seen.positions:
        start = "start it, with the same ROS_DOMAIN_ID and namespace"
        advice = "press Play" if seen.state_publishers else start
        raise TeleopError(f"the simulator sent none in {seen.seconds:g} s; {advice}")
    yield f"{len(seen.positions)} joints"
    for check in (_names, _limits, _rate, _clock, _qos, _drives, _torso):
        try:
            yield check(robot, seen)
        except TeleopError as mismatch:
            yield mismatch
