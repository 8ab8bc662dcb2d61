"""Mesh files, their convex pieces, and a grasp by mesh fingers."""

from pathlib import Path

import numpy as np
import pytest
import trimesh
from scipy.spatial import ConvexHull

from aim_teleop_ros.cli import main
from aim_teleop_ros.console.cell import Cell
from aim_teleop_ros.console.mesh_table import MOST_TRIANGLES, MeshTable, name_of
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.lockstep import LockStep
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.robot import cutting, load_robot
from aim_teleop_ros.robot.detail import AVOIDANCE
from aim_teleop_ros.robot.meshes import convex_pieces, triangles
from support.meshed import FINGER, box, dae, open_bin, write_robot


def shape_of(mesh, path, scale=(1.0, 1.0, 1.0)):
    path.write_text(mesh) if isinstance(mesh, str) else mesh.export(path)
    return Shape("mesh", scale, file=str(path))


def depths(pieces, points):
    """How far each point is inside the piece that it is deepest in."""
    planes = [ConvexHull(piece.points).equations for piece in pieces]
    return np.max([-(points @ each[:, :3].T + each[:, 3]).max(axis=1) for each in planes], axis=0)


def unpacked(data):
    count = int.from_bytes(data[:4], "little")
    corners = np.frombuffer(data, "<f4", 3 * count, 4).reshape(-1, 3)
    return corners, np.frombuffer(data, np.uint8, offset=4 + 12 * count).reshape(-1, 3)


def test_a_daes_unit_node_transforms_and_colour_count_and_its_up_axis_does_not(tmp_path):
    node = "<translate>100 0 0</translate><rotate>0 0 1 90</rotate>"
    shape = shape_of(dae(box((20, 40, 60)), 0.001, node, (0, 1, 0)), tmp_path / "a.DAE")
    vertices = triangles(shape).vertices
    assert vertices.min(axis=0) == pytest.approx((0.08, -0.01, -0.03), abs=1e-6)
    assert vertices.max(axis=0) == pytest.approx((0.12, 0.01, 0.03), abs=1e-6)
    _, colours = unpacked(MeshTable([shape]).packed(name_of(shape)))
    assert colours.tolist() == [[0, 255, 0]] * 36


@pytest.mark.parametrize("suffix", ["stl", "obj"])
def test_a_negative_scale_mirrors_a_mesh_and_leaves_it_right_side_out(tmp_path, suffix):
    shape = shape_of(box((1, 2, 3), (1, 0, 0)), tmp_path / f"a.{suffix}", (-0.1, 0.1, 0.2))
    mesh = trimesh.Trimesh(*triangles(shape))
    assert mesh.centroid == pytest.approx((-0.1, 0, 0))
    assert mesh.volume == pytest.approx(0.1 * 0.2 * 0.6)


CASES = Path(__file__).parents[1] / "cases" / "meshes"


@pytest.mark.parametrize(
    ("name", "boxes"),
    [
        ("bom.obj", 1),
        ("gbk_comment.obj", 1),
        ("cp1252_name.stl", 1),
        ("two_spare_bytes.stl", 1),
        ("missing_material.dae", 1),
        ("half_missing_material.dae", 2),
    ],
)
def test_a_file_with_an_exporters_ordinary_flaw_is_read_whole(name, boxes):
    mesh = trimesh.Trimesh(*triangles(Shape("mesh", (1.0,) * 3, file=str(CASES / name))))
    assert len(mesh.faces) == 12 * boxes
    assert mesh.extents == pytest.approx((40 * boxes, 30, 20))
    assert mesh.volume == pytest.approx(40 * 30 * 20 * boxes)


@pytest.mark.parametrize("encoding", ["utf-16", "cp932"])
def test_an_objs_comment_does_not_swallow_its_first_corner(tmp_path, encoding):
    # In Shift JIS, the last byte of this character is a backslash.
    text = "# \u8868\n" + (CASES / "bom.obj").read_text("utf-8-sig")
    (tmp_path / "a.obj").write_text(text, encoding)
    mesh = trimesh.Trimesh(*triangles(Shape("mesh", (1.0,) * 3, file=str(tmp_path / "a.obj"))))
    assert mesh.volume == pytest.approx(40 * 30 * 20)


