"""Linked hands move as one rigid body, and squeeze what they hold only so hard."""

import json

import numpy as np
import pytest
import yaml

from aim_teleop_ros.resources import CONFIG
from support.body import Body, apart, down
from support.harness import Harness, entry, moved


def relative_error(harness):
    poses = np.linalg.inv(harness.path("L")) @ harness.path("R")
    return apart(poses, poses[0])


def glide(harness, motions, seconds=1.0, rest=1.0, **fields):
    """Move each hand in `motions` from its tool by a shift and a turn, with the hands linked."""
    starts = {arm: harness.tool(arm) for arm in motions}

    def hand(arm):
        return lambda t: entry(
            arm, moved(starts[arm], *np.multiply(motions[arm], min(1, t / seconds)))
        )

    harness.operator.stream(seconds + rest, *map(hand, motions), **{"linked": 1} | fields)


def test_the_pair_follows_the_mean_motion_of_both_hands():
    harness = Harness()
    left, right = harness.tool("L"), harness.tool("R")
    glide(harness, {"L": ((0, 0, 0.1), (0, 0, 0.2)), "R": ((0.04, 0, 0), (0, 0, 0))})
    middle = moved(np.eye(4), (left + right)[:3, 3] / 2)
    motion = moved(middle, (0.02, 0, 0.05), (0, 0, 0.1)) @ np.linalg.inv(middle)
    assert (
        apart(harness.tool("L"), motion @ left)[0]
        < 0.1
        > apart(harness.tool("R"), motion @ right)[0]
    )


def test_one_hand_leads_the_whole_pair_although_the_other_was_sent_before_the_link():
    harness = Harness()
    left, right = harness.tool("L"), harness.tool("R")
    harness.operator.stream(0.1, entry("L", left), entry("R", right))
    glide(harness, {"L": ((-0.05, 0, 0.05), (0, 0, -0.1))})
    goal = moved(left, (-0.05, 0, 0.05), (0, 0, -0.1))
    assert apart(harness.tool("L"), goal)[0] < 0.1 and relative_error(harness)[0] < 0.1


@pytest.mark.parametrize(
    ("anchor", "change"),
    [
        ("on_engage", "precision"),
        ("absolute", "precision"),
        ("on_engage", "mode"),
        ("on_engage", "jump"),
    ],
)
def test_a_hand_that_is_away_from_its_linked_tool_does_not_move_the_pair_by_catching_up(
    anchor, change
):
    harness = Harness()
    hand = moved(harness.tool(), (0, 0, -0.1))
    glide(harness, {"L": ((0, 0, -0.1), (0, 0, 0)), "R": np.zeros((2, 3))}, 0.3, 0.3, anchor=anchor)
    harness.operator.stream(0.8, entry("L", hand), linked=1, anchor=anchor)
    harness.mark()
    hand = moved(hand, (0, 0.4 * (change == "jump"), 0))
    arm = entry("L", hand, mode="rotate" if change == "mode" else "free")
    harness.operator.stream(0.4, arm, linked=1, anchor=anchor, precision=change == "precision")
    assert apart(harness.path(), harness.path()[0])[0] < 0.5


@pytest.mark.parametrize("seed", range(4))
def test_the_relative_pose_holds_through_wild_motions_into_every_kind_of_limit(seed):
    harness, chance, causes = (
        Harness(torso=("hold", "auto")[seed % 2]),
        np.random.default_rng(seed),
        set(),
    )
    for _ in range(4):
        motions = {
            arm: chance.normal(0, (0.4, 0.8), (3, 2)).T for arm in "LR"[: chance.integers(1, 3)]
        }
        glide(harness, motions, 0.4, chance.uniform(0.2, 1.5))
        causes |= {cause for arm in harness.result.values() for cause in arm.clamped}
        harness.operator.stream(0.15, linked=1, clutch=0)
        assert harness.least_clearance() > 0.009
    distance, angle = relative_error(harness)
    assert causes and distance < 1 and angle < 0.5
    assert np.less_equal(harness.top_speeds(), (0.301, 0.751)).all()
    harness.assert_within_joint_limits()


def test_a_pair_that_cannot_go_on_does_not_tilt_to_get_further():
    harness = Harness()
    start = harness.tool()
    glide(harness, {"L": ((0.6, 0.2, 0), (0, 0, 0))}, rest=2.0)
    assert "unreachable" in harness.result["L"].clamped
    assert apart(harness.path(), start)[1] < 0.1


def test_linking_to_a_hand_that_is_far_from_its_tool_moves_nothing_and_unlinking_is_gentle():
    harness = Harness()
    beyond = moved(harness.tool(), (0.5, 0, 0))
    harness.operator.stream(5.0, entry("L", beyond))
    harness.mark()
    harness.operator.stream(0.5, entry("L", beyond), linked=1)
    assert harness.joint_travel() < 1e-3
    harness = Harness()
    glide(harness, {"L": ((0, 0, 0.2), (0, 0, 0)), "R": np.zeros((2, 3))})
    hands = [
        entry(arm, moved(harness.path(arm)[0], (0, 0, z))) for arm, z in (("L", 0.2), ("R", 0))
    ]
    harness.mark()
    harness.operator.stream(1.5, *hands)
    assert 0.1 < harness.top_speeds()[0] < 0.16


