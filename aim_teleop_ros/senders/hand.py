"""The target that a sender holds for one arm, in the world, clamped to stay near the tool."""

import copy
import math
import secrets
from typing import NamedTuple

from aim_teleop_ros.control.reporting.status import CURES
from aim_teleop_ros.geometry import Pose, Vector, vector
from aim_teleop_ros.geometry.pose import shifted, turn_between
from aim_teleop_ros.link.answers import ArmReport
from aim_teleop_ros.link.modes import RULES, Mode
from aim_teleop_ros.link.terms import Cause, Progress
from aim_teleop_ros.parameters import Parameters


class Span(NamedTuple):
    linear: float  # m, or m/s
    angular: float  # rad, or rad/s


def top_speed(*parameters: str) -> Span:
    """Return a hand's top speed, given the names of the receiver's linear and angular limits.

    It is under their defaults, so that the tool stops soon after the operator does.
    """
    linear, angular = (getattr(Parameters(), name) for name in parameters)
    return Span(min(0.2, 0.8 * linear), min(1.2, 0.8 * angular))


_SPEEDS = {mode: top_speed(each.linear_speed, each.angular_speed) for mode, each in RULES.items()}
_PRECISE = Span(0.04, 0.25)
MAX_OFFSET = Span(0.05, 0.4)
_MAX_CLAMPED_OFFSET = 0.015  # m
_MAX_SIDEWAYS_OFFSET = 0.1  # m in `insert`, where the tool follows a tenth
_FAR = 0.12  # m; only the tool itself can open such a gap, as when a simulator is reset
_BACKLOG = 0.15  # s of motion that may wait; more, as from a stalled ssh link, is dropped
_STILL = Span(1e-4, 1e-3)  # between two answers
_CURES = CURES | {Cause.TOO_FAR: "engaged too far from the tool; reset"}


def _at_most(v: Vector, length: float) -> Vector:
    return vector.shorten(v, max(0.0, vector.norm(v) - length))


def _exceeds(offset: Vector, step: Vector, limit: float) -> bool:
    return vector.norm(vector.add(offset, step)) > max(limit, vector.norm(offset))


def along_and_across(by: Vector, axis: Vector, along: bool, across: bool) -> Vector:
    """Return the chosen components of `by`: that `along` the unit `axis`, that `across` it, or both."""
    sideways = vector.across(by, axis)
    if along:
        return by if across else vector.subtract(by, sideways)
    return sideways if across else vector.ZERO


class Travel:
    """A goal with a random id, which the receiver repeats in its answers about that goal.

    If the goal `is_direction`, only the direction in which the tool points matters.
    """

    def __init__(self, goal: Pose, is_direction: bool = False) -> None:
        self.goal, self.id, self.is_direction = goal, secrets.randbits(24), is_direction
        self.progress = Progress.PLANNING
        self.sent = math.inf  # when the goal was first sent with the clutch engaged
        self.is_accepted = False

    def toward(self, goal: Pose) -> "Travel":
        """Return the same motion, with the same id, as it applies to a tool that ends at `goal`."""
        twin = copy.copy(self)
        twin.goal = goal
        return twin

    def hear(self, goal_id: int | None, reported: str) -> None:
        """Update the progress from the `goal_id` and `travel` of this arm's entry in an answer."""
        if goal_id == self.id:
            self.is_accepted, self.progress = True, Progress(reported)


