"""Builds the MuJoCo model that pictures are drawn from: the robot and its scene, in a plain room."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import mujoco
import numpy as np

from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.robot import Robot, convex, meshes
from aim_teleop_ros.robot.profile import Camera
from aim_teleop_ros.scene.cameras import OPENGL, focal_length, link_from_optical
from aim_teleop_ros.scene.model import Scene
from aim_teleop_ros.sim.mujoco.model import LINK, add_shape
from aim_teleop_ros.sim.mujoco.textures import LAYOUTS, mosaic

SLAB, BACKDROP = "slab", "backdrop"  # the geoms of the table without its top, and of the walls
_ROOM = 1.5  # m from the furthest body to the walls
# Shadows, multisampling and fine meshes would cost 50 times as much where there is no GPU.
_STUDIO = """
<mujoco>
  <visual>
    <headlight specular="0 0 0"/>
    <quality shadowsize="0" offsamples="0" numslices="16" numstacks="4" numquads="1"/>
    <map znear="0.01" zfar="30"/>
  </visual>
  <statistic extent="1"/>
  <worldbody><light directional="true" castshadow="false" specular="0 0 0"/></worldbody>
</mujoco>"""
_AROUND = np.linspace(0.0, math.tau, 16, endpoint=False)
_RING = np.column_stack([np.cos(_AROUND), np.sin(_AROUND), np.zeros(len(_AROUND))])
_FACE = np.array([(-1, -1, 1), (1, -1, 1), (1, 1, 1), (-1, 1, 1)])[[(0, 1, 2), (0, 2, 3)], :] / 2.0
# The triangles of a unit cube. A convex hull would give them too, but scipy is slow to import.
_BOX = np.concatenate(
    [np.roll(face, n, axis=2) for face in (_FACE, -_FACE[:, ::-1]) for n in range(3)]
)
_IS_TOP = _BOX[:, :, 2].min(axis=1) > 0.0
_DRAWN = {"contype": 0, "conaffinity": 0, "density": 0}


def build_studio(robot: Robot, scene: Scene, cameras: Sequence[Camera]) -> mujoco.MjModel:
    """Compile the model. It has the robot's joints, and a mocap body for each part.

    Geoms are drawn in order, so those that hide most come first and the room comes last.
    """
    spec = mujoco.MjSpec.from_string(_STUDIO)
    spec.compiler.degree, spec.compiler.boundmass, spec.compiler.boundinertia = False, 1.0, 1.0
    width, height = np.max([each.size for each in cameras], axis=0).tolist()
    spec.visual.global_.offwidth, spec.visual.global_.offheight = width, height
    links = {robot.urdf.root: spec.worldbody.add_body(name=LINK + robot.urdf.root)}
    for name, joint in robot.urdf.joints.items():
        p, wxyz = joint.origin
        links[joint.child] = links[joint.parent].add_body(name=LINK + joint.child, pos=p, quat=wxyz)
        if joint.moves:
            kind = (
                mujoco.mjtJoint.mjJNT_SLIDE
                if joint.kind == "prismatic"
                else mujoco.mjtJoint.mjJNT_HINGE
            )
            links[joint.child].add_joint(name=name, type=kind, axis=joint.axis)
    for name, link in links.items():
        _add_visuals(spec, link, robot.shapes(name))
    for camera in cameras:
        p, wxyz = link_from_optical(camera) @ OPENGL
        fovy = math.degrees(2 * math.atan(camera.size[1] / 2 / focal_length(camera)))
        links[camera.frame].add_camera(name=camera.name, pos=p, quat=wxyz, fovy=fovy)
    for body in (*scene.parts, *scene.obstacles):
        p, wxyz = body.pose
        added = spec.worldbody.add_body(
            name=body.name, pos=p, quat=wxyz, mocap=body.name in scene.part_names
        )
        _add_visuals(spec, added, body.visuals)
    _add_room(spec, robot, scene)
    return spec.compile()


def _add_room(spec: Any, robot: Robot, scene: Scene) -> None:
    """Add the table, the floor and the walls. Each surface has a body for each layout of a texture."""
    poses, bodies = robot.urdf.poses(robot.home), (*scene.furniture, *scene.parts)
    shapes = [convex.placed(poses[link], each) for link in poses for each in robot.shapes(link)]
    shapes += [each for body in bodies for each in body.solids_at(body.pose)]
    points = np.concatenate([np.zeros((1, 3)), *map(meshes.vertices_in_link, shapes)])
    # A humanoid's origin is often at its hips, and a small arm's is on its table.
    floor, half = points[:, 2].min() - 0.001, np.abs(points).max() + _ROOM
    surfaces = {"floor": np.array([(0.0, 0.0, floor), (half, half, 0.0)])}
    if table := robot.profile.table:
        slab = _BOX * table.size + table.centre
        _add_mesh(spec, spec.worldbody.add_body(), [_faceted(slab[~_IS_TOP])], name=SLAB)
        top = (*table.centre[:2], table.top), (table.size[0] / 2.0, table.size[1] / 2.0, 0.0)
        surfaces = {"table": np.array(top)} | surfaces
    for (name, (middle, reach)), layout in itertools.product(surfaces.items(), range(len(LAYOUTS))):
        body = spec.worldbody.add_body(name=f"{name}:{layout}")
        for flat in mosaic(layout):
            _add_mesh(
                spec, body, [_faceted(middle + reach * np.pad(flat, ((0, 0), (0, 0), (0, 1))))]
            )
    walls = (2.0 * half * _BOX + (0.0, 0.0, floor + half))[_BOX[:, :, 2].max(axis=1) > 0.0]
    _add_mesh(spec, spec.worldbody.add_body(), [_faceted(walls[:, ::-1])], name=BACKDROP)


def _faceted(triangles: np.ndarray) -> np.ndarray:
    """Return the corners of `triangles`, and their faces' normals, as 2 x n x 3 x 3 numbers."""
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30
    return np.stack([triangles, normals[:, None].repeat(3, axis=1)])


