"""A robot's moving joints as the arrays that the kernels work on."""

import copy
import math
from collections.abc import Mapping

import numpy as np

from aim_teleop_ros.geometry import IDENTITY, Pose, vector
from aim_teleop_ros.robot.kinematics_kernel import BODY, Array, forward
from aim_teleop_ros.robot.model import Robot
from aim_teleop_ros.robot.urdf import Joint


def pose_of_row(row: Array) -> Pose:
    """Return the pose that the kernels keep as a row of seven numbers."""
    numbers = tuple(row.tolist())
    return Pose(numbers[:3], numbers[3:])


class Kinematics:
    """The joint positions `q` of `robot`, and the `poses` of its bodies at those positions.

    The joints that carry the arms come directly before the arms' own, so any group is one slice.
    """

    def __init__(self, robot: Robot) -> None:
        self._urdf = urdf = robot.urdf
        moving = [joint for joint in urdf.joints.values() if joint.moves]
        carriers = {j.name for arm in robot.arms.values() for j in urdf.chains[arm.tool]}
        order = {name: (2, i) for i, name in enumerate(robot.arm_joints)}
        for joint in moving:
            is_carried = any(j.moves and j.name in carriers for j in urdf.chains[joint.child])
            order.setdefault(joint.name, (1 if joint.name in carriers else 3 * is_carried, 0))
        self._joints = sorted(moving, key=lambda joint: order[joint.name])
        self.index = {joint.name: i for i, joint in enumerate(self._joints, start=1)}
        self._mounts: dict[str, tuple[int, Pose]] = {}

        self.bodies: Array = np.zeros(len(self._joints) + 1, BODY)
        speed, torso = robot.profile.limits.joint_speed, robot.profile.torso
        for i, joint in enumerate(self._joints, start=1):
            parent, offset = self.mount(joint.parent)
            origin, top = offset @ joint.origin, speed
            if torso and joint.name in torso.joints:
                # The torso stops from its top speed in the same time as an arm does.
                top = min(
                    top, torso.linear_speed if joint.kind == "prismatic" else torso.angular_speed
                )
            self.bodies[i] = (
                parent,
                joint.kind == "prismatic",
                origin.p + origin.wxyz,
                joint.axis,
                joint.lower,
                joint.upper,
                min(joint.speed, top),
                top / speed,
                1.0 if joint.kind == "prismatic" else self._reach(robot, joint),
            )
        self.q = np.zeros(len(self.bodies))
        self.poses = np.zeros((len(self.bodies), 7))
        self.poses[0, 3] = 1.0
        self.set(robot.home)

    def _reach(self, robot: Robot, joint: Joint) -> float:
        """Return an upper bound on the metres from `joint` to any tool or capsule that it moves."""
        points = [(arm.tool, 0.0) for arm in robot.arms.values()]
        for capsule in robot.profile.capsules:
            points.append((capsule.link, max(vector.norm(capsule.start), vector.norm(capsule.end))))
        reach, depth = 0.0, len(self._urdf.chains[joint.child])
        for link, extent in points:
            chain = self._urdf.chains[link]
            if len(chain) >= depth and chain[depth - 1].name == joint.name:
                beyond = chain[depth:]
                travel = sum(
                    min(2.0, max(-j.lower, j.upper)) for j in beyond if j.kind == "prismatic"
                )
                reach = max(
                    reach, extent + travel + math.fsum(vector.norm(j.origin.p) for j in beyond)
                )
        return reach

    def mount(self, link: str) -> tuple[int, Pose]:
        """Return the index of the body that `link` is fixed to, and `body_from_link`."""
        if link not in self._mounts:
            joint, offset = self._urdf.mount_of(link)
            self._mounts[link] = (self.index[joint.name] if joint else 0, offset)
        return self._mounts[link]

    def set(self, positions: Mapping[str, float]) -> None:
        """Move to `positions`. Joints left out are at 0, or follow what they mimic."""
        self.q[1:] = [joint.position(positions) for joint in self._joints]
        self.update()

    def moved(self, positions: Mapping[str, float]) -> "Kinematics":
        """Return a copy of these kinematics with some joints at other `positions`."""
        other = copy.copy(self)
        other.q, other.poses = self.q.copy(), self.poses.copy()
        other.q[[self.index[name] for name in positions]] = list(positions.values())
        other.update()
        return other

    def update(self) -> None:
        """Bring `poses` into line with `q`."""
        forward(self.bodies, self.q, 1, self.poses)

    def pose(self, link: str) -> Pose:
        """Return `world_from_link`."""
        body, offset = self.mount(link)
        world_from_body = pose_of_row(self.poses[body])
        return world_from_body if offset == IDENTITY else world_from_body @ offset
