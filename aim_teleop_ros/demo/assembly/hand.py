"""Moves one arm with its tool pointing down, while keeping clear of the parts and the other arm."""

import math

from aim_teleop_ros.demo.assembly.gearbox import Gearbox
from aim_teleop_ros.demo.assembly.lanes import SIDES, Lanes
from aim_teleop_ros.demo.assembly.observer import PartObserver
from aim_teleop_ros.geometry import Pose, Vector, quaternion, vector
from aim_teleop_ros.geometry.arrival import Tolerance
from aim_teleop_ros.geometry.pose import blended, shifted
from aim_teleop_ros.link.modes import SIDEWAYS_SHARE, Mode
from aim_teleop_ros.link.terms import State
from aim_teleop_ros.senders.scripting.context import ScriptFailure, Steps

EASY_HEADING = math.radians(-70)  # of the left tool's x, with the wrist in the middle of its range
FINGERTIPS = 0.008  # m beyond the tool point
_HALF_WIDTH = 0.075  # m, of the hand with its camera
_OVER = 0.015  # m of clearance above parts
_LOWEST = 0.06  # m above the table; the tool does not move sideways below this
_REST = (0.56, 0.3)  # x and y, on the left
_SPEED, _TURN_SPEED, _LIFT_SPEED = 0.28, 1.2, 0.075  # m/s, rad/s and m/s, on average
_HEAVY_SPEED = 0.12  # m/s
_BEHIND, _CATCHING_UP = 0.006, 1.5  # m of lag to wait for, and the most seconds to wait
_UPRIGHT = math.cos(math.radians(25))
_FOLLOWED = Tolerance.of(0.02)  # the allowed tracking error; success is judged on the parts


def heading_of(tool: Pose) -> float:
    x, y, _ = quaternion.rotate(tool.wxyz, vector.X)
    return math.atan2(y, x)


def down(point: Vector, heading: float) -> Pose:
    turn = quaternion.about(vector.Z, heading)
    return Pose(point, quaternion.multiply(turn, quaternion.about(vector.X, math.pi)))


def _passes(start: Vector, end: Vector, point: Vector) -> float:
    """Return the horizontal distance from `point` to the segment from `start` to `end`."""
    way, to = ((a[0] - start[0], a[1] - start[1], 0.0) for a in (end, point))
    share = min(1.0, max(0.0, vector.dot(way, to) / (vector.dot(way, way) + 1e-12)))
    return math.dist(vector.scale(way, share), to)


