"""Draws a simulated episode's frames again, with new looks and with the parts moved.

In an episode the tool is always lined up with what it works on. A detector that saw only those
pictures would find a pin by looking at the fingers, and would never report a misalignment.
"""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from random import Random
from typing import NamedTuple

import numpy as np
from PIL import Image

from aim_teleop_ros.episodes.cached import loaded, renderer
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.workers import Files, share_out
from aim_teleop_ros.geometry import Pose, quaternion, vector
from aim_teleop_ros.scene.cameras import OPENGL, cameras_of, varied_mount
from aim_teleop_ros.scene.look import draw_look
from aim_teleop_ros.scene.model import Scene
from aim_teleop_ros.scene.state import SceneState
from aim_teleop_ros.senders.policy.vectors import pose_from, pose_numbers
from aim_teleop_ros.visuomotor.model import Crop, cropped

_TASK, _SAME_LOOK = 200, 2  # frames for a worker at a time, and with one look
_SHIFT = (0.002, 0.02)  # m, between which a part's typical displacement is drawn
_CARRIED_SHIFT = 0.003  # m
_TURN = 0.3  # rad


class Scenes(NamedTuple):
    """States to draw, with a row for each."""

    joints: np.ndarray  # in the order of `Robot.home`
    parts: np.ndarray  # nine numbers for each
    is_carried: np.ndarray  # for each part


class Drawn(NamedTuple):
    views: dict[str, np.ndarray]  # by camera
    parts: np.ndarray  # nine numbers for each, as they were drawn
    cameras: np.ndarray  # likewise


def redraw(cell: Cell, scenes: Scenes, crops: Mapping[str, Crop], seed: int) -> Iterator[Drawn]:
    """Yield the pictures of consecutive rows of `scenes`, as drawn by the workers."""
    tasks = (
        (
            Files(cell),
            (f"{seed} {first}", Scenes(*(each[first : first + _TASK] for each in scenes))),
        )
        for first in range(0, len(scenes.joints), _TASK)
    )
    return share_out(partial(_draw, crops), tasks)


def _draw(crops: Mapping[str, Crop], files: Files, task: tuple[str, Scenes]) -> Drawn:
    (robot, scene), drawer, chance = loaded(files.cell), renderer(files.cell), Random(task[0])
    cameras = {each.name: each for each in cameras_of(robot, scene)}
    views, parts, poses = {name: list[np.ndarray]() for name in crops}, [], []
    for row, (positions, numbers, is_carried) in enumerate(zip(*task[1], strict=True)):
        if row % _SAME_LOOK == 0:
            drawer.set_look(look := draw_look(scene, list(crops), chance))
        joints = dict(zip(robot.home, positions.tolist(), strict=True))
        moved = _moved(
            scene, [pose_from(each) for each in numbers.astype(float)], is_carried, chance
        )
        drawer.place(joints, SceneState(moved))
        for name, crop in crops.items():
            views[name].append(cropped(Image.fromarray(drawer.picture(name)), crop))
        links = ((robot.urdf.pose_of(cameras[name].frame, joints), cameras[name]) for name in crops)
        poses.append(
            [pose_numbers(link @ varied_mount(each, look) @ OPENGL) for link, each in links]
        )
        parts.append([pose_numbers(each) for each in moved.values()])
    stacked = {name: np.stack(each) for name, each in views.items()}
    return Drawn(stacked, np.array(parts, np.float32), np.array(poses, np.float32))


def _moved(
    scene: Scene, poses: list[Pose], is_carried: np.ndarray, chance: Random
) -> dict[str, Pose]:
    """Return the parts shifted and turned about the vertical. One on a joint goes with its parent."""
    parts, moves = dict(zip(scene.part_names, poses, strict=True)), {}
    for (name, pose), carried in zip(parts.items(), is_carried, strict=True):
        size = _CARRIED_SHIFT if carried else _SHIFT[0] * (_SHIFT[1] / _SHIFT[0]) ** chance.random()
        shift = chance.gauss(0, size), chance.gauss(0, size), chance.gauss(0, size) * carried / 2
        turn = quaternion.about(vector.Z, chance.uniform(-_TURN, _TURN))
        moves[name] = Pose(vector.add(pose.p, shift), turn) @ Pose(pose.p).inverse()
        # A marking on a symmetric part must not come to stand for its shape.
        order = scene.bodies[name].symmetry.order or 360
        parts[name] = pose @ Pose(
            wxyz=quaternion.about(vector.Z, math.tau * chance.randrange(order) / order)
        )
    return {name: moves.get(scene.base_of(name), Pose()) @ pose for name, pose in parts.items()}
