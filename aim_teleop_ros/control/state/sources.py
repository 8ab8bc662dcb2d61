"""Telling the robot's joint states from a stray publisher's, by what they say.

rclpy does not tell who published a message. But a robot moves toward its command, and no faster
than it can: a report that does not follow on from the last is another's, or of a robot that was reset.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from aim_teleop_ros.control.state.joint_feed import STALE_AFTER, JointFeed
from aim_teleop_ros.control.state.stillness import STILL, Stillness
from aim_teleop_ros.control.tick.inputs import JointReport
from aim_teleop_ros.robot import Robot

# Distances are in radians, but a finger's is a share of its stroke.
SLACK = 0.05  # between two reports, besides what the joint's speed explains
SLACK_AFTER_BREAK = 0.005  # after a silence, or when the stamps have gone back
_JUMP_BACK = 0.5  # s by which stamps must go back to mean that the simulator was reset
_SILENCE = 0.25  # s; no simulator that was reset is back sooner


@dataclass(slots=True)
class Newcomer:
    """The reports that do not follow on from the robot's."""

    after_break: bool
    positions: dict[str, float] = field(default_factory=dict)
    stamps: dict[str, float] = field(default_factory=dict)
    stillness: Stillness = field(default_factory=Stillness)
    heard: float = -math.inf
    had_company: bool = False  # the topic has had another publisher since it came
    conflict: str = ""  # how it differs from the robot, if both have been heard side by side


class Sources:
    """`commanded` gives the latest command by joint; it is empty before the first."""

    def __init__(self, robot: Robot, commanded: Callable[[], Mapping[str, float]]) -> None:
        self.feed = JointFeed(robot)  # what is taken to be the robot's
        self.stillness = Stillness()  # of its arms
        self.newcomer: Newcomer | None = None
        self.contradicted = -math.inf  # when a report last differed from the newcomer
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

    def hear(self, report: JointReport, has_new_publisher: bool) -> None:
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
        follows_on = step <= slack or not self.off_course(positions, slack)

        if (other := self.newcomer) and any(name in other.positions for name in positions):
            apart, joint = self._furthest(positions, other.positions)
            if apart < step:
                follows_on = False
            elif follows_on and apart <= STILL:
                self.newcomer = None
            elif follows_on:
                self.contradicted = now
                other.conflict = (
                    f"{joint} is both {positions[joint]:.3f} and {other.positions[joint]:.3f}"
                )
        if follows_on:
            self._stamps[first] = report.stamp
            self.accept(positions, now)
            return
        other = self.newcomer = self.newcomer or Newcomer(after_break)
        if self._furthest(positions, other.positions)[0] > SLACK + travel:
            self.contradicted = now  # It may be two: a stray, and the robot after a reset.
        other.positions |= {name: positions[name] for name in self._scales if name in positions}
        other.stamps[first], other.heard = report.stamp, now
        other.stillness.update([other.positions.get(name, 0.0) for name in self._arms], now)

    def adopt(self, newcomer: Newcomer) -> None:
        """From now on the newcomer is the robot."""
        self.newcomer, self.stillness = None, newcomer.stillness
        self._stamps |= newcomer.stamps
        self.accept(newcomer.positions, newcomer.heard)

    def off_course(self, positions: Mapping[str, float], slack: float) -> set[str]:
        """The joints that are not between where they were last seen and their command."""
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
        """The joints that were last seen further than `slack` from `before`."""
        last = self.feed.positions
        return {
            name
            for name, scale in self._scales.items()
            if name in before
            and abs(math.remainder(last[name] - before[name], math.tau)) * scale > slack
        }

    def _furthest(self, a: Mapping[str, float], b: Mapping[str, float]) -> tuple[float, str]:
        """How far apart they are at most, and at which joint. A whole turn does not count."""
        return max(
            [
                (abs(math.remainder(a[name] - b[name], math.tau)) * scale, name)
                for name, scale in self._scales.items()
                if name in a and name in b
            ],
            default=(0.0, ""),
        )
