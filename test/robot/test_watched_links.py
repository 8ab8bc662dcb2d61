"""Every link of every profile is kept clear of the table and of obstacles, as MuJoCo measures it."""

from pathlib import Path

import mujoco
import numpy as np
import pytest
import yaml

from aim_teleop_ros.control.converter import Converter
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.lockstep import LockStep
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.resources import CONFIG
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.robot.clearance import Clearance
from aim_teleop_ros.robot.kinematics import Kinematics
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.senders.scripting.context import ScriptFailure
from aim_teleop_ros.senders.scripting.scripts import read_waypoints
from aim_teleop_ros.sim.mujoco.world import World
from support.drafted import drafted_arm

# These are the SO-101's capsules in release 0.1.0, which left out its jaw and its shoulder.
INCOMPLETE = [
    {
        "link": "upper_arm_link",
        "start": [0, 0, 0.019],
        "end": [-0.113, -0.01, 0.019],
        "radius": 0.026,
    },
    {"link": "gripper_link", "start": [0, 0, 0.04], "end": [0, 0, -0.03], "radius": 0.028},
]


def so101(folder, **changes):
    profile = yaml.safe_load((CONFIG / "robots/so101.yaml").read_text())
    profile |= {"urdf": str(CONFIG / "robots/so101.urdf"), **changes}
    (path := folder / "so101.yaml").write_text(yaml.safe_dump(profile))
    return str(path)


def converter(robot, scene="none"):
    return Converter(Parameters().changed({"robot": str(robot), "scene": str(scene)}))


def least_gap(world, body):
    """MuJoCo's least distance from any moving link but the first to that body."""
    model, data = world.model, world.data
    names = [model.body(each).name for each in model.geom_bodyid]
    links = [geom for geom, name in enumerate(names) if name.startswith("link:")]
    theirs = [geom for geom, name in enumerate(names) if name == body]
    return min(mujoco.mj_geomDistance(model, data, a, b, 0.1, None) for a in links for b in theirs)


def run_waypoints(folder, robot, scene, text, body):
    """Return the run, the least gap to `body` during it, and why the script failed, if it did."""
    (folder / "way.yaml").write_text(text)
    run, gaps = LockStep(Parameters().changed({"robot": str(robot), "scene": str(scene)})), []
    run.after_cycle = lambda: gaps.append(least_gap(run.world, body))
    try:
        run.run(read_waypoints(folder / "way.yaml")(run.context))
    except ScriptFailure as failure:
        return run, min(gaps), str(failure)
    return run, min(gaps), ""


@pytest.mark.parametrize("mode", ["travel", "free"])
def test_the_so101s_open_jaw_is_kept_from_a_wall(tmp_path, mode):
    text = f"""waypoints:
      - {{xyz: [0.25, 0, 0.04], rpy_deg: [0, 170, 0], mode: travel}}
      - {{xyz: [0.33, 0, 0.04], mode: {mode}}}"""
    run, gap, _ = run_waypoints(tmp_path, "so101", "block_in_bin", text, "wall")
    assert gap > 0.001
    assert run.context.measured("L").p[0] > 0.245


@pytest.mark.parametrize("profile", ["r1", "so101", "drafted", "incomplete", "no capsules"])
def test_controls_capsules_enclose_every_link_in_any_posture_and_grip(tmp_path, profile):
    path = {
        "drafted": lambda: drafted_arm(tmp_path),
        "incomplete": lambda: so101(tmp_path, capsules=INCOMPLETE),
        "no capsules": lambda: so101(tmp_path, capsules=[]),
    }.get(profile, lambda: profile)()
    robot, chance = converter(path).robot, np.random.default_rng(0)
    world = World(load_robot(path), load_scene("none", robot))
    kinematics, clearance = Kinematics(robot), Clearance(robot)
    model, data, arm = world.model, world.data, robot.arms["L"]
    geoms = [
        g for g in range(model.ngeom) if model.body(model.geom_bodyid[g]).name.startswith("link:")
    ]
    is_moved = [bool(robot.arm_moving(x) or robot.torso_moves(x)) for x in clearance.links]
    for _ in range(12):
        joints = [robot.urdf.joints[name] for name in arm.joints + robot.torso_joints]
        free = {j.name: chance.uniform(max(j.lower, -3), min(j.upper, 3)) for j in joints}
        kinematics.set(robot.home | free)  # Control does not know where the fingers are.
        clearance.update(kinematics)
        free |= dict.fromkeys(arm.gripper.joints, arm.gripper.position(chance.choice([0, 0.4, 1])))
        for name in robot.home:
            data.joint(name).qpos = robot.urdf.joints[name].position(robot.home | free)
        mujoco.mj_kinematics(model, data)
        # Rays from all sides find points on the surface of each link's collider.
        points = []
        for geom in geoms:
            for way in chance.normal(size=(40, 3)):
                start = data.geom_xpos[geom] + way / np.linalg.norm(way)
                way = (
                    data.geom_xpos[geom] + chance.normal(size=3) * model.geom_size[geom] / 2 - start
                )
                shape = data.geom_xpos[geom], data.geom_xmat[geom], model.geom_size[geom]
                if (reach := mujoco.mju_rayGeom(*shape, start, way, model.geom_type[geom])) > 0:
                    points.append(start + reach * way)
        starts = clearance.ends[is_moved, :3]
        spans = clearance.ends[is_moved, 3:] - starts
        offsets = np.array(points)[:, None] - starts
        shares = np.clip((offsets * spans).sum(-1) / ((spans**2).sum(-1) + 1e-12), 0, 1)
        apart = np.linalg.norm(offsets - shares[..., None] * spans, axis=-1)
        assert (apart - clearance.capsules["radius"][is_moved]).min(axis=1).max() < 0.001


