"""Xacro, packages, and the limits on a URDF."""

import re
import shutil
import subprocess
import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

from aim_teleop_ros.cli import main
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.robot.description import read_description
from aim_teleop_ros.robot.drafting.draft import draft_arms
from aim_teleop_ros.robot.drafting.questions import Answers
from aim_teleop_ros.robot.urdf import parse_urdf
from aim_teleop_ros.sim.mujoco.world import World
from support.meshed import write_robot

CASES = Path(__file__).with_name("cases")
ARMS = "arms: {L: {joints: [j1, j2, j3, j4, j5, j6], tool: l6}}\n"


@pytest.fixture
def xacro(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))  # where the search for packages ends
    return write_robot(tmp_path / "src")


def robot_of(description, more="", arms=ARMS):
    description.with_name("p.yaml").write_text(f"urdf: {description.name}\n{arms}{more}")
    return load_robot(description.with_name("p.yaml"))


def test_the_text_names_every_mesh_by_its_full_path_and_needs_no_xacro(xacro, tmp_path):
    robot = robot_of(xacro, "xacro_args: {stroke: 0.03}")
    names = {mesh.get("filename") for mesh in ET.fromstring(robot.urdf.text).iter("mesh")}
    assert names == {f"file://{path}" for path in tmp_path.glob("src/*/meshes/*")}
    assert robot.mesh_warnings() == []
    shutil.rmtree(tmp_path / "src")
    recorded = parse_urdf(robot.urdf.text)
    assert recorded.joints["a"].upper == 0.03
    assert recorded.links == robot.urdf.links


def test_control_opens_no_mesh_after_its_first_start(tmp_path):
    robot_of(xacro := write_robot(tmp_path))
    code = f"""import sys
sys.addaudithook(lambda event, args: event == "open" and print(args[0]))
from aim_teleop_ros.control.converter import Converter
from aim_teleop_ros.parameters import Parameters
Converter(Parameters(robot="{xacro.with_name("p.yaml")}"))"""
    _, opened = (subprocess.check_output([sys.executable, "-c", code], text=True) for _ in "12")
    assert "macros.xacro" in opened
    assert not re.search(r"\.(stl|obj|dae)$", opened, re.MULTILINE)
    assert "/trimesh/" not in opened


@pytest.mark.parametrize("variable", ["AMENT_PREFIX_PATH", "ROS_PACKAGE_PATH"])
def test_a_package_that_is_far_away_is_found_through_ros(xacro, tmp_path, monkeypatch, variable):
    prefix = tmp_path / "install"
    shutil.move(tmp_path / "src/hand-2", prefix / "share/acme_hand")
    with pytest.raises(TeleopError, match="the package acme_hand is not found; source"):
        read_description(xacro)
    (index := prefix / "share/ament_index/resource_index/packages").mkdir(parents=True)
    (index / "acme_hand").touch()
    monkeypatch.setenv(variable, f"/nowhere:{prefix}")
    finger = read_description(xacro).links["a"].visuals[0]
    assert finger.file == str(prefix / "share/acme_hand/meshes/finger.stl")


def test_a_folder_of_the_packages_name_will_do(xacro, tmp_path):
    (tmp_path / "src/hand-2/package.xml").unlink()
    (tmp_path / "src/hand-2").rename(tmp_path / "src/acme_hand")
    assert robot_of(xacro).mesh_warnings() == []


