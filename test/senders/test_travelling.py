"""Home, Down and travel, from a sender through the wire to the real planner."""

import json

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aim_teleop_ros.control.state.frames import Attachment
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.scene.loading import load_scene
from aim_teleop_ros.senders import requests
from aim_teleop_ros.senders.hand import Travel
from aim_teleop_ros.senders.readout import read_out
from aim_teleop_ros.sim.mujoco.world import World
from support.bad_link import BadLink
from support.desk import Desk
from support.harness import DT, Harness, entry, moved

SWUNG = {"left_arm_joint1": 1.3, "right_arm_joint1": -1.3}  # rad; both arms out to their sides
NOWHERE = Pose((2.0, 0.3, 1.2))
LINKS = {
    "perfect": {},
    "slow": {"delay": 0.15},
    "lossy": {"seed": 2, "loss": 0.2, "delay": 0.02, "jitter": 0.03, "duplication": 0.1},
}
STILL = pytest.approx([0] * 6, abs=0.1)


def engaged(start=SWUNG, link="perfect", **options):
    desk = Desk(Harness(start), link=BadLink(**LINKS[link]), **options)
    desk.wait(0.4)
    desk.tap("space", then=1.0)
    return desk


def from_home(desk, arm="L"):
    return desk.moved(desk.harness.tool(arm, command=desk.harness.robot.home), arm)


def ends(desk, arm="L"):
    desk.until(lambda: desk.sender.progress(arm) not in ("planning", "moving"))
    return desk.sender.progress(arm)


def under_way(desk, key="h"):
    before = desk.tool()
    desk.tap(key, then=0)
    desk.until(lambda: np.linalg.norm(desk.moved(before)[:3]) > 40)


def readout(desk):
    return read_out(desk.sender.view, desk.session, "ros", "")


def stays(desk, seconds=1.5):
    desk.harness.mark()
    desk.wait(seconds)
    return desk.harness.joint_travel() < 1e-4


CROSSED = {
    "R": Pose((0.45, 0.2, 1.05), (1.0, -1.0, 0.0, 0.0)),
    "L": Pose((0.55, -0.2, 1.25), (1.0, 1.0, 0.0, 0.0)),
}
BELOW_THE_TABLE = {"L": Pose((0.3, 0.4, 0.65), (0.0, 1.0, 0.0, 0.0))}


@pytest.mark.parametrize("poses", [CROSSED, BELOW_THE_TABLE], ids=["crossed", "below the table"])
def test_one_key_brings_both_arms_home(poses):
    desk = engaged({})
    for arm, pose in poses.items():
        desk.sender.travel(pose, arm)
        assert ends(desk, arm) == "arrived"
        assert desk.tool(arm)[:3, 3] == pytest.approx(pose.p, abs=1e-3)
    desk.tap("b", then=0)
    assert (ends(desk, "L"), ends(desk, "R")) == ("arrived", "arrived")
    assert from_home(desk, "L") == STILL and from_home(desk, "R") == STILL
    assert min(desk.harness.least_clearance(each) for _, each in desk.harness.history[::40]) > 0.009


def test_home_lifts_a_gripped_gear_off_its_pin_before_it_goes_sideways():
    robot = load_robot("r1")
    world = World(robot, load_scene("gearbox", robot), False)
    world.reset(0)

    def simulate(command):
        world.command({name: command[name] for name in robot.commanded_joints})
        world.step(DT)
        return world.positions()

    def find(name):
        pose = world.scene.frames(world.parts()).get(name)
        return pose and Attachment("world", pose, 1.0)

    def gears():
        return np.array([world.parts()[f"gear_{n}"].p for n in (1, 2, 3)])

    desk = Desk(Harness(lookup=find, scene="gearbox"))
    desk.harness.measure, carrier = simulate, np.array(world.parts()["carrier"].p)
    desk.tap("t")
    desk.until(lambda: any(np.all(np.abs(g - carrier) < (0.07, 0.07, 0.016)) for g in gears()), 30)
    desk.sender.clutch = True
    desk.wait(1.0)
    gear = np.linalg.norm(gears() - carrier, axis=1).argmin()
    arm = min("LR", key=lambda each: np.linalg.norm(desk.tool(each)[:3, 3] - gears()[gear]))
    path = [gears()[gear]]
    desk.each_cycle.append(lambda _: path.append(gears()[gear]))
    desk.sender.home(arm)
    assert ends(desk, arm) == "arrived"
    desk.wait(0.5)
    moved = np.array(path) - path[0]
    assert np.hypot(*moved[moved[:, 2] < 0.02, :2].T).max() < 0.002
    assert np.linalg.norm(desk.tool(arm)[:3, 3] - path[-1]) < 0.03, "the gear is still held"
    assert world.parts()["carrier"].p == pytest.approx(carrier, abs=5e-4)


