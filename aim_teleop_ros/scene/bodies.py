"""Builds a `Body` from an obstacle's or a part's entry. Bad entries raise ValueError with the key."""

import math
from dataclasses import replace
from pathlib import Path

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import IDENTITY, Pose, quaternion, vector
from aim_teleop_ros.geometry.pose import shifted
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.robot import convex, detail, meshes
from aim_teleop_ros.robot.mesh_files import is_y_up
from aim_teleop_ros.robot.profile import Table
from aim_teleop_ros.scene.file import ObstacleEntry, PartEntry, ShapeEntry
from aim_teleop_ros.scene.fixtures import Fixture
from aim_teleop_ros.scene.joint_loading import build_joint
from aim_teleop_ros.scene.model import TABLE, Body, Collider, Geometry
from aim_teleop_ros.scene.symmetry import ROUND, Symmetry

_KINDS = ("box", "cylinder", "sphere", "mesh", "generate")
_WOOD, _STEEL, _ORANGE = (0.74, 0.65, 0.53, 1.0), (0.56, 0.6, 0.66), (0.93, 0.45, 0.16)
_TABLE_FRICTION = 0.2  # A contact uses the higher friction of the two, so the part's applies.
_LARGEST_MESH = 10.0  # m
_Z_UP_FROM_Y_UP = Pose(wxyz=(0.5**0.5, 0.5**0.5, 0.0, 0.0))


def table_body(table: Table) -> Body:
    slab = Shape("box", table.size, Pose(table.centre), _WOOD)
    return Body(TABLE, IDENTITY, (slab,), (Collider(slab),), _TABLE_FRICTION)


def build_body(
    key: str, entry: ObstacleEntry, folder: Path, lift: float
) -> tuple[Body, list[Fixture]]:
    """Return the body, raised by `lift` metres, and the fixtures that its shapes define."""
    colour = entry.colour or (_ORANGE if isinstance(entry, PartEntry) else _STEEL)
    pieces: list[tuple[str, ShapeEntry, Pose]] = [
        (f"{key}.shapes[{i}]", each, each.pose) for i, each in enumerate(entry.shapes)
    ]
    if not pieces or _kinds_in(entry):
        pieces.insert(0, (key, entry, IDENTITY))
    visuals, colliders, fixtures = list[Shape](), list[Collider](), []
    for name, piece, pose in pieces:
        geometry = _geometry(name, piece, folder, (*(piece.colour or colour), 1.0)[:4])
        visuals += [convex.placed(pose, shape) for shape in geometry.visuals]
        colliders += [Collider(convex.placed(pose, shape), c) for shape, c in geometry.colliders]
        if piece.fixture:
            top = float(convex.bounds(each.shape for each in geometry.colliders)[1, 2])
            down = quaternion.rotate(pose.wxyz, (0.0, 0.0, -1.0))
            fixtures.append(Fixture(piece.fixture, entry.name, pose.apply((0.0, 0.0, top)), down))
    pose = shifted(entry.pose, (0.0, 0.0, lift))
    whole = tuple(shape for shape in visuals if shape.kind == "mesh")
    body = Body(entry.name, pose, tuple(visuals), tuple(colliders), entry.friction, meshes=whole)
    if isinstance(entry, PartEntry):
        if entry.fixed and entry.joint:
            raise ValueError(f"{key} is fixed and has a joint; remove one of the two")
        body = replace(
            body,
            mass=0.0 if entry.fixed else entry.mass,
            scatter=entry.scatter,
            joint=build_joint(f"{key}.joint", entry.joint) if entry.joint else None,
            symmetry=_symmetry(entry),
        )
    return body, fixtures


def _kinds_in(entry: ShapeEntry) -> list[str]:
    return [kind for kind in _KINDS if getattr(entry, kind) is not None]


def _geometry(key: str, entry: ShapeEntry, folder: Path, rgba: tuple[float, ...]) -> Geometry:
    if len(kinds := _kinds_in(entry)) != 1:
        found = " and ".join(kinds) or "no shape"
        raise ValueError(f"{key} has {found}; expected one of {', '.join(_KINDS)}, or shapes")
    if entry.scale != 1.0 and entry.mesh is None:
        raise ValueError(f"{key}.scale is only for a mesh; remove it, and give sizes in metres")
    try:
        if entry.generate:
            return entry.generate.geometry(rgba)
        if entry.mesh is not None:
            shape = _mesh(folder / Path(entry.mesh).expanduser(), entry.scale, rgba)
        elif entry.sphere:
            shape = Shape("sphere", (entry.sphere,), rgba=rgba)
        else:
            size = entry.box or entry.cylinder or ()
            shape = Shape("box" if entry.box else "cylinder", size, rgba=rgba)
        return Geometry((shape,), tuple(map(Collider, meshes.convex_pieces(shape, detail.CONTACT))))
    except (TeleopError, ValueError) as error:
        raise ValueError(f"{key}: {error}") from None


def _mesh(path: Path, scale: float, rgba: tuple[float, ...]) -> Shape:
    """Return the mesh upright, and with the middle of its bounds at the origin."""
    if not path.is_file():
        raise ValueError(f"the mesh {path} is not found; give its path from the scene's folder")
    shape = Shape("mesh", (scale,) * 3, rgba=rgba, file=str(path.resolve()))
    vertices = meshes.triangles(shape).vertices
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    if (longest := (high - low).max()) > _LARGEST_MESH:
        raise ValueError(f"{path.name} is {longest:.0f} m long; if it is in mm, add scale: 0.001")
    x, y, z = ((low + high) / -2.0).tolist()
    upright = _Z_UP_FROM_Y_UP if is_y_up(shape.file) else IDENTITY
    return replace(shape, link_from_shape=upright @ Pose((x, y, z)))


def _symmetry(part: PartEntry) -> Symmetry:
    """Return the symmetry that the file states, or else the one that the part's shapes have."""
    if part.symmetry is not None:
        return Symmetry(ROUND if part.symmetry == "round" else part.symmetry)
    if not part.shapes:
        return _shape_symmetry(part)
    if any(each.xyz[:2] != (0.0, 0.0) or each.pose.z_axis[2] < 0.999999 for each in part.shapes):
        return Symmetry()
    has_own = part.box or part.cylinder or part.mesh or part.generate
    shapes = (*part.shapes, part) if has_own else part.shapes
    return Symmetry(math.gcd(*(_shape_symmetry(each).order for each in shapes)))


def _shape_symmetry(shape: ShapeEntry) -> Symmetry:
    if shape.box:
        return Symmetry.of_box(shape.box)
    if shape.cylinder:
        return Symmetry(ROUND, (quaternion.about(vector.X, math.pi),))
    if shape.sphere:
        return Symmetry(ROUND, is_ball=True)
    if (made := shape.generate) is None:
        return Symmetry()
    toothed = made.gear or made.spur or made.ring
    has_keys = made.key or (made.spur and made.spur.keyways)
    return Symmetry(math.gcd(toothed.teeth if toothed else ROUND, 2 if has_keys else ROUND))
