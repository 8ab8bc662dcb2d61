"""Meshes in a scene collide as they are shaped. MuJoCo's own state is the judge."""

import math
from pathlib import Path

import mujoco
import numpy as np
import pytest
import trimesh

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import Pose, angles
from aim_teleop_ros.lockstep import LockStep
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.sim.mujoco.world import World
from support.meshed import open_bin

CASES = Path(__file__).parents[1] / "cases"
SCENES = CASES / "scenes"
R1 = load_robot("r1")
TABLE_TOP = 0.9
BOWL = f"name: bowl, mesh: {SCENES}/bowl.stl, scale: 0.001, xyz: [0.6, 0, 0.925]"
# The capsule round the R1's fingers is 136 mm wide, so it needs a larger bowl to reach the floor.
WIDE_BOWL = f"{{name: bowl, mesh: {SCENES}/bowl.stl, scale: 0.0016, xyz: [0.62, 0, 0.94]}}"
PLATE = f"{{name: plate, fixed: true, mesh: {SCENES}/plate.stl, scale: 0.001, xyz: [0.6, 0, 0.91]}}"


@pytest.fixture
def written(tmp_path):
    def write(*parts, obstacles=()):
        path = tmp_path / "cell.yaml"
        path.write_text(f"parts: [{', '.join(parts)}]\nobstacles: [{', '.join(obstacles)}]")
        return path

    return write


def settled(path, seconds=1.0):
    world = World(R1, load_scene(path, R1))
    world.model.opt.enableflags &= ~int(mujoco.mjtEnableBit.mjENBL_SLEEP)  # Sleep would hide creep.
    world.step(seconds)
    return world


def height(world, part):
    return world.data.body(part).xpos[2] - TABLE_TOP


def test_the_block_lies_on_the_bowls_floor_and_the_peg_drops_into_its_hole():
    assert height(settled(SCENES / "bowl.yaml"), "block") == pytest.approx(0.0165, abs=0.0002)
    assert height(settled(SCENES / "peg_in_hole.yaml"), "peg") == pytest.approx(0.025, abs=0.0002)


@pytest.mark.parametrize(("clearance", "centre"), [(0.0005, 0.025), (-0.0003, 0.045)])
def test_a_small_bore_in_a_large_plate_takes_only_a_peg_that_fits(
    written, tmp_path, clearance, centre
):
    plate = trimesh.creation.annulus(0.0055, 0.15, 0.02, sections=48)
    plate.export(tmp_path / "plate.stl")
    peg = f"{{name: peg, cylinder: [{0.0055 - clearance}, 0.05], xyz: [0.7, 0, 0.946]}}"
    world = settled(written("{name: plate, mesh: plate.stl, xyz: [0.7, 0, 0.91]}", peg))
    assert height(world, "peg") == pytest.approx(centre, abs=0.0003)


