"""Clearance, against MuJoCo's distances between shapes, and against the links' own shapes."""

import json
import math

import mujoco
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.resources import CONFIG
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.robot.clearance import Clearance
from aim_teleop_ros.robot.kinematics import Kinematics
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.sim.mujoco.world import World
from support.harness import Harness, entry, moved
from support.makers import Reference, matrix

R1 = load_robot("r1")
REFERENCE = Reference(R1.urdf.text)
WEDGE = ((0, 0, 0), (0.06, 0, 0), (0, 0.05, 0), (0, 0, 0.04), (0.06, 0, 0.04), (0, 0.05, 0.04))
GEOMS = {  # ours, and the same in MuJoCo's words
    "box": ({"size": (0.08, 0.04, 0.02)}, 'type="box" size=".04 .02 .01"'),
    "cylinder": ({"size": (0.03, 0.1)}, 'type="cylinder" size=".03 .05"'),
    "sphere": ({"size": (0.04,)}, 'type="sphere" size=".04"'),
    "hull": ({"points": WEDGE}, 'type="mesh" mesh="wedge"'),
}


def words(numbers):
    return " ".join(map(str, np.ravel(numbers)))


def axis_of(capsule, positions):
    pose = REFERENCE.pose(capsule.link, positions)
    return np.array([capsule.start, capsule.end]) @ pose[:3, :3].T + pose[:3, 3]


@pytest.mark.parametrize("kind", GEOMS)
@settings(max_examples=25)
@given(offset=st.tuples(*[st.floats(-0.08, 0.08)] * 3), turn=st.tuples(*[st.floats(-2.0, 2.0)] * 3))
def test_the_distance_to_an_obstacle_is_mujocos(kind, offset, turn):
    p = tuple(np.add(R1.home_pose("L").apply((0, 0, 0.06)), offset))
    wxyz = tuple(Rotation.from_rotvec(turn).as_quat(scalar_first=True))
    clearance = Clearance(
        R1, obstacles=[Shape(kind, link_from_shape=Pose(p, wxyz), **GEOMS[kind][0])]
    )
    clearance.update(Kinematics(R1))
    ours = clearance.pairs["distance"][clearance.pairs["solid"] > 0].min(initial=np.inf)

    capsules = [each for each in R1.profile.capsules if each.link.startswith("left")]
    geoms = "".join(
        f'<geom type="capsule" size="{each.radius}" fromto="{words(ends + np.eye(2, 3) * 1e-6)}"/>'
        for each in capsules
        for ends in [axis_of(each, R1.home)]
    )
    model = mujoco.MjModel.from_xml_string(
        f'<mujoco><asset><mesh name="wedge" vertex="{words(WEDGE)}"/></asset><worldbody>{geoms}'
        f'<body pos="{words(p)}" quat="{words(wxyz)}"><geom {GEOMS[kind][1]}/></body>'
        "</worldbody></mujoco>"
    )
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    gaps = [
        mujoco.mj_geomDistance(model, data, i, len(capsules), 1, None) for i in range(len(capsules))
    ]
    theirs = min(gap + 0.01 - each.clearance for gap, each in zip(gaps, capsules, strict=True))
    if min(gaps) <= 0.0:
        assert ours <= 0.0081
    elif theirs < 0.079:  # Only those that are near are paired.
        assert ours <= theirs + 1e-4
        # A hull is measured by its faces' planes, which reach far past a sharp corner.
        assert ours >= theirs - (0.04 if kind == "hull" else 1e-4)


def surface(shape):
    """Points all over a box or a cylinder."""
    grid = np.linspace(-0.5, 0.5, 9)
    if shape.kind == "box":
        points = np.array(np.meshgrid(grid, grid, grid)).reshape(3, -1).T * shape.size
    else:
        radius, length = shape.size
        around = np.linspace(0, math.tau, 24)
        points = np.array(
            [(radius * math.cos(a), radius * math.sin(a), length * z) for a in around for z in grid]
        )
    return np.c_[points, np.ones(len(points))] @ matrix(*shape.link_from_shape).T


@pytest.mark.parametrize("side", ["left", "right"])
@settings(max_examples=15)
@given(roll=st.floats(-2.8, 2.8), grip=st.floats(0.0, 0.04))
def test_the_capsules_enclose_each_hands_shapes(side, roll, grip):
    q = R1.home | {f"{side}_arm_joint6": roll} | {f"{side}_gripper_axis{n}": grip for n in (1, 2)}
    for link in ("arm_link6", "realsense_link", "gripper_link1", "gripper_link2"):
        own, pose = R1.urdf.links[f"{side}_{link}"], REFERENCE.pose(f"{side}_{link}", q)
        points = np.concatenate([surface(s) for s in own.visuals + own.collisions]) @ pose[:3].T
        outside = np.full(len(points), np.inf)
        for capsule in R1.profile.capsules:
            start, end = axis_of(capsule, q)
            share = np.clip(
                (points - start) @ (end - start) / (math.dist(start, end) ** 2 + 1e-12), 0, 1
            )
            apart = np.linalg.norm(points - start - share[:, None] * (end - start), axis=1)
            outside = np.minimum(outside, apart - capsule.radius)
        assert outside.max() <= 0.0, link


