"""The scripted operator's prior knowledge of the shipped gearbox scenes."""

import functools
import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from aim_teleop_ros.geometry import Pose, quaternion, vector
from aim_teleop_ros.robot import convex
from aim_teleop_ros.scene import task
from aim_teleop_ros.scene.goals import Goal, OnAxis
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.scene.state import SceneState

# Maps a part's name to the scene that it identifies. The first match wins.
SCENES = {"ring_gear": "roco", "ring": "gearbox_full", "planet": "one_gear", "carrier": "gearbox"}
LESSON = SCENES["planet"]  # the scene that `demo learn` uses


class Role(NamedTuple):
    """How to handle one kind of part. Heights are in metres, from the carrier's base to the part's."""

    stage: int  # parts are assembled in order of stage
    held_at: float  # the height of the tool point above the part's base
    grip: float
    meets: float  # the height at which the part may first touch another
    engaged: float  # the height at which the part is past the ends of the teeth, or the chamfer
    let_go: float
    twist: float  # the most rad that the part is twisted each way while it is blocked
    is_flat: bool = False  # the fingers must close along the part's x axis


PLANET = Role(0, 0.017, 0.5, 0.030, 0.024, 0.0112, 0.0)
# The sun is held low, so that it cannot tip. It is dropped, as no finger fits between the planets.
SUN = Role(1, 0.018, 0.0, 0.0345, 0.033, 0.030, math.radians(30))
RING = Role(2, 0.038, 0.0, 0.0345, 0.032, 0.0108, math.radians(10))
REDUCER = Role(3, 0.078, 0.45, 0.033, 0.028, 0.0015, math.radians(20), is_flat=True)
_ROLES = (PLANET, PLANET, PLANET, SUN, RING, REDUCER)  # in the order of the goals
_HEAVY = 0.5  # kg


def tilt_of(pose: Pose) -> float:
    return math.acos(max(-1.0, min(1.0, pose.z_axis[2])))


def yaw_of(pose: Pose) -> float:
    return quaternion.twist(pose.wxyz, vector.Z)


class Gearbox:
    def __init__(self, name: str) -> None:
        self.scene = load_scene(name)
        self.names, self.carrier = self.scene.part_names, self.scene.parts[0].name
        self.goals: list[tuple[Goal, Role]] = list(zip(self.scene.goals, _ROLES, strict=False))
        self._corners = {part.name: convex.corners(part.solids) for part in self.scene.parts}

    @property
    def is_whole(self) -> bool:
        return len(self.goals) == len(_ROLES)

    def is_heavy(self, name: str) -> bool:
        """Return whether the part is heavy enough for a jolt to tip it in the fingers."""
        return self.scene.parts[self.names.index(name)].mass > _HEAVY

    def radius(self, name: str) -> float:
        return float(np.hypot(*self._corners[name][:, :2].T).max())

    def span(self, name: str, pose: Pose) -> tuple[float, float]:
        """Return the heights of the part's lowest and highest points when it is at `pose`."""
        heights = convex.moved(pose, self._corners[name])[:, 2]
        return float(heights.min()), float(heights.max())

    def report(self, parts: SceneState, standings: Sequence[task.Standing]) -> list[str]:
        """Return a line for each goal's standing, and one for them all."""
        lines = []
        for (goal, _), (_, name, verdict, _) in zip(self.goals, standings, strict=True):
            assert isinstance(goal.condition, OnAxis)
            axis, offset, depth, _ = goal.condition.nearest(parts[name], parts)
            lines.append(
                f"{name}: {'seated' if verdict.met else 'NOT seated'} on {axis.name}:"
                f" {1e3 * offset:.2f} mm off its axis, {1e3 * (axis.point[2] - depth):.1f} mm up,"
                f" tilted {math.degrees(tilt_of(parts[name])):.1f} degrees"
            )
        count, score = sum(each.verdict.met for each in standings), task.score(self.scene, parts)
        return [*lines, f"seated {count} of {len(standings)}", *([score] if score else [])]


_gearbox = functools.cache(Gearbox)


def recognise(frames: Collection[str]) -> Gearbox | None:
    """Return the gearbox that a scene with these `frames` holds, or None."""
    return next((_gearbox(name) for part, name in SCENES.items() if part in frames), None)
