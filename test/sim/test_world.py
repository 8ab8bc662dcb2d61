import math
import re
from pathlib import Path

import numpy as np
import pytest

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import Pose, quaternion, vector
from aim_teleop_ros.resources import CONFIG
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.robot.loading import build_robot
from aim_teleop_ros.robot.profile import Arm, Gripper, Profile
from aim_teleop_ros.robot.urdf import parse_urdf, read_urdf
from aim_teleop_ros.scene.layout import layout
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.scene.task import judge
from aim_teleop_ros.sim.mujoco.world import World

SCENE = load_scene("gearbox")


@pytest.fixture
def world():
    return World(load_robot("r1"))


def test_the_arm_trails_its_command_by_95_ms_and_the_rest_stays_put(world):
    start = world.parts()
    world.command({"left_arm_joint6": 0.3})
    world.step(0.096)
    assert world.positions()["left_arm_joint6"] == pytest.approx(0.3 - 0.1 / math.e, abs=0.003)
    world.step(2.0)
    assert world.positions() == pytest.approx(world.robot.home | {"left_arm_joint6": 0.3}, abs=1e-4)
    assert all(pose.distance_to(start[name]) < 2e-4 for name, pose in world.parts().items())


@pytest.mark.parametrize("bad", [{"elbow": 0.0}, {"left_arm_joint1": math.nan}])
def test_one_bad_entry_refuses_the_whole_command(world, bad):
    with pytest.raises(TeleopError, match=next(iter(bad))):
        world.command({"left_arm_joint6": 1.0} | bad)
    world.step(0.3)
    assert world.positions()["left_arm_joint6"] == pytest.approx(0.2, abs=1e-4)


@pytest.mark.parametrize(("offset", "seats"), [(0.0, True), (0.001, True), (0.006, False)])
def test_a_gear_let_go_over_a_flat_topped_pin_seats_only_within_its_lead_in(world, offset, seats):
    world.data.joint("part:gear_1").qpos = (0.6 + offset, -0.054, 0.931, 1, 0, 0, 0)
    world.step(0.6)
    assert judge(world.scene, world.parts())[0].verdict.met == seats


@pytest.mark.parametrize(
    ("shift", "yaw", "seated"),
    [
        ((0.0019, 0, 0), 0.19, True),
        ((0.0021, 0, 0), 0, False),
        ((0, 0, 0.002), 0, False),
        ((0, 0, 0), 0.21, False),
    ],
)
def test_seated_means_within_2_mm_12_mm_up_and_0_2_rad(world, shift, yaw, seated):
    gear = Pose(vector.add((0.046765, 0.027, 0.01035), shift), quaternion.about(vector.Z, yaw))
    assert (
        judge(world.scene, world.parts() | {"carrier": Pose(), "gear_1": gear})[0].verdict.met
        == seated
    )


def test_a_seed_shifts_every_part_by_up_to_20_mm_and_the_same_each_time():
    nominal = layout(SCENE)
    assert nominal["carrier"].p == (0.6, 0.0, 0.9)
    for name, pose in nominal.items():
        shifts = [layout(SCENE, seed)[name].distance_to(pose) for seed in range(1, 100)]
        assert 0.015 < max(shifts) <= 0.02
    assert layout(SCENE, 5) == layout(SCENE, 5) != layout(SCENE, 6)


def test_an_arm_a_hundred_times_as_heavy_and_strong_trails_alike_and_does_not_ring():
    r1 = load_robot("r1")
    text = (CONFIG / "robots" / "r1.urdf").read_text()
    heavy = re.sub(r'(mass value|effort)="([\d.]+)', lambda m: f'{m[1]}="{100 * float(m[2])}', text)
    world, path = World(build_robot(r1.profile, parse_urdf(heavy), "heavy")), []
    world.command({"left_arm_joint1": -0.3})
    for _ in range(50):
        world.step(0.02)
        path.append(world.positions()["left_arm_joint1"])
    assert max(path) < -0.299 and path[24] > -0.302