def _cylinder(shape: Shape) -> np.ndarray:
    """Return a cylinder as `_faceted` does, with a smooth side. MuJoCo's has six times the triangles."""
    (radius, length), pose = shape.size, shape.link_from_shape
    low, high = (_RING * radius + (0.0, 0.0, z * length) for z in (-0.5, 0.5))
    points, now = np.concatenate([low, high]), np.arange(count := len(_RING))
    then, fan = (now + 1) % count, np.column_stack([0 * now, now, now + 1])[1:-1]
    side = np.vstack([np.c_[now, then, then + count], np.c_[now, then + count, now + count]])
    caps = _faceted(points[np.vstack([fan[:, ::-1], fan + count])])
    corners, normals = np.concatenate([np.stack([points[side], _RING[side % count]]), caps], axis=1)
    return np.stack([convex.moved(pose, corners), convex.moved(Pose(wxyz=pose.wxyz), normals)])


def _add_mesh(spec: Any, body: Any, pieces: list[np.ndarray], **more: Any) -> None:
    corners, normals = np.concatenate(pieces, axis=1)
    mesh = spec.add_mesh(name=f"mesh_{len(spec.meshes)}", uservert=corners.ravel().tolist())
    mesh.userface, mesh.usernormal = range(3 * len(corners)), normals.ravel().tolist()
    mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
    body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=mesh.name, **_DRAWN, **more)


def _add_visuals(spec: Any, body: Any, shapes: Iterable[Shape]) -> None:
    """Add `shapes` to `body`. Those of one colour are merged, to save draw calls."""
    pieces = defaultdict(list)
    for shape in shapes:
        if shape.kind == "sphere":
            add_shape(spec, body, shape, rgba=shape.rgba, **_DRAWN)
        elif shape.kind == "cylinder":
            pieces[shape.rgba].append(_cylinder(shape))
        elif shape.kind == "box":
            pieces[shape.rgba].append(
                _faceted(convex.moved(shape.link_from_shape, _BOX * shape.size))
            )
        else:
            vertices, faces = meshes.in_link(shape)
            pieces[shape.rgba].append(_faceted(vertices[faces]))
    for rgba, each in pieces.items():
        _add_mesh(spec, body, each, rgba=rgba)