def least_gap(world, command, bodies):
    """Between the hands' own shapes and those bodies, by MuJoCo."""
    model, data = world.model, world.data
    for name, value in command.items():
        data.joint(name).qpos = value
    mujoco.mj_kinematics(model, data)
    names = [model.body(body).name for body in model.geom_bodyid]
    hands = [
        g for g, name in enumerate(names) if any(w in name for w in ("link6", "grip", "sense"))
    ]
    theirs = [g for g, name in enumerate(names) if name in bodies]
    near = [(a, b) for a in hands for b in theirs if math.dist(*data.geom_xpos[[a, b]]) < 1.0]
    return min(mujoco.mj_geomDistance(model, data, a, b, 0.1, None) for a, b in near)


@pytest.mark.parametrize("tilt", [(0, 0, 0), (0.6, 0, 0), (0, -0.6, 0), (0.4, 0.4, 1.0)])
def test_a_hand_pressed_on_the_table_at_any_tilt_does_not_touch_it(tilt):
    harness, world = Harness(), World(R1)
    down = moved(matrix((0.58, 0.2, 0.85), (0.0, 0.879, -0.477, 0.0)), turn=tilt)
    harness.operator.stream(5.0, entry("L", down))
    assert 0.0015 < least_gap(world, harness.command, ["table"]) < 0.025


@pytest.mark.parametrize("seed", range(3))
def test_fast_wild_targets_among_200_obstacles_touch_none(seed, tmp_path):
    chance, obstacles = np.random.default_rng(seed), []
    shapes = ({"box": [0.05, 0.002, 0.04]}, {"cylinder": [0.004, 0.06]}, {"sphere": 0.01})
    axes = [(each, axis_of(each, R1.home)) for each in R1.profile.capsules]
    while len(obstacles) < 200:
        xyz = chance.uniform((0.2, -0.7, 0.9), (1.0, 0.7, 1.7))
        if all(
            np.linalg.norm(np.linspace(*ends) - xyz, axis=1).min() > c.radius + 0.09
            for c, ends in axes
        ):
            place = {"xyz": xyz.tolist(), "rpy": chance.uniform(-3, 3, 3).tolist()}
            obstacles.append({"name": f"o{len(obstacles)}", **shapes[len(obstacles) % 3], **place})
    (path := tmp_path / "cell.json").write_text(json.dumps({"obstacles": obstacles}))
    harness = Harness(scene=str(path), catch_up_linear_speed=3.0, catch_up_angular_speed=10.0)
    world, homes = World(R1, load_scene(path, R1)), {arm: harness.tool(arm) for arm in "LR"}
    for _ in range(8):
        goals = [
            moved(homes[a], chance.uniform(-0.25, 0.25, 3), chance.uniform(-1, 1, 3)) for a in "LR"
        ]
        harness.operator.stream(0.6, *map(entry, "LR", goals))
    harness.assert_within_joint_limits()
    names = {each["name"] for each in obstacles}
    gaps = [least_gap(world, command, names) for _, command in harness.history[::6]]
    assert 0.0015 < min(gaps) < 0.02


def test_an_arm_that_is_slow_to_brake_starts_long_before_a_thin_plate(tmp_path):
    profile = (CONFIG / "robots" / "r1.yaml").read_text() + "limits: {joint_acceleration: 2}\n"
    (tmp_path / "r.yaml").write_text(profile.replace("r1.urdf", str(CONFIG / "robots" / "r1.urdf")))
    scene = tmp_path / "cell.yaml"
    scene.write_text("obstacles: [{name: plate, box: [0.4, 0.5, 0.001], xyz: [0.7, 0.35, 0.95]}]")
    harness = Harness(robot=str(tmp_path / "r.yaml"), scene=str(scene))
    home = harness.tool()
    harness.operator.stream(2.0, lambda t: entry("L", moved(home, (0, 0, -min(0.7, t * t)))))
    assert harness.top_speeds()[0] > 0.3
    world = World(R1, load_scene(scene, R1))
    assert 0.0015 < min(least_gap(world, q, ["plate"]) for _, q in harness.history) < 0.02
