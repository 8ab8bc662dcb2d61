"""The console's latest knowledge of the robot, the scene and the twin, and the shapes to draw."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from aim_teleop_ros.bags.jpeg import Shot
from aim_teleop_ros.console.mesh_table import name_of
from aim_teleop_ros.geometry import IDENTITY, Pose, Vector, vector
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.link.episodes import Episodes
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.convex import moved
from aim_teleop_ros.robot.meshes import triangles
from aim_teleop_ros.robot.profile import Table
from aim_teleop_ros.robot.urdf import Urdf
from aim_teleop_ros.scene.fingers import links_after
from aim_teleop_ros.scene.fixtures import Fixture
from aim_teleop_ros.scene.model import Scene
from aim_teleop_ros.senders.policy.server import Server

TABLES = ":tables"  # the name under which the robot's table and the twin's are drawn
_TWIN = "twin:"  # before the names of its links, which may be the robot's too
_WOOD, _STEEL = (0.74, 0.65, 0.53, 1.0), (0.56, 0.6, 0.66, 1.0)
_TWIN_STAND = 0.18  # m, half its width
_HEAD_ROOM = 0.25  # m over the tools


@dataclass(frozen=True, slots=True)
class Diagnosis:
    level: int
    message: str
    values: Mapping[str, str]
    heard: float


def numbers(pose: Pose) -> list[float]:
    """Return `pose` as x, y, z, and then the quaternion with w first."""
    return [round(each, 4) for each in (*pose.p, *pose.wxyz)]


def _drawn(shapes: Iterable[Shape]) -> list[dict[str, Any]]:
    return [
        {"kind": s.kind, "size": s.size, "pose": numbers(s.link_from_shape), "rgba": s.rgba}
        | ({"kind": "mesh", "name": name_of(s)} if s.kind in ("mesh", "hull") else {})
        for s in shapes
    ]


def _extent(pose: Pose, shape: Shape) -> list[Vector]:
    """Return points that bound a shape: a primitive's centre, or the corners of a mesh's bounds."""
    pose = pose @ shape.link_from_shape
    if shape.kind != "mesh":
        return [pose.p]
    vertices = moved(pose, triangles(shape).vertices)
    return [tuple(each.tolist()) for each in (vertices.min(axis=0), vertices.max(axis=0))]


def _table_shapes(table: Table, floor: float) -> list[Shape]:
    height = table.top - table.thickness - floor
    (x, y, _), (depth, width, _) = table.centre, table.size
    xs, ys = ((at - size / 2 + 0.05, at + size / 2 - 0.05) for at, size in ((x, depth), (y, width)))
    centres = (Pose((i, j, floor + height / 2)) for i in xs for j in ys)
    legs = [Shape("box", (0.04, 0.04, height), centre, _STEEL) for centre in centres]
    return [Shape("box", table.size, Pose(table.centre), _WOOD), *(legs if height > 0.02 else ())]


def _links(robot: Robot, arm_id: str) -> dict[str, list[str]]:
    """Return the names of the links of the whole arm, of its hand, and of its fingers."""
    arm = robot.arms[arm_id]
    return {
        "arm": links_after(robot, arm.joints),
        "hand": links_after(robot, arm.joints[-1:]),
        "fingers": links_after(robot, arm.gripper.joints if arm.gripper else ()),
    }


@dataclass
class Cell:
    """Everything that the console draws, with poses in the world. `robot` is None for a twin alone."""

    robot: Robot | None
    has_twin: bool = False
    fixtures: tuple[Fixture, ...] = ()
    scene: Scene = field(default_factory=Scene)
    joints: dict[str, float] = field(default_factory=dict)
    parts: dict[str, tuple[str, Pose]] = field(default_factory=dict)  # parent, and pose in it
    twin: Urdf | None = None
    twin_joints: dict[str, float] = field(default_factory=dict)
    status: Any = None  # the latest aim_teleop/TeleopStatus
    status_heard: float = -math.inf
    diagnoses: dict[str, Diagnosis] = field(default_factory=dict)
    cameras: dict[str, Shot | None] = field(default_factory=dict)  # each one's latest
    policy: Server | None = None  # the connection of the policy that the Script button last ran
    episodes: Episodes | None = None
    task: Any = None  # the latest aim_teleop/Task, if the scene's goals have an order

    def picture(self, camera: str) -> np.ndarray | None:
        shot = self.cameras.get(camera)
        return shot.picture() if shot else None

    def _twin_stand(self) -> Table:
        """Return a table for the twin beside the robot's, since its frames are not joined to the world."""
        x, y, top = 0.1, 0.0, 0.0
        if self.robot:
            table = self.robot.profile.table or Table(0.0, (0.0, 0.0), (0.0, 0.6))
            x, y, top = table.centre[0], max(table.y) + _TWIN_STAND + 0.1, table.top
        return Table(top, (x - _TWIN_STAND, x + _TWIN_STAND), (y - _TWIN_STAND, y + _TWIN_STAND))

    def _twin_base(self) -> Pose:
        stand = self._twin_stand()
        return Pose((stand.centre[0] - 0.1, stand.centre[1], stand.top))

    @cached_property
    def bodies(self) -> dict[str, Sequence[Shape]]:
        """The shapes of the robot's links, of the parts, and of the obstacles."""
        if self.robot is None:
            return {}
        return {
            **{link: self.robot.shapes(link) for link in self.robot.urdf.links},
            **{body.name: body.visuals for body in (*self.scene.obstacles, *self.scene.parts)},
        }

    def drawing(self) -> dict[str, Any]:
        """Return the data that does not change between frames: each body's shapes, and the view's bounds."""
        bodies = dict(self.bodies)
        tables, points, tools = [], [], []
        if robot := self.robot:
            points += [part.pose.p for part in self.scene.parts]
            tables += [robot.profile.table] if robot.profile.table else []
            for link, pose in robot.urdf.poses(robot.home).items():
                points += [point for shape in bodies[link] for point in _extent(pose, shape)]
            tools = [robot.home_pose(arm).p for arm in robot.arms]
        if self.has_twin:
            tables.append(self._twin_stand())
            points.append(self._twin_base().apply((0.1, 0.0, 0.4)))
            for each in self.twin.links.values() if self.twin else ():
                # Its description comes from a topic, which must not make us read files.
                visuals = [s for s in each.visuals if s.kind != "mesh"]
                collisions = [s for s in each.collisions if s.kind != "mesh"]
                bodies[_TWIN + each.name] = visuals or collisions
        # A humanoid's origin is often at its hips.
        floor = min([0.0, *(z for _, _, z in points), *(x.top - x.thickness for x in tables)])
        bodies[TABLES] = [shape for table in tables for shape in _table_shapes(table, floor)]
        points += [(x, y, table.top) for table in tables for x in table.x for y in table.y]
        points += tools
        low, high = (tuple(pick(p[i] for p in points) for i in range(3)) for pick in (min, max))
        work = vector.lerp(tools[0], tools[-1], 0.5) if tools else self._twin_base().p
        return {
            "bodies": {name: drawn for name, shapes in bodies.items() if (drawn := _drawn(shapes))},
            "bounds": [(*low[:2], floor), high],
            "floor": floor,
            "work": work,
            "tools": tools,
            "arms": {arm: _links(robot, arm) for arm in robot.arms} if robot else {},
            "links": list(robot.urdf.links) if robot else [],
            "parts": [part.pose.p for part in self.scene.parts],
            "twin": self._twin_base().p if self.has_twin else None,
        }

    @cached_property
    def _head(self) -> tuple[str, Vector]:
        """A link, and a point in it: the robot's head, or where a person's would be if it has none."""
        assert self.robot
        robot, poses = self.robot, self.robot.urdf.poses(self.robot.home)
        arms = {link for arm in robot.arms for link in _links(robot, arm)["arm"]}
        top = max((name for name in poses if name not in arms), key=lambda name: poses[name].p[2])
        tools = [robot.home_pose(arm).p for arm in robot.arms]
        work = vector.lerp(tools[0], tools[-1], 0.5)
        if poses[top].p[2] > work[2] + _HEAD_ROOM:
            return top, vector.ZERO
        return top, poses[top].inverse().apply(vector.add(work, (-0.45, 0.0, 0.35)))

    def eye(self, poses: Mapping[str, Pose]) -> Vector:
        """Return a viewpoint at the robot's head, given the `poses` of its links."""
        link, point = self._head
        return poses[link].apply(point)

    def poses(self) -> dict[str, Pose]:
        """Return the pose of each body whose place is known. The robot is shown at home until it reports."""
        poses = {TABLES: IDENTITY} | {body.name: body.pose for body in self.scene.obstacles}
        if robot := self.robot:
            driven = {n: q for n, q in robot.home.items() if robot.urdf.joints[n].mimic is None}
            poses |= robot.urdf.poses(driven | self.joints)
        for name, (parent, pose) in self.parts.items():
            if parent in poses:
                poses[name] = poses[parent] @ pose
        if self.twin:
            bounded = (j for j in self.twin.joints.values() if math.isfinite(j.upper - j.lower))
            base, middle = self._twin_base(), {j.name: (j.lower + j.upper) / 2 for j in bounded}
            links = self.twin.poses(middle | self.twin_joints)
            poses |= {_TWIN + name: base @ pose for name, pose in links.items()}
        return poses

    def axis_of(self, name: str, poses: Mapping[str, Pose]) -> Pose | None:
        """Return the pose of the fixture `name`, with z along its axis, or None if it is not known."""
        found = (each for each in self.fixtures if each.name == name and each.frame in poses)
        return next((poses[each.frame] @ each.pose for each in found), None)
