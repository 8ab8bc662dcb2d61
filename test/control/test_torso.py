"""The torso helps, obeys and keeps its limits. Poses come from an independent forward kinematics."""

import itertools
import math

import numpy as np
import pytest
import yaml

from aim_teleop_ros.control.converter import Converter
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.resources import CONFIG
from aim_teleop_ros.robot import load_robot
from support.body import Body, apart, assert_balanced, down
from support.harness import DT, Harness, entry, moved
from support.rig import Rig

TORSO = [f"torso_joint{n}" for n in (1, 2, 3, 4)]
HOME = np.array([0.5, -0.8, 0.5, 0.0])
FAR = (0.34, -0.05, -0.1)  # m from the left tool's home, which is beyond the arm's own reach


def torso(harness):
    return np.array([[command[name] for name in TORSO] for _, command in harness.history])


def lead(harness, start, by, seconds=1.0, rest=2.0, **fields):
    harness.operator.stream(
        seconds, lambda t: entry("L", moved(start, np.multiply(by, t / seconds))), **fields
    )
    harness.operator.stream(rest, entry("L", moved(start, by)), **fields)
    return apart(harness.tool("L", fields.get("frame")), moved(start, by))[0]


def assert_within_the_makers_limits(harness):
    poses = np.array([harness.reference.pose("torso", each) for _, each in harness.history])
    for pose in poses:
        assert_balanced(pose)
    steps = np.array([apart(after, before) for before, after in itertools.pairwise(poses)])
    assert (steps.max(axis=0) / DT <= (200.0, math.degrees(0.5))).all()
    harness.assert_within_joint_limits()


def test_with_hold_the_torso_is_never_commanded():
    harness = Harness()
    assert lead(harness, harness.tool(), FAR) > 30
    assert not {*TORSO} & harness.converter.by_joint(harness.result).keys()


def test_the_torso_brings_a_far_target_in_reach_and_returns_while_the_idle_tool_stays():
    harness = Harness(torso="auto")
    home, idle = harness.tool(), harness.tool("R")
    assert lead(harness, home, FAR) < 0.1
    assert np.abs(torso(harness)[-1] - HOME).max() > 0.1
    assert not np.ptp(torso(harness)[-15:], axis=0).any(), "it is at rest within 2 s"
    assert lead(harness, moved(home, FAR), np.negative(FAR)) < 0.1
    assert np.abs(torso(harness)[-1] - HOME).max() < 0.01
    assert apart(harness.path("R"), idle)[0] < 0.1
    assert_within_the_makers_limits(harness)


def test_the_torso_stays_for_targets_within_easy_reach():
    harness = Harness(torso="auto")
    for by in np.random.default_rng(0).uniform(-0.07, 0.07, (4, 3)):
        assert (
            lead(
                harness,
                harness.tool(),
                by - (harness.path()[-1] - harness.path()[0])[:3, 3],
                0.4,
                0.6,
            )
            < 1
        )
    assert (torso(harness) == HOME).all()


def test_a_trembling_hand_at_the_edge_of_reach_does_not_move_the_torso():
    harness = Harness(torso="auto")
    goal = moved(harness.tool(), FAR)
    lead(harness, harness.tool(), FAR)
    for _ in range(2):  # The first swings may take it a little further out.
        harness.mark()
        harness.operator.stream(
            2.1, lambda t: entry("L", moved(goal, (0.004 * math.sin(9 * t), 0, 0)))
        )
    assert np.ptp(torso(harness), axis=0).max() < 1e-9


@pytest.mark.parametrize("seed", range(3))
def test_wild_targets_keep_the_torso_within_the_makers_limits_and_clear_of_the_table(seed):
    harness, chance = Harness(torso="auto"), np.random.default_rng(seed)
    idle = harness.tool("R")
    for by in chance.uniform(-0.6, 0.6, (4, 3)):
        lead(harness, harness.tool(), by, 0.5, 1.0)
        assert harness.least_clearance() > 0.009
    assert np.ptp(torso(harness), axis=0).max() > 0.2
    assert apart(harness.path("R"), idle)[0] < 0.5
    assert_within_the_makers_limits(harness)


def test_an_obstacle_stops_the_torso_itself():
    harness = Harness()
    bar = Shape("box", (0.1, 0.1, 0.1), Pose((0.37, 0.0, 0.5)))  # before the knee, at x = 0.32
    harness.use(Converter(obstacles=[bar]))
    harness.operator.stream(4.0, torso_lift=-1)
    knee = harness.reference.pose("torso_link2", harness.command)[:3, 3]
    gap = math.hypot(0.32 - knee[0], max(0.0, knee[2] - 0.55)) - 0.12
    assert 0.009 < gap < 0.04 and harness.converter.status().torso_state == "limited"