def test_arms_with_too_few_joints_to_keep_a_relative_pose_cannot_be_linked(tmp_path):
    profile = yaml.safe_load((CONFIG / "robots/r1.yaml").read_text())
    profile |= {
        "urdf": str(CONFIG / "robots/r1.urdf"),
        "capsules": [],
        "table": None,
        "scene": "none",
    }
    for arm in profile["arms"].values():
        arm |= {
            "joints": arm["joints"][:5],
            "tool": arm["joints"][4].replace("joint", "link"),
            "gripper": None,
        }
    (tmp_path / "short.yaml").write_text(yaml.safe_dump(profile))
    harness = Harness(robot=str(tmp_path / "short.yaml"))
    glide(harness, {"L": ((0, 0, 0.1), (0, 0, 0))}, 0.2, 0.0)
    assert "six joints or more" in harness.receiver.last_refusal and not harness.joint_travel()


def test_a_shaky_hand_carries_and_turns_the_tray_without_straining_it():
    body, squeezes = Body(scene="tray"), []
    body.take_tray()
    body.watchers.append(lambda: squeezes.append(body.squeeze()))
    body.shake(1)
    body.mark()
    goal = body.carry_tray()
    assert np.less(body.relative_error(), (1, 0.5)).all() and max(squeezes) < 15
    assert np.less(apart(body.pose("tray"), goal), (10, 2)).all()


def test_travel_lifts_the_tray_and_its_cup_over_an_obstacle(tmp_path):
    text = (
        CONFIG / "scenes/tray.yaml"
    ).read_text() + "obstacles: [{name: ridge, box: [0.5, 0.02, 0.05], xyz: [0.65, 0.13, 0.925]}]"
    (tmp_path / "scene.yaml").write_text(text)
    body, touched = Body(scene=str(tmp_path / "scene.yaml"), torso="auto"), set()
    body.take_tray()
    body.watchers.append(lambda: touched.update(body.touching("ridge")))
    tray, cup = body.pose("tray"), np.linalg.inv(body.pose("tray")) @ body.pose("cup")
    goal = moved(tray, (0.0, 0.57, 0.002), (0, 0, 0.52))
    body.mark()
    assert body.travel({"L": goal @ np.linalg.inv(tray) @ body.tool("L")}, linked=1), body.why
    assert apart(body.pose("tray"), goal)[0] < 3 and not touched
    assert apart(np.linalg.inv(body.pose("tray")) @ body.pose("cup"), cup)[0] < 2
    assert np.less(body.relative_error(), (1, 0.5)).all()
    commanded = body.status.arms["L"].commanded
    assert not body.travel({"L": moved(body.tool("L"), (0.8, 0, 0))}, linked=1)
    assert (
        "out of reach" in body.why and commanded.distance_to(body.status.arms["L"].commanded) < 5e-4
    )


def test_travel_has_no_path_to_two_goals_that_linked_hands_cannot_both_reach():
    harness = Harness()
    goals = {"L": moved(harness.tool("L"), (0, -0.2, 0)), "R": harness.tool("R")}
    harness.mark()
    arms = [entry(arm, goal, mode="travel") for arm, goal in goals.items()]
    harness.operator.stream(0.6, *arms, linked=1)
    assert [arm["travel"] for arm in harness.operator.ask()["arms"]] == ["no_path"] * 2
    assert harness.joint_travel() < 1e-3


def test_a_hard_squeeze_is_eased_once_the_hands_are_linked(tmp_path):
    block = {"name": "block", "box": [0.1, 0.3, 0.2], "mass": 1.0, "xyz": [0.6, 0, 1.0]}
    (tmp_path / "scene.json").write_text(json.dumps({"parts": [block]}))
    body = Body(scene=str(tmp_path / "scene.json"))
    hands = lambda y: {"L": down((0.6, y, 1.06), np.pi / 2), "R": down((0.6, -y, 1.06), -np.pi / 2)}  # noqa: E731
    assert body.travel(hands(0.27)), body.why
    body.lead(hands(0.15), 2.0, 1.0)
    assert body.squeeze() > 25
    body.send(2.0, lambda _: [entry(arm, pose) for arm, pose in hands(0.15).items()], linked=1)
    assert 5 < body.squeeze() < 12 and body.status.squeeze == pytest.approx(body.squeeze(), abs=2)


def test_a_pair_that_presses_on_the_table_shares_the_bound_of_one_arm():
    body = Body(scene="tray")
    body.take_tray()
    # The fingers first slide down the handles, as far as the tray.
    body.lead({arm: moved(body.tool(arm), (0, 0, -0.1)) for arm in "LR"}, 1.0, 1.5, linked=1)
    assert 25 < body.force_on("tray", "table") - 0.75 * 9.81 < 1.25 * 40
    words = " ".join(arm.message for arm in body.status.arms.values())
    assert "presses down" in words and "cup" not in words


@pytest.mark.parametrize("torso", ["hold", "auto"])
def test_a_tray_that_is_raised_toward_the_shoulders_stops_short_of_them_and_can_come_back(torso):
    body, touched = Body(scene="tray", torso=torso), set()
    body.take_tray()
    body.watchers.append(lambda: touched.update(body.touching("tray"), body.touching("cup")))
    body.mark()
    start = {arm: body.tool(arm) for arm in "LR"}
    body.lead({arm: moved(at, (0, 0, 0.9)) for arm, at in start.items()}, 1.5, 2.5, linked=1)
    assert not [name for name in touched if "_arm_" in name or "torso" in name]
    assert "tray is too near" in body.status.arms["L"].message
    assert np.less(body.relative_error(), (1, 0.5)).all()
    body.send(0.1, linked=1, clutch=0)
    goals = {arm: moved(at, (0, 0, 0.05)) for arm, at in start.items()}
    body.lead(goals, 1.5, 1.5, linked=1)
    assert apart(body.tool("L"), goals["L"])[0] < 3
