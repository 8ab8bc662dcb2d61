"""Adds capsules for the parts of an arm or a torso that its profile's capsules do not enclose.

Control knows a link only by its capsules, so a shape outside them could touch an obstacle unseen.
"""

import functools
import os

import msgspec
import numpy as np
from msgspec.structs import replace

from aim_teleop_ros.robot import convex, cutting
from aim_teleop_ros.robot.drafting.capsules import Drafter
from aim_teleop_ros.robot.drafting.fitting import Fit
from aim_teleop_ros.robot.mesh_files import cached
from aim_teleop_ros.robot.model import Robot
from aim_teleop_ros.robot.profile import Capsule

TOLERANCE = 0.001  # m by which a shape may stick out; the least clearance is twice this
_SAMPLES = 2000  # points on a body's surface, besides its corners
_POSTURES = np.linspace(0.0, 1.0, 7)  # shares of each joint's range
_found: dict[bytes, tuple[Capsule, ...]] = {}


def with_complete_capsules(robot: Robot) -> Robot:
    """Return `robot` with capsules that enclose every link of its arms and torso, and all that fingers sweep.

    The added capsules are kept from the table and obstacles, but not from the robot itself. They
    are cached, so meshes are read only the first time.
    """
    files = sorted({each.file for each in robot.urdf.shapes if os.path.isfile(each.file)})
    versions = [(file, os.path.getsize(file), os.path.getmtime(file)) for file in files]
    key = msgspec.json.encode([robot.profile, robot.urdf.text, versions])
    if key not in _found:
        (stored,) = cached(
            ("added capsules", key), functools.partial(_encoded_missing_capsules, robot)
        )
        _found[key] = msgspec.json.decode(stored.tobytes(), type=tuple[Capsule, ...])
    if not _found[key]:
        return robot
    return Robot(replace(robot.profile, capsules=robot.profile.capsules + _found[key]), robot.urdf)


def _encoded_missing_capsules(robot: Robot) -> list[np.ndarray]:
    drafter, missing = Drafter(robot), []
    for arm_id, arm in robot.arms.items():
        *bodies, palm = drafter.links(arm)
        # A linkage's other links are moved by the arm without being among its joints' children.
        bodies += [body for body in drafter.arm_bodies(arm_id) if body not in bodies]
        missing += _around_unenclosed(drafter, arm.joints, bodies)
        if len(hand := drafter.hand_surface(arm)) and not _is_enclosed(
            robot, arm.joints, palm, hand
        ):
            missing += drafter.hand(arm)
        for bone in drafter.bones(arm):
            axis = np.linspace(bone.start, bone.end, 5)
            if _distances_outside(robot, robot.home, bone.link, axis[1:-1]).max() > 0.0:
                missing.append(bone)
    missing += _around_unenclosed(drafter, robot.torso_joints, drafter.torso_bodies())
    missing = [replace(capsule, self_collision=False) for capsule in missing]
    return [np.frombuffer(msgspec.json.encode(missing), np.uint8)]


def _around_unenclosed(
    drafter: Drafter, group: tuple[str, ...], bodies: list[str]
) -> list[Capsule]:
    """Return capsules for each of `bodies` that sticks out in some posture of the joints in `group`."""
    return [
        capsule
        for body in filter(drafter.skeleton.has_shapes, bodies)
        if not _is_enclosed(drafter.robot, group, body, drafter.surface(body, body, drafter.poses))
        for capsule in drafter.around([body], 1)
    ]


def _is_enclosed(robot: Robot, group: tuple[str, ...], body: str, surface: np.ndarray) -> bool:
    """Return whether `surface`, in `body`'s frame, stays inside the capsules as `group` moves."""
    points = np.concatenate([surface.reshape(-1, 3), cutting.sample(surface, _SAMPLES)[0]])
    joints = [robot.urdf.joints[name] for name in group]
    for share in _POSTURES:
        posture = {
            j.name: float(np.interp(share, (0, 1), np.clip((j.lower, j.upper), -np.pi, np.pi)))
            for j in joints
        }
        if _distances_outside(robot, robot.home | posture, body, points).max() > TOLERANCE:
            return False
    return True


def _distances_outside(
    robot: Robot, positions: dict[str, float], link: str, points: np.ndarray
) -> np.ndarray:
    """Return how far each point, in `link`'s frame, is outside all capsules of its arm, or of the body."""
    poses, arm_id = robot.urdf.poses(positions), robot.arm_moving(link)
    in_world, outside = convex.moved(poses[link], points), np.full(len(points), np.inf)
    for each in robot.profile.capsules:
        if robot.arm_moving(each.link) == arm_id:
            start, end = convex.moved(poses[each.link], np.array([each.start, each.end]))
            outside = np.minimum(outside, Fit(start, end, 0.0).distances(in_world) - each.radius)
    return outside
