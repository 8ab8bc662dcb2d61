"""The robot's measured joints, read by name from however many messages they come in."""

import math
from collections.abc import Mapping

from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.kinematics import Kinematics

STALE_AFTER = 0.5  # s


class JointFeed:
    def __init__(self, robot: Robot) -> None:
        self._needed = robot.needed_joints
        self._watched = robot.arm_joints + robot.support_joints
        # A joint that only mimics another is derived, as a simulator need not report it.
        self._uncommanded = [
            joint
            for joint in robot.urdf.joints.values()
            if joint.moves and robot.arm_moving(joint.child) is None
        ]
        self._known = {name for name, joint in robot.urdf.joints.items() if joint.moves}
        self._times: dict[str, float] = {}
        self._oldest = -math.inf
        self.positions: dict[str, float] = {}
        self.complete = False
        self.not_finite = 0  # how many values have been ignored
        self.last_not_finite = ""  # the joint of the latest

    def update(self, positions: Mapping[str, float], now: float) -> None:
        for name, position in positions.items():
            if name not in self._known:
                continue
            if -1e6 < position < 1e6:
                self.positions[name], self._times[name] = position, now
            else:
                self.not_finite += 1
                self.last_not_finite = name
        self.complete = self.complete or all(name in self._times for name in self._needed)
        if self.complete:
            self._oldest = min([self._times[name] for name in self._watched])

    def is_fresh(self, now: float) -> bool:
        return now - self._oldest <= STALE_AFTER

    def lacking(self, now: float) -> list[str]:
        """The joints that are being waited for."""
        names = self._watched if self.complete else self._needed
        return [name for name in names if now - self._times.get(name, -math.inf) > STALE_AFTER]

    def pose_body(self, kinematics: Kinematics) -> None:
        """Put the joints that no arm moves, such as the torso's, where they were measured."""
        for joint in self._uncommanded:
            kinematics.q[kinematics.index[joint.name]] = joint.position(self.positions)
        kinematics.update()
