"""Renders camera images of a robot and its scene in any state, without simulating physics."""

import ctypes.util
import importlib
import os
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import vector
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.profile import Camera
from aim_teleop_ros.scene.cameras import varied_mount
from aim_teleop_ros.scene.look import Look, Surface
from aim_teleop_ros.scene.model import Scene
from aim_teleop_ros.scene.state import SceneState
from aim_teleop_ros.sim.mujoco.studio import BACKDROP, SLAB, build_studio
from aim_teleop_ros.sim.mujoco.textures import LAYOUTS, choose
from aim_teleop_ros.sim.mujoco.view import View

_AMBIENT, _HEADLIGHT, _LAMP = 0.35, 0.35, 0.4
_HIDDEN = 5  # a group of geoms that is not drawn


def _open_gl(width: int, height: int) -> Any:
    nodes = [*Path("/dev/dri").glob("renderD*"), Path("/dev/nvidia0")]
    has_gpu = any(os.access(each, os.W_OK) for each in nodes) and ctypes.util.find_library("EGL")
    backend = os.environ.get("MUJOCO_GL") or ("egl" if has_gpu else "osmesa")
    os.environ.setdefault("LP_NUM_THREADS", "0")  # For pictures so small, threads only cost.
    try:
        context = importlib.import_module(f"mujoco.{backend}").GLContext(width, height)
        context.make_current()
    except Exception as error:  # PyOpenGL has no one error for a library that is missing.
        advice = "run `sudo apt install libosmesa6`"
        advice += "" if backend == "osmesa" else ", and set MUJOCO_GL=osmesa"
        raise TeleopError(f"cannot draw with {backend} ({error}); {advice}") from None
    return context


class Renderer:
    """Renders images on the thread that created it. Raises TeleopError if OpenGL is unavailable."""

    _current = 0  # the id of the renderer whose OpenGL context was last made current

    def __init__(self, robot: Robot, scene: Scene, cameras: Sequence[Camera]) -> None:
        self._robot, self._parts, self._cameras = robot, scene.parts, {c.name: c for c in cameras}
        self._model = model = build_studio(robot, scene, cameras)
        self._joints = [robot.urdf.joints[model.joint(n).name] for n in range(model.njnt)]
        self._home = {j.name: robot.home[j.name] for j in self._joints if not j.mimic}
        self._colours = model.geom_rgba.copy()
        self._data, self._options = mujoco.MjData(model), mujoco.MjvOption()
        self._scene = mujoco.MjvScene(model, model.ngeom + 1)
        Renderer._current = id(self)
        self._gl = _open_gl(model.vis.global_.offwidth, model.vis.global_.offheight)
        weakref.finalize(self, self._gl.free)  # As Python exits, its own destructor comes too late.
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self.set_look(Look())

    def set_look(self, look: Look) -> None:
        """Set the light, the colours, the textures and the cameras' mounting for the next pictures."""
        model, tint = self._model, np.array(look.tint)
        model.light_dir[0], model.light_diffuse[0] = vector.unit(look.light), _LAMP * tint
        model.vis.headlight.ambient, model.vis.headlight.diffuse = (
            _AMBIENT * tint,
            _HEADLIGHT * tint,
        )
        model.geom_rgba = self._colours
        for name, change in look.colours.items():
            own = model.geom_bodyid == model.body(name).id
            model.geom_rgba[own, :3] = (self._colours[own, :3] + change).clip(0.0, 1.0)
        model.geom(BACKDROP).rgba[:3] = look.backdrop
        model.geom_group[:] = 0
        self._set_texture("floor", look.floor)
        if self._robot.profile.table:
            self._set_texture("table", look.table)
            model.geom(SLAB).rgba[:3] = look.table.colour
        for name, camera in self._cameras.items():
            model.camera(name).pos, model.camera(name).quat = varied_mount(camera, look)
        self._geoms = np.flatnonzero(model.geom_group != _HIDDEN)
        self._views = {name: View(model, each, self._geoms) for name, each in self._cameras.items()}
        self.place({}, SceneState())

    def _set_texture(self, name: str, surface: Surface) -> None:
        model, (chosen, colours) = self._model, choose(surface)
        for layout in range(len(LAYOUTS)):
            geoms = np.flatnonzero(model.geom_bodyid == model.body(f"{name}:{layout}").id)
            model.geom_rgba[geoms, :3] = colours[: len(geoms)]
            if layout != chosen:
                model.geom_group[geoms] = _HIDDEN

    def place(self, joints: Mapping[str, float], parts: SceneState) -> None:
        """Set the state to draw. Omitted joints are at home, and omitted parts are at their file poses."""
        positions, data = {**self._home, **joints}, self._data
        data.qpos = [joint.position(positions) for joint in self._joints]
        for index, part in enumerate(self._parts):
            data.mocap_pos[index], data.mocap_quat[index] = parts.get(part.name, part.pose)
        mujoco.mj_kinematics(self._model, data)
        mujoco.mj_camlight(self._model, data)
        self._poses = np.hstack([data.geom_xpos, data.geom_xmat])[self._geoms]

    def picture(self, name: str) -> np.ndarray:
        """Return the image from camera `name`, as rows of RGB bytes from the top down."""
        return np.ascontiguousarray(self.padded_picture(name)[..., :3])

    def padded_picture(self, name: str) -> np.ndarray:
        """Return the image with a fourth byte for each pixel, which is quicker to read and to encode.

        Only the rectangle in which something has moved is drawn again. If there is none, the result is
        the same array as the last time.
        """
        # It must not be imported before MuJoCo has chosen its platform.
        from OpenGL.raw.GL.VERSION.GL_1_0 import GL_RGBA, GL_UNSIGNED_BYTE, glReadPixels

        model, data, view = self._model, self._data, self._views[name]
        index = view.camera.fixedcamid
        eye = np.concatenate([data.cam_xpos[index], data.cam_xmat[index]])
        if (change := view.update(self._poses, eye)) is None:
            return view.pixels
        (left, bottom, right, top), is_seen = change
        model.geom_group[self._geoms] = _HIDDEN * ~is_seen
        every = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(model, data, self._options, None, view.camera, every, self._scene)
        for each in self._scene.camera:
            view.crop(each, change[0])
        width, height = right - left, top - bottom
        if Renderer._current != id(self):  # Doing this for every picture would be slow.
            Renderer._current = id(self)
            self._gl.make_current()
        mujoco.mjr_render(mujoco.MjrRect(0, 0, width, height), self._scene, self._context)
        patch, view.pixels = np.empty((height, width, 4), np.uint8), view.pixels.copy()
        glReadPixels(
            0, 0, width, height, GL_RGBA, GL_UNSIGNED_BYTE, ctypes.c_void_p(patch.ctypes.data)
        )
        view.pixels[::-1][bottom:top, left:right] = patch
        return view.pixels
