"""Chooses points on the tools and the parts, and projects them into the pictures as labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aim_teleop_ros.robot import convex
from aim_teleop_ros.robot.profile import Camera
from aim_teleop_ros.scene.cameras import focal_length
from aim_teleop_ros.scene.model import Body
from aim_teleop_ros.training.frames import NO_ARM, Frames, Poses, equivalents, nearest_equivalent
from aim_teleop_ros.visuomotor.model import Crop
from aim_teleop_ros.visuomotor.networks import HEIGHT, WIDTH
from aim_teleop_ros.visuomotor.tools import rotated, seen_from

ON_TOOL = np.array([(0, 0, 0), (0, 0.03, -0.03), (0, -0.03, -0.03)], np.float32)
ON_PART = 4  # points: where the tool works, and three corners around its top
# The directions in which those corners are the furthest of all.
_AROUND = np.array([(math.cos(a), math.sin(a), 1.0) for a in np.radians([30, 150, 270])])
_NEAR = 0.02  # m beyond a part's bounding box, within which its first point stays
_MARGIN = 0.2  # of the region in which the parts appear, on each side of it
_SIZE = np.array([WIDTH, HEIGHT], np.float32)


class View(NamedTuple):
    """One camera, as the detector sees its picture."""

    focal: np.ndarray  # pixels, along x and y
    centre: np.ndarray
    arm: int  # the moving arm that carries it, or `NO_ARM`

    @classmethod
    def of(cls, camera: Camera, crop: Crop, arm: int) -> "View":
        corner, opposite = np.reshape(crop, (2, 2))
        zoom = _SIZE / (opposite - corner)
        centre = (np.divide(camera.size, 2) - corner) * zoom
        return cls((focal_length(camera) * zoom).astype("f"), centre.astype("f"), arm)


@dataclass(frozen=True)
class Landmarks:
    """The points that the detectors are taught to find. The tools' come first, and then the parts'."""

    views: Sequence[View]
    parts: Sequence[Body]
    on_parts: np.ndarray  # parts x `ON_PART` x 3, in each part's own frame
    usual: np.ndarray  # cameras x parts x 3 x 3: how each camera sees each part that is worked on

    def pixels(self, tools: Poses, parts: Poses, cameras: Poses) -> np.ndarray:
        """Return where each camera sees each point, for each row. Far points stop near the edge.

        A symmetric part is first turned to be nearest to its usual look, so that the labels follow
        from the picture alone.
        """
        found = []
        for n, view in enumerate(self.views):
            at, rotation = cameras.position[:, n, None], cameras.rotation[:, n]
            turned = [
                nearest_equivalent(
                    parts.rotation[:, k], rotation @ self.usual[n, k], equivalents(p.symmetry)
                )
                for k, p in enumerate(self.parts)
            ]
            on_parts = placed(Poses(parts.position, np.stack(turned, axis=1)), self.on_parts)
            points = [each.reshape(len(at), -1, 3) for each in (placed(tools, ON_TOOL), on_parts)]
            local = (np.concatenate(points, axis=1) - at) @ rotation
            found.append(
                view.centre + view.focal * local[..., :2] / np.maximum(local[..., 2:], 0.01)
            )
        return np.stack(found, axis=1).clip(-0.5 * _SIZE, 1.5 * _SIZE)


def placed(bodies: Poses, points: np.ndarray) -> np.ndarray:
    """Return in the world the `points` of each of the `bodies`, for each row."""
    return bodies.position[:, :, None] + rotated(bodies.rotation[:, :, None], points)


def choose(frames: Frames, parts: Sequence[Body], views: Sequence[View]) -> Landmarks:
    """Return landmarks that suit the episodes.

    A part's first point is where a tool usually is as it grips or releases, at its nearest to that
    part. That is the place which the policy must find best, such as a handle or the top of a pin.
    """
    starts = np.flatnonzero(np.diff(frames.episode, prepend=-1))
    grips = np.abs(np.diff(frames.actions.grip, axis=0, append=frames.actions.grip[-1:])) > 0.02
    grips[starts - 1] = False
    on_parts, usual = [], np.empty((len(views), len(parts), 3, 3), np.float32)

    def nearest_rows(gaps: np.ndarray) -> np.ndarray:
        return starts + [each.argmin() for each in np.split(gaps, starts[1:])]

    for k, part in enumerate(parts):
        corners, rotations = convex.corners(part.solids), frames.parts.rotation[:, k]
        low, high = corners.min(axis=0), corners.max(axis=0)
        tools = seen_from(
            rotations[:, None], frames.states.position - frames.parts.position[:, k, None]
        )
        gaps = np.linalg.norm(tools - tools.clip(low, high), axis=2) + ~grips
        rows = nearest_rows(gaps.min(axis=1))
        first = _most_typical(tools[rows, gaps[rows].argmin(axis=1)]).clip(
            low - _NEAR, high + _NEAR
        )
        on_parts.append([first, *corners[(corners @ _AROUND.T).argmax(axis=0)]])
        for n, view in enumerate(views):
            own = rows if view.arm == NO_ARM else nearest_rows(gaps[:, view.arm])
            usual[n, k] = _most_typical(
                frames.cameras.rotation[own, n].swapaxes(1, 2) @ rotations[own]
            )
    return Landmarks(views, parts, np.array(on_parts, np.float32), usual)


def _most_typical(samples: np.ndarray) -> np.ndarray:
    offsets = np.abs(samples - np.median(samples, axis=0)).reshape(len(samples), -1)
    return samples[offsets.sum(axis=1).argmin()]


def crop_around(pixels: np.ndarray, size: tuple[int, int]) -> Crop:
    """Return the region of a picture that holds nearly all of `pixels`, which are in its whole view."""
    inside = pixels[((pixels > 0) & (pixels < _SIZE)).all(axis=-1)] * size / _SIZE
    if not len(inside):
        return 0, 0, *size
    low, high = np.quantile(inside, (0.002, 0.998), axis=0)
    zoom = max(1.0, *((1 + 2 * _MARGIN) * (high - low) / _SIZE))
    extent = np.minimum(zoom * _SIZE, size).round()
    corner = ((low + high - extent) / 2).round().clip(0, size - extent)
    left, top, right, bottom = map(int, (*corner, *(corner + extent)))
    return left, top, right, bottom
