"""Telling the robot's joint states from those of another publisher, by the positions in them.

rclpy does not say who published a message. But a robot moves toward its command, at a limited speed.
So a joint state that jumps is from another publisher, or from a robot that was reset.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from aim_teleop_ros.control.state.joint_feed import STALE_AFTER, JointFeed
from aim_teleop_ros.control.state.stillness import STILL, Stillness
from aim_teleop_ros.control.tick.inputs import JointReport, TickContext
from aim_teleop_ros.robot import Robot

# Distances are in radians, but a finger's is a share of its stroke.
SLACK = 0.05  # between two reports, besides what the joint's speed explains
SLACK_AFTER_BREAK = 0.005  # after a silence, or when the stamps have gone back
_JUMP_BACK = 0.5  # s by which stamps must go back to mean that the simulator was reset
_SILENCE = 0.25  # s; no simulator that was reset is back sooner


STEADY = 0.2  # s for which the arms must stand still before a command starts from them
QUIET = 2.5  # s for which the loser of a conflict must be silent: longer than a simulator stalls


@dataclass(slots=True)
class Candidate:
    """A source whose joint states jumped away from the robot's. It may be the robot after a reset."""

    after_break: bool  # whether it appeared after a silence, or with stamps that went back
    positions: dict[str, float] = field(default_factory=dict)
    stamps: dict[str, float] = field(default_factory=dict)
    stillness: Stillness = field(default_factory=Stillness)
    heard: float = -math.inf
    is_contested: bool = False  # whether there has been another publisher since it appeared
    conflict: str = ""  # how it differs from the robot, if both have been heard side by side
    publishers_in_conflict: int = 0  # how many publishers there were when that began


