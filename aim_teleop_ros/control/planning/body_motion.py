"""Follows a plan in which the torso takes part, or the hands are linked."""

import math

import numpy as np

from aim_teleop_ros.control.ik.joint_goal import JointGoal
from aim_teleop_ros.control.planning.body_planner import BodyPlan
from aim_teleop_ros.control.planning.body_space import BodySpace
from aim_teleop_ros.control.planning.planned_motion import HEADWAY, LOOKAHEAD, OFF_PATH
from aim_teleop_ros.control.planning.planner import Plan
from aim_teleop_ros.control.planning.route import TOOL_SPEED, Route
from aim_teleop_ros.control.planning.work import Work, spend
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.robot.kinematics import pose_of_row
from aim_teleop_ros.robot.kinematics_kernel import Array

_STALL = 1.2  # s without headway; that is longer than it takes to find that a torso does not follow
_TORSO_BEHIND = 0.004  # rad behind its place on the path, at which the arms wait for the torso
_MOVED_IN = 0.005  # m by which something must be nearer than was planned, to be in the way


class BodyMotion:
    """One plan under way. Call `prepare` until it is done, and then `go` in each tick."""

    def __init__(self, body: BodySpace, plan: BodyPlan) -> None:
        self._body, self._plan, limiter = body, plan, body.limiter
        self.moves_torso = bool(np.ptp(plan.path[:, body.torso], axis=0).max(initial=0.0) > 1e-9)
        parts = [body.torso] * self.moves_torso + [body.spaces[n].joints for n in plan.moving]
        self._columns = np.concatenate([np.arange(each.start, each.stop) for each in parts])
        self._torso_count = (body.torso.stop - body.torso.start) * self.moves_torso
        self._route = Route(Plan(plan.path[:, self._columns], plan.backed), limiter.acceleration)
        steps = np.linalg.norm(np.diff(plan.path[:, self._columns], axis=0), axis=1)
        self._places = np.concatenate([[0.0], np.cumsum(steps)])  # of the plan's rows
        self._until, self._headway = math.inf, (0.0, 0.0)
        self._watching: Work[str] | None = None
        self.torso_goal: Array = None  # for this tick
        self.has_arrived = self.has_stopped = False
        self.setback = ""  # why it stops short, unless it was asked to

    def prepare(self) -> Work[None]:
        body, row = self._body, self._plan.path[0].copy()
        torso = body.limiter.world.torso[0]
        frame = pose_of_row(torso["frame"])

        def frames(joints: Array) -> list[Pose]:
            row[self._columns] = joints
            poses = [body.tool(number, row) for number in self._plan.moving]
            if self.moves_torso:
                poses.append(pose_of_row(body.suppose(0, row).poses[body.torso.stop - 1]) @ frame)
            return poses

        strictness = [(1.0, 1.0)] * len(self._plan.moving)
        if self.moves_torso:
            tops = 0.8 * torso["linear_speed"], 0.8 * torso["angular_speed"]
            strictness.append((TOOL_SPEED[0] / tops[0], TOOL_SPEED[1] / tops[1]))
        speeds = body.limiter.kinematics.bodies["speed"][self._columns]
        yield from self._route.measure(frames, speeds, np.array(strictness))

    def stop(self, setback: str = "") -> None:
        """Come to rest on the path."""
        self._until, self.setback = (
            min(self._until, self._route.stopping_place),
            self.setback or setback,
        )

    def go(self, limits: tuple[float, float], budget: float, dt: float) -> dict[int, JointGoal]:
        """Return the next `dt` seconds' goal of each arm that follows the plan, and set `torso_goal`."""
        limiter, route, count = self._body.limiter, self._route, self._torso_count
        q, speeds = limiter.kinematics.q[self._columns], limiter.speeds[self._columns]
        off = np.abs(q - route.at(route.place))
        if off.max() > OFF_PATH + route.speed * dt:
            self.has_stopped, self.setback, self.torso_goal = True, "the arms left the path", None
            return {}
        waits = count and (off[:count].max() > _TORSO_BEHIND or not limiter.moves_torso)
        goal = route.follow(q, speeds, route.place if waits else self._until, limits, dt)
        is_slow = np.abs(speeds).max() < 0.02
        is_there = route.place == route.length and np.abs(q - route.path[-1]).max() < 1e-4
        self.has_arrived |= bool(is_there and is_slow)
        self.has_stopped |= bool(is_slow and self._until < math.inf)
        if not self.has_arrived:
            self._watch(budget, dt)
        wanted: Array = limiter.kinematics.q.copy()
        wanted[self._columns] = goal.positions
        self.torso_goal = wanted[self._body.torso] if count else None
        spaces = self._body.spaces
        return {n: goal._replace(positions=wanted[spaces[n].joints]) for n in self._plan.moving}

    def _watch(self, budget: float, dt: float) -> None:
        """Stop if the motion makes no headway, or a part has moved into the path ahead."""
        route, (place, seconds) = self._route, self._headway
        self._headway = (
            (route.place, 0.0) if route.place > place + HEADWAY else (place, seconds + dt)
        )
        if seconds > _STALL:
            self.stop("the robot makes no headway")
        self._watching = self._watching or self._look_ahead()
        is_done, name = spend(self._watching, budget)
        if is_done:
            self._watching = None
        if name:
            self.stop(f"{name} keeps coming into the way")

    def _look_ahead(self) -> Work[str]:
        route, plan = self._route, self._plan
        first, last = np.searchsorted(self._places, (route.place, route.stopping_place + LOOKAHEAD))
        for row in plan.path[max(first, plan.backed) : last : 2]:
            if name := (yield from self._body.bars_way(row, plan.ends, _MOVED_IN)):
                return name
        return ""
