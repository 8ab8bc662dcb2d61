"""Combines the links that each arm joint moves into one rigid body, for computing gravity loads."""

from collections.abc import Sequence

import numpy as np

from aim_teleop_ros.geometry import quaternion, vector
from aim_teleop_ros.robot.kinematics import Kinematics, pose_of_row
from aim_teleop_ros.robot.kinematics_kernel import Array
from aim_teleop_ros.robot.model import Robot

# In the body's frame: kg, m, and kg m^2 about the centre.
LUMP = np.dtype([("mass", "f8"), ("centre", "f8", 3), ("inertia", "f8", (3, 3))])


def _of_point(mass: float, at: Array) -> Array:
    return mass * (at @ at * np.eye(3) - np.outer(at, at))


def lumps(robot: Robot, kinematics: Kinematics) -> Array:
    """Return the mass properties of each body in `kinematics`. Fingers count as part of the wrist."""
    urdf, result = robot.urdf, np.zeros(len(kinematics.bodies), LUMP)
    poses = urdf.poses(robot.home)
    for name, link in urdf.links.items():
        carriers = [joint for joint in urdf.chains[name] if joint.name in robot.arm_joints]
        if not carriers:
            continue
        lump = result[kinematics.index[carriers[-1].name]]
        world_from_body = poses[carriers[-1].child]
        p, wxyz = world_from_body.inverse() @ poses[name] @ link.link_from_inertia
        xx, yy, zz, xy, xz, yz = link.inertia
        turn, centre = np.array(quaternion.to_matrix(wxyz)), np.array(p)
        lump["mass"] += link.mass
        lump["centre"] += link.mass * centre
        lump["inertia"] += turn @ [[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]] @ turn.T
        lump["inertia"] += _of_point(link.mass, centre)
    for lump in result:
        if lump["mass"] > 0.0:
            lump["centre"] /= lump["mass"]
            lump["inertia"] -= _of_point(lump["mass"], lump["centre"])
    return result


def weight_moments(kinematics: Kinematics, masses: Array, joints: Sequence[str]) -> list[float]:
    """Return each joint's gravity load divided by g, in kg m, or in kg for a prismatic joint."""
    moments, mass, weighted = [], 0.0, vector.ZERO
    for i in reversed([kinematics.index[name] for name in joints]):
        pose, body, lump = pose_of_row(kinematics.poses[i]), kinematics.bodies[i], masses[i]
        mass += float(lump["mass"])
        centre = pose.apply(lump["centre"].tolist())
        weighted = vector.add(weighted, vector.scale(centre, float(lump["mass"])))
        axis = quaternion.rotate(pose.wxyz, body["axis"].tolist())
        lever = vector.subtract(weighted, vector.scale(pose.p, mass))
        moments.append(mass * axis[2] if body["slides"] else vector.cross(axis, lever)[2])
    return moments[::-1]
