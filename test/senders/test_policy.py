"""A policy as a script, with a real websocket to its server, and a clock that the test turns."""

import threading
from concurrent.futures import Future

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.senders import requests
from aim_teleop_ros.senders.policy.playing import Player
from aim_teleop_ros.senders.policy.vectors import pose_from, pose_numbers
from support.desk import Desk
from support.isolation import free_port
from support.outside import R1_HOME
from support.policies import creeping, policy_server, reply_with
from support.watched import Watched

STILL = pytest.approx([0] * 6, abs=0.05)


@given(st.tuples(*[st.floats(-3, 3)] * 3))
def test_a_poses_numbers_are_its_place_and_its_first_two_axes_and_give_it_back(turn):
    turn = Rotation.from_rotvec(turn)
    pose = Pose((0.1, -0.2, 0.3), tuple(turn.as_quat(scalar_first=True)))
    assert pose_numbers(pose) == pytest.approx(
        [*pose.p, *turn.apply([1, 0, 0]), *turn.apply([0, 1, 0])]
    )
    assert pose_from(pose_numbers(pose)).angle_to(pose) < 1e-6


def test_a_server_with_no_metadata_is_told_the_joints_and_its_joints_are_followed_within_the_limits():
    seen = []
    with policy_server(
        lambda observation: seen.append(observation) or creeping(5, 0.3)(observation)
    ) as url:
        desk = Watched(url)
        desk.sees(lambda: desk.harness.command["left_arm_joint6"] > 2.0)
        desk.wait(2.0)
    home = [
        [R1_HOME[f"{side}_arm_joint{n}"] for n in range(1, 7)] + [1] for side in ("left", "right")
    ]
    assert seen[0]["observation.state"] == pytest.approx(np.ravel(home), abs=1e-5)
    assert seen[0]["prompt"] == "tidy up"
    desk.harness.assert_within_joint_limits()


def test_poses_that_lead_into_the_table_stop_at_its_clearance():
    with policy_server(creeping(2, -0.02), action="poses") as url:
        desk = Watched(url)
        desk.sees(lambda: "collision" in desk.sender.clamped("L"))
        desk.wait(1.0)
    assert desk.moved(desk.start)[2] < -200 and desk.harness.least_clearance() > 0.008


def test_an_idle_arms_actions_are_ignored():
    def creeps_both(observation):
        actions = np.tile(observation["observation.state"], (10, 1))
        actions[:, [2, 12]] -= 0.002 * np.arange(1, 11)[:, None]
        return reply_with(actions)

    with policy_server(creeps_both, action="poses", idle_arms=["R"]) as url:
        desk = Watched(url)
        desk.sees(lambda: desk.moved(desk.start)[2] < -30)
    right = {name: q for name, q in desk.harness.command.items() if "right_arm" in name}
    assert right == pytest.approx({name: R1_HOME[name] for name in right}, abs=1e-3) and right


def test_a_person_takes_over_and_hands_back_with_no_jump_and_each_is_named():
    with policy_server(creeping(0, 0.01)) as url:
        desk = Watched(url)
        desk.sees(lambda: np.linalg.norm(desk.moved(desk.start)[:3]) > 20)
        assert desk.driver == "policy"
        desk.sender.submit(requests.Engage())
        desk.wait(1.5)
        held = desk.tool()
        desk.tap("q", 4)
        assert desk.driver == "person"
        assert desk.moved(held) == pytest.approx([0, 0, -20, 0, 0, 0], abs=0.3)
        left_at = desk.harness.command
        desk.sender.submit(requests.SwitchScript())
        desk.sees(
            lambda: desk.harness.command["left_arm_joint1"] > left_at["left_arm_joint1"] + 0.05
        )
        assert desk.driver == "policy"
        assert desk.harness.command["left_arm_joint3"] == pytest.approx(
            left_at["left_arm_joint3"], abs=1e-3
        )
    assert (
        desk.harness.top_speeds()[0] < 0.25
    )  # It leads the tool at 0.11 m/s, and the keys at 0.13.


def test_while_a_slow_server_thinks_the_arms_hold_and_a_stop_ends_the_policy():
    may_answer, asked = threading.Semaphore(1), []

    def slowly(observation):
        asked.append(observation)
        may_answer.acquire(timeout=60)
        return creeping(2, -0.002)(observation)

    with policy_server(slowly, action="poses") as url:
        desk = Watched(url)
        desk.sees(lambda: len(asked) == 2)
        desk.wait(3.0)
        assert desk.moved(desk.start) == pytest.approx([0, 0, -20, 0, 0, 0], abs=0.1)
        desk.sender.estop()
        desk.wait(0.7)
        may_answer.release(100)
        desk.sender.clear_estop()
        desk.wait(2.0)
    assert desk.harness.state != "tracking" and desk.moved(desk.start)[2] > -20.1


