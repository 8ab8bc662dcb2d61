"""Scene files as people type them: what they mean, and what each fault is told."""

import math
from pathlib import Path

import msgspec
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import Pose, quaternion, vector
from aim_teleop_ros.resources import CONFIG
from aim_teleop_ros.robot import Robot, load_robot
from aim_teleop_ros.scene.fixtures import read_fixtures
from aim_teleop_ros.scene.layout import layout
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.scene.task import judge

R1 = load_robot("r1")
SHELF = "{name: shelf, box: [0.3, 0.3, 0.02], xyz: [0.7, 0.4, 1.1]}"
PUCK = "{name: puck, cylinder: [0.02, 0.03], xyz: [0.6, -0.1, 0.95]}"
SEED_3 = [0.590618, -0.0026765, 0.5703376, -0.2573905, 0.5944984, 0.2018994, 0.5811988, 0.2994129]


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "cell.yaml").write_text(text)
        return load_scene(tmp_path / "cell.yaml", R1)

    return read


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"obstacle: [{SHELF}]", "obstacle is not a known key; did you mean obstacles"),
        ("parts: [{name: a, cilinder: [1, 1]}]", r"parts\[0\].cilinder .* did you mean cylinder"),
        ("parts: [{name: a}]", r"parts\[0\] has no shape; expected one of box, cylinder"),
        ("parts: [{name: a, sphere: 1, box: [1, 1, 1]}]", "has box and sphere"),
        ("parts: [{name: a, box: [40, 40, 40]}]", r"box\[0\] is 40; expected metres"),
        ("parts: [{name: a, sphere: 0.1, scale: 2}]", "scale is only for a mesh"),
        ("parts: [{name: my puck, sphere: 0.1}]", "expected a name of letters"),
        ("parts: [{name: torso, sphere: 0.1}]", "one of the robot's frames; choose another"),
        ("obstacles: [{name: table, sphere: 0.1}]", "table is the profile's; choose another"),
        (f"parts: [{PUCK}, {PUCK}]", r"parts\[1\].name puck is used twice"),
        (
            "parts: [{name: a, mesh: lost.stl}]",
            r"parts\[0\]: the mesh .*lost.stl is not found; give",
        ),
        ("parts: [{name: a, mesh: cell.yaml}]", r"parts\[0\]: .*cell.yaml.*STL"),
        (
            f"obstacles: [{SHELF}]\nparts: [{{name: a, box: [0.04, 0.04, 0.2], xyz: [0.7, 0.4, 1.15]}}]",
            "a is inside shelf; move it aside, or raise its z to 1.21 ",
        ),
        (
            "parts: [{name: a, cylinder: [0.02, 0.03], xyz: [0.6, 0, 0.9]}]",
            "a is inside table; .* raise its z to 0.915 ",
        ),
        (f"parts: [{PUCK}, {PUCK.replace('puck', 'b')}]", "puck is inside b"),
        (f"parts: [{PUCK}]\ngoals: [{{part: puk, at: [0, 0, 0]}}]", "did you mean puck"),
        (f"parts: [{PUCK}]\ngoals: [{{part: puck, rests_on: tabel}}]", "did you mean table"),
        (f"parts: [{PUCK}]\ngoals: [{{part: puck}}]", "needs exactly one of at, rests_on"),
        (f"parts: [{PUCK}]\ngoals: [{{part: puck, on_axis: [pin]}}]", "pin is no fixture"),
        (
            f"parts: [{PUCK}]\ngoals: [{{part: puck, rests_on: table, angle: 0.1}}]",
            r"goals\[0\].angle has no meaning with rests_on",
        ),
        ("parts: [{name: a, generate: {}}]", "generate needs one of gear, pin, washer, spur"),
        (
            "parts: [{name: a, generate: {ring: {teeth: 36, module: 0.01, height: 0.02, radius: 0.1}}}]",
            "radius must be more than 0.1925",
        ),
        (
            "parts: [{name: a, generate: {spur: {teeth: 8, module: 0.001, height: 0.02,"
            " bore_radius: 0.01, lead_in: 0.001}}}]",
            "the bore and its lead_in do not fit",
        ),
        (f"parts: [{PUCK}]\nalike: [[puck, puk]]", "alike: puk is not known; did you mean puck"),
        ("drives: {arm: 1050}", "drives.arm .* a stiffness and a damping"),
        (
            "obstacles: [" + ",".join(f"{{name: o{i}, sphere: 0.1}}" for i in range(1001)) + "]",
            "1001 entries; the limit is 1000",
        ),
    ],
    ids=lambda text: text[:40],
)
def test_a_fault_gets_one_line_that_names_the_file_and_the_cure(read, text, said):
    with pytest.raises(TeleopError, match=f"cell.yaml: .*{said}") as error:
        read(text)
    assert "\n" not in str(error.value)


