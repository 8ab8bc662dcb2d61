"""`aim-teleop profile` on robots whose names say nothing, judged by independent kinematics."""

import io
import re
from pathlib import Path

import numpy as np
import pytest
import trimesh

from aim_teleop_ros.cli import main
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.robot.drafting.draft import draft_arms
from aim_teleop_ros.robot.drafting.questions import Answers
from aim_teleop_ros.robot.drafting.torso import draft_torso
from aim_teleop_ros.robot.loading import build_robot
from aim_teleop_ros.robot.urdf import parse_urdf
from aim_teleop_ros.sim.mujoco.world import World
from support import meshed
from support.makers import Reference

CASES = Path(__file__).with_name("cases")
SIX = ("j1", "j2", "j3", "j4", "j5", "j6")


@pytest.fixture
def draft(tmp_path, monkeypatch):
    """Drafts a description's path or text. The result is the robot, or None if it was refused."""
    monkeypatch.setattr("sys.stdin", io.StringIO())
    monkeypatch.setattr("aim_teleop_ros.robot.drafting.home._TRIES", 20)

    def run(description, *words):
        if isinstance(description, str):
            (tmp_path / "made.urdf").write_text(description)
            description = tmp_path / "made.urdf"
        (output := tmp_path / "p.yaml").unlink(missing_ok=True)
        code = main(["profile", str(description), *words, "-o", str(output)])
        return None if code else load_robot(output)

    return run


def case(name, more=""):
    return (CASES / f"{name}.urdf").read_text().replace("</robot>", f"{more}</robot>")


def joint(name, parent, xyz, axis="0 1 0", kind="revolute", limits=(-2, 2)):
    """With a child link of the same name."""
    return f"""<link name="{name}"/><joint name="{name}" type="{kind}"><parent link="{parent}"/>
    <child link="{name}"/><origin xyz="{xyz}"/><axis xyz="{axis}"/>
    <limit lower="{limits[0]}" upper="{limits[1]}" velocity="1"/></joint>"""


def limb(name, parent, xyz, count, step="0 0 -0.12"):
    parents = [parent, *(f"{name}{i}" for i in range(count))]
    axes = ("0 1 0", "1 0 0", "0 0 1")
    return "".join(
        joint(f"{name}{i}", parents[i], step if i else xyz, axes[i % 3]) for i in range(count)
    )


def tool_in(robot, link):
    return Reference(robot.urdf.text).pose(robot.arms["L"].tool, {}, link)


def test_a_finger_is_no_part_of_the_arm_whatever_its_name(draft):
    assert draft(case("ring_finger")).arms["L"].joints == SIX


@pytest.mark.parametrize("words", ["", "--tool left_l5 --tool right_l5"])
def test_a_waist_and_a_lone_finger_belong_to_no_arm(draft, words):
    arms = draft(case("waist_and_hands"), *words.split()).arms
    for arm_id, side in (("L", "left"), ("R", "right")):
        assert arms[arm_id].joints == tuple(f"{side}_{name}" for name in SIX[:5])


CONTINUOUS_JAW = Path(__file__).parents[1] / "cases" / "continuous_jaw.urdf"


@pytest.mark.parametrize(
    ("side", "words"), [(1, ""), (-1, ""), (1, "--closed jaw=lower"), (-1, "--closed jaw=upper")]
)
def test_a_jaw_with_no_limits_is_a_gripper_that_closes_on_the_fixed_finger(draft, side, words):
    axis = '<origin xyz="0.012 0 0.03"/><axis xyz="0 %d 0"/>'
    robot = draft(CONTINUOUS_JAW.read_text().replace(axis % 1, axis % side), *words.split())
    arm = robot.arms["L"]
    assert (arm.joints, arm.gripper.joints) == (("pan", "lift", "elbow", "flex", "roll"), ("jaw",))
    # The finger is 80 mm long, and hinged 24 mm from the fixed one: asin(24 / 80) is 0.3.
    assert (arm.gripper.closed, arm.gripper.open) == pytest.approx(
        (-0.3 * side, 1.1 * side), abs=0.05
    )


def test_a_last_wrist_joint_with_no_limits_stays_in_the_arm(draft):
    fixed_finger = re.compile(r'<visual><origin xyz="-0.012.*?</visual>')
    arm = draft(fixed_finger.sub("", CONTINUOUS_JAW.read_text())).arms["L"]
    assert (len(arm.joints), arm.gripper) == (6, None)