class Scheduled:
    """A server whose replies have one action, and take so many seconds on the desk's clock."""

    def __init__(self, delay):
        self.delay, self.asked, self.pending = delay, [], None

    def connect(self, _):
        (future := Future()).set_result({})
        return future

    def ask(self, request):
        self.asked.append(self.now)
        self.pending = Future(), request["observation.state"][None]
        return self.pending[0]

    def cycle(self, now):
        self.now = now
        if self.pending and now > self.asked[-1] + self.delay - 1e-6:
            self.pending, (future, actions) = None, self.pending
            future.set_result(actions)


@pytest.mark.parametrize(("delay", "rate"), [(0.01, 20), (0.04, 20), (0.09, 10)])
def test_a_policy_with_one_action_in_each_reply_runs_at_20_hz_if_its_server_can(delay, rate):
    server = Scheduled(delay)
    desk = Desk(script=lambda context: Player(context, server, "", lambda _: None).steps())
    desk.each_cycle.append(server.cycle)
    desk.sender.submit(requests.SwitchScript())
    desk.until(lambda: len(server.asked) > 30)
    assert 20 / (server.asked[30] - server.asked[10]) == pytest.approx(rate, rel=0.011)


def test_the_first_answer_may_take_25_s_with_the_wait_shown_but_a_later_one_only_10():
    may_answer, asked = threading.Semaphore(0), []

    def compiling(observation):
        asked.append(observation)
        may_answer.acquire(timeout=60)
        return creeping(2, -0.002)(observation)

    with policy_server(compiling, action="poses") as url:
        desk = Watched(url)
        desk.sees(lambda: asked)
        desk.wait(25.0)
        assert "24 s of up to 120" in desk.sender.view.notice and desk.moved(desk.start) == STILL
        may_answer.release()
        desk.sees(lambda: len(asked) == 2)
        desk.wait(10.5)
        may_answer.release()
    assert "no answer in 10 s" in desk.sender.view.notice and not desk.sender.view.runs_script
    assert desk.moved(desk.start) == pytest.approx([0, 0, -20, 0, 0, 0], abs=0.1)


def with_one(column, value):
    def answer(observation):
        actions = np.tile(observation["observation.state"], (5, 1))
        actions[:4, 2] -= 0.05
        actions[4, column] = value
        return reply_with(actions)

    return answer


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda _: None, "has failed"),
        (lambda _: "Traceback (most recent call last):\nKeyError: 'images'", "features' request"),
        (lambda _: "Traceback (most recent call last):\nMemoryError: full", "MemoryError: full"),
        (lambda _: b"\xc1 not msgpack", "has failed"),
        (lambda _: b"\x80", "no actions"),
        (lambda _: reply_with(np.zeros((5, 14))), "(5, 14)"),
        (lambda _: reply_with(np.zeros((0, 20))), "(0, 20)"),
        (with_one(0, np.nan), "not all finite"),
        (with_one(0, 680.0), "expected metres"),
        (with_one(9, 100.0), "grips from 0 to 1"),
        (with_one(slice(3, 9), 0.0), "not valid poses"),
    ],
)
def test_a_dead_or_nonsensical_server_is_named_and_moves_nothing(answer, words):
    with policy_server(answer, action="poses") as url:
        desk = Watched(url)
        desk.sees(lambda: "The script failed" in desk.sender.view.notice)
    assert words in desk.sender.view.notice
    assert desk.moved(desk.start) == STILL


@pytest.mark.parametrize(
    ("metadata", "words"),
    [
        ({"cameras": ["head"]}, "cameras:=true"),
        ({"parts": ["cup"]}, "cup on tf"),
        ({"fps": 0}, "fps"),
    ],
)
def test_so_is_one_that_wants_what_is_not_there(metadata, words):
    with policy_server(creeping(0, 0.1), **metadata) as url:
        desk = Watched(url)
        desk.sees(lambda: words in desk.sender.view.notice)
    assert desk.moved(desk.start) == STILL


def test_so_is_one_that_is_not_running():
    desk = Watched(url := f"ws://127.0.0.1:{free_port()}")
    desk.sees(lambda: url in desk.sender.view.notice)
    assert desk.harness.state != "tracking"