def test_an_unknown_scene_lists_the_shipped_ones():
    with pytest.raises(
        TeleopError, match=r"expected block_in_bin, drawer, .*none or a file's path"
    ):
        load_scene("gearbx", R1)


def test_a_mesh_is_placed_by_its_centre_and_one_in_millimetres_is_told_its_scale(read, tmp_path):
    trimesh.creation.box(bounds=[[100, 100, 0], [140, 120, 30]]).export(tmp_path / "cad.stl")
    part = "parts: [{name: a, mesh: cad.stl, xyz: [0.6, 0, 0.915]%s}]"
    with pytest.raises(TeleopError, match=r"cad.stl is 40 m long; .* add scale: 0.001"):
        read(part % "")
    scene = read(part % ", scale: 0.001" + "\ngoals: [{part: a, rests_on: table}]")
    assert judge(scene, layout(scene))[0].verdict.met


def test_a_profile_names_its_scene_from_its_own_folder(tmp_path):
    text = (CONFIG / "robots" / "r1.yaml").read_text().replace("scene: gearbox", "scene: cell.yaml")
    (tmp_path / "r.yaml").write_text(text.replace("r1.urdf", str(CONFIG / "robots" / "r1.urdf")))
    (tmp_path / "cell.yaml").write_text(f"parts: [{PUCK}]")
    assert load_scene("", load_robot(tmp_path / "r.yaml")).part_names == ["puck"]


def test_a_fixture_on_an_obstacle_is_in_the_world():
    (spot,) = load_scene(Path(__file__).with_name("shelf.yaml"), R1).fixtures
    assert (spot.frame, spot.point) == ("world", pytest.approx((0.58, 0.3, 0.97)))


def test_the_gearbox_has_the_released_fixtures_and_the_released_layout_for_a_seed():
    scene = load_scene("", R1)
    assert scene.fixtures == read_fixtures(CONFIG / "fixtures" / "gearbox.yaml")
    starts = [value for pose in layout(scene, 3).values() for value in pose.p[:2]]
    assert starts == pytest.approx(SEED_3, abs=1e-7)


@pytest.mark.parametrize("top", [0.75, 0.95])
def test_the_gearbox_rests_on_a_table_of_another_height(top):
    table = msgspec.structs.replace(R1.profile.table, top=top)
    scene = load_scene("", Robot(msgspec.structs.replace(R1.profile, table=table), R1.urdf))
    assert [pose.p[2] for pose in layout(scene, 2).values()] == pytest.approx([top] * 4)


@settings(max_examples=25)
@given(seed=st.integers(0, 2**32 - 1))
def test_no_seed_puts_a_part_inside_anything_or_past_its_scatter(read, seed):
    scene = read("""
        obstacles: [{name: post, cylinder: [0.05, 0.2], xyz: [0.6, 0, 1]}]
        parts:
          - &a {name: a, sphere: 0.02, xyz: [0.6, 0.08, 0.92], scatter: {x: 0.1, y: 0.1, yaw: 0.5}}
          - {<<: *a, name: b, xyz: [0.6, 0.13, 0.92]}""")
    a, b = layout(scene, seed).values()
    assert a.distance_to(b) > 0.038
    for pose, y in ((a, 0.08), (b, 0.13)):
        assert math.dist(pose.p[:2], (0.6, 0.0)) > 0.068
        assert math.dist(pose.p, (0.6, y, 0.92)) <= 0.1 and pose.angle_to(Pose()) <= 0.5


@pytest.mark.parametrize(
    ("goal", "at", "words"),
    [
        ("rests_on: shelf", (0.8, 0.5, 1.125), "on shelf"),
        ("rests_on: shelf", (0.8, 0.5, 1.165), "40 mm above the top of shelf"),
        ("rests_on: shelf", (0.7, 0.2, 0.915), "50 mm beside shelf, 210 mm below the top of shelf"),
        ("rests_on: table", (0.7, 0.2, 0.915), "on table"),
        ("inside: shelf", (0.7, 0.4, 1.1), "inside shelf"),
        ("inside: shelf", (0.7, 0.58, 1.114), "30 mm beside shelf, 4.0 mm above shelf"),
        ("at: [0.5, 0, 1]", (0.5, 0.009, 1), "in its place"),
        ("at: [0, 0, 0.1], frame: shelf, angle: 0.1", (0.7, 0.42, 1.2), "20 mm from its place"),
    ],
)
def test_a_goal_is_met_or_says_why_not_in_figures(read, goal, at, words):
    scene = read(f"obstacles: [{SHELF}]\nparts: [{PUCK}]\ngoals: [{{part: puck, {goal}}}]")
    verdict = judge(scene, {"puck": Pose(at, quaternion.about(vector.Z, 0.5))})[0].verdict
    assert (verdict.words, verdict.met) == (f"puck is {words}", "mm" not in words)
