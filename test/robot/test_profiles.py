import io
import math
import shutil
from itertools import chain
from pathlib import Path

import pytest

from aim_teleop_ros.cli import main
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry.pose import shifted
from aim_teleop_ros.lockstep import LockStep
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.resources import CONFIG
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.sim.mujoco.world import World
from support.harness import Harness, entry, moved
from support.makers import Reference, maker_urdf, separation


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("capsules:", "capsule:", "capsule is not a known key; did you mean capsules"),
        (
            "tool: left_gripper_tcp",
            "tool: left_griper_tcp",
            "arms.L.tool: .*did you mean left_gripper_tcp",
        ),
        ("tool: left_gripper_tcp", "tool: right_gripper_tcp", "arms.L.joints do not lead to"),
        (
            "left_arm_joint2: 1.9",
            "left_arm_joint2: 109",
            "home.left_arm_joint2 is 109.0; expected radians",
        ),
        ("radius: 0.12", "radius: 120", r"capsules\[0\].radius is 120; expected metres"),
        ("open: 0.04", "open: 40", "arms.L.gripper.open is 40.0; expected metres"),
        ("  R:", "  L:", "line \\d+: L is given twice"),
        ("  R:", "  right:", "right is not known; expected one of L, R"),
        ("version: 1", "version: 2", "version is 2; expected 1"),
        ("urdf: r1.urdf\n", "", "urdf is missing"),
    ],
)
def test_a_faulty_profile_gets_one_line_with_the_file_the_key_and_the_cure(
    tmp_path, old, new, words
):
    shutil.copy(CONFIG / "robots/r1.urdf", tmp_path)
    (tmp_path / "my.yaml").write_text((CONFIG / "robots/r1.yaml").read_text().replace(old, new, 1))
    with pytest.raises(TeleopError, match=f"my.yaml: .*{words}") as error:
        load_robot(tmp_path / "my.yaml")
    assert "\n" not in str(error.value)


def limb(prefix, y, kinds):
    """A chain whose only shapes are meshes that do not exist."""
    text, parent = "", "base"
    for i, (kind, axis) in enumerate(zip(kinds, "zyyzyzyz", strict=False)):
        limits = {"revolute": 'lower="-2.5" upper="2.5"', "prismatic": 'lower="0" upper="0.3"'}.get(
            kind, ""
        )
        text += f"""<link name="{prefix}{i}">
        <visual><geometry><mesh filename="package://a/{i}.stl"/></geometry></visual></link>
        <joint name="{prefix}_joint{i}" type="{kind}"><parent link="{parent}"/><child link="{prefix}{i}"/>
        <origin xyz="0 {y if i == 0 else 0} 0.15"/><axis xyz="{"0 0 1" if axis == "z" else "0 1 0"}"/>
        <limit {limits} velocity="2" effort="9"/></joint>"""
        parent = f"{prefix}{i}"
    for side, more in (("a", ""), ("b", f'<mimic joint="{prefix}_finger_a" multiplier="-1"/>')):
        text += f"""<link name="{prefix}_{side}"/><joint name="{prefix}_finger_{side}" type="prismatic">
        <parent link="{parent}"/><child link="{prefix}_{side}"/>{more}
        <limit lower="{-0.03 if more else 0}" upper="{0 if more else 0.03}" velocity="1"/></joint>"""
    return text


def write_urdf(folder, *limbs):
    (folder / "made.urdf").write_text(
        f'<robot name="made"><link name="base"/>{"".join(limbs)}</robot>'
    )
    return folder / "made.urdf"


def assert_runs_as_it_is(profile):
    harness = Harness(robot=str(profile))
    assert harness.least_clearance() > 0.01
    goals = {
        arm: moved(harness.tool(arm), (0.02, -0.02, 0.04), (0, 0, 0.15))
        for arm in harness.robot.arms
    }
    harness.operator.stream(2.0, *(entry(arm, goal, grip=0) for arm, goal in goals.items()))
    world = World(harness.robot)
    world.command({name: harness.command[name] for name in harness.robot.commanded_joints})
    world.step(2.0)
    for arm, goal in goals.items():
        assert max(separation(harness.tool(arm, command=world.positions()), goal)) < 0.001
    return harness.robot, world


@pytest.mark.parametrize(
    ("name", "joints", "grippers"),
    [("g1", [7, 7], ()), ("panda", [7], ("panda_finger_joint1",)), ("ur5", [6], ())],
)
def test_a_drafted_profile_runs_as_it_is(tmp_path, name, joints, grippers):
    assert main(["profile", str(maker_urdf(name)), "-o", str(tmp_path / "p.yaml")]) == 0
    robot, _ = assert_runs_as_it_is(tmp_path / "p.yaml")
    assert [len(arm.joints) for arm in robot.arms.values()] == joints
    assert robot.gripper_joints == grippers
    assert name != "g1" or robot.arms["L"].joints[0] == "left_shoulder_pitch_joint"


@pytest.mark.parametrize(("name", "beyond"), [("g1", (0.2, 0.0, 0.0)), ("lift", (0.0, 0.0, 0.85))])
def test_a_drafted_waist_or_lift_takes_a_tool_where_the_arm_alone_cannot(tmp_path, name, beyond):
    urdf = maker_urdf(name) if name == "g1" else Path(__file__).with_name("cases") / "lift.urdf"
    assert main(["profile", str(urdf), "-o", str(tmp_path / "p.yaml")]) == 0
    misses = {}
    for mode in ("hold", "auto"):
        run = LockStep(Parameters(robot=str(tmp_path / "p.yaml"), torso=mode), ticks=1)
        context, robot = run.context, run.world.robot
        goal = shifted(robot.home_pose("L"), beyond)
        run.run(chain(context.engage(), context.move_at("L", goal, 0.08), context.hold(2.0)))
        tool = Reference(robot.urdf.text).pose(robot.arms["L"].tool, run.world.positions())
        misses[mode] = math.dist(tool[:3, 3], goal.p)
    assert misses["auto"] < 0.002 and misses["hold"] > 0.02, misses


def test_mimic_continuous_and_prismatic_joints_and_missing_meshes_load_and_run(tmp_path):
    urdf = write_urdf(
        tmp_path,
        limb(
            "a",
            0,
            ["continuous", "revolute", "revolute", "prismatic", "revolute", "revolute", "revolute"],
        ),
    )
    assert main(["profile", str(urdf), "-o", str(tmp_path / "p.yaml")]) == 0
    _, world = assert_runs_as_it_is(tmp_path / "p.yaml")
    world.command({"a_finger_a": 0.02})
    world.step(1.0)
    assert world.positions()["a_finger_b"] == pytest.approx(-0.02, abs=1e-3)


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_with_three_arms_it_asks_and_with_no_terminal_it_says_how_to_answer(
    tmp_path, monkeypatch, capsys
):
    urdf = write_urdf(
        tmp_path,
        *(limb(name, y, ["revolute"] * 6) for name, y in zip("abc", (1, 0, -1), strict=True)),
    )
    command = ["profile", str(urdf), "-o", str(tmp_path / "p.yaml")]
    monkeypatch.setattr("sys.stdin", io.StringIO())
    assert main(command) == 2
    assert "--tool" in capsys.readouterr().err
    monkeypatch.setattr("sys.stdin", Terminal("9\n3\n"))
    assert main(command) == 0
    assert load_robot(tmp_path / "p.yaml").arms["L"].joints[0] == "c_joint0"
    assert main([*command, "--tool", "b5"]) == 2
    assert "not overwritten" in capsys.readouterr().err