def test_legs_and_a_neck_are_told_from_arms_by_where_they_are(draft):
    text = limb("a", "hub", "0 0.1 0", 6) + limb("b", "hub", "0 -0.1 0", 6)
    text += joint("w", "hub", "0 0 0.1") + limb("c", "w", "0 0 0.5", 5, "0 0 0.02")
    text += limb("d", "w", "0 -0.25 0.4", 7, "0 0 -0.09") + limb(
        "e", "w", "0 0.25 0.4", 7, "0 0 -0.09"
    )
    arms = draft(f'<robot name="x"><link name="hub"/>{text}</robot>').arms
    assert arms["L"].joints == tuple(f"e{i}" for i in range(7))
    assert arms["R"].joints == tuple(f"d{i}" for i in range(7))


def test_a_rail_carries_the_arm_and_a_camera_mount_does_not_split_it(draft):
    more = '<link name="floor"/>' + joint("rail", "floor", "0 0 0", kind="prismatic")
    more += joint("tilt", "l3", "0.05 0 0.1")
    text = case("end_effector", more).replace('<parent link="base"/>', '<parent link="rail"/>')
    robot = draft(re.sub('<link name="base">.*?</link>', "", text))
    assert (robot.arms["L"].joints, robot.support_joints) == (SIX, ("rail",))


def test_a_screen_on_the_first_link_and_a_flange_with_a_side_bulge_cost_no_joint(draft):
    def with_box(text, link, xyz, size):
        shape = f'<origin xyz="{xyz}"/><geometry><box size="{size}"/></geometry>'
        return text.replace(
            f'<link name="{link}">', f'<link name="{link}"><visual>{shape}</visual>'
        )

    text = case("ring_finger", joint("screen", "l1", "0 0 0.3"))
    text = re.sub(r'<link name="\w+_bone">.*\n.*\n', "", text)
    text = with_box(text, "l6", "0.02 0 0", "0.1 0.06 0.02")
    assert draft(with_box(text, "l5", "0 0 0.03", "0.14 0.06 0.06")).arms["L"].joints == SIX


@pytest.mark.parametrize(
    ("name", "fingers", "closed", "opened"),
    [
        ("open_at_zero", ("tip_a", "tip_b"), 0.0033, 0.08),
        ("mirrored_fingers", ("pad_a", "pad_b"), 0.0, 0.07),
        ("idle_motor", ("pad_a", "pad_b"), 0.02, 0.1),
    ],
)
def test_grip_0_brings_the_simulated_fingers_together(draft, name, fingers, closed, opened):
    robot = draft(case(name))
    gripper, world = robot.arms["L"].gripper, World(robot)
    for grip, gap in ((0.0, closed), (1.0, opened)):
        world.command(dict.fromkeys(gripper.joints, gripper.position(grip)))
        world.step(1.5)
        between = Reference(case(name)).pose(fingers[0], world.positions(), fingers[1])
        assert np.linalg.norm(between[:3, 3]) == pytest.approx(gap, abs=0.001)


def test_a_sprung_joint_on_a_driven_finger_is_not_driven(draft):
    spring = joint("spring", "jaw_b", "0 0 0.04", "1 0 0", limits=(0, 0.7))
    pad = joint("pad", "spring", "0 0 0.05", kind="fixed")
    second = joint("crank", "spring", "0 0 0").replace("<limit", '<mimic joint="spring"/><limit')
    robot = draft(case("open_at_zero", spring + pad + second))
    assert (robot.gripper_joints, robot.profile.mimics) == (("gripper_drive",), {})


def test_a_jaw_that_looks_like_a_wrist_is_a_gripper_once_it_is_named(draft):
    arm = draft(case("end_effector", joint("jaw", "l6", "0 0 0.1")), "--closed", "jaw=upper").arms[
        "L"
    ]
    assert (arm.joints, arm.gripper.joints, arm.gripper.closed) == (SIX, ("jaw",), 2.0)


def test_the_tool_is_the_end_effector_link_and_not_a_camera(draft):
    camera = joint("tool_camera", "l6", "0.06 0 0.1", kind="fixed")
    assert draft(case("end_effector", camera)).arms["L"].tool == "end_effector_link"


