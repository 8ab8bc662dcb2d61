"""One arm's planned motion to one pose, including giving way to the other arm and planning again."""

import math
from collections.abc import Callable

import numpy as np

from aim_teleop_ros.control.ik.joint_goal import JointGoal
from aim_teleop_ros.control.planning.backing import Grip, attach_held_part
from aim_teleop_ros.control.planning.planner import Planner, is_near
from aim_teleop_ros.control.planning.postures import MET, Postures
from aim_teleop_ros.control.planning.route import Route
from aim_teleop_ros.control.planning.space import Rule, Space
from aim_teleop_ros.control.planning.work import NoPath, Work, spend
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.link.terms import Progress
from aim_teleop_ros.robot.clearance import CLEARANCE
from aim_teleop_ros.robot.kinematics import pose_of_row
from aim_teleop_ros.robot.kinematics_kernel import Array

CHANGED = (0.01, 0.05)  # m and rad; a goal that moves less is made up for on arrival
PATIENCE = 1.4  # s of planning, after which there is taken to be no way
PASSING_ROOM = 0.03  # m beyond the clearance, from where the other arm has yet to go
LOOKAHEAD = 0.4  # rad beyond where it could stop, that are watched for what has moved
STALL = 0.6  # s without headway, after which it plans again
SETBACKS = 3  # plans in a row that get nowhere, after which it gives up
HEADWAY = 0.002  # rad
OFF_PATH = 0.1  # rad from the path


