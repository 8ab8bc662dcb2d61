"""Parts on joints: their files, their physics, their goals, and what Isaac Sim is told of them."""

import json
import math
import shutil

import numpy as np
import pytest
from pxr import Usd, UsdGeom, UsdPhysics

from aim_teleop_ros.episodes.cell import Cell, copy_of
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry.pose import shifted
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.scene.layout import layout
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.scene.success import Judge
from aim_teleop_ros.sim.isaac.plan import teleop_plan
from aim_teleop_ros.sim.isaac.stage import build_scene
from aim_teleop_ros.sim.mujoco.world import World
from support.tasks import CASES

SLIDE = "type: prismatic, axis: [-1, 0, 0], limits: [0, 0.12]"
NESTED = """
parts:
  - {name: latch, box: [0.01, 0.01, 0.01], xyz: [0.75, 0.1, 0.98], rpy: [0.3, 0, 1],
     joint: {type: prismatic, axis: [1, 2, 0], limits: [-0.02, 0.02], start: 0.01, parent: lid}}
  - {name: lid, box: [0.1, 0.1, 0.01], xyz: [0.75, 0.1, 0.955],
     joint: {type: revolute, axis: [0, 1, 0], point: [0.05, 0, 0], limits: [-1, 4.5],
             start: 0.4, parent: case}}
  - {name: case, box: [0.1, 0.1, 0.05], xyz: [0.75, 0.1, 0.925], scatter: {x: 0.05, y: 0.05, yaw: 3}}
  - {name: dial, cylinder: [0.02, 0.02], xyz: [0.8, -0.3, 0.92], scatter: {x: 0.05, yaw: 3},
     joint: {type: revolute, axis: [0, 0, 1], start: -2}}
"""


@pytest.fixture
def load(tmp_path):
    def loaded(text):
        (path := tmp_path / "scene.yaml").write_text(text)
        return load_scene(path, load_robot("r1"))

    return loaded


def drawer(joint=SLIDE, more="", name="drawer"):
    return (
        f"{{name: {name}, box: [0.1, 0.1, 0.04], xyz: [0.8, 0, 0.925], joint: {{{joint}}}{more}}}"
    )


@pytest.mark.parametrize(
    ("parts", "said"),
    [
        (drawer("type: prismatic, limits: [0, 1]"), "joint.axis is missing; expected a direction"),
        (drawer(SLIDE.replace("-1", "0")), "joint.axis is zero; expected a direction"),
        (drawer(SLIDE.replace("0, 0.12", "0.12, 0")), "limits are reversed; write [0, 0.12]"),
        (drawer(SLIDE.replace("0.12", "0")), "limits allow no motion; widen them"),
        (drawer("type: prismatic, axis: [1, 0, 0]"), "limits is missing; a prismatic joint needs"),
        (drawer("type: revolute, axis: [1, 0, 0], limits: [0, 9]"), "give them in radians"),
        (drawer("type: hinge, axis: [1, 0, 0]"), "expected prismatic or revolute"),
        (drawer(f"{SLIDE}, start: 0.2"), "start is 0.2; expected a position from 0 to 0.12"),
        (drawer(f"{SLIDE}, parent: tabel"), "parent: tabel is not known; did you mean table?"),
        (drawer(f"{SLIDE}, parent: drawer"), "circular (drawer -> drawer); join one"),
        (
            ", ".join(drawer(f"{SLIDE}, parent: {b}", name=a) for a, b in ("cb", "ab", "ba")),
            "parts[1].joint.parent is circular (a -> b -> a)",
        ),
        (drawer(more=", fixed: true"), "is fixed and has a joint; remove one"),
        (drawer(f"{SLIDE}, parent: table", ", scatter: {x: 0.1}"), "put the scatter on table"),
        (drawer(more=", scatter: {follows: tray}"), "follows: tray is no part"),
        (
            drawer() + "]\ngoals: [{part: drawer, joint_at: 0.5}",
            "expected a position from 0 to 0.12",
        ),
        (
            drawer() + "]\ngoals: [{part: drawer, joint_at: 0, after: b}",
            "no earlier goal is named b",
        ),
        (
            "{name: a, sphere: 0.01, xyz: [0.8, 0, 1]}]\ngoals: [{part: a, joint_at: 0}",
            "a has no joint",
        ),
        ("{name: a, urdf: gone.urdf}", "gone.urdf is not found; give its path"),
        ("{name: a, urdf: gone.urdf, mass: 2}", "mass has no meaning with urdf"),
    ],
)
def test_a_bad_joint_is_refused_with_the_fix(load, parts, said):
    with pytest.raises(TeleopError) as error:
        load(f"parts: [{parts}]")
    assert said in str(error.value)


@pytest.mark.parametrize("seed", range(5))
def test_joint_positions_that_are_measured_from_poses_are_mujocos_own(load, seed):
    world, chance = World(load_robot("r1"), scene := load(NESTED)), np.random.default_rng(seed)
    world.reset(seed)
    assert scene.frames(world.parts()).joints == pytest.approx(
        {"latch": 0.01, "lid": 0.4, "dial": -2}
    )
    for name, pose in layout(scene, seed).items():
        assert pose.distance_to(world.parts()[name]) + pose.angle_to(world.parts()[name]) < 1e-6
    ranges = {"latch": (-0.02, 0.02), "lid": (-1, 4.5), "dial": (-3.1, 3.1)}
    wanted = {name: chance.uniform(*each) for name, each in ranges.items()}
    for name, position in wanted.items():
        world.data.joint(f"part:{name}").qpos = position
    world.step(0.002)
    assert scene.frames(world.parts()).joints == pytest.approx(wanted, abs=1e-6)


