"""What counts as inside, as the same under a part's symmetry, and as a success."""

import math
from pathlib import Path

import pytest

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import Pose, quaternion, vector
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.scene import task
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.scene.success import Judge
from support.gearbox import PINS, SEATS, posed

SCENES = Path(__file__).parents[1] / "cases/scenes"
PLACE = (0.6, 0.0, 0.95)


def start_of(scene):
    return {part.name: part.pose for part in scene.parts}


def scene_with(tmp_path, part, goal="angle: 0.1"):
    (path := tmp_path / "scene.yaml").write_text(
        f"parts: [{{name: part, xyz: [0.6, 0.2, 0.95], {part}}}]\n"
        f"goals: [{{part: part, at: {list(PLACE)}, {goal}}}]"
    )
    return load_scene(str(path))


@pytest.mark.parametrize(
    ("at", "is_inside"),
    [
        ((0.625, 0.062, 0.9125), False),  # on the table, beside the handle
        ((0.6, 0.06, 0.9875), False),  # on the handle
        ((0.6, 0.0, 1.01), False),  # over the rim
        ((0.6, 0.0, 0.9165), True),
        ((0.623, -0.023, 0.9165), True),
    ],
)
def test_inside_means_within_the_cavity(at, is_inside):
    scene = load_scene(str(SCENES / "beside_cup.yaml"))
    assert task.judge(scene, start_of(scene) | {"block": Pose(at)})[0].verdict.met == is_inside


@pytest.mark.parametrize(("degrees", "is_met"), [(0, True), (30, True), (-90, True), (15, False)])
def test_a_gear_of_12_teeth_that_is_turned_by_whole_teeth_is_seated(degrees, is_met):
    parts = start_of(scene := load_scene("one_gear"))
    parts["planet"] = posed(parts["carrier"], (*PINS[0], 10.3), degrees)
    assert task.judge(scene, parts)[0].verdict.met == is_met


def test_the_challenges_own_score_still_wants_a_gear_unturned():
    parts = start_of(scene := load_scene("gearbox_full"))
    for degrees, points in ((0, 1), (30, 0)):
        parts["gear_1"] = posed(parts["carrier"], SEATS["gear_1"], degrees)
        assert task.score(scene, parts) == f"RoCo score: {points} of 6"


@pytest.mark.parametrize(
    ("part", "same", "different"),
    [
        ("box: [0.04, 0.04, 0.04]", [("Z", 90), ("X", 90), ("Y", 180)], [("Z", 45)]),
        ("box: [0.06, 0.04, 0.02]", [("Z", 180), ("X", 180)], [("Z", 90), ("X", 90)]),
        ("cylinder: [0.02, 0.05]", [("Z", 37), ("X", 180)], [("X", 90)]),
        ("sphere: 0.02", [("Z", 37), ("X", 61)], []),
        ("box: [0.04, 0.04, 0.04], symmetry: 1", [], [("Z", 90), ("X", 180)]),
        (f"mesh: {SCENES}/plate.stl, scale: 0.001", [], [("Z", 90)]),
        (f"mesh: {SCENES}/plate.stl, scale: 0.001, symmetry: 4", [("Z", -90)], [("Z", 60)]),
        (f"mesh: {SCENES}/plate.stl, scale: 0.001, symmetry: round", [("Z", 60)], [("X", 180)]),
    ],
    ids=["cube", "brick", "can", "ball", "marked", "mesh", "square mesh", "round mesh"],
)
def test_a_goals_angle_allows_for_the_parts_symmetry(tmp_path, part, same, different):
    scene = scene_with(tmp_path, part)
    for axis, degrees in same + different:
        pose = Pose(PLACE, quaternion.about(getattr(vector, axis), math.radians(degrees)))
        assert task.judge(scene, {"part": pose})[0].verdict.met == ((axis, degrees) in same)


@pytest.mark.parametrize("value", ["0", "-6", "2.5", "hexagon"])
def test_a_symmetry_that_makes_no_sense_is_refused_with_the_choices(tmp_path, value):
    with pytest.raises(TeleopError, match=r"parts\[0\]\.symmetry.*round"):
        scene_with(tmp_path, f"sphere: 0.02, symmetry: {value}")


def judged(tmp_path, path, seconds):
    """Return why the task has not succeeded, after the part has followed `path` for that long."""
    robot = load_robot("r1")
    judge = Judge(robot, scene_with(tmp_path, "sphere: 0.02", "within: 0.01"))
    for step in range(round(10 * seconds) + 1):
        judge.observe(step / 10, robot.home, {"part": Pose(path(step / 10))})
    return judge.why_not


def test_success_needs_one_second_at_rest_in_a_place_where_the_part_did_not_start(tmp_path):
    def arrives(at):
        return PLACE if at >= 1.0 else (0.6, 0.2, 0.95)

    def rolls(at):
        return vector.add(arrives(at), (0.001 * at, 0.0, 0.0))

    assert "has not come to rest" in judged(tmp_path, arrives, 1.8)
    assert judged(tmp_path, arrives, 2.1) == ""
    assert "has not come to rest" in judged(tmp_path, rolls, 6.0)
    assert "already met at the start" in judged(tmp_path, lambda _: PLACE, 3.0)