class PlannedMotion:
    """A motion to one goal. At any time it has a `route`, has a `failure`, or is being planned."""

    def __init__(
        self, space: Space, postures: Postures, home: Array, goal: Pose, grip: Callable[[], Grip]
    ) -> None:
        self.space, self._postures, self._home, self._grip = space, postures, home, grip
        self._goal, self._aimed = goal, (goal, self._from_base(goal))
        self.may_give = False  # see `Planner.to_pose`
        self.route: Route | None = None
        self.failure: NoPath | None = None
        self.why = ""  # there is no path; it stands while another try is made
        self.is_stopping = self.is_aside = self.has_arrived = False
        self.leader: Route | None = None  # the other arm's, which has the right of way
        self.asides = 0
        self.waited = 0.0  # s for a plan
        self._work: Work[None] | None = None
        self._make_way_for: tuple[slice, Array] | None = None
        self._gates: list[
            tuple[float, float]
        ] = []  # pairs of the leader's place and ours, at which we wait
        self._watch: Rule | None = None
        self._watching: Work[str] | None = None
        self._plans = self._setbacks = 0
        self._headway = (0.0, 0.0)  # a place, and the seconds since it was there
        self._until = math.inf
        self._waits = False

    @property
    def progress(self) -> Progress:
        if self.why:
            return Progress.NO_PATH
        if self.has_arrived:
            return Progress.ARRIVED
        return Progress.MOVING if self.route and not self._waits else Progress.PLANNING

    @property
    def is_planning(self) -> bool:
        return self.route is None and self.failure is None

    @property
    def is_under_way(self) -> bool:
        return self.route is not None and not self.has_arrived

    @property
    def _is_carried(self) -> bool:
        return bool(self.space.limiter.arms[self.space.number]["is_carried"])

    def start_again(self, waited: float = 0.0) -> None:
        """Plan afresh, once the arm has come to rest."""
        self.failure, self._work, self._make_way_for, self.waited = None, None, None, waited
        if self.route and self.is_under_way:
            self.is_stopping, self._until = True, min(self._until, self.route.stopping_place)
        else:
            self.route, self.has_arrived = None, False

    def _drop_route(self) -> None:
        self.route, self.is_stopping = None, False
        self.start_again()

    def _from_base(self, pose: Pose) -> Pose:
        limiter = self.space.limiter
        if self._is_carried:
            return pose  # A driven torso is taken to be where it is commanded, which has no noise.
        base = limiter.kinematics.bodies[self.space.joints.start]["parent"]
        return pose_of_row(limiter.kinematics.poses[base]).inverse() @ pose

    def aim(self, goal: Pose) -> bool:
        """Set this tick's `goal`, and return whether it is a new one.

        Noise in the torso moves a goal either in the world or relative to the arm's base, but not both.
        """
        self._goal, from_base = goal, self._from_base(goal)
        is_same = is_near(from_base, self._aimed[1], CHANGED)
        if is_same and self.has_arrived:
            is_same = is_near(goal, self._aimed[0], MET) or is_near(from_base, self._aimed[1], MET)
        if not is_same:
            self._aimed, self.why, self.asides, self._setbacks = (goal, from_base), "", 0, 0
            self.start_again()
        return not is_same

    def step_aside(self, joints: slice, wanted: Array) -> None:
        """Plan to make room first, so that the arm with those `joints` can reach the posture `wanted`."""
        self.start_again()
        self._make_way_for = joints, wanted
        self.asides += 1

    def plan(self, budget: float, other: "PlannedMotion | None") -> None:
        """Do as much planning as `budget` allows, keeping clear of the `other` arm's motion."""
        if self._work is None:
            if self.space.limiter.speeds[self.space.joints].any():
                return
            self._work = self._planning(other if other and other.is_under_way else None)
        try:
            if spend(self._work, budget)[0]:
                self._work = None
        except NoPath as failure:
            self._work, self.failure = None, failure.with_traceback(None)

    def _planning(self, other: "PlannedMotion | None") -> Work[None]:
        space, leader = self.space, other.route if other else None
        yield from space.surroundings.look()
        space.look()
        start = space.q[space.joints].copy()
        self._aimed = self._goal, self._from_base(self._goal)
        grip = self._grip()
        yield from attach_held_part(space, start, grip)
        if other and leader:
            space.suppose(other.space.joints, leader.path[-1])
        self._plans += 1
        planner = Planner(
            space, self._postures, start, grip, self._plans, lambda: self.waited > PATIENCE
        )
        if self._make_way_for:
            plan = yield from planner.aside(*self._make_way_for)
        else:
            plan = yield from planner.to_pose(self._aimed[0], self._home, self.may_give)
        route = Route(plan, space.limiter.acceleration)
        yield from route.measure(lambda row: [space.tool(row)], space.bodies["speed"][space.joints])

        # Only what can move need be watched on the way, and only for coming nearer than planned.
        room = np.full(space.watched.shape, -np.inf)
        room[:, space.parts] = room[:, space.other_arm] = CLEARANCE
        for end in (plan.path[plan.backed], plan.path[-1]):
            room = np.minimum(room, (yield from space.gaps(end)))
        self._watch = space.rule(np.where(space.watched, room - 0.002, -np.inf))
        yield space.table_cost
        self._gates = (
            (yield from self._find_gates(route, other, leader)) if other and leader else []
        )
        self.route, self.leader, self.why = route, leader, ""
        self.is_aside, self.is_stopping = self._make_way_for is not None, False
        self._until, self._headway, self._watching = math.inf, (0.0, 0.0), None

    def _find_gates(
        self, route: Route, other: "PlannedMotion", leader: Route
    ) -> Work[list[tuple[float, float]]]:
        """Return the places along `route` at which the arm must wait for the `leader` to pass."""
        space, room = self.space, np.full(self.space.watched.shape, -np.inf)
        room[:, space.other_arm] = CLEARANCE + PASSING_ROOM + other.space.held_size
        rule = space.rule(np.where(space.watched, room, -np.inf))
        yield space.table_cost
        gates, clear, last = [], math.inf, len(leader.path) - 1
        for row in range(last, max(0, int(leader.row_at(leader.place))) - 1, -1):
            space.suppose(other.space.joints, leader.path[row])
            at, hit = yield from space.sweep(route.path, rule, until=clear)
            if hit:
                clear = at
                gates.append((leader.places[min(row + 1, last)], route.place_at(at)))
        return gates

    def _gate(self) -> float:
        while self._gates and (self.leader is None or self.leader.place > self._gates[-1][0]):
            self._gates.pop()
        return self._gates[-1][1] if self._gates else math.inf

    def go(self, limits: tuple[float, float], dt: float) -> JointGoal | None:
        """Return the arm's goal for the next `dt` seconds within the speed `limits`, if it has a route."""
        if (route := self.route) is None or (self.has_arrived and self._is_carried):
            return None  # Without a goal, the arm keeps its tool still wherever the torso goes.
        limiter, joints = self.space.limiter, self.space.joints
        q, speeds = limiter.kinematics.q[joints], limiter.speeds[joints]
        if np.abs(q - route.at(route.place)).max() > OFF_PATH + route.speed * dt:
            self._drop_route()
            return None
        gate = self._gate()
        goal = route.follow(q, speeds, min(gate, self._until), limits, dt)
        is_slow = np.abs(speeds).max() < 0.02
        self._waits = is_slow and gate - route.place < HEADWAY
        is_there = route.place == route.length and np.abs(q - route.path[-1]).max() < 1e-4
        if is_slow and (self.is_stopping or (is_there and self.is_aside)):
            self._drop_route()
            return None
        self.has_arrived |= bool(is_there and is_slow)
        place, seconds = self._headway
        if route.place > place + HEADWAY or self._waits or self.has_arrived:
            self._headway = route.place, 0.0
        else:
            self._headway = place, seconds + dt
            if seconds > STALL and not self.is_stopping:
                self._set_back(route, "the arm makes no headway")
        return goal

    def watch(self, budget: float) -> None:
        """Spend `budget` on checking whether anything has moved into the path ahead."""
        if self.route is None or self.has_arrived or self.is_stopping:
            return
        self._watching = self._watching or self._look_ahead(self.route)
        is_done, name = spend(self._watching, budget)
        if is_done:
            self._watching = None
        if name:
            self._set_back(self.route, f"{name} keeps coming into the way")

    def _look_ahead(self, route: Route) -> Work[str]:
        at = max(route.place, route.backed)
        until = min(route.stopping_place + LOOKAHEAD, self._gate())
        if self._watch is None or until <= at:
            return ""
        self.space.look()
        rows = route.row_at(at), route.row_at(until)
        _, hit = yield from self.space.sweep(route.path, self._watch, *rows)
        return self.space.names(hit)[1] if hit else ""

    def _set_back(self, route: Route, why: str) -> None:
        self._setbacks = 1 if route.place > 0.1 else self._setbacks + 1
        self.start_again()
        if self._setbacks > SETBACKS:
            self._drop_route()
            self.failure, self._setbacks = NoPath(why), 0
