"""Renders camera images of a robot and its scene in any state, without simulating physics."""

import ctypes.util
import importlib
import math
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.robot import Robot, convex, meshes
from aim_teleop_ros.robot.profile import Camera
from aim_teleop_ros.scene.cameras import OPENGL, focal_length, link_from_optical
from aim_teleop_ros.scene.model import Scene
from aim_teleop_ros.scene.state import SceneState
from aim_teleop_ros.sim.mujoco.model import add_shape

# Shadows, multisampling and fine meshes would cost 50 times as much where there is no GPU.
_STUDIO = """
<mujoco>
  <visual>
    <headlight ambient="0.35 0.35 0.35" diffuse="0.35 0.35 0.35" specular="0 0 0"/>
    <quality shadowsize="0" offsamples="0" numslices="16" numstacks="4" numquads="1"/>
    <map znear="0.01" zfar="30"/>
  </visual>
  <statistic extent="1"/>
  <worldbody>
    <light directional="true" castshadow="false" dir="0.2 -0.3 -1" diffuse=".4 .4 .4" specular="0 0 0"/>
  </worldbody>
</mujoco>"""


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


def add_visuals(spec: Any, body: Any, shapes: Iterable[Shape]) -> None:
    """Add `shapes` to `body`. Meshes of one colour are merged, to save draw calls."""
    drawn, corners = {"contype": 0, "conaffinity": 0, "density": 0}, defaultdict(list)
    for shape in shapes:
        if shape.kind in ("mesh", "hull"):
            vertices, faces = meshes.in_link(shape)
            corners[shape.rgba].append(vertices[faces])
        else:
            add_shape(spec, body, shape, rgba=shape.rgba, **drawn)
    for rgba, each in corners.items():
        points = np.concatenate(each).ravel()
        mesh = spec.add_mesh(name=f"mesh_{len(spec.meshes)}", uservert=points)
        mesh.userface = np.arange(len(points) // 3)
        mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
        body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=mesh.name, rgba=rgba, **drawn)


class Renderer:
    """Renders images on the thread that created it. Raises TeleopError if OpenGL is unavailable."""

    def __init__(self, robot: Robot, scene: Scene, cameras: Sequence[Camera]) -> None:
        self._robot, self._cameras = robot, {each.name: each for each in cameras}
        spec = mujoco.MjSpec.from_string(_STUDIO)
        width, height = np.max([each.size for each in cameras], axis=0).tolist()
        spec.visual.global_.offwidth, spec.visual.global_.offheight = width, height
        shapes = {link: robot.shapes(link) for link in robot.urdf.links}
        shapes |= {part.name: part.visuals for part in scene.parts}
        bodies = {name: spec.worldbody.add_body(mocap=True) for name in shapes}
        for name, body in bodies.items():
            add_visuals(spec, body, shapes[name])
        still = [convex.placed(b.pose, shape) for b in scene.furniture for shape in b.visuals]
        add_visuals(spec, spec.worldbody, still)
        for camera in cameras:
            p, wxyz = link_from_optical(camera) @ OPENGL
            fovy = math.degrees(2 * math.atan(camera.size[1] / 2 / focal_length(camera)))
            bodies[camera.frame].add_camera(name=camera.name, pos=p, quat=wxyz, fovy=fovy)
        self._names, self._model = list(bodies), spec.compile()
        self._start = {part.name: part.pose for part in scene.parts}
        self._data = mujoco.MjData(self._model)
        self._scene = mujoco.MjvScene(self._model, self._model.ngeom + 1)
        self._gl = _open_gl(width, height)
        self._context = mujoco.MjrContext(self._model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)

    def place(self, joints: Mapping[str, float], parts: SceneState) -> None:
        """Set the state to draw. Omitted joints are at home, and omitted parts are at their file poses."""
        urdf = self._robot.urdf
        home = {name: q for name, q in self._robot.home.items() if not urdf.joints[name].mimic}
        poses = {**urdf.poses({**home, **joints}), **self._start, **parts}
        self._data.mocap_pos = [poses[name].p for name in self._names]
        self._data.mocap_quat = [poses[name].wxyz for name in self._names]
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_camlight(self._model, self._data)

    def picture(self, name: str) -> np.ndarray:
        """Return the image from camera `name`, as rows of RGB bytes from the top down."""
        view, (width, height) = mujoco.MjvCamera(), self._cameras[name].size
        view.type, view.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, self._model.camera(name).id
        options, every = mujoco.MjvOption(), mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(self._model, self._data, options, None, view, every, self._scene)
        pixels, whole = np.empty((height, width, 3), np.uint8), mujoco.MjrRect(0, 0, width, height)
        self._gl.make_current()
        mujoco.mjr_render(whole, self._scene, self._context)
        mujoco.mjr_readPixels(pixels, None, whole, self._context)
        return np.ascontiguousarray(pixels[::-1])