def test_down_from_the_starting_pose_is_vertical_and_says_that_it_leaves_insert():
    desk = engaged({})
    desk.tap("m")
    desk.tap("v", then=0.5)
    assert "Insert is off" in readout(desk).notice
    assert ends(desk) == "arrived"
    assert desk.tool()[:3, 2] == pytest.approx([0, 0, -1], abs=2e-3)
    assert stays(desk)
    assert "Insert is off" in readout(desk).notice and readout(desk).arms[0].mode == "free"


@pytest.mark.parametrize("link", LINKS)
def test_a_key_takes_over_from_where_the_tool_comes_to_rest(link):
    desk = engaged(link=link)
    desk.tap("x", 5)
    desk.sender.precision = link == "slow"  # or it would be home before it heard
    under_way(desk)
    desk.harness.mark()
    desk.tap("e", then=2.0)
    assert desk.sender.progress() == "" and np.linalg.norm(from_home(desk)[:3]) > 50
    path = desk.harness.path()[:, :3, 3]
    steps = np.linalg.norm(np.diff(path, axis=0), axis=1)
    rested = path[np.flatnonzero(steps < 1e-7)[0]]
    assert 1e3 * (path[-1] - rested) == pytest.approx([0, 0, 5 - 4 * (link == "slow")], abs=0.1)
    assert steps[np.flatnonzero(steps < 1e-7)[0] :].sum() < 0.0052
    assert desk.harness.command["left_gripper_axis1"] == pytest.approx(0.02, abs=1e-4)


def test_a_takeover_whose_release_is_lost_is_tried_again():
    desk = engaged()
    desk.sender.precision = True
    under_way(desk)
    desk.connected = False
    desk.tap("e", then=0.1)
    desk.connected = True
    before = desk.tool()
    desk.wait(1.2)
    assert np.linalg.norm(desk.moved(before)[:3]) < 15  # 0.3 s at precision's speed
    assert stays(desk) and desk.sent[-1]["arms"][0]["mode"] == "free"


@pytest.mark.parametrize("link", LINKS)
def test_after_arriving_the_hand_carries_on_from_there(link):
    desk = engaged(link=link)
    desk.sender.home()
    assert ends(desk) == "arrived" and from_home(desk) == STILL
    assert stays(desk, 1.0)
    desk.tap("q", then=1.0)
    assert from_home(desk) == pytest.approx([0, 0, -5, 0, 0, 0], abs=0.1)
    assert desk.sender.progress() == ""


@pytest.mark.parametrize("link", LINKS)
def test_no_path_moves_nothing_says_why_and_does_not_end_the_next_travel(link):
    desk = engaged(link=link)
    desk.harness.mark()
    desk.sender.travel(NOWHERE)
    assert ends(desk) == "no_path"
    assert "No path for the left arm: " in readout(desk).notice and "reach" in readout(desk).notice
    desk.wait(1.5)
    assert desk.harness.joint_travel() < 1e-4 and readout(desk).headline.title == "NO PATH"
    desk.sender.travel(NOWHERE)
    desk.until(lambda: desk.session.arm("L").travel == "no_path")
    desk.sender.home()
    assert ends(desk) == "arrived" and from_home(desk) == STILL