class Sources:
    """Sorts joint states into the robot's and a candidate's. `commanded` returns the last command."""

    def __init__(self, robot: Robot, commanded: Callable[[], Mapping[str, float]]) -> None:
        self.feed = JointFeed(robot)  # what is taken to be the robot's
        self.stillness = Stillness()  # of its arms
        self.candidate: Candidate | None = None
        self._contradicted = -math.inf  # when a joint state last differed from the candidate
        self._publishers = -1  # until the first tick
        self._publisher_came = self._publisher_left = -math.inf
        self._commanded, self._arms = commanded, robot.arm_joints
        self._speed = robot.profile.limits.joint_speed
        self._stamps: dict[str, float] = {}  # by a message's first joint: clocks may differ
        self._scales = dict.fromkeys(robot.needed_joints, 1.0)
        for arm in robot.arms.values():
            if arm.gripper:
                stroke = abs(arm.gripper.open - arm.gripper.closed)
                self._scales |= dict.fromkeys(arm.gripper.joints, 1.0 / stroke)

    def accept(self, usable: Mapping[str, float], now: float) -> None:
        feed = self.feed
        feed.update(usable, now)
        if feed.complete:
            self.stillness.update([feed.positions[name] for name in self._arms], now)

    def hear(self, context: TickContext, now: float) -> None:
        """Sort the joint states that `context` brings at `now`."""
        before, self._publishers = self._publishers, context.state_publishers
        if before >= 0 and self._publishers > max(1, before):
            self._publisher_came = now
        elif self._publishers < before:
            self._publisher_left = now
        for report in context.reports:
            self._sort(report, now - self._publisher_came < QUIET)
        if other := self.candidate:
            other.is_contested |= self._publishers > 1 or bool(other.conflict)

    def _sort(self, report: JointReport, has_new_publisher: bool) -> None:
        feed, now = self.feed, report.arrived
        positions = feed.usable(report.positions)
        first = next((name for name in self._scales if name in positions), None)
        if first is None:
            feed.update(positions, now)
            return
        silence = now - feed.times.get(first, now)
        after_break = (
            silence > min(STALE_AFTER, max(_SILENCE, 3.0 * feed.usual_interval))
            or report.stamp < self._stamps.get(first, -math.inf) - _JUMP_BACK
        )
        travel = self._speed * min(0.1, max(silence, feed.usual_interval))
        slack = SLACK_AFTER_BREAK if after_break else SLACK + (0.0 if has_new_publisher else travel)
        step, _ = self._furthest(positions, feed.positions)
        is_robots = step <= slack or not self.off_course(positions, slack)

        if (other := self.candidate) and any(name in other.positions for name in positions):
            apart, joint = self._furthest(positions, other.positions)
            if apart < step:
                is_robots = False
            elif is_robots and apart <= STILL:
                self.candidate = None
            elif is_robots:
                self._contradicted = now
                other.publishers_in_conflict = other.publishers_in_conflict or self._publishers
                other.conflict = (
                    f"{joint} is both {positions[joint]:.3f} and {other.positions[joint]:.3f}"
                )
        if is_robots:
            self._stamps[first] = report.stamp
            self.accept(positions, now)
            return
        other = self.candidate = self.candidate or Candidate(after_break)
        if self._furthest(positions, other.positions)[0] > SLACK + travel:
            self._contradicted = now  # It may be two: another publisher, and the reset robot.
        other.positions |= {name: positions[name] for name in self._scales if name in positions}
        other.stamps[first], other.heard = report.stamp, now
        other.stillness.update([other.positions.get(name, 0.0) for name in self._arms], now)

    def drop_if_silent(self, now: float) -> bool:
        """Forget a candidate that has fallen silent by `now`, and return whether there was one."""
        if is_silent := self.candidate is not None and now - self.candidate.heard > QUIET:
            self.candidate = None
        return is_silent

    def may_adopt(self, candidate: Candidate, now: float, has_followed: bool) -> bool:
        """Return whether to take `candidate` for the robot at `now`.

        A source that `has_followed` our commands is kept for as long as both publishers remain.
        """
        if now - candidate.heard > STALE_AFTER or candidate.stillness.seconds < STEADY:
            return False
        if candidate.heard < self._publisher_left + STEADY:
            return False
        if not candidate.is_contested:
            return True
        # With another publisher present, the robot may only have stalled.
        heard = max(self.feed.times.get(name, -math.inf) for name in candidate.positions)
        are_both_there = self._publishers >= max(2, candidate.publishers_in_conflict)
        is_quiet = now - max(heard, self._contradicted) >= QUIET
        return is_quiet and not (candidate.conflict and has_followed and are_both_there)

    def adopt(self, candidate: Candidate) -> None:
        """Take `candidate` to be the robot from now on."""
        self.candidate, self.stillness = None, candidate.stillness
        self._stamps |= candidate.stamps
        self.accept(candidate.positions, candidate.heard)

    def off_course(self, positions: Mapping[str, float], slack: float) -> set[str]:
        """Return the joints whose `positions` are over `slack` off the way to their command."""
        last, commanded, found = self.feed.positions, self._commanded(), set()
        for name, scale in self._scales.items():
            if name in positions and name in last:
                moved = math.remainder(positions[name] - last[name], math.tau)
                asked = math.remainder(commanded.get(name, last[name]) - last[name], math.tau)
                if max(min(0.0, asked) - moved, moved - max(0.0, asked)) * scale > slack:
                    found.add(name)
        return found

    def is_near(self, name: str, position: float, other: float) -> bool:
        return abs(position - other) * self._scales[name] <= SLACK

    def moved_from(self, before: Mapping[str, float], slack: float) -> set[str]:
        """Return the joints that were last seen further than `slack` from their positions in `before`."""
        last = self.feed.positions
        return {
            name
            for name, scale in self._scales.items()
            if name in before
            and abs(math.remainder(last[name] - before[name], math.tau)) * scale > slack
        }

    def _furthest(self, a: Mapping[str, float], b: Mapping[str, float]) -> tuple[float, str]:
        """Return the largest difference between `a` and `b`, ignoring whole turns, and its joint."""
        return max(
            [
                (abs(math.remainder(a[name] - b[name], math.tau)) * scale, name)
                for name, scale in self._scales.items()
                if name in a and name in b
            ],
            default=(0.0, ""),
        )
