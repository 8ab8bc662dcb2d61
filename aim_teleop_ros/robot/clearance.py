"""Which capsules must be kept apart, and how far apart they are."""

import itertools

import numpy as np

from aim_teleop_ros.robot.clearance_kernel import (
    CAPSULE,
    PAIR,
    TABLE,
    TABLE_AT_END,
    TABLE_AT_START,
    measure,
)
from aim_teleop_ros.robot.kinematics import Kinematics
from aim_teleop_ros.robot.kinematics_kernel import Array
from aim_teleop_ros.robot.model import Robot

CLEARANCE = 0.010  # m


class Clearance:
    """Watches each arm against the other, the body, the table and its own distant links.

    A link and its neighbours overlap by design, so within an arm and against the body, capsules
    that are two joints apart or less, or too close at home, are not watched.
    """

    def __init__(self, robot: Robot, trust_home: bool = True) -> None:
        at_home = Kinematics(robot)
        capsules, table = robot.profile.capsules, robot.profile.table
        self.capsules = np.zeros(len(capsules), CAPSULE)
        for i, capsule in enumerate(capsules):
            body, offset = at_home.mount(capsule.link)
            self.capsules[i] = (
                body,
                offset.apply(capsule.start),
                offset.apply(capsule.end),
                capsule.radius,
            )
        self.table = np.array([*table.centre, *np.divide(table.size, 2)] if table else [0.0] * 6)
        self.ends = np.zeros((len(capsules), 6))

        numbers = {None: -1} | {arm_id: number for number, arm_id in enumerate(robot.arms)}
        arms = [numbers[robot.arm_moving(capsule.link)] for capsule in capsules]
        joints = [{j.name for j in robot.urdf.chains[each.link] if j.moves} for each in capsules]
        pairs = []
        for pair in itertools.combinations(range(len(capsules)), 2):
            second, first = sorted(pair, key=lambda i: arms[i])
            between = joints[first] ^ joints[second]
            neighbours = len(between) <= (2 if arms[first] == arms[second] else 1)
            if not neighbours and not between.isdisjoint(robot.arm_joints):
                pairs.append((first, second, arms[first], arms[second]))
        for first, arm in enumerate(arms):
            if table and arm >= 0:
                pairs += [
                    (first, where, arm, -1) for where in (TABLE, TABLE_AT_START, TABLE_AT_END)
                ]
        self.pairs: Array = np.zeros(len(pairs), PAIR)
        for column, name in enumerate(("first", "second", "first_arm", "second_arm")):
            self.pairs[name] = [pair[column] for pair in pairs]

        self.update(at_home)
        other = self.pairs["second_arm"]
        between_arms = (other >= 0) & (other != self.pairs["first_arm"])
        if trust_home:
            self.pairs = self.pairs[between_arms | (self.pairs["distance"] >= CLEARANCE)]

    def update(self, kinematics: Kinematics) -> None:
        measure(self.pairs, self.capsules, self.table, kinematics.poses, self.ends)

    @property
    def least(self) -> float:
        """The smallest distance at the last update, in metres."""
        return float(self.pairs["distance"].min(initial=np.inf))