class ScriptedHand:
    """The scripted operator's hand for one arm. `load` names the part that it holds, or is ""."""

    def __init__(self, arm: str, gearbox: Gearbox, observer: PartObserver, lanes: Lanes) -> None:
        self.arm, self.gearbox, self.observer = arm, gearbox, observer
        self.context = observer.context
        self._lanes, self._hand, self._side = lanes, self.context.hands[arm], SIDES[arm]
        self.easy_heading, self.load = self._side * EASY_HEADING, ""
        self.aim = self._hand.pose  # where the tool is meant to be
        self._entered = self.aim.p  # the position at which the current mode was entered

    @property
    def tool(self) -> Pose:
        return self.context.measured(self.arm)

    @property
    def table(self) -> float:
        return self.observer.parts[self.gearbox.carrier].p[2]

    @property
    def grip(self) -> float:
        return self.context.session.arm(self.arm).grip

    def put(self, aim: Pose) -> None:
        """Send `aim` as the target. In `insert` mode, undo that mode's scaling of sideways motion."""
        x, y, _ = vector.subtract(aim.p, self._entered)
        more = 1.0 / SIDEWAYS_SHARE - 1.0 if self._hand.mode == Mode.INSERT else 0.0
        self.aim, self._hand.pose = aim, shifted(aim, (more * x, more * y, 0.0))

    def enter(self, mode: Mode, wait: float = 0.1) -> Steps:
        if mode != self._hand.mode:
            self._hand.mode, self._entered = mode, self.aim.p
            self.put(self.aim)
            yield from self.context.hold(wait)

    def move(self, goal: Pose, speed: float = _SPEED, turn_speed: float = _TURN_SPEED) -> Steps:
        start, context = self.aim, self.context
        seconds = max(start.distance_to(goal) / speed, start.angle_to(goal) / turn_speed)
        for share in context.shares(math.hypot(seconds, 0.25) if seconds > 0.01 else 0.0):
            eased = (1.0 - math.cos(math.pi * share)) / 2.0
            self.put(blended(start, goal, eased))
            yield None
        self.put(goal)

    def move_to_height(self, z: float, speed: float = _LIFT_SPEED) -> Steps:
        yield from self.move(self.aim._replace(p=(*self.aim.p[:2], z)), speed)
        yield from self.context.until(lambda: abs(self.tool.p[2] - z) < _BEHIND, _CATCHING_UP)

    def settle(self) -> Steps:
        """Wait for a fresh reply from the receiver, and check that the tool reached its command."""
        context, moved = self.context, self.context.now + 0.2
        is_heard = yield from context.until(
            lambda: context.session.answered_up_to > moved and context.state == State.TRACKING
        )
        if not is_heard:
            raise ScriptFailure(f"the arms are not following (state {context.state})")
        yield from context.confirm(self.arm, _FOLLOWED)

    def set_grip(self, grip: float) -> Steps:
        self._hand.set_grip(grip)
        if abs(self.grip - grip) > 0.04:
            yield from self.context.until(lambda: abs(self.grip - grip) <= 0.04)
            yield from self.context.hold(0.15)

    def clear_height(self, to: Vector) -> float:
        """Return the lowest tool height at which the fingers and load clear every part on the way `to`."""
        gearbox, parts = self.gearbox, self.observer.parts
        reach, hangs = self._half_width, max(FINGERTIPS, self._hangs if self.load else 0.0)
        tops = [
            gearbox.span(name, pose)[1]
            for name, pose in parts.items()
            if name != self.load
            and pose.p[2] < self.table + 0.04  # A higher part is in the other gripper.
            and _passes(self.aim.p, to, pose.p) < reach + gearbox.radius(name)
        ]
        return max(self.table + _LOWEST, max(tops, default=self.table) + hangs + _OVER)

    def set_load(self, name: str, tool: Pose) -> None:
        """Record that the part `name` is held, and how far its lowest point hangs below `tool`."""
        lowest, _ = self.gearbox.span(name, self.observer.parts[name])
        self.load, self._hangs = name, tool.p[2] - lowest

    @property
    def _half_width(self) -> float:
        return max(_HALF_WIDTH, self.gearbox.radius(self.load) if self.load else 0.0)

    def _edge(self, y: float) -> float:
        return self._side * y - self._half_width

    def rise(self) -> Steps:
        if (z := self.clear_height(self.aim.p)) > self.aim.p[2] + 0.002:
            yield from self.move_to_height(z)

    def _cross(self, x: float, y: float, heading: float) -> Steps:
        yield from self.enter(Mode.FREE)
        z = self.clear_height((x, y, 0.0))
        if z > self.aim.p[2] + 0.002:
            yield from self.move_to_height(z, 0.15)
        # Large turns pass through the middle of the wrist's range, which the shorter way may leave.
        now, then = (
            math.remainder(each - self.easy_heading, math.tau)
            for each in (heading_of(self.aim), heading)
        )
        if abs(then - now) > 0.9 * math.pi:
            yield from self.move(down(self.aim.p, self.easy_heading + (now + then) / 2))
        is_heavy = self.load and self.gearbox.is_heavy(self.load)
        yield from self.move(down((x, y, z), heading), _HEAVY_SPEED if is_heavy else _SPEED)
        self._lanes.held[self.arm] = max(self._lanes.held[self.arm], self._edge(y))

    def give_way(self) -> Steps:
        """Wait for a cycle, or step aside if the other arm needs the room."""
        if (lacking := self._lanes.must_keep(self.arm) - self._lanes.held[self.arm]) > 0.0:
            x, y, _ = self.aim.p
            outside = self._lanes.held[self.arm] + lacking + self._half_width + 0.005
            y = self._side * max(self._side * y, outside)
            yield from self._cross(min(x, 0.66), y, heading_of(self.aim))
        yield None

    def wait_for_room(self, y: float) -> Steps:
        while not self._lanes.claim(self.arm, min(self._edge(y), self._edge(self.aim.p[1]))):
            yield from self.give_way()

    def go_over(self, point: Vector, heading: float) -> Steps:
        yield from self.wait_for_room(point[1])
        yield from self._cross(point[0], point[1], heading)

    def stand_back(self) -> Steps:
        """Move out of the middle of the table, where the other arm may need to work."""
        if self._side * self.aim.p[1] < 0.2:
            yield from self.go_over((_REST[0], self._side * 0.22, 0.0), heading_of(self.aim))

    def get_ready(self) -> Steps:
        """Move from any pose to one that points down over the table."""
        points_down = -self.tool.z_axis[2] > _UPRIGHT
        if points_down and self.aim.p[2] > self.table and 0.45 < self.aim.p[0] < 0.75:
            yield from self.rise()
            yield from self.move(down(self.aim.p, heading_of(self.aim)))
        else:
            rest = down((_REST[0], self._side * _REST[1], self.table + 0.16), self.easy_heading)
            yield from self.context.travel(self.arm, rest, _FOLLOWED)
            self.put(rest)
            yield from self.move(rest)
        self._lanes.held[self.arm] = self._edge(self.aim.p[1])