def test_every_bore_of_a_board_with_twenty_takes_its_peg(written, tmp_path):
    places = [(0.035 * (i % 5 - 2), 0.035 * (i // 5 - 1.5)) for i in range(20)]
    ring = trimesh.creation.annulus(0.0055, 0.017, 0.02, sections=32)
    rings = [ring.copy().apply_translation((x, y, 0)) for x, y in places]
    trimesh.util.concatenate(rings).export(tmp_path / "board.stl")
    pegs = [
        f"{{name: peg{i}, cylinder: [0.005, 0.05], xyz: [{0.7 + x}, {y}, 0.946]}}"
        for i, (x, y) in enumerate(places)
    ]
    board = "{name: board, fixed: true, mesh: board.stl, xyz: [0.7, 0, 0.91]}"
    world = settled(written(board, *pegs))
    assert [height(world, f"peg{i}") for i in range(20)] == pytest.approx([0.025] * 20, abs=0.0003)


def test_a_gltf_part_stands_upright(written):
    # The carton is 120 mm long on its y, which is up in glTF.
    world = settled(written(f"{{name: carton, mesh: {CASES}/carton.glb, xyz: [0.7, 0, 0.96]}}"))
    assert height(world, "carton") == pytest.approx(0.06, abs=0.0002)


def test_a_gltf_parts_top_is_its_positive_y(written, tmp_path):
    turn = trimesh.transformations.rotation_matrix(-math.pi / 2, (1, 0, 0))  # z becomes y
    open_bin(0.1, 0.05, 0.004).apply_transform(turn).export(tmp_path / "bin.glb")
    ball = "{name: ball, sphere: 0.01, xyz: [0.7, 0, 0.97]}"
    world = settled(written("{name: bin, mesh: bin.glb, xyz: [0.7, 0, 0.925]}", ball))
    assert height(world, "ball") == pytest.approx(0.014, abs=0.0003)


@pytest.mark.parametrize("scene", ["mug.yaml", "bowl.yaml", "peg_in_hole.yaml"])
def test_mesh_parts_and_what_lies_in_them_come_to_rest(scene):
    world = settled(SCENES / scene)
    start = world.parts()
    for _ in range(50):
        world.step(0.02)
        for name, pose in world.parts().items():
            assert pose.distance_to(start[name]) < 0.00005
            assert pose.angle_to(start[name]) < math.radians(0.05)


def test_a_part_may_start_in_a_hollow_but_not_in_the_material(written):
    block = "{name: block, box: [0.025, 0.025, 0.025], xyz: [0.6, 0, %s]}"
    peg = "{name: peg, cylinder: [0.0105, 0.05], xyz: [%s, 0, 0.925]}"
    assert load_scene(written(f"{{{BOWL}}}", block % 0.9165), R1).part_names == ["bowl", "block"]
    assert load_scene(written(PLATE, peg % 0.6), R1).part_names == ["plate", "peg"]
    with pytest.raises(TeleopError, match="bowl is inside block"):
        load_scene(written(f"{{{BOWL}}}", block % 0.914), R1)
    with pytest.raises(TeleopError, match="plate is inside peg"):
        load_scene(written(PLATE, peg % 0.603), R1)


def down(yaw):
    return angles.from_rpy(math.pi, 0.0, yaw)


@pytest.mark.parametrize(
    ("x", "y", "z"), [(-0.0135, 0.031, 0.03), (0.031, 0.0, 0.0)], ids=["wall", "handle"]
)
def test_a_mug_is_lifted_by_its_wall_and_by_its_handle(x, y, z):
    run = LockStep(Parameters(scene=str(SCENES / "mug.yaml")))
    context, mug = run.context, run.world.parts()["mug"]

    def lift():
        yield from context.engage()
        context.hands["L"].set_grip(0.5)
        yield from context.travel("L", Pose(mug.apply((x, y, 0.11)), down(0.0)))
        yield from context.move_at("L", Pose(mug.apply((x, y, z)), down(0.0)), 0.1)
        yield from context.hold(0.3)
        context.hands["L"].set_grip(0.0)
        yield from context.hold(0.7)
        yield from context.move_at("L", Pose(mug.apply((x, y, z + 0.1)), down(0.0)), 0.15)
        yield from context.hold(1.0)

    run.run(lift())
    lifted = run.world.parts()["mug"]
    assert lifted.p[2] - mug.p[2] == pytest.approx(0.1, abs=0.015)  # It hangs a little askew.
    assert 2 * run.world.positions()["left_gripper_axis1"] < 0.012  # The mug is 66 mm across.


def watched(path):
    """Return an engaged run, and a list that gathers the links that touch anything."""
    run, touched = LockStep(Parameters(scene=str(path))), []
    model = run.world.model

    def note_touches():
        for pair in model.geom_bodyid[run.world.data.contact.geom]:
            touched.extend(name for i in pair if (name := model.body(i).name).startswith("link:"))

    run.after_cycle = note_touches
    run.run(run.context.engage())
    return run, touched


@pytest.mark.parametrize("kind", ["obstacle", "part"])
def test_the_gripper_travels_into_a_tilted_mesh_bin_but_not_into_its_wall(written, tmp_path, kind):
    turn = trimesh.transformations.rotation_matrix(0.35, (0, 0, 1))
    open_bin(0.22, 0.07, 0.004).apply_transform(turn).export(tmp_path / "bin.stl")
    body = "{name: bin, mesh: bin.stl, xyz: [0.62, 0.15, 0.935]}"
    run, touched = watched(written(body) if kind == "part" else written(obstacles=[body]))
    inside = Pose((0.62, 0.15, 0.93), down(0.35))
    run.run(run.context.travel("L", inside))
    run.run(run.context.hold(0.3))
    assert run.context.measured("L").distance_to(inside) < 0.002
    wall = np.add((0.62, 0.15, 0.94), 0.108 * turn[:3, 0])
    with pytest.raises(TeleopError, match=r"bin|an obstacle"):
        run.run(run.context.travel("L", Pose(tuple(wall.tolist()), down(0.35))))
    assert not touched


@pytest.mark.parametrize("kind", ["obstacle", "part"])
def test_the_gripper_travels_into_a_mesh_bowl_and_takes_a_block_out(written, kind):
    block = "{name: block, box: [0.025, 0.025, 0.025], mass: 0.02, xyz: [0.62, 0, 0.919]}"
    path = written(block, WIDE_BOWL) if kind == "part" else written(block, obstacles=[WIDE_BOWL])
    run, touched = watched(path)
    context, above = run.context, Pose((0.62, 0.0, 0.95), down(0.0))  # 30 mm below the rim
    run.run(context.travel("L", above))
    run.run(context.move_at("L", Pose((0.62, 0.0, 0.922), down(0.0)), 0.1))
    run.run(context.hold(0.4))
    assert context.measured("L").p[2] == pytest.approx(0.922, abs=0.002) and not touched
    context.hands["L"].set_grip(0.0)
    run.run(context.hold(0.8))
    run.run(context.travel("L", Pose((0.6, 0.3, 1.0), down(0.0))))
    assert run.world.parts()["block"].p == pytest.approx((0.6, 0.3, 0.997), abs=0.005)


def test_in_free_mode_the_gripper_slides_along_the_inside_of_an_obstacle_bowl(written):
    run, touched = watched(written(obstacles=[WIDE_BOWL]))
    context = run.context
    run.run(context.travel("L", Pose((0.62, 0.0, 0.925), down(0.0))))
    run.run(context.move_at("L", Pose((0.62, 0.05, 0.925), down(0.0)), 0.15))
    run.run(context.hold(0.5))
    _, y, z = context.measured("L").p
    assert 0.02 < y < 0.05 and 0.93 < z < 0.96 and not touched