@pytest.mark.parametrize("flaw", ["carriage returns", "too low a count"])
def test_an_stl_is_not_read_in_part(tmp_path, flaw):
    content = (CASES / "two_spare_bytes.stl").read_bytes()
    content = content[:80] + (5).to_bytes(4, "little") + content[84:-2]
    if flaw == "carriage returns":
        content = b"\r".join((CASES / "cp1252_name.stl").read_bytes().splitlines())
    (tmp_path / "a.stl").write_bytes(content)
    mesh = trimesh.Trimesh(*triangles(Shape("mesh", (1.0,) * 3, file=str(tmp_path / "a.stl"))))
    assert (len(mesh.faces), mesh.volume) == pytest.approx((12, 40 * 30 * 20))


def test_a_hull_of_many_points_has_their_volume_and_is_none_if_they_are_flat():
    corners = trimesh.creation.cylinder(0.03, 0.1, sections=2000).triangles.reshape(-1, 3)
    assert cutting.solid_hull(corners).volume == pytest.approx(np.pi * 0.03**2 * 0.1, rel=1e-4)
    assert cutting.solid_hull(corners * (1, 1, 0)) is None


def test_a_binary_stl_that_is_cut_short_is_refused(tmp_path):
    (tmp_path / "a.stl").write_bytes((CASES / "two_spare_bytes.stl").read_bytes()[:400])
    with pytest.raises(TeleopError, match="it ends after 6 of its 12 triangles"):
        triangles(Shape("mesh", (1.0,) * 3, file=str(tmp_path / "a.stl")))


TILT = trimesh.transformations.euler_matrix(0.4, 0.7, 0.2)
HOLLOWS = {  # a mesh, the points that must be free, and at most how many pieces
    "bin": (open_bin(0.2, 0.1, 0.004), box((0.188, 0.188, 0.09), (0, 0, 0.051)).vertices, 5),
    "finger": (FINGER, box((0.02, 0.03, 0.05), (0, -0.016, 0.036)).vertices, 3),
    "cup": (
        trimesh.creation.revolve([(0, 0), (5, 0), (5, 8), (4.6, 8), (4.6, 1), (0, 1)], sections=64)
        .subdivide()
        .apply_scale(0.01),
        trimesh.creation.cylinder(0.04, segment=[(0, 0, 0.015), (0, 0, 0.08)]).vertices,
        20,
    ),
    "ball": (trimesh.creation.icosphere(4, 0.1), trimesh.creation.icosphere(2, 0.115).vertices, 1),
    "sheet": (trimesh.Trimesh(np.eye(3) / 10, [(0, 1, 2)]), np.full((1, 3), 0.034), 1),
}


@pytest.mark.parametrize("name", HOLLOWS)
@pytest.mark.parametrize("how", ["plain", "tilted", "inside out"])
def test_a_few_small_pieces_enclose_a_mesh_and_leave_its_hollows_free(tmp_path, name, how):
    mesh, free, most = HOLLOWS[name]
    mesh = mesh.copy()
    if how == "tilted":
        mesh, free = mesh.apply_transform(TILT), trimesh.transform_points(free, TILT)
    elif how == "inside out":
        mesh.invert()
    pieces = convex_pieces(shape_of(mesh, tmp_path / "a.stl"), AVOIDANCE)
    surface = np.concatenate([mesh.vertices, trimesh.sample.sample_surface(mesh, 3000, seed=1)[0]])
    assert depths(pieces, surface).min() > -1e-5
    assert depths(pieces, free).max() < 0
    assert len(pieces) <= most
    assert max(len(piece.points) for piece in pieces) <= 64


