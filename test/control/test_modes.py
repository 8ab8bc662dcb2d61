import math

import numpy as np
import pytest

from aim_teleop_ros.control.state.frames import Attachment
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.scene.fixtures import Fixture, read_fixtures
from support.harness import Harness, entry, moved
from support.makers import matrix, profile_of, separation

ABOVE = matrix((0.58, 0.2, 1.0), (0.0, 0.879, -0.477, 0.0))


def pin(name="pin", at=(0.58, 0.2, 0.93), frame="world"):
    return Fixture(name, frame, at, (0.0, 0.0, 1.0))


def hovering(pose=ABOVE, **options):
    harness = Harness(**options)
    harness.operator.stream(4.0, entry("L", pose))
    harness.mark()
    return harness, harness.operator


def off_axis(path, start):
    offsets = path[:, :3, 3] - start[:3, 3]
    return np.linalg.norm(np.cross(offsets, start[:3, 2]), axis=1).max()


def tilt(path, start):
    return np.arccos(np.clip(path[:, :3, 2] @ start[:3, 2], -1, 1)).max()


def test_insert_follows_travel_and_a_tenth_of_the_wander_and_no_tilt():
    harness, operator = hovering()

    def hand(t):
        by = (0.005 * math.sin(7 * t), 0.0, -0.03 * t)
        return entry("L", moved(ABOVE, by, (0.2 * math.sin(5 * t), 0, 0)), mode="insert")

    operator.stream(2.0, hand)
    operator.stream(1.0, entry("L", moved(ABOVE, (0.005, 0, -0.06)), mode="insert"))
    assert off_axis(harness.path(), ABOVE) < 0.0006
    assert tilt(harness.path(), ABOVE) < 0.002
    assert harness.tool()[:3, 3] == pytest.approx([0.5805, 0.2, 0.94], abs=5e-5)


@pytest.mark.parametrize(
    ("mode", "precision", "linear", "angular"),
    [
        ("free", 0, 1.0, 3.0),
        ("free", 1, 0.05, 0.3),
        ("insert", 0, 0.1, 0.5),
        ("insert", 1, 0.05, 0.3),
        ("rotate", 0, 0.01, 1.5),
    ],
)
def test_the_lowest_speed_that_applies_is_reached_and_never_passed(
    mode, precision, linear, angular
):
    harness, operator = hovering()
    operator.fields["precision"] = precision
    chance = np.random.default_rng(1)
    for step in range(150):
        share = min(1.0, step / 10)
        operator.send(
            entry("L", moved(ABOVE, (0, 0, 0.25 * share), (0, 0, -1.2 * share)), mode=mode)
        )
        harness.tick(chance.choice([0.002, 0.009, 0.02, 0.045]))
    top_linear, top_angular = harness.top_speeds()
    assert top_linear <= linear
    assert top_angular <= angular
    assert max(top_linear / linear, top_angular / angular) > 0.7


@pytest.mark.parametrize("robot", ["r1", "so101", "g1", "panda", "ur5"])
def test_rotate_keeps_the_tool_point_even_against_a_joint_limit(robot, tmp_path):
    harness = Harness(robot=profile_of(robot, tmp_path))
    start = harness.tool()

    def hand(t):
        return entry("L", moved(start, (0.02 * t, 0, 0), start[:3, 2] * 1.4 * t), mode="rotate")

    harness.operator.stream(7.0, hand)
    assert "joint_limit" in harness.result["L"].clamped
    assert np.linalg.norm(harness.path()[:, :3, 3] - start[:3, 3], axis=1).max() < 0.001
    # The SO-101's tool point is 8 mm off its roll axis; five joints can keep it only by tilting.
    assert tilt(harness.path(), start) < (0.03 if robot == "so101" else 0.005)
    harness.assert_within_joint_limits()


def test_spin_accumulates_past_half_a_turn_even_if_the_hand_outruns_the_tool():
    harness = Harness(start={"left_arm_joint6": -2.5})
    start = harness.tool()
    harness.operator.stream(
        5.0, lambda t: entry("L", moved(start, turn=start[:3, 2] * min(10 * t, 5.0)), mode="rotate")
    )
    assert harness.command["left_arm_joint6"] == pytest.approx(2.5, abs=0.002)
    assert harness.joint_speeds()[:, 5].min() > -0.01


def test_a_jump_in_a_mode_is_caught_up_with():
    harness, operator = hovering()
    operator.stream(0.1, entry("L", ABOVE, mode="rotate"))
    goal = moved(ABOVE, turn=(0, 0, -0.8))
    operator.stream(2.0, entry("L", goal, mode="rotate"))
    assert separation(harness.tool(), goal)[1] < 0.001
    assert harness.top_speeds()[1] < 1.05


