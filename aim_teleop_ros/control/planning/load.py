"""Finding the parts that move with a held part, and the capsules that enclose them all."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aim_teleop_ros.geometry import IDENTITY, Pose, Vector, quaternion, vector
from aim_teleop_ros.robot import convex
from aim_teleop_ros.robot.clearance import MOST_HELD
from aim_teleop_ros.robot.kinematics_kernel import Array
from aim_teleop_ros.scene.model import Outline

_RESTS = 0.005  # m over a part, within which another stands on it


class Load(NamedTuple):
    """A held part, with whatever moves with it."""

    parts: list[int]
    size: Array  # m along each of the held part's axes
    capsules: list[tuple[Vector, Vector, float]]  # the ends and the radius of each


def find_load(
    parts: Sequence[Outline], poses: Sequence[Pose | None], held: int, frame_from_held: Pose
) -> Load:
    """Return the part with the index `held`, with each part that is joined to or stands on one of the load.

    `poses` are in the world, and are None for parts that have not been seen.
    """
    others = {index: pose for index, pose in enumerate(poses) if pose and index != held}
    carried, bounds = [(held, held_pose := poses[held] or IDENTITY)], parts[held].bounds
    for support, support_pose in carried:  # The list grows, up to the top of a stack.
        for index, pose in list(others.items()):
            if _rides_on(parts[index], pose, parts[support], support_pose):
                carried.append((index, others.pop(index)))
                corners = convex.moved(held_pose.inverse() @ pose, parts[index].corners)
                both = np.concatenate([bounds, corners])
                bounds = np.array([both.min(axis=0), both.max(axis=0)])
    capsules = _enclosing_capsules(bounds, frame_from_held)
    return Load([index for index, _ in carried], bounds[1] - bounds[0], capsules)


def _rides_on(part: Outline, pose: Pose, support: Outline, support_pose: Pose) -> bool:
    """Return whether `part` is joined to `support`, or stands on one of its solids or across its top."""
    if part.fixed:
        return part.joint is not None and part.joint.parent == support.name
    if pose.distance_to(support_pose) > support.radius + part.radius:
        return False
    support_from_world = support_pose.inverse()
    support_from_part = support_from_world @ pose
    # The support may lie on any side, so heights are taken along whichever of its axes is most upright.
    up = quaternion.rotate(support_from_world.wxyz, vector.Z)
    axis = max(range(3), key=lambda each: abs(up[each]))
    sign, level = math.copysign(1.0, up[axis]), [each for each in range(3) if each != axis]
    centre, (low, high) = support_from_part.apply(part.centre), support.bounds.tolist()
    is_above = sign * centre[axis] > min(sign * low[axis], sign * high[axis])
    if not (is_above and all(low[each] < centre[each] < high[each] for each in level)):
        return False
    boxes = np.concatenate([support.solid_bounds, support.bounds[None]])
    is_under = ((boxes[:, 0] < centre) & (centre < boxes[:, 1]))[:, level].all(axis=1)
    lows, tops = np.sort(sign * boxes[:, :, axis], axis=1).T
    lows[-1] = tops[-1] - _RESTS  # A part within the whole support's outline may be in a hole.
    bottom = (sign * convex.moved(support_from_part, part.corners)[:, axis]).min()
    middle = sign * centre[axis]
    return bool((is_under & (lows < bottom) & (bottom < tops + _RESTS) & (tops < middle)).any())


def _enclosing_capsules(bounds: Array, frame_from_part: Pose) -> list[tuple[Vector, Vector, float]]:
    """Return the ends and the radius of capsules that lie side by side along a part's `bounds`."""
    low, high = bounds
    size, capsules = high - low, []
    thin, wide, long = np.argsort(size, kind="stable")
    count = min(MOST_HELD, math.ceil(size[wide] / max(size[thin], 1e-6)))
    radius = math.hypot(size[thin], size[wide] / count) / 2.0
    for i in range(count):
        ends = np.array([(low + high) / 2.0] * 2)
        ends[:, wide] = low[wide] + size[wide] * (i + 0.5) / count
        ends[:, long] = low[long], high[long]
        start, end = (frame_from_part.apply(tuple(each)) for each in ends.tolist())
        capsules.append((start, end, radius))
    return capsules
