"""Collects one source's measured joints by name, from however many messages they come in."""

import math
from collections import deque
from collections.abc import Mapping

from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.kinematics import Kinematics

STALE_AFTER = 0.5  # s


class JointFeed:
    def __init__(self, robot: Robot) -> None:
        self._needed, self._arms = robot.needed_joints, robot.arm_joints
        self._watched = robot.arm_joints + robot.support_joints
        # A joint that only mimics another is derived, as a simulator need not report it.
        self._uncommanded = [
            joint
            for joint in robot.urdf.joints.values()
            if joint.moves and robot.arm_moving(joint.child) is None
        ]
        self._besides_torso = [j for j in self._uncommanded if j.name not in robot.torso_joints]
        self._known = {name for name, joint in robot.urdf.joints.items() if joint.moves}
        self._oldest = self._arms_heard = -math.inf
        self._intervals = deque([0.1] * 3, maxlen=16)
        self.usual_interval = 0.1  # s between two reports of the arms
        self.times: dict[str, float] = {}
        self.positions: dict[str, float] = {}
        self.complete = False
        self.not_finite = 0  # how many values have been ignored
        self.last_not_finite = ""  # the joint of the latest

    def usable(self, positions: Mapping[str, float]) -> dict[str, float]:
        """Return those of `positions` that are finite and belong to the robot's joints."""
        kept = {}
        for name, position in positions.items():
            if name not in self._known:
                continue
            if -1e6 < position < 1e6:
                kept[name] = position
            else:
                self.not_finite += 1
                self.last_not_finite = name
        return kept

    def update(self, usable: Mapping[str, float], now: float) -> None:
        times = self.times
        self.positions.update(usable)
        times.update(dict.fromkeys(usable, now))
        self.complete = self.complete or all(name in times for name in self._needed)
        if self.complete:
            self._oldest = min([times[name] for name in self._watched])
            before, self._arms_heard = self._arms_heard, min([times[name] for name in self._arms])
            if 0.0 < self._arms_heard - before <= STALE_AFTER:
                self._intervals.append(self._arms_heard - before)
                self.usual_interval = sorted(self._intervals)[-3]  # A stall or two is not usual.

    def is_fresh(self, now: float) -> bool:
        return now - self._oldest <= STALE_AFTER

    def age(self, now: float) -> float:
        """Return the seconds since the least recent joint was reported, or 0 until all have been."""
        return now - self._oldest if self.complete else 0.0

    def overdue(self, now: float) -> float:
        """Return the seconds by which the arms' next joint state is overdue, or a negative number."""
        return now - self._arms_heard - (1.5 * self.usual_interval + 0.005)

    def lateness(self, now: float) -> float:
        """Return the seconds since the arms' next report would usually have come, or 0."""
        return min(STALE_AFTER, max(0.0, now - self._arms_heard - self.usual_interval))

    def lacking(self, now: float) -> list[str]:
        """Return the names of the joints whose states are missing or stale at `now`."""
        names = self._watched if self.complete else self._needed
        return [name for name in names if now - self.times.get(name, -math.inf) > STALE_AFTER]

    def pose_body(self, kinematics: Kinematics, is_torso_driven: bool = False) -> None:
        """Put the joints that we do not drive, such as a head's, where they were measured."""
        for joint in self._besides_torso if is_torso_driven else self._uncommanded:
            kinematics.q[kinematics.index[joint.name]] = joint.position(self.positions)
        kinematics.update()
