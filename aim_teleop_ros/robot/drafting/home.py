"""Finds a home pose that is well conditioned, clear of limits and obstacles, with the tools in front."""

import math
import random

import numpy as np

from aim_teleop_ros.geometry import vector
from aim_teleop_ros.robot.clearance import Clearance
from aim_teleop_ros.robot.kinematics import Kinematics
from aim_teleop_ros.robot.kinematics_kernel import Array
from aim_teleop_ros.robot.model import Robot

_TRIES = 2000
_STARTS = 8  # Several are refined, because the best random pose often has a wound-up joint.


class _PoseCost:
    def __init__(self, robot: Robot, arm_id: str, home: dict[str, float]) -> None:
        self._arm, self._home = robot.arms[arm_id], home
        self._kinematics, self._clearance = Kinematics(robot), Clearance(robot, trust_home=False)
        self.joints = [robot.urdf.joints[name] for name in self._arm.joints]
        self.spans = [
            (max(j.lower, min(-math.pi, j.upper - 1)), min(j.upper, max(math.pi, j.lower + 1)))
            for j in self.joints
        ]
        self._middle = [(low + high) / 2 for low, high in self.spans]
        self._side = 0.0 if len(robot.arms) == 1 else 1.0 if arm_id == "L" else -1.0

    def cost(self, positions: list[float]) -> float:
        kinematics = self._kinematics
        kinematics.set(self._home | dict(zip(self._arm.joints, positions, strict=True)))
        self._clearance.update(kinematics)
        tool = kinematics.pose(self._arm.tool)
        frames = [kinematics.pose(j.child) for j in self.joints]
        points = [frame.p for frame in frames] + [tool.p]
        reach = math.fsum(map(math.dist, points, points[1:]))
        columns = []
        for joint, frame in zip(self.joints, frames, strict=True):
            axis = vector.subtract(frame.apply(joint.axis), frame.p)
            moved = vector.scale(vector.cross(axis, vector.subtract(tool.p, frame.p)), 1.0 / reach)
            slides = joint.kind == "prismatic"
            columns.append(axis + vector.ZERO if slides else moved + vector.scale(axis, 0.3))
        weakest = np.linalg.svd(columns, compute_uv=False)[min(5, len(columns) - 1)]

        # A humanoid holds its hands forward, below the shoulder; an arm on a table points down.
        offset = (0.55, 0.1 * self._side, -0.3) if self._side else (0.5, 0.0, 0.15)
        aim = vector.X if self._side else (0.0, 0.0, -1.0)
        place = vector.add(points[0], vector.scale(offset, reach))
        elbow_height = max(point[2] for point in points[2:-2]) - tool.p[2]
        pairs = zip(self.joints, positions, strict=True)
        margins = [min(q - joint.lower, joint.upper - q) for joint, q in pairs]
        # A single arm usually stands on its table, so every link must stay well above its base.
        capsules: Array = self._clearance.capsules
        ends = self._clearance.ends
        lowest = np.minimum(ends[:, 2], ends[:, 5]) - capsules["radius"]
        too_low = 0.0 if self._side else np.maximum(0.0, 0.04 - lowest[capsules["arm"] >= 0]).sum()
        return float(
            3.0 * math.dist(tool.p, place) / reach
            - 0.5 * vector.dot(tool.z_axis, aim)
            - 6.0 * weakest
            - (0.0 if self._side else min(elbow_height / reach, 0.3))
            + (0.0 if self._side else 4.0 * max(0.0, -_elbow_rise(points) / reach))
            + 20.0 * too_low
            + 2.0 * sum(max(0.0, 0.6 - margin) for margin in margins)
            + 0.04 * math.dist(positions, self._middle) ** 2
            + 20.0 * np.maximum(0.0, 0.04 - self._clearance.pairs["distance"]).sum()
        )


def _elbow_rise(points: list[vector.Vector]) -> float:
    """Return how far the elbow is above the straight line from the shoulder to the wrist."""
    shoulder, wrist = points[1], points[-3]
    way = vector.subtract(wrist, shoulder)
    if vector.norm(way) < 1e-6:
        return 0.0
    bends = [vector.across(vector.subtract(p, shoulder), vector.unit(way)) for p in points[2:-3]]
    return max(bends, key=vector.norm, default=vector.ZERO)[2]


def _improved(
    judge: _PoseCost, best: list[float], chance: random.Random, tries: int
) -> list[float]:
    lowest = judge.cost(best)
    for attempt in range(tries):
        spread = 0.6 * 0.05 ** (attempt / tries)
        trial = [
            min(high, max(low, chance.gauss(q, spread))) if chance.random() < 0.5 else q
            for q, (low, high) in zip(best, judge.spans, strict=True)
        ]
        if (cost := judge.cost(trial)) < lowest:
            best, lowest = trial, cost
    return best


def draft_home(robot: Robot) -> dict[str, float]:
    """Return home joint positions from a seeded random search, so the result is repeatable."""
    home: dict[str, float] = {}
    for arm_id, arm in robot.arms.items():
        judge, chance = _PoseCost(robot, arm_id, robot.home | home), random.Random(0)
        tried = ([chance.triangular(*span) for span in judge.spans] for _ in range(_TRIES))
        starts = sorted(tried, key=judge.cost)[:_STARTS]
        best = min((_improved(judge, each, chance, _TRIES // 5) for each in starts), key=judge.cost)
        best = _improved(judge, best, chance, _TRIES // 2)
        for name, q, (low, high) in zip(arm.joints, best, judge.spans, strict=True):
            home[name] = min(high, max(low, round(q, 2) + 0.0))
    return home