@pytest.mark.parametrize(
    ("joint", "newtons", "ends_at"),
    [
        ("friction: 3", 2.5, 0.0),
        ("friction: 3", 30, 0.12),
        ("friction: 0, damping: 100", 4, 0.04),
        ("friction: 0, spring: {stiffness: 100, rest: 0.02}", 5, 0.07),
    ],
)
def test_a_joint_has_its_limits_friction_damping_and_spring(load, joint, newtons, ends_at):
    world = World(load_robot("r1"), load(f"parts: [{drawer(f'{SLIDE}, {joint}')}]"))
    world.data.body("drawer").xfrc_applied[:3] = -newtons, 5, 0
    world.step(1.0)
    assert world.parts()["drawer"].p == pytest.approx((0.8 - ends_at, 0, 0.925), abs=0.001)


def test_a_cup_that_follows_its_tray_stays_on_it_in_every_layout():
    scene = load_scene("tray", load_robot("r1"))
    layouts = [layout(scene, seed) for seed in range(1, 20)]
    assert np.ptp([each["tray"].p for each in layouts], axis=0)[:2].min() > 0.07
    assert max(math.dist(each["tray"].p[:2], each["cup"].p[:2]) for each in layouts) <= 0.02


def test_an_object_from_a_urdf_has_its_joints_and_survives_in_a_collections_copy(tmp_path):
    for name in ("lid.yaml", "chest.urdf"):
        shutil.copy(CASES / name, tmp_path)
    contents = copy_of(Cell.of("r1", str(tmp_path / "lid.yaml")))
    (tmp_path / "chest.urdf").unlink()
    for name, data in contents.items():
        (tmp_path / name).write_bytes(data)
    copy = Cell(str(tmp_path / "robot.json"), str(tmp_path / "scene.json"))
    chest, lid, _ = copy.load()[1].parts
    assert (chest.name, chest.mass, lid.name, lid.mass) == ("chest", 0, "chest_lid", 0.1)
    assert (lid.joint.limits, lid.joint.friction, len(lid.solids)) == ((0, 1.9), 0.15, 2)
    assert lid.pose.p == pytest.approx((0.56, 0.22, 0.944)) and copy_of(copy) == contents


def judged(*stages):
    """Show the drawer's judge each stage for 1.5 s: the drawer's opening, and whether the block is in it."""
    scene = load_scene("drawer", robot := load_robot("r1"))
    judge, start = Judge(robot, scene), layout(scene)
    for number, (opening, is_in) in enumerate(stages):
        slid = shifted(start["drawer"], (-opening, 0, 0))
        block = shifted(slid, (0.07, 0, 0.019)) if is_in else start["block"]
        for tick in range(15):
            judge.observe(
                1.5 * number + tick / 10, robot.home, start | {"drawer": slid, "block": block}
            )
    return judge


def test_ordered_goals_are_met_only_in_their_order():
    shut, opened, filled, done = (0, False), (0.12, False), (0.12, True), (0, True)
    assert judged(shut, opened, filled, done).why_not == ""
    assert judged(shut).why_not == "drawer is at 0 mm, not at 115 mm"
    assert [each.verdict.met for each in judged(shut, opened, shut).standings] == [
        True,
        False,
        False,
    ]
    assert judged(shut, opened, filled).why_not == "drawer is at 120 mm, not at 0 mm"
    assert not judged(shut, done).was_met_at_start and judged(shut, done).why_not
    assert "got there before drawer opened" in judged(shut, done, filled, done).why_not
    assert judged(shut, done, opened, filled, done).why_not == ""
    assert judged(shut, opened, filled, done, shut).why_not.startswith("block is")


def test_isaac_sims_stage_has_each_joint_where_mujoco_has_it(load):
    world = World(robot := load_robot("r1"), scene := load(NESTED))
    world.reset(3)
    plan = json.loads(json.dumps(teleop_plan(robot, scene, seed=3)))
    build_scene(stage := Usd.Stage.CreateInMemory(), plan)
    assert "dial_mount" in plan["parts"]
    for name in ("latch", "lid", "dial"):
        joint = UsdPhysics.Joint(stage.GetPrimAtPath(f"/AimTeleop/{name}/aim_teleop_joint"))
        (parent,) = joint.GetBody0Rel().GetTargets()
        placed = UsdGeom.XformCache().GetLocalToWorldTransform(stage.GetPrimAtPath(parent))
        axis = placed.TransformDir(joint.GetLocalRot0Attr().Get().Transform((1, 0, 0)))
        theirs = world.data.joint(f"part:{name}")
        assert list(axis) == pytest.approx(theirs.xaxis, abs=1e-5)
        assert list(placed.Transform(joint.GetLocalPos0Attr().Get())) == pytest.approx(
            theirs.xanchor, abs=1e-5
        )
    lid = UsdPhysics.RevoluteJoint(stage.GetPrimAtPath("/AimTeleop/lid/aim_teleop_joint"))
    assert lid.GetUpperLimitAttr().Get() == pytest.approx(257.83, abs=0.01)