@pytest.mark.parametrize("stale", ["arrived", "no_path"])
def test_a_word_on_the_travel_before_does_not_end_this_one(stale):
    travel = Travel(NOWHERE)
    for other_goal in (None, travel.id + 1):
        travel.hear(other_goal, stale)
    assert travel.progress == "planning"
    travel.hear(travel.id, stale)
    assert travel.progress == stale


def test_the_other_arm_is_driven_in_full_through_a_travel_and_a_takeover():
    desk = engaged()
    desk.sender.precision, right = True, desk.tool("R")
    under_way(desk)
    for step in range(150):
        desk.sender.move((0, 0, -0.0002), arm="R")
        if step == 50:
            assert desk.sender.progress("L") == "moving"
            desk.sender.move((0, 0, 0.001), arm="L")
        desk.wait(DT)
    desk.wait(0.6)
    assert desk.moved(right, "R") == pytest.approx([0, 0, -30, 0, 0, 0], abs=0.1)


def test_taking_over_one_arm_lets_the_other_go_on_home():
    desk = engaged()
    under_way(desk, "b")
    desk.tap("e", then=0)
    assert ends(desk, "R") == "arrived" and from_home(desk, "R") == STILL
    assert np.linalg.norm(from_home(desk, "L")[:3]) > 50


def release(desk):
    desk.tap("space", then=0.15)
    assert stays(desk, 0.1), "it brakes at once"
    desk.tap("space")


def release_unheard(desk):
    desk.connected = False
    desk.tap("space", then=0)
    desk.tap("space", then=0)
    desk.connected = True


def stop(desk):
    for key in ("escape", "c", "y", "space"):
        desk.tap(key, then=0.4)


def drop_out(desk):
    desk.connected = False
    desk.wait(0.7)
    desk.connected = True


def restart(desk):
    now, desk.harness = desk.harness.now, Harness(desk.harness.command)
    desk.harness.now = now
    desk.wait(0.5)
    desk.tap("space")


INTERRUPTIONS = {
    **{each.__name__: each for each in (release, release_unheard, stop, drop_out, restart)},
    "stall": lambda desk: desk.harness.wait(0.7),
    "reset": lambda desk: desk.tap("backspace"),
    "mode": lambda desk: desk.tap("m"),
}


@pytest.mark.parametrize("interruption", INTERRUPTIONS)
def test_a_travel_that_was_interrupted_never_resumes(interruption):
    desk = engaged()
    desk.sender.precision = True
    under_way(desk)
    INTERRUPTIONS[interruption](desk)
    desk.wait(0.6)
    assert stays(desk) and desk.harness.state == "tracking"
    assert np.linalg.norm(from_home(desk)[:3]) > 50 and desk.sender.progress() == ""
    desk.sender.mode("free")
    desk.wait(0.3)
    before = desk.tool()
    desk.tap("e")
    assert desk.moved(before) == pytest.approx([0, 0, 1, 0, 0, 0], abs=0.1)


def test_ending_a_travel_never_passes_for_the_engage_that_a_receiver_waits_for():
    desk = engaged()
    under_way(desk)
    desk.harness.converter.view.scene_resets += 1
    desk.sender.move((0, 0, 0.001))  # This ends the travel, before the sender has heard of that.
    desk.wait(0.5)
    assert not desk.sender.clutch and "reset" in desk.sender.view.notice
    desk.tap("e")
    assert desk.harness.state == "released"


ERRANDS = [requests.GoHome(), requests.GoHome(both=True), requests.GoTo(NOWHERE)]
OTHERS = [requests.Release(), requests.Engage(), requests.Reset(), requests.SetMode()]
OTHERS += [requests.SelectArm(), requests.Nudge((0, 0, 0.005), (0, 0, 0)), requests.PointDown()]


