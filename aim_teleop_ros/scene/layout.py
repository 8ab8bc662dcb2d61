"""Computes the parts' starting poses for each random seed, without overlaps."""

import math
import random
from statistics import median

import numpy as np

from aim_teleop_ros.geometry import Pose, quaternion, vector
from aim_teleop_ros.robot import convex
from aim_teleop_ros.scene.model import Body, Scatter, Scene
from aim_teleop_ros.scene.state import SceneState

SUNK = 0.001  # m of overlap that is tolerated, because numbers in files are rounded
_TRIES = 50


def layout(scene: Scene, seed: int = 0) -> SceneState:
    """Return the scene's starting state for `seed`.

    Seed 0 gives the poses in the scene file. A part also keeps that pose if no free place is found.
    """
    chance, moving = random.Random(seed), (*scene.parts, *scene.mounts)
    poses = SceneState({each.name: each.pose for each in moving})
    for part in sorted(moving, key=lambda each: bool(each.scatter and each.scatter.follows)):
        carried = _carried_by(scene, part)
        for _ in range(_TRIES if seed and part.scatter else 0):
            pose = _scattered(poses[part.name], part.scatter or Scatter(), chance)
            motion = pose @ poses[part.name].inverse()
            moved = poses | {each.name: motion @ poses[each.name] for each in carried}
            moved |= {part.name: pose}
            overlaps = (first_overlap(scene, each, moved) for each in (part, *carried))
            if _has_room(scene, part, moved) and not any(overlaps):
                poses = moved
                break
    return poses


def _carried_by(scene: Scene, part: Body) -> list[Body]:
    """Return the bodies that a scatter of `part` moves too: those that are joined to it, or follow it."""

    def leader(body: Body) -> str:
        return body.joint.parent if body.joint else body.scatter.follows if body.scatter else ""

    carried = [part]
    for each in carried:  # The list grows, down to the last child.
        carried += [body for body in scene.bodies.values() if leader(body) == each.name]
    return carried[1:]


def _scattered(pose: Pose, scatter: Scatter, chance: random.Random) -> Pose:
    share, heading = math.sqrt(chance.random()), chance.uniform(0.0, math.tau)
    x = median([pose.p[0] + scatter.x * share * math.cos(heading), *scatter.x_within])
    y = median([pose.p[1] + scatter.y * share * math.sin(heading), *scatter.y_within])
    if scatter.anywhere:
        x, y = chance.uniform(*scatter.x_within), chance.uniform(*scatter.y_within)
    yaw = chance.uniform(-scatter.yaw, scatter.yaw) if scatter.yaw else 0.0
    return Pose((x, y, pose.p[2]), quaternion.multiply(quaternion.about(vector.Z, yaw), pose.wxyz))


def _has_room(scene: Scene, part: Body, poses: SceneState) -> bool:
    rooms = {each.name: each.scatter.room for each in scene.bodies.values() if each.scatter}
    for follower in _carried_by(scene, part):
        rooms.pop(follower.name, None)
    rooms.pop(part.scatter.follows if part.scatter else "", None)
    own, here = rooms.pop(part.name), poses[part.name].p[:2]
    return all(math.dist(here, poses[name].p[:2]) >= own + room for name, room in rooms.items())


def first_overlap(scene: Scene, part: Body, poses: SceneState) -> Body | None:
    """Return a body that overlaps `part` at `poses`, or None. Two fixed bodies may overlap."""
    pose, frames = poses[part.name], scene.frames(poses)
    for other in (*scene.furniture, *scene.parts) if part.colliders else ():
        where = frames[other.name]
        is_near = other is not part and pose.distance_to(where) < part.radius + other.radius
        is_free = (part.mass or other.mass) and {part.name, other.name} not in scene.apart
        if is_near and is_free and _overlaps(_Placed(part, pose), _Placed(other, where)):
            return other
    return None


class _Placed:
    """A body's colliders in the world, with the bounds of each."""

    def __init__(self, body: Body, pose: Pose) -> None:
        self.shapes = [convex.placed(pose, each.shape) for each in body.colliders]
        self.contacts = [each.contact for each in body.colliders]
        self.lows, self.highs = np.stack([convex.bounds([each]) for each in self.shapes], axis=1)


def _overlaps(a: _Placed, b: _Placed) -> bool:
    shared = np.minimum(a.highs[:, None], b.highs) - np.maximum(a.lows[:, None], b.lows)
    return any(
        a.contacts[i].meets(b.contacts[j]) and convex.overlaps(a.shapes[i], b.shapes[j], SUNK)
        for i, j in np.argwhere(shared.min(axis=2) > SUNK)
    )