class Hand:
    """A virtual hand. The operator moves `goal`, `pose` follows at a limited speed, and `pose` is sent.

    A script sets `pose` directly. During a planned motion, `pose` only follows the tool, and is not
    sent. A `speed` replaces the top speed of the hand's mode.
    """

    def __init__(self, tool: Pose, grip: float, speed: Span | None = None) -> None:
        self._speed = speed
        self.tool = self.pose = self.goal = tool
        self.tool_grip = self.grip = grip
        self.grip_is_set = False  # by the operator or a script, since engaging
        self.mode = Mode.FREE
        self._time_left = 0.0  # s over which the way from `pose` to `goal` is still to be spread
        self.joints: tuple[float, ...] = ()  # a leader arm's joints, sent in place of `pose`
        self.clamped: tuple[str, ...] = ()
        self.at_rest = True
        self.why = ""  # `clamped` in the receiver's words
        self.reported = ""  # the `Progress` of its travel, as the receiver reports it
        self.reported_goal: int | None = None  # the id of the goal that `reported` is about
        self.travel: Travel | None = None
        self.is_braking = False  # after a travel that was cut short
        self.progress = ""  # of the latest travel, unless that was cut short
        self.has_failed = False  # whether its travel ended short of the goal, unrequested

    @property
    def is_away(self) -> bool:
        return self.travel is not None or self.is_braking

    @property
    def why_clamped(self) -> str:
        return self.why or "; ".join(_CURES.get(cause, cause) for cause in self.clamped)

    def observe(self, tool: Pose, report: ArmReport) -> None:
        """Update from the arm's `report` in an answer. `tool` is its commanded pose in the world."""
        self.at_rest = (
            tool.distance_to(self.tool) < _STILL.linear
            and tool.angle_to(self.tool) < _STILL.angular
            and abs(report.grip - self.tool_grip) < 1e-3
        )
        self.tool, self.tool_grip, self.clamped = tool, report.grip, report.clamped
        self.why, self.reported, self.reported_goal = report.why, report.travel, report.goal_id

    def start_from_tool(self) -> None:
        """Move `pose` to the tool, keeping any motion that has not been sent yet."""
        remaining = vector.subtract(self.goal.p, self.pose.p), turn_between(self.pose, self.goal)
        self.pose, self.goal = self.tool, shifted(self.tool, *remaining)
        if not self.grip_is_set:
            self.grip = self.tool_grip

    def set_grip(self, opening: float) -> None:
        self.grip, self.grip_is_set = min(1.0, max(0.0, opening)), True

    def halt(self) -> None:
        self.goal = self.pose

    def speed(self, precision: bool) -> Span:
        return _PRECISE if precision else self._speed or _SPEEDS[self.mode]

    def push(self, by: Vector, turn: Vector) -> None:
        """Move the goal by the translation `by` and the rotation `turn`, as far as the mode allows."""
        rules, axis = RULES[self.mode], self.tool.z_axis
        by = along_and_across(by, axis, bool(rules.along), bool(rules.across))
        if not rules.tilts:
            along, angle = vector.dot(turn, axis), vector.norm(turn)
            spins = rules.spins and abs(along) >= 0.5 * angle
            turn = vector.scale(axis, math.copysign(angle, along) if spins else 0.0)
        is_held_back = self.clamped and rules.across == 1.0
        if is_held_back and vector.dot(by, offset := self._offset()[0]) < -1e-9:
            # Backing away from a limit acts at once, with no slack to take up first.
            slack = vector.subtract(vector.across(offset, vector.unit(by)), offset)
            self.pose = self.goal = shifted(self.pose, slack)
        self.goal = shifted(self.goal, by, turn)

    def nudge(self, by: Vector, turn: Vector, precision: bool, duration: float) -> None:
        """Move the goal as `push` does, over `duration` seconds, and drop any excess backlog."""
        self.push(by, turn)
        self._time_left = duration
        speed, remaining = self.speed(precision), vector.subtract(self.goal.p, self.pose.p)
        reach = max(speed.linear * _BACKLOG, vector.norm(by))
        sweep = max(speed.angular * _BACKLOG, vector.norm(turn))
        remaining_turn = turn_between(self.pose, self.goal)
        self.goal = shifted(self.pose, _at_most(remaining, reach), _at_most(remaining_turn, sweep))

    def shift(self, by: Vector, turn: Vector) -> None:
        """Move both the pose and the goal at once, with no speed limit or clamp, as a tracked hand does."""
        self.pose, self.goal = shifted(self.pose, by, turn), shifted(self.goal, by, turn)

    def _followed(self, by: Vector, turn: Vector) -> tuple[Vector, Vector]:
        """Return the part of a motion that the tool follows in full in this mode."""
        rules, axis = RULES[self.mode], self.tool.z_axis
        by = along_and_across(by, axis, rules.along == 1.0, rules.across == 1.0)
        return by, along_and_across(turn, axis, rules.spins, rules.tilts)

    def _offset(self) -> tuple[Vector, Vector]:
        ahead = vector.subtract(self.pose.p, self.tool.p)
        return self._followed(ahead, turn_between(self.tool, self.pose))

    def is_far_from_tool(self) -> bool:
        return vector.norm(self._offset()[0]) > _FAR

    def advance(self, precision: bool, dt: float) -> bool:
        """Move the pose toward the goal for `dt` seconds, and return whether it changed."""
        if self.goal is self.pose:
            return False
        speed, remaining = self.speed(precision), vector.subtract(self.goal.p, self.pose.p)
        share = dt / self._time_left if self._time_left > dt else 1.0
        self._time_left -= dt
        by = _at_most(vector.scale(remaining, share), speed.linear * dt)
        turn = _at_most(vector.scale(turn_between(self.pose, self.goal), share), speed.angular * dt)
        (offset, turn_offset), (step, turn_step) = self._offset(), self._followed(by, turn)
        limit = _MAX_CLAMPED_OFFSET if self.clamped else MAX_OFFSET.linear
        ahead = vector.subtract(self.pose.p, self.tool.p)
        if _exceeds(offset, step, limit) or _exceeds(ahead, by, _MAX_SIDEWAYS_OFFSET):
            by = vector.ZERO
        if _exceeds(turn_offset, turn_step, MAX_OFFSET.angular):
            turn = vector.ZERO
        if vector.norm(by) + vector.norm(turn) < 1e-9:
            return False
        self.pose = shifted(self.pose, by, turn)
        return True
