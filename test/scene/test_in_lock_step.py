"""Typed scenes, driven through the receiver and the solver, and judged in MuJoCo."""

import math
from pathlib import Path

import mujoco
import numpy as np
import pytest
import trimesh

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.lockstep import LockStep
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.resources import CONFIG
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.scene.task import judge
from aim_teleop_ros.senders.scripting.scripts import read_waypoints
from aim_teleop_ros.sim.mujoco.world import World

HERE = Path(__file__).parent
R1 = load_robot("r1")


def verdict(run):
    scene = run.world.scene
    return judge(scene, run.world.parts())[0].verdict


def arm_to(world, body):
    """The least distance from any arm's shape to that body's, by MuJoCo."""
    model = world.model
    arms = [g for g in range(model.ngeom) if model.body(model.geom_bodyid[g]).name[:5] == "link:"]
    theirs = np.flatnonzero(model.geom_bodyid == model.body(body).id)
    return min(
        mujoco.mj_geomDistance(model, world.data, a, b, 0.2, None) for a in arms for b in theirs
    )


@pytest.mark.parametrize(
    ("robot", "scene", "waypoints"),
    [
        ("r1", HERE / "shelf.yaml", HERE / "shelf_waypoints.yaml"),
        ("so101", "block_in_bin", CONFIG / "block_in_bin_waypoints.yaml"),
    ],
    ids=["shelf", "block_in_bin"],
)
@pytest.mark.parametrize("seed", [0, 5])
def test_the_part_is_picked_up_and_its_goal_turns_to_met(robot, scene, waypoints, seed):
    run = LockStep(Parameters(robot=robot, scene=str(scene)), seed)
    assert not verdict(run).met
    run.run(read_waypoints(waypoints)(run.context))
    assert verdict(run).met, verdict(run).words


def test_a_tool_that_is_pressed_on_the_shelf_slides_along_it_and_never_touches():
    run = LockStep(Parameters(scene=str(HERE / "shelf.yaml")))
    context, gaps = run.context, []
    down = (0.0, math.cos(-0.5), math.sin(-0.5), 0.0)

    def steps():
        yield from context.engage()
        for y, z in ((0.26, 1.04), (0.26, 0.96), (0.36, 0.96)):
            yield from context.move_at("L", Pose((0.58, y, z), down), 0.1)
            yield from context.hold(0.6)

    run.run(steps(), lambda fields: gaps.append(arm_to(run.world, "shelf")) or fields)
    arm = run.converter.status().arms["L"]
    assert arm.measured.p[:2] == pytest.approx((0.58, 0.36), abs=0.004)
    assert "collision" in arm.clamped
    assert min(gaps) > 0.002 and max(gaps[-60:]) < 0.006


@pytest.fixture
def world_of(tmp_path):
    def build(text):
        (tmp_path / "cell.yaml").write_text(text)
        return World(R1, load_scene(tmp_path / "cell.yaml", R1))

    return build


@pytest.mark.parametrize("kind", ["obstacles", "parts"])
@pytest.mark.parametrize(
    ("link", "along"), [("left_arm_link2", (-0.3, 0, 0)), ("left_arm_link4", (0, 0, 0.15))]
)
def test_the_upper_arm_and_the_forearm_meet_obstacles_and_parts(world_of, kind, link, along):
    swung = R1.home | {"left_arm_joint1": -1.0}
    at = list(R1.urdf.pose_of(link, swung).apply(along))
    bolted = ", fixed: true" * (kind == "parts")
    world = world_of(f"{kind}: [{{name: ball, sphere: 0.02, xyz: {at}{bolted}}}]")
    world.command(swung)
    world.step(1.5)
    assert world.positions()["left_arm_joint1"] > -0.95


def test_an_obstacle_through_the_arm_at_home_is_refused_by_name(world_of):
    at = list(R1.urdf.pose_of("left_arm_link4", R1.home).apply((0, 0, 0.15)))
    with pytest.raises(TeleopError, match="at home, left_arm_link4 is inside post; move that"):
        world_of(f"obstacles: [{{name: post, sphere: 0.05, xyz: {at}}}]")


def test_a_mesh_part_has_its_mass_and_rests_on_a_mesh_obstacle(world_of, tmp_path):
    trimesh.creation.cylinder(0.02, 0.03).export(tmp_path / "part.obj")
    trimesh.creation.box((0.1, 0.1, 0.04)).export(tmp_path / "stand.stl")
    world = world_of("""
        obstacles: [{name: stand, mesh: stand.stl, xyz: [0.8, 0, 0.92]}]
        parts: [{name: part, mesh: part.obj, mass: 0.3, xyz: [0.8, 0, 0.97]}]""")
    world.step(1.0)
    assert world.model.body("part").mass[0] == pytest.approx(0.3, rel=0.01)
    assert world.parts()["part"].p == pytest.approx((0.8, 0, 0.955), abs=1e-3)