@pytest.mark.parametrize("mode", ["hold", "auto"])
def test_the_operator_lowers_and_turns_the_torso_while_both_tools_stay(mode):
    harness = Harness(torso=mode)
    before = harness.tool("L"), harness.tool("R"), harness.reference.pose("torso", harness.command)
    harness.operator.stream(1.5, torso_lift=-1)
    lowered = harness.reference.pose("torso", harness.command)
    assert (lowered - before[2])[:3, 3] == pytest.approx((0, 0, -0.11), abs=(0.03))
    assert apart(lowered, moved(before[2], (lowered - before[2])[:3, 3]))[1] < 0.1
    harness.operator.stream(0.8, torso_turn=1)
    assert 0.25 < harness.command["torso_joint4"] < 0.4
    assert (
        max(apart(harness.path(arm), tool)[0] for arm, tool in zip("LR", before, strict=False))
        < 0.1
    )
    assert_within_the_makers_limits(harness)
    harness.operator.stream(0.3)
    chosen = torso(harness)[-1]
    lead(harness, before[0], (-0.03, 0, 0), 0.3, 1.0)
    assert torso(harness)[-1] == pytest.approx(chosen, abs=0.003), "it stays where it was put"


def test_precision_slows_the_operators_motion_of_the_torso():
    harness = Harness()
    harness.operator.stream(1.0, torso_turn=1, precision=1)
    assert 0.08 < harness.command["torso_joint4"] < 0.25 * 0.5


@pytest.mark.parametrize("ending", [{"clutch": 0}, {"estop": 1}, None])
def test_a_release_a_stop_and_a_silent_sender_each_end_the_torsos_motion(ending):
    harness = Harness()
    harness.operator.stream(0.6, torso_turn=1)
    if ending:
        harness.operator.stream(0.1, torso_turn=1, **ending)
    else:
        harness.wait(0.33)
    harness.mark()
    harness.wait(0.5)
    assert harness.command["torso_joint4"] > 0.1 and not np.ptp(torso(harness), axis=0).any()


def test_a_pose_in_the_torso_frame_means_that_frame_as_it_stood_at_the_engage():
    harness = Harness(torso="auto")
    frame, start = harness.reference.pose("torso", harness.command), harness.tool("L", "torso")
    lead(harness, start, FAR, frame="torso")
    assert np.abs(torso(harness)[-1] - HOME).max() > 0.1
    assert apart(harness.tool(), frame @ moved(start, FAR))[0] < 0.1
    (told, _), (others, _) = (
        each.ask(frame="torso")["arms"] for each in (harness.operator, harness.another())
    )
    assert told["p"] == pytest.approx(moved(start, FAR)[:3, 3], abs=1e-4)
    assert others["p"] == pytest.approx(harness.tool("L", "torso")[:3, 3], abs=1e-4)


def test_switching_to_hold_stops_the_torso_and_leaves_it_out_of_the_command():
    harness = Harness(torso="auto")
    home = harness.tool()
    lead(harness, home, FAR, rest=0.1)
    harness.converter.parameters = harness.converter.parameters.changed({"torso": "hold"})
    harness.operator.stream(0.5, entry("L", moved(home, FAR)))
    harness.assert_within_joint_limits()
    harness.mark()
    assert lead(harness, moved(home, FAR), np.negative(FAR)) < 0.1
    assert not np.ptp(torso(harness), axis=0).any() and not harness.result["L"].torso


def test_a_pinned_torso_is_reported_and_the_arms_carry_on_as_with_hold():
    rigs = [Rig(torso=mode) for mode in ("hold", "auto")]
    home, idle, strayed = rigs[0].tool(), rigs[0].tool("R"), []
    for rig in rigs:
        rig.robot.stuck = dict(zip(TORSO, HOME, strict=True))
        rig.after_tick.append(lambda _, rig=rig: strayed.append(apart(rig.tool("R"), idle)[0]))
        rig.engage(
            lambda t: {
                "arms": [entry("L", moved(home, np.multiply(FAR, 1 - abs(min(t, 2.5) / 1.5 - 1))))]
            }
        )
        rig.run(3.5)
    assert "torso_not_following" in [each.reason for each in rigs[1].status.remarks]
    assert max(apart(rigs[1].tool(arm), rigs[0].tool(arm))[0] for arm in "LR") < 0.1
    assert max(strayed) < 3 and rigs[1].commands[-1][1].keys() == rigs[0].commands[-1][1].keys()
    rigs[1].robot.stuck = {}
    rigs[1].engage({"reset": 1, "torso_turn": 1})
    rigs[1].run(1.5)
    assert rigs[1].robot.positions["torso_joint4"] > 0.1, "a reset tries it again"