@pytest.mark.parametrize("profile", ["r1", "so101", "drafted"])
def test_shipped_and_drafted_profiles_need_no_further_capsules_on_their_arms(tmp_path, profile):
    path = drafted_arm(tmp_path) if profile == "drafted" else profile
    robot = converter(path).robot
    added = robot.profile.capsules[len(load_robot(path).profile.capsules) :]
    assert not any(robot.arm_moving(each.link) for each in added)


PICK = """waypoints:
  - {frame: cube, xyz: [0, 0, 0.1], rpy_deg: [180, 0, 0], mode: travel, grip: 1}
  - {frame: cube, xyz: [0, 0, 0.003], grip: 0, wait: 0.3}
  - {by: [0, 0, 0.08]}"""


@pytest.mark.parametrize("meshes", ["known", "missing"])
def test_a_drafted_arm_on_a_table_picks_up_a_cube_with_its_elbow_up(tmp_path, meshes):
    profile = drafted_arm(tmp_path, has_meshes=meshes == "known")
    (scene := tmp_path / "cube.yaml").write_text(
        "parts: [{name: cube, box: [0.03, 0.03, 0.03], mass: 0.05, xyz: [0.5, 0.1, 0.015]}]"
    )
    run, gap, failure = run_waypoints(tmp_path, profile, scene, PICK, "table")
    robot = run.converter.robot
    shoulder, elbow = (robot.urdf.pose_of(x, robot.home).p[2] for x in ("upper_arm", "forearm"))
    assert elbow > shoulder + 0.2
    assert (failure, gap > 0.001) == ("", True)
    assert run.world.parts()["cube"].p[2] > 0.08


def test_a_link_that_is_too_near_the_table_at_home_is_refused_by_name(tmp_path):
    profile = Path(drafted_arm(tmp_path))
    elbow_down = {"home": {"lift": 0.06, "elbow": -1.45, "wrist_1": -0.58, "wrist_2": -1.23}}
    profile.write_text(yaml.safe_dump(yaml.safe_load(profile.read_text()) | elbow_down))
    with pytest.raises(TeleopError, match=r"at home, (upper_arm|forearm) is .* the table"):
        converter(profile)


def test_a_link_that_is_too_near_an_obstacle_at_home_is_refused_by_name(tmp_path):
    x, y, z = load_robot("so101").home_pose("L").p
    (scene := tmp_path / "cell.yaml").write_text(
        f"obstacles: [{{name: post, sphere: 0.005, xyz: [{x}, {y + 0.018}, {z}]}}]"
    )
    with pytest.raises(TeleopError, match=r"at home, gripper_link is .* post"):
        converter("so101", scene)


def test_a_shoulder_that_is_mounted_near_the_table_is_accepted_and_its_elbow_is_watched(tmp_path):
    robot = converter(so101(tmp_path, table={"top": 0.085, "x": [-0.1, 0.12], "y": [-1, 1]})).robot
    clearance = Clearance(robot)
    watched = {
        clearance.links[first]
        for first, second in clearance.pairs[["first", "second"]]
        if second < 0
    }
    assert "upper_arm_link" in watched