@pytest.mark.parametrize("words", ["", "--tool palm"])
def test_a_sideways_tool_gets_a_frame_whose_z_is_outward(draft, words):
    tool = tool_in(draft(case("sideways_tool"), *words.split()), "l6")
    assert tool[:3, 3] == pytest.approx((0.1, 0, 0))
    assert tool[:3, 2] == pytest.approx((1, 0, 0), abs=1e-5)


@pytest.mark.parametrize(
    ("text", "answer", "check"),
    [
        (
            re.sub(
                '(_fix.*?)xyz="0 0 0.08"',
                r"\1",
                re.sub("<inertial>.*</inertial>", "", case("open_at_zero")),
            ),
            "--closed gripper_drive=upper",
            lambda arm: (arm.gripper.closed, arm.gripper.open) == (0.5, 0.0),
        ),
        (
            case("end_effector", joint("torch", "l6", "0.06 0 0.3", kind="fixed")),
            "--tool torch",
            lambda arm: arm.tool == "torch",
        ),
        (
            f'<robot name="x"><link name="hub"/>{limb("a", "hub", "0 0 0", 9, "0 0 0.1")}</robot>',
            "--first-joint a3",
            lambda arm: arm.joints == ("a3", "a4", "a5", "a6", "a7", "a8"),
        ),
        (
            f'<robot name="x"><link name="hub"/>{limb("a", "hub", "0 0 0", 8, "0 0 0.1")}</robot>',
            "--tool a6",
            lambda arm: arm.joints == ("a0", "a1", "a2", "a3", "a4", "a5", "a6"),
        ),
    ],
    ids=["gripper", "tool", "first joint", "last joint"],
)
def test_what_geometry_cannot_tell_is_asked_with_the_flag_that_answers(
    draft, capsys, text, answer, check
):
    assert draft(text) is None
    (line,) = capsys.readouterr().err.splitlines()
    assert answer in line.partition("? Answer with: ")[2].split(" | ")
    assert check(draft(text, *answer.split()).arms["L"])


@pytest.mark.parametrize(
    ("words", "cure"),
    [
        ("--tool l66", "did you mean l6?"),
        ("--tool l3", "has 3 joints, and an arm needs 5 to 7"),
        ("--tool l6 --tool l5", "give one --tool for each"),
        ("--first-joint j11", "did you mean j1?"),
        ("--first-joint finger_a", "leads to no arm"),
        ("--closed finger_b=lower", "did you mean finger_a?"),
        ("dof:=6", "takes no arguments"),
    ],
)
def test_a_wrong_answer_gets_its_cure(draft, capsys, words, cure):
    assert draft(case("idle_motor"), *words.split()) is None
    assert cure in capsys.readouterr().err


def test_capsules_enclose_the_meshes_at_every_grip_and_stay_close_to_them(draft, tmp_path):
    robot = draft(meshed.write_robot(tmp_path), "stroke:=0.03")
    assert (robot.arms["L"].gripper.closed, robot.arms["L"].gripper.open) == (0.0, 0.03)
    assert tool_in(robot, "l6")[:3, 3] == pytest.approx((0, 0, 0.1), abs=0.001)  # on the pads
    own = {"l0": [meshed.BASE], **{f"l{n}": [bone] for n, bone in enumerate(meshed.BONES, 1)}}
    fingers = [meshed.FINGER.copy().apply_translation((0, y, 0.04)) for y in (0, 0.013, 0.03)]
    own["l6"] = [meshed.PALM, *fingers, *(x.copy().apply_scale((1, -1, 1)) for x in fingers)]
    for link, parts in own.items():
        mesh = trimesh.util.concatenate(parts)
        points = np.concatenate(
            [mesh.vertices, trimesh.sample.sample_surface(mesh, 2000, seed=0)[0]]
        )
        capsules = [each for each in robot.profile.capsules if each.link == link]
        axes = [np.linspace(each.start, each.end, 400) for each in capsules]
        outside = [
            np.linalg.norm(points[:, None] - axis, axis=2).min(axis=1) - each.radius
            for axis, each in zip(axes, capsules, strict=True)
        ]
        assert np.min(outside, axis=0).max() < 1e-5, link
        if link not in ("l0", "l6"):
            assert max(each.radius for each in capsules) < 0.04
    tip = max(capsules, key=lambda each: max(each.start[2], each.end[2]) + each.radius)
    assert max(tip.start[2], tip.end[2]) + tip.radius < 0.11 + 0.008
    assert tip.clearance == 0.002