@pytest.mark.parametrize(
    ("old", "new", "arguments", "words"),
    [
        ("", "", {"strok": "1"}, r"no xacro argument strok; did you mean stroke\?"),
        (
            '<xacro:arg name="stroke" default="0.04"/>',
            "",
            {},
            "stroke has no value; give stroke:=VALUE",
        ),
        ("macros.xacro", "macro.xacro", {}, "No such file.*hand-2/urdf/macro.xacro"),
        ('z="0.15"', 'z="${tall}"', {}, "'tall' is not defined"),
        ("$(find acme_hand)/urdf/macros", "arm.urdf", {}, "never ends"),
        ("</robot>", "", {}, "not valid XML"),
    ],
)
def test_a_faulty_xacro_gets_one_line(xacro, old, new, arguments, words):
    xacro.write_text(xacro.read_text().replace(old, new, 1))
    with pytest.raises(TeleopError, match=f"arm.urdf.xacro: .*{words}") as error:
        read_description(xacro, arguments)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "is not found"),
        (b"", "export it as"),
        (b"solid nothing\nof the kind \xff", "export it as"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_a_bad_mesh_is_one_warning_and_its_links_fall_back(xacro, tmp_path, content, words):
    finger = tmp_path / "src/hand-2/meshes/finger.stl"  # of two links
    finger.unlink() if content is None else finger.write_bytes(content)
    robot = robot_of(
        xacro, "capsules: [{link: a, start: [0, 0, 0], end: [0, 0, 0.1], radius: 0.01}]"
    )
    (warning,) = robot.mesh_warnings()
    assert str(finger) in warning
    assert words in warning
    assert {shape.kind for shape in robot.colliders("a")} == {"sphere", "cylinder"}
    assert [shape.kind for shape in robot.shapes("l6")] == ["mesh"]
    World(robot).step(0.1)


def test_a_mesh_in_millimetres_with_no_scale_is_named(xacro):
    xacro.write_text(xacro.read_text().replace("0.001 0.001 0.001", "1 1 1"))
    (warning,) = robot_of(xacro).mesh_warnings()
    assert "finger.stl is 70 m long; if it is in mm" in warning


def test_the_meshes_of_a_package_that_is_lacking_share_a_warning(xacro):
    text = xacro.read_text().replace("package://acme_arm/meshes", "package://acme_old/stl")
    xacro.write_text(text)
    (warning,) = robot_of(xacro).mesh_warnings()
    assert "acme_old, which should hold bone1.stl, bone2.stl, bone3.stl and 2 more" in warning


def with_more(folder, more):
    text = (CASES / "end_effector.urdf").read_text().replace("</robot>", f"{more}</robot>")
    (folder / "more.urdf").write_text(text)
    return folder / "more.urdf"


def follower(name, leader, multiplier=1.0, offset=0.0):
    mimic = f'<mimic joint="{leader}" multiplier="{multiplier}" offset="{offset}"/>'
    return f"""<link name="{name}"/><joint name="{name}" type="revolute"><parent link="l6"/>
    <child link="{name}"/><limit lower="-2" upper="2"/>{mimic if leader else ""}</joint>"""


def test_a_mimic_of_a_mimic_follows_in_the_model_and_in_the_simulator(tmp_path):
    more = follower("c", "b", -0.5, 0.2) + follower("b", "a", 2.0, 0.1) + follower("a", "")
    arms = ARMS.replace("l6", "l6, gripper: {joints: [a], closed: 0.4, open: 0.1}")
    robot = robot_of(with_more(tmp_path, more), arms=arms)
    assert robot.home["c"] == pytest.approx(-0.5 * (2 * 0.1 + 0.1) + 0.2)
    world = World(robot)
    world.command({"a": 0.4})
    world.step(1.5)
    assert world.positions()["c"] == pytest.approx(-0.5 * (2 * 0.4 + 0.1) + 0.2, abs=1e-3)


def test_mimics_in_a_ring_are_refused(tmp_path):
    with pytest.raises(TeleopError, match="joint a mimics itself"):
        read_description(with_more(tmp_path, follower("a", "b") + follower("b", "a")))


def fixed_links(count, parent_of):
    return "".join(
        f'<link name="x{i}"/><joint name="x{i}" type="fixed"><parent link="{parent_of(i)}"/>'
        f'<child link="x{i}"/></joint>'
        for i in range(count)
    )


def test_ten_times_the_links_are_at_most_ten_times_the_work(tmp_path):
    """Lines of Python are counted, since they do not depend on the machine's load."""

    def lines_run(count):
        urdf = with_more(tmp_path, fixed_links(count, lambda i: ("base", "l6")[i % 2]))
        total = 0

        def trace(frame, *_):
            nonlocal total
            total += 1
            return trace if "aim_teleop_ros" in frame.f_code.co_filename else None

        before = sys.gettrace()
        sys.settrace(trace)
        try:
            draft_arms(read_description(urdf), "", Answers(None, print))
            assert len(robot_of(urdf).urdf.links) > count
        finally:
            sys.settrace(before)
        return total

    assert lines_run(2000) < 10.5 * lines_run(200)
    assert (
        len(read_description(with_more(tmp_path, fixed_links(10_000, lambda _: "l6"))).links)
        > 10_000
    )


@pytest.mark.parametrize(
    ("more", "words"),
    [
        (fixed_links(2000, lambda i: f"x{i - 1}" if i else "l6"), "limit of 200 joints"),
        ("<gazebo>" * 2000 + "</gazebo>" * 2000, "limit of 50 levels"),
        (fixed_links(20_000, lambda _: "base"), "limit of 20000"),
    ],
    ids=["chain", "elements", "links"],
)
def test_what_is_too_deep_or_too_large_is_refused_in_one_line(tmp_path, capsys, more, words):
    urdf = with_more(tmp_path, more)
    assert main(["profile", str(urdf), "-o", str(tmp_path / "drafted.yaml")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line
    with pytest.raises(TeleopError, match=words):
        robot_of(urdf)
