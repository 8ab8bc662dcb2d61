"""The robot, scene and renderer of a cell, each cached once in each process."""

import functools
from typing import TYPE_CHECKING

from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.scene.cameras import cameras_of

if TYPE_CHECKING:
    from aim_teleop_ros.sim.mujoco.rendering import Renderer

loaded = functools.cache(Cell.load)


@functools.cache
def renderer(cell: Cell) -> "Renderer":
    from aim_teleop_ros.sim.mujoco.rendering import Renderer

    robot, scene = loaded(cell)
    return Renderer(robot, scene, cameras_of(robot, scene))