def test_a_drive_that_is_sent_into_a_wall_exerts_its_urdfs_effort_and_no_more():
    so101 = load_robot("so101")
    world, efforts = World(so101, load_scene("block_in_bin", so101)), []
    world.command({"shoulder_lift": 1.5, "elbow_flex": -1.0, "wrist_flex": 0.0, "gripper": 1.7})
    for _ in range(500):
        world.step(0.002)
        efforts.append(np.abs(world.efforts()).max())
    assert max(efforts) == efforts[-1] == pytest.approx(10.0)


@pytest.mark.parametrize("effort", [10.0, 0.5])
def test_a_saturated_drive_settles_without_chatter(effort):
    text = (CONFIG / "robots" / "so101.urdf").read_text()
    urdf = parse_urdf(text.replace('effort="10"', f'effort="{effort}"'))
    world = World(build_robot(load_robot("so101").profile, urdf, "weak"))
    goal = {"shoulder_pan": 0.3, "wrist_roll": 0.5, "gripper": 0.2}
    world.command(goal)
    world.step(1.5)
    assert world.positions() == pytest.approx(world.robot.home | goal, abs=1e-4)
    assert np.abs(world.velocities()).max() < 0.001


def geared_thumb():
    urdf = read_urdf(Path(__file__).with_name("geared_thumb.urdf"))
    gripper = Gripper(("thumb_1",), closed=0.6, open=-0.1)
    arm = Arm(tuple(f"j{n}" for n in range(1, 7)), "l6", gripper)
    return build_robot(Profile("", {"L": arm}), urdf, "thumb")


def test_a_mimic_joint_whose_limits_contradict_its_coupling_rests():
    world = World(geared_thumb())
    for _ in range(100):
        world.step(0.02)
        assert max(map(abs, world.velocities())) < 0.01
    world.command({"thumb_1": 0.4})
    world.step(1.0)
    assert world.positions()["thumb_3"] == pytest.approx(1.0, abs=0.01)


@pytest.mark.parametrize("speed", [1e5, math.nan])
def test_a_simulation_that_diverges_says_so_and_a_reset_mends_it(world, speed):
    world.data.joint("left_arm_joint3").qvel = speed
    with pytest.raises(TeleopError, match="the simulation has diverged"):
        world.step(0.002)
    world.reset()
    world.step(0.1)
    assert world.positions() == pytest.approx(world.robot.home, abs=1e-4)


def r1_in(folder, text):
    (folder / "cell.yaml").write_text(f"version: 1\n{text}")
    robot = load_robot("r1")
    return World(robot, load_scene(folder / "cell.yaml", robot))


@pytest.mark.parametrize(("drives", "lag"), [("{}", 100 / 1050), ("{arm: [2000, 80]}", 0.04)])
def test_the_torso_trails_a_steady_command_by_the_same_lag_as_the_arms(tmp_path, drives, lag):
    world, speed = r1_in(tmp_path, f"drives: {drives}"), -0.1
    moved = ("torso_joint1", "torso_joint4", "left_arm_joint6")
    for step in range(500):
        world.command({name: world.robot.home[name] + speed * 0.002 * step for name in moved})
        world.step(0.002)
    for name in moved:
        behind = 1.0 - (world.positions()[name] - world.robot.home[name]) / speed
        assert behind == pytest.approx(lag, abs=0.001)


def test_a_pinned_torso_ignores_its_part_of_a_command(tmp_path):
    world = r1_in(tmp_path, "drives: {torso_pinned: true}")
    world.command({"torso_joint4": 0.3, "left_arm_joint6": 0.3})
    world.step(1.0)
    assert world.positions() == pytest.approx(world.robot.home | {"left_arm_joint6": 0.3}, abs=1e-4)


def test_a_bar_behind_the_chest_stops_the_torso_from_leaning_back(tmp_path):
    world = r1_in(tmp_path, "obstacles: [{name: bar, box: [0.1, 0.1, 0.1], xyz: [-0.09, 0, 1.35]}]")
    world.command({"torso_joint1": 0.2})
    world.step(1.0)
    assert 0.4 < world.positions()["torso_joint1"] < 0.499


def test_furniture_that_overlaps_the_torso_at_home_does_not_push_it(tmp_path):
    world = r1_in(tmp_path, "obstacles: [{name: rail, box: [0.1, 1, 0.1], xyz: [0.1, 0, 0.6]}]")
    world.step(0.5)
    assert world.positions() == pytest.approx(world.robot.home, abs=1e-4)
