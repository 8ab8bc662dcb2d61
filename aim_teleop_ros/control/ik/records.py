"""Fills the kernels' records of a robot's arms and torso from its profile."""

import itertools
import math

import numpy as np

from aim_teleop_ros.control.ik.arm_kernel import ARM
from aim_teleop_ros.control.ik.torso_kernel import TORSO
from aim_teleop_ros.geometry import quaternion, vector
from aim_teleop_ros.robot import Robot, model
from aim_teleop_ros.robot.kinematics import Kinematics
from aim_teleop_ros.robot.kinematics_kernel import Array

_INSIDE = 0.001  # m that the torso aims to keep within its envelope


def arm_records(robot: Robot, kinematics: Kinematics) -> Array:
    """Return an `ARM` for each arm of `robot`, in the profile's order."""
    arms, spare = np.zeros(len(robot.arms), ARM), Kinematics(robot)
    for record, arm in zip(arms, robot.arms.values(), strict=True):
        first, count = kinematics.index[arm.joints[0]], len(arm.joints)
        tool, bodies = kinematics.mount(arm.tool)[1], kinematics.bodies[first : first + count]
        slides = bodies[bodies["slides"] > 0]
        travel = np.minimum(2.0, np.maximum(-slides["lower"], slides["upper"])).sum()
        links = np.linalg.norm(bodies["origin"][1:, :3], axis=1).sum()
        record["first"], record["count"], record["tool"] = first, count, tool.p + tool.wxyz
        record["reach"] = links + vector.norm(tool.p) + travel
        record["span"], elbow = _straighten(spare, first + 1, first + count - 2)
        record["elbow"], record["straight"] = elbow, spare.q[elbow]
        record["bent"] = math.copysign(1.0, kinematics.q[elbow] - spare.q[elbow])
    return arms


def _straighten(kinematics: Kinematics, shoulder: int, wrist: int) -> tuple[float, int]:
    """Move two bodies furthest apart, and return that distance and the body whose joint matters most."""

    def apart(body: int, position: float) -> tuple[float, float]:
        kinematics.q[body] = position
        kinematics.update()
        return math.dist(kinematics.poses[shoulder, :3], kinematics.poses[wrist, :3]), position

    longest, effects = 0.0, []
    for spread, body in itertools.product((math.pi, 0.2), range(shoulder + 1, wrist + 1)):
        limits = kinematics.bodies[body]["lower"], kinematics.bodies[body]["upper"]
        positions = np.clip(kinematics.q[body] + np.linspace(-spread, spread, 21), *limits)
        tried = [apart(body, each) for each in positions]
        longest, kinematics.q[body] = max(tried)
        effects.append((longest - min(tried)[0], body))
    return longest, max(effects)[1]


def torso_record(robot: Robot, kinematics: Kinematics) -> Array:
    """Return an array of one `TORSO`. `kinematics` must be at home."""
    records = np.zeros(1, TORSO)
    if (torso := robot.profile.torso) is None:
        return records
    record, frame = records[0], kinematics.mount(model.TORSO)[1]
    record["first"], record["count"] = kinematics.index[torso.joints[0]], len(torso.joints)
    record["frame"] = frame.p + frame.wxyz
    record["linear_speed"], record["angular_speed"] = torso.linear_speed, torso.angular_speed
    root = robot.profile.placement.pose
    for bound, (number, name) in itertools.product(torso.envelope, enumerate("xyz")):
        at_home = kinematics.pose(model.TORSO).apply(bound.point)
        for limit, sign in zip(getattr(bound, name) or (), (1.0, -1.0), strict=False):
            normal = quaternion.rotate(root.wxyz, (sign * np.eye(3)[number]).tolist())
            least = sign * limit + vector.dot(root.p, normal) + _INSIDE
            least = min(least, vector.dot(at_home, normal))
            record["planes"][record["plane_count"]] = (*frame.apply(bound.point), *normal, least)
            record["plane_count"] += 1
    return records