def test_a_camera_that_juts_past_the_flange_is_not_the_tool(draft):
    box = '<visual><origin xyz="0.08 0 0.02"/><geometry><box size="0.05 0.05 0.08"/></geometry></visual>'
    text = limb("j", "base", "0 0 0.1", 6, "0 0 0.15")
    text = text.replace('<link name="j5"/>', f'<link name="j5">{box}</link>')
    flange = '<visual><geometry><box size="0.1 0.06 0.002"/></geometry></visual>'
    text = text.replace(box, box + flange)
    robot = draft(f'<robot name="r"><link name="base"/>{text}</robot>')
    assert tool_in(robot, "j5") == pytest.approx(np.eye(4))


def test_a_telescope_is_not_taken_for_a_rail_without_asking(draft, capsys):
    parents = ("base", "s0", "s1", "s2", "s3")
    text = "".join(
        joint(f"s{i}", parent, "0.1 0 0.1", "1 0 0", "prismatic", (0, 0.13))
        for i, parent in enumerate(parents)
    )
    text = f'<robot name="r"><link name="base"/>{text}{limb("w", "s4", "0 0 -0.1", 3)}</robot>'
    assert draft(text) is None
    assert "--first-joint s1" in capsys.readouterr().err
    assert len(draft(text, "--first-joint", "s1").arms["L"].joints) == 7


def on_a_base(*joints):
    """Return the lift's URDF, carried by `joints`. Each is a kind and an axis."""
    names = [f"base{i}" for i in range(len(joints))]
    text = '<link name="floor"/>' + "".join(
        joint(name, parent, "0 0 0", axis, kind, (-3, 3))
        for name, parent, (kind, axis) in zip(names, ["floor", *names], joints, strict=False)
    )
    return case(
        "lift",
        text + '<joint name="mount" type="fixed">'
        f'<parent link="{names[-1]}"/><child link="base"/></joint>',
    )


SLIDES = (("prismatic", "1 0 0"), ("prismatic", "0 1 0"))
TURNS = (("revolute", "0 0 1"), ("revolute", "0 1 0"), ("revolute", "1 0 0"))


@pytest.mark.parametrize(
    ("text", "joints"),
    [
        (case("waist_and_hands"), ("waist",)),
        (on_a_base(*SLIDES, TURNS[0]), ("lift",)),
        (on_a_base(*SLIDES, ("prismatic", "0 0 1"), *TURNS), ("lift",)),
        (on_a_base(TURNS[0]), ("base0", "lift")),
        (
            on_a_base(TURNS[0]).replace("</robot>", limb("leg", "base", "0 0.1 0", 4) + "</robot>"),
            ("lift",),
        ),
        (on_a_base(SLIDES[0]).replace('"lift" type="prismatic"', '"lift" type="fixed"'), ()),
        (case("lift").replace('"base"', '"torso"'), ()),
    ],
    ids=["waist", "mobile base", "floating base", "turntable", "legs", "rail", "torso link below"],
)
def test_the_torso_is_the_waist_or_lift_and_not_the_base(text, joints):
    urdf, answers = parse_urdf(text), Answers(None, print)
    torso = draft_torso(build_robot(draft_arms(urdf, "", answers), urdf, ""), answers)
    assert (torso.joints if torso else ()) == joints


def test_a_drafted_waist_is_flagged_and_its_envelope_keeps_each_shoulder_near_home(
    draft, capsys, tmp_path
):
    torso = draft(case("waist_and_hands")).profile.torso
    assert "check them" in capsys.readouterr().err and "CHECK" in (tmp_path / "p.yaml").read_text()
    assert [(each.point, each.x, each.y, each.z) for each in torso.envelope] == [
        ((0, 0.3, 0.2), (-0.1, 0.1), (0.2, 0.4), None),
        ((0, -0.3, 0.2), (-0.1, 0.1), (-0.4, -0.2), None),
    ]


def test_a_mast_that_the_lift_carries_beyond_the_arms_reach_gets_a_capsule(draft):
    robot = draft(case("lift"))
    assert robot.profile.torso.envelope == ()
    (capsule,) = (each for each in robot.profile.capsules if each.link == "beacon")
    assert capsule.radius == pytest.approx(0.05, abs=0.005)