def test_a_torso_that_jams_half_way_moves_the_tools_only_a_little_and_they_return():
    rig = Rig()
    tools, strayed = {arm: rig.tool(arm) for arm in "LR"}, []
    rig.engage({"torso_turn": 1})
    rig.run(1.2)
    rig.robot.stuck = {name: rig.robot.positions[name] for name in TORSO}
    rig.after_tick.append(lambda _: strayed.append(apart(rig.tool(), tools["L"])[0]))
    rig.run(2.0)
    assert rig.status.torso_state == "not_following" and rig.robot.stuck["torso_joint4"] > 0.1
    assert max(strayed) < 40 and strayed[-1] < 0.5


def test_travel_leans_for_a_far_pose_and_home_brings_the_torso_home():
    body = Body(torso="auto", scene="none")
    home = {arm: body.tool(arm) for arm in "LR"}
    assert body.travel({"L": down((0.95, 0.1, 0.95))}), body.why
    assert np.abs(body.torso[-1] - HOME).max() > 0.2
    assert body.travel({"L": home["L"]}) and body.torso[-1] == pytest.approx(HOME, abs=1e-3)
    assert apart(body.tools["R"], home["R"])[0] < 1
    body.mark()
    assert not body.travel({"L": down((1.3, 0.1, 0.95))}) and "out of reach" in body.why
    assert np.ptp(body.torso, axis=0).max() < 1e-3


def test_a_torso_that_sags_under_gravity_still_puts_the_tools_on_their_targets():
    body = Body(options={"sags": True}, torso="auto", scene="none")
    goal = moved(body.tool("L"), FAR)
    body.lead({"L": goal}, 1.5, 4.5)
    assert np.abs(body.torso[-1] - HOME).max() > 0.1 and apart(body.tool("L"), goal)[0] < 0.3


def test_with_hold_travel_leaves_a_lowered_torso_and_only_home_brings_it_back():
    body = Body(scene="none")
    home = {arm: body.tool(arm) for arm in "LR"}
    body.send(1.0, torso_lift=-1)
    assert body.travel({"L": down((0.6, 0.3, 1.0))}) and np.abs(body.torso[-1] - HOME).max() > 0.2
    assert body.travel(home) and body.torso[-1] == pytest.approx(HOME, abs=1e-3)


def test_travel_says_that_it_has_no_path_if_the_torso_turns_out_to_be_pinned():
    body = Body(torso="auto", scene="roco")
    assert not body.travel({"L": down((0.95, 0.1, 1.05))})
    assert body.status.torso_state == "not_following" and "out of reach" in body.why


@pytest.mark.parametrize(
    ("fields", "robot", "words"),
    [
        ({"torso_lift": 1.5}, "r1", "from -1 to 1"),
        ({"torso_turn": "left"}, "r1", "from -1 to 1"),
        ({"torso_joints": [0.1]}, "r1", "expected 4"),
        ({"torso_lift": 1}, "so101", "no torso group"),
        ({"linked": 1}, "so101", "two arms of six joints"),
        (
            {"linked": 1, "arms": [{"id": "L", "mode": "joints", "joints": [0] * 6}]},
            "r1",
            "follow poses",
        ),
    ],
)
def test_a_packet_that_asks_for_the_impossible_is_refused_and_moves_nothing(fields, robot, words):
    harness = Harness(robot=robot)
    for _ in range(10):
        harness.operator.send_raw(harness.operator.packet() | fields)
        harness.tick()
    assert (
        words in harness.receiver.last_refusal and harness.history[-1][1] == harness.history[0][1]
    )


def test_auto_on_a_robot_with_no_torso_group_is_refused_with_the_fix():
    with pytest.raises(TeleopError, match="no torso group; add one"):
        Converter(Parameters(robot="so101", torso="auto"))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"joints": TORSO[:2]}, "in order; expected torso_joint1, torso_joint2, torso_joint3"),
        ({"joints": ["waist"]}, "must be the last joints"),
        ({"envelope": [{"x": [0.3, 0.1]}]}, r"envelope\[0\].x .* at home the point is at 0.095"),
        ({"linear_speed": 200}, "m/s"),
    ],
)
def test_a_bad_torso_group_is_refused_with_the_fix(tmp_path, change, words):
    profile = yaml.safe_load((CONFIG / "robots/r1.yaml").read_text())
    profile |= {"urdf": str(CONFIG / "robots/r1.urdf"), "torso": profile["torso"] | change}
    (tmp_path / "r1.yaml").write_text(yaml.safe_dump(profile))
    with pytest.raises(TeleopError, match=words):
        load_robot(tmp_path / "r1.yaml")
