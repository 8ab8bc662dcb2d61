"""Finding which rectangle of a camera's last picture is out of date, and which geoms show in it."""

import itertools
from typing import Any

import mujoco
import numpy as np

from aim_teleop_ros.robot.profile import Camera
from aim_teleop_ros.scene.cameras import focal_length

Rectangle = tuple[int, int, int, int]  # left, bottom, right and top, in pixels from the bottom left
_UNMOVED = 2e-5  # m, or of a rotation matrix's element; this is far less than a pixel
_SIGNS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))


class View:
    """One camera's last picture, which is in `pixels`, and the poses that it was drawn with.

    `geoms` are the indices of those that are drawn at all. A pose is a position and a rotation matrix.
    """

    def __init__(self, model: mujoco.MjModel, camera: Camera, geoms: np.ndarray) -> None:
        self.camera, index = mujoco.MjvCamera(), model.camera(camera.name).id
        self.camera.type, self.camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, index
        self._size, self._focal = camera.size, focal_length(camera)
        self.pixels = np.zeros((*camera.size[::-1], 4), np.uint8)
        self._radii, bounds = model.geom_rbound[geoms], model.geom_aabb[geoms, None]
        self._corners = bounds[..., :3] + _SIGNS * bounds[..., 3:]
        self._whole = (0, 0, *camera.size)
        self._whole_sides = self._sides(self._whole)
        self._eye, self._poses = np.full(12, np.inf), np.zeros((len(geoms), 12))
        self._in_view = np.zeros(len(geoms), bool)

    def update(self, poses: np.ndarray, eye: np.ndarray) -> tuple[Rectangle, np.ndarray] | None:
        """Return the rectangle to draw again and whether each geom is in it, or None if there is none.

        `poses` has a row for each geom, and `eye` is the camera's pose.
        """
        centres = (poses[:, :3] - eye[:3]) @ eye[3:].reshape(3, 3)
        was_in_view, self._in_view = self._in_view, self._are_within(centres, self._whole_sides)
        if np.abs(eye - self._eye).max() > _UNMOVED:
            self._eye, self._poses = eye, poses.copy()
            return self._whole, self._in_view
        moved = np.flatnonzero(np.abs(poses - self._poses).max(axis=1) > _UNMOVED)
        shown = moved[(was_in_view | self._in_view)[moved]]
        both, self._poses[moved] = np.stack([self._poses[shown], poses[shown]]), poses[moved]
        if not len(shown):
            return None
        left, bottom, right, top = rectangle = self._bounds(self._corners[shown], both)
        if left >= right or bottom >= top:
            return None
        return rectangle, self._are_within(centres, self._sides(rectangle))

    def _bounds(self, corners: np.ndarray, poses: np.ndarray) -> Rectangle:
        """Return the part of the picture that holds the boxes with those `corners`, at those `poses`."""
        turns = poses[..., 3:].reshape(2, -1, 3, 3).swapaxes(2, 3)
        points = (corners @ turns + poses[:, :, None, :3]).reshape(-1, 3)
        x, y, z = self._eye[3:].reshape(3, 3).T @ (points - self._eye[:3]).T
        if z.max() >= 0.0:  # A box that reaches behind the camera may show anywhere.
            return self._whole
        (width, height), scale = self._size, -self._focal / z
        x, y = x * scale + width / 2, y * scale + height / 2
        lows = max(0, int(x.min()) - 1), max(0, int(y.min()) - 1)
        return *lows, min(width, int(x.max()) + 2), min(height, int(y.max()) + 2)

    def _slopes(self, rectangle: Rectangle) -> list[float]:
        middles = (self._size[0] / 2, self._size[1] / 2) * 2
        return [
            (edge - middle) / self._focal for edge, middle in zip(rectangle, middles, strict=True)
        ]

    def _sides(self, rectangle: Rectangle) -> np.ndarray:
        """Return, as columns, the outward normals of the four sides of the view through `rectangle`."""
        left, bottom, right, top = self._slopes(rectangle)
        normals = np.array(
            [(-1.0, 0.0, 1.0, 0.0), (0.0, -1.0, 0.0, 1.0), (-left, -bottom, right, top)]
        )
        return np.asarray(normals * np.cos(np.arctan(normals[2])))

    def _are_within(self, centres: np.ndarray, sides: np.ndarray) -> np.ndarray:
        return np.asarray((centres @ sides).max(axis=1) < self._radii)

    def crop(self, eye: Any, rectangle: Rectangle) -> None:
        """Narrow the frustum of the `mjvGLCamera` `eye` to that `rectangle` of the picture."""
        left, bottom, right, top = (eye.frustum_near * each for each in self._slopes(rectangle))
        eye.frustum_bottom, eye.frustum_top = bottom, top
        eye.frustum_center, eye.frustum_width = (left + right) / 2.0, (right - left) / 2.0