@settings(max_examples=10, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.sampled_from(ERRANDS * 2 + OTHERS), st.sampled_from([0, 0.05, 0.4])),
        min_size=3,
        max_size=8,
    ),
    st.sampled_from(list(LINKS)),
)
def test_whatever_is_asked_a_pose_to_follow_is_only_ever_sent_near_its_tool(asked, link):
    desk = engaged(link=link, frame="world")

    def check(_):
        packet = desk.sent[-1]
        for arm in packet["arms"] if packet["clutch"] else ():
            gap = np.linalg.norm(desk.tool(arm["id"])[:3, 3] - arm["p"])
            assert arm["mode"] == "travel" or gap < 0.02

    desk.each_cycle.append(check)
    for request, seconds in [*asked, (requests.Grip(0.5), 1.0)]:
        desk.sender.submit(request)
        desk.wait(seconds)


def test_asking_in_every_cycle_neither_restarts_a_travel_nor_hides_its_end():
    desk = engaged({})
    goal = Pose((0.6, 0.2, 1.1), desk.sender.tool().wxyz)
    for pose, end in ((goal, "arrived"), (NOWHERE, "no_path")):
        desk.each_cycle[:] = [lambda _, pose=pose: desk.sender.travel(pose)]
        desk.wait(DT)
        assert ends(desk) == end
        assert stays(desk, 0.5) and desk.sender.progress() == end
        assert desk.tool()[:3, 3] == pytest.approx(goal.p, abs=1e-3)


def test_the_panel_tells_each_stage_and_names_the_joint_at_its_limit():
    desk, seen = engaged(), []
    desk.each_cycle.append(lambda _: seen.append(readout(desk).headline.detail))
    desk.tap("h", then=0.1)
    assert readout(desk).arms[0].mode == "travel"
    ends(desk)
    assert list(dict.fromkeys(seen))[:2] == [
        "Left arm is planning a path",
        "Left arm is on its way",
    ]
    desk.tap("i", 60, then=0)
    limit = readout(desk).arms[0].limit
    assert limit.startswith("left_arm_joint") and "limit" in limit


def test_the_panel_gives_the_receivers_words_for_any_cause_and_its_own_if_there_are_none():
    desk = engaged({})
    desk.connected = False
    for fields, said in [({"why": "presses down with 6 N"}, "6 N"), ({}, "presses as hard")]:
        answer = msgspec.to_builtins(desk.session.answer) | {"owner": False}
        answer["arms"][0].pop("why", None)
        answer["arms"][0] |= {"clamped": ["contact"], **fields}
        desk.wait(0.2)
        desk.session.receive(json.dumps(answer).encode(), desk.harness.now)
        desk.wait(DT)
        limit = readout(desk).arms[0].limit
        assert said in limit


@pytest.mark.parametrize("round_trip", [0.15, 0.3])
@pytest.mark.parametrize("is_first_run", [True, False])
def test_the_documented_travel_arrives_over_a_slow_link(round_trip, is_first_run):
    harness = Harness()
    if not is_first_run:
        harness.operator.stream(0.1, clutch=0)
        harness.wait(1.0)
    # No answer comes until the desk is built, so the travel starts at the first one.
    desk = Desk(harness, link=BadLink(delay=round_trip / 2, outages=[(0, harness.now + 0.3)]))
    desk.until(lambda: desk.sender.arms)
    desk.sender.clutch = True
    desk.sender.travel(Pose((0.6, 0.3, 1.05), (0, 1, 0, 0)), "L")
    assert ends(desk) == "arrived"
    assert desk.tool()[:3, 3] == pytest.approx([0.6, 0.3, 1.05], abs=1e-3)


def test_an_answer_names_the_goal_that_its_progress_is_about():
    harness = Harness()
    goals = {n: entry("L", moved(harness.tool(), (0, 0, 0.04 * n)), mode="travel") for n in (1, 2)}
    harness.operator.stream(1.5, goals[1] | {"goal_id": 1})
    harness.operator.send(goals[2] | {"goal_id": 2})
    told = [harness.operator.ask()["arms"][0]]
    harness.tick()
    told.append(harness.operator.ask()["arms"][0])
    assert [(each["goal_id"], each["travel"] == "arrived") for each in told] == [
        (1, True),
        (2, False),
    ]