def test_insert_is_drawn_onto_the_nearest_fixture_before_it_travels():
    beside = moved(ABOVE, (0.012, 0, 0), (0.15, 0, 0))
    harness, operator = hovering(beside, fixtures=[pin("far", (0.61, 0.2, 0.93)), pin("near")])
    operator.stream(0.02, entry("L", beside, mode="insert"))
    operator.stream(3.0, entry("L", moved(beside, (0, 0, -0.05)), mode="insert"))
    path = harness.path()
    assert off_axis(path[path[:, 2, 3] < 0.995], ABOVE) < 0.001
    assert harness.tool()[:3, 3] == pytest.approx([0.58, 0.2, 0.95], abs=1e-4)
    assert harness.tool()[:3, 2] == pytest.approx([0, 0, -1], abs=1e-3)
    assert harness.converter.status().arms["L"].fixture == "near"
    assert harness.top_speeds()[0] <= 0.1


@pytest.mark.parametrize(
    ("fixture", "turn"),
    [
        (pin(at=(0.601, 0.2, 0.93)), 0),
        (pin(at=(0.58, 0.2, 0.84)), 0),
        (pin(), -0.36),
        (pin(frame="lost"), 0),
    ],
)
def test_a_fixture_too_far_aside_along_or_askew_or_not_found_is_not_locked_to(fixture, turn):
    pose = moved(ABOVE, turn=(turn, 0, 0))
    harness, operator = hovering(pose, fixtures=[fixture])
    operator.stream(0.5, entry("L", pose, mode="insert"))
    assert harness.converter.status().arms["L"].fixture == ""
    assert harness.joint_travel() < 1e-5


def test_the_axis_follows_its_frame():
    part = [0.58, 0.2, 0.9]
    harness, operator = hovering(
        fixtures=[pin(at=(0, 0, 0.03), frame="carrier")],
        lookup=lambda _: Attachment("world", Pose(tuple(part)), 1.0),
    )
    operator.stream(0.5, entry("L", ABOVE, mode="insert"))
    part[1] += 0.03
    operator.stream(1.5, entry("L", ABOVE, mode="insert"))
    assert harness.tool()[:3, 3] == pytest.approx([0.58, 0.23, 1.0], abs=1e-4)


@pytest.mark.parametrize(("opening", "locked"), [(0.75, "pin"), (0.5, "gear")])
def test_the_fixture_on_a_part_is_skipped_only_if_the_fingers_have_stalled_on_it(opening, locked):
    fixtures = [pin("gear", (0, 0, 0), "gear"), pin(at=(0.585, 0.2, 0.93))]
    harness, operator = hovering(
        fixtures=fixtures, lookup=lambda _: Attachment("world", Pose((0.58, 0.2, 0.986)), 1.0)
    )
    harness.measure = lambda command: command | {"left_gripper_axis1": 0.04 * opening}
    operator.stream(0.6, entry("L", ABOVE, grip=0.5))
    operator.stream(0.1, entry("L", ABOVE, mode="insert"))
    assert harness.converter.status().arms["L"].fixture == locked


@pytest.mark.parametrize("lag", [0.0, 0.1, 0.4])
@pytest.mark.parametrize("below", [0.014, 0.06], ids=["gear", "ring"])
def test_a_lock_does_not_chase_a_lifted_part_whose_pose_lags(lag, below):
    seen = [(0.0, 1.0 - below)]

    def part(_):
        at, z = next(each for each in reversed(seen) if each[0] <= seen[-1][0] - lag or not each[0])
        return Attachment("world", Pose((0.58, 0.2, z)), at or 1.0)

    harness, operator = hovering(fixtures=[pin("part", (0, 0, 0), "part")], lookup=part)
    operator.stream(0.5, entry("L", ABOVE, mode="insert"))
    assert harness.converter.status().arms["L"].fixture == "part"
    operator.stream(1.0, entry("L", ABOVE, mode="insert", grip=0.5))
    for step in range(400):
        hand = moved(ABOVE, (0, 0, min(0.06, 0.0009 * step)))
        operator.stream(0.01, entry("L", hand, mode="insert", grip=0.5))
        seen.append((harness.now, harness.tool()[2, 3] - below))
    assert harness.path()[:, 2, 3].max() == pytest.approx(1.06, abs=1e-3)
    assert off_axis(harness.path(), ABOVE) < 0.001


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "fixtures: [{name: a, frame: w, point: [0, 0, 0], direction: [0, 0, 0]}]",
            "direction is zero",
        ),
        (
            "fixtures: [{name: a, frame: w, point: [600, 0, 0], direction: [0, 0, 1]}]",
            r"point\[0\] is 600.*metres",
        ),
        (
            "fixtures: [{name: a, frame: w, piont: [0, 0, 0], direction: [0, 0, 1]}]",
            "did you mean point",
        ),
    ],
)
def test_a_faulty_fixture_file_names_the_key(tmp_path, text, words):
    (tmp_path / "f.yaml").write_text(text)
    with pytest.raises(TeleopError, match=f"f.yaml: .*{words}"):
        read_fixtures(tmp_path / "f.yaml")