def test_the_cache_goes_by_content_and_survives_damage(tmp_path, own_mesh_cache):
    def extents(size, name):
        (piece,) = convex_pieces(shape_of(box(size), tmp_path / name), AVOIDANCE)
        return pytest.approx(np.ptp(piece.points, axis=0))

    assert extents((0.1, 0.2, 0.3), "a.stl") == (0.1, 0.2, 0.3)
    assert extents((0.3, 0.2, 0.1), "a.stl") == (0.3, 0.2, 0.1)
    written = {path: path.stat().st_mtime_ns for path in own_mesh_cache.iterdir()}
    assert extents((0.1, 0.2, 0.3), "b.stl") == (0.1, 0.2, 0.3)
    assert written == {path: path.stat().st_mtime_ns for path in own_mesh_cache.iterdir()}
    for path in written:
        path.write_bytes(path.read_bytes()[:100])
    assert extents((0.1, 0.2, 0.3), "c.stl") == (0.1, 0.2, 0.3)


def test_a_page_gets_a_large_mesh_thinned_and_a_small_one_whole(tmp_path):
    ball = shape_of(trimesh.creation.icosphere(5, 0.1), tmp_path / "ball.stl")  # of 20,480
    small = shape_of(FINGER, tmp_path / "finger.stl")
    table = MeshTable([ball] * 30 + [small])
    corners, _ = unpacked(table.packed(name_of(ball)))
    assert MOST_TRIANGLES / 3 < 30 * len(corners) / 3 <= MOST_TRIANGLES
    assert np.linalg.norm(corners, axis=1) == pytest.approx(0.1, abs=0.001)
    assert len(unpacked(table.packed(name_of(small)))[0]) == 3 * len(FINGER.faces)
    assert table.packed(ball.file) is None


def test_the_consoles_picture_takes_in_whole_meshes_even_below_the_origin(tmp_path):
    write_robot(tmp_path)
    (tmp_path / "p.yaml").write_text(
        """urdf: arm-main/urdf/arm.urdf.xacro
arms: {L: {joints: [j1, j2, j3, j4, j5, j6], tool: l6}}
placement: {xyz: [0, 0, -0.5]}"""
    )
    drawing = Cell(load_robot(tmp_path / "p.yaml")).drawing()
    assert np.ravel(drawing["bounds"]) == pytest.approx((-0.1, -0.06, -0.5, 0.1, 0.06, 0.54))


def test_mesh_fingers_lift_a_block_from_the_table_and_a_mesh_bin_holds_it(tmp_path):
    profile, scene = tmp_path / "arm.yaml", tmp_path / "scene.yaml"
    assert main(["profile", str(write_robot(tmp_path)), "-o", str(profile)]) == 0
    profile.write_text(profile.read_text() + "table: {top: 0, x: [0.15, 0.8], y: [-0.5, 0.5]}")
    open_bin(0.16, 0.05, 0.004).export(tmp_path / "bin.stl")
    scene.write_text(
        """parts:
        - {name: block, box: [0.03, 0.03, 0.04], mass: 0.1, xyz: [0.4, 0.1, 0.02]}
        - {name: bin, mesh: bin.stl, fixed: true, xyz: [0.4, -0.15, 0.025]}"""
    )
    run = LockStep(Parameters(robot=str(profile), scene=str(scene)))
    context = run.context
    turns = ((0.0, 1.0, 0.0, 0.0), (0.0, 0.0, 1.0, 0.0))
    down = min(turns, key=lambda wxyz: context.commanded("L").angle_to(Pose(wxyz=wxyz)))

    def go(y, z, grip):
        yield from context.move_at("L", Pose((0.4, y, z), down))
        yield from context.hold(0.6)
        context.hands["L"].set_grip(grip)
        yield from context.hold(1.0)

    run.run(context.engage())
    for step in ((0.1, 0.15, 1.0), (0.1, 0.02, 0.0), (0.1, 0.15, 0.0), (-0.15, 0.15, 0.0)):
        run.run(go(*step))
    assert run.world.parts()["block"].p == pytest.approx((0.4, -0.15, 0.15), abs=0.003)
    assert run.world.positions()["a"] == pytest.approx(0.015, abs=0.001)  # The pads are on it.
    run.run(go(-0.15, 0.08, 1.0))
    assert run.world.parts()["block"].p == pytest.approx((0.4, -0.15, 0.024), abs=0.003)
