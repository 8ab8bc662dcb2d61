"""Capsules along a robot's bones, as thick as its simple collision shapes or else its size suggests."""

import itertools
import math

from aim_teleop_ros.geometry import Vector, vector
from aim_teleop_ros.robot.model import Robot
from aim_teleop_ros.robot.profile import Capsule


def _rounded(point: Vector) -> Vector:
    x, y, z = (round(value, 3) + 0.0 for value in point)
    return (x, y, z)


def draft_capsules(robot: Robot) -> tuple[Capsule, ...]:
    urdf = robot.urdf
    poses, capsules, shoulders = urdf.poses(robot.home), [], []
    for arm in robot.arms.values():
        links = [urdf.joints[name].child for name in arm.joints] + [arm.tool]
        bones = list(itertools.pairwise(links))
        reach = math.fsum(poses[a].distance_to(poses[b]) for a, b in bones)
        for link, onward in bones:
            radii = [shape.size[0] for shape in urdf.links[link].collisions if shape.kind != "box"]
            radius = min(max(radii, default=max(0.025, 0.05 * reach)), 0.1 * reach)
            end = poses[link].inverse().apply(poses[onward].p)
            if onward == arm.tool:  # It ends at the tool point, so that the tool can reach a table.
                radius *= 0.7
                end = vector.shorten(end, radius)
            if vector.norm(end) > radius / 2 or onward == arm.tool:
                capsules.append(Capsule(link, vector.ZERO, _rounded(end), round(radius, 3)))
        shoulders.append(poses[links[0]].p)

    # The trunk stands under the shoulders, or the pedestal under a single arm's.
    trunk = urdf.joints[next(iter(robot.arms.values())).joints[0]].parent
    top = vector.lerp(shoulders[0], shoulders[-1], 0.5)
    width = math.dist(shoulders[0], shoulders[-1])
    radius = min(0.4 * width, 0.15) if width > 0.05 else max(capsule.radius for capsule in capsules)
    bottom = (top[0], top[1], min(poses[trunk].p[2], top[2]))
    ends = [_rounded(poses[trunk].inverse().apply(point)) for point in (bottom, top)]
    return (Capsule(trunk, ends[0], ends[1], round(radius, 3)), *capsules)
