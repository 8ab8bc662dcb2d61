"""Who is obeyed, the stop, and the handshake: packets in, joint targets out."""

import json
import random

import pytest

from aim_teleop_ros.link import signing
from aim_teleop_ros.link.answers import ArmReport, EeState, TorsoReport, WirePose
from aim_teleop_ros.link.fitting import fitted
from aim_teleop_ros.link.terms import Remark
from support.harness import Harness, entry, moved
from support.makers import matrix, separation


@pytest.fixture
def harness():
    return Harness()


def lift(harness, metres):
    """An entry for the left tool at that height over its home."""
    return entry("L", moved(harness.tool(command=harness.robot.home), (0, 0, metres)))


def height(harness):
    return round(harness.tool()[2, 3] - harness.tool(command=harness.robot.home)[2, 3], 3)


def test_junk_is_counted_by_reason_logged_once_and_the_next_packet_works(harness):
    for junk in [b"[]", b"null", b"[" * 1100, b"\xff"] * 5 + [b'{"p":[NaN,0,0]}']:
        harness.operator.send_raw(junk)
        harness.tick()
    assert harness.state == "idle"
    assert harness.receiver.refusals() == {"not_json": 20, "not_finite": 1}
    assert len(harness.logged) == 2
    assert "127.0.0.1:40000" in harness.logged[0]
    harness.operator.stream(1.0, lift(harness, 0.03))
    assert height(harness) == 0.03


@pytest.mark.parametrize(
    ("fields", "arm_fields", "reason", "words"),
    [
        ({"frame": "torsoo"}, {}, "unknown_frame", "expected torso, base_link, world"),
        ({"frame": "right_arm_link2"}, {}, "arm_frame", "base_link"),
        ({}, {"ee_frame": "right_gripper_tcp"}, "unknown_frame", "left_gripper_tcp"),
        ({}, {"ee_frame": "left_gripper_link1"}, "unknown_frame", "fixed"),
        ({"clutch": None}, {}, "no_clutch", "assume_clutch:=true"),
    ],
)
def test_a_packet_that_does_not_fit_the_robot_is_refused_whole(
    harness, fields, arm_fields, reason, words
):
    right = entry("R", moved(harness.tool("R"), (0, 0, 0.03)))
    harness.operator.stream(0.2, right, lift(harness, 0.03) | arm_fields, reset=1, **fields)
    assert harness.joint_travel() == 0.0
    assert not harness.receiver.take_reset()
    assert harness.receiver.refusals() == {reason: 20}
    assert words in harness.operator.ask()["refused"]


def test_a_one_armed_robot_refuses_the_other_arm():
    harness = Harness(robot="so101")
    harness.operator.send(entry("R", harness.tool()))
    assert "expected L" in harness.operator.ask()["refused"]


def test_an_old_seq_is_dropped_and_does_not_refresh_the_timeout(harness):
    operator = harness.operator
    operator.stream(1.0, lift(harness, 0.03))
    for seq in [100, 99, 3] * 16:
        operator.stream(0.01, lift(harness, 0.06), seq=seq)
    assert (harness.state, height(harness)) == ("tracking", 0.03)
    harness.wait(0.03)
    assert harness.state == "timed_out"


def test_a_sender_restarted_at_seq_0_is_obeyed_after_the_timeout_with_no_jump(harness):
    harness.operator.seq = 5000
    harness.operator.stream(0.1, lift(harness, 0))
    restarted = harness.another(port=40_000)
    restarted.stream(0.45, lift(harness, 0.08))
    assert height(harness) == 0
    restarted.stream(1.5, lift(harness, 0.08))
    assert height(harness) == 0.08
    assert harness.top_speeds()[0] < 0.16


def test_a_repeated_session_id_is_held_to_its_seq_for_5_s_more(harness):
    harness.operator.stream(0.1, lift(harness, 0), session_id=7, seq=10**6)
    again = harness.another(session_id="7")
    again.stream(5.3, lift(harness, 0.03))
    assert height(harness) == 0
    again.stream(1.3, lift(harness, 0.03))
    assert height(harness) == 0.03


def together(harness, seconds, *turns):
    """Each turn is a sender, the height that it asks for, and its clutch."""
    for _ in range(round(seconds * 100)):
        for sender, metres, clutch in turns:
            sender.send(lift(harness, metres), clutch=clutch)
        harness.tick()


def test_an_engaged_owner_keeps_the_arms_whatever_another_does(harness):
    first, second = harness.operator, harness.another()
    together(harness, 0.2, (first, 0.02, 1), (second, 0.06, 0))
    together(harness, 1.0, (first, 0.02, 1), (second, 0.06, 1))
    assert height(harness) == 0.02
    assert harness.receiver.refusals() == {"not_owner": 120}
    assert (first.ask()["owner"], second.ask()["owner"]) == (True, False)
    assert (first.ask()["refused"], second.ask()["refused"][:9]) == ("", "not_owner")


def test_engaging_while_the_owner_is_released_takes_the_arms_but_a_held_clutch_does_not(harness):
    first, second = harness.operator, harness.another()
    together(harness, 1.0, (first, 0.02, 0), (second, 0.06, 1))
    assert height(harness) == 0
    together(harness, 0.05, (first, 0.02, 0), (second, 0.06, 0))
    together(harness, 1.5, (first, 0.02, 0), (second, 0.06, 1))
    assert height(harness) == 0.06


@pytest.mark.parametrize(("refused_for", "inherits"), [(0.0, True), (1.0, False)])
def test_a_long_refused_sender_must_engage_again_when_the_owner_goes(
    harness, refused_for, inherits
):
    first, second = harness.operator, harness.another()
    first.stream(0.1, lift(harness, 0))
    together(harness, refused_for, (first, 0, 1), (second, 0.03, 1))
    second.stream(2.0, lift(harness, 0.03))
    assert height(harness) == (0.03 if inherits else 0)
    second.stream(0.01, clutch=0)
    second.stream(1.0, lift(harness, 0.03))
    assert height(harness) == 0.03


def test_an_engage_edge_that_is_overtaken_still_acts(harness):
    operator = harness.operator
    operator.stream(0.1, lift(harness, 0), anchor="on_engage")
    operator.send(clutch=0)
    operator.stream(1.0, lift(harness, 0.05), anchor="on_engage")
    assert height(harness) == 0


def test_a_crowd_of_senders_neither_evicts_the_owner_nor_grows_the_tables(harness):
    harness.operator.stream(0.1, lift(harness, 0))
    for port in range(600):
        harness.another(port, session_id=port).send(lift(harness, 0.09))
    harness.operator.send(lift(harness, 0.05), seq=2)
    assert harness.receiver.refusals() == {"not_owner": 600, "out_of_order": 1}
    assert len(harness.receiver._peers) == len(harness.receiver._ownership._senders) == 256


@pytest.mark.parametrize(
    "stop",
    [
        b'{"v":1,"type":"ee_targets","estop":1}',
        b'{"v":1,"type":"ee_targets","estop":true,"seq":-1,"frame":"nowhere","arms":7}',
        b'{"v":1,"type":"ee_targets","estop":1,"arms":[{"p":[NaN]}]}',
    ],
)
def test_a_stop_from_anyone_is_answered_and_stays_latched(harness, stop):
    harness.operator.stream(0.1, lift(harness, 0))
    assert harness.another().send_raw(stop)["state"] == "estopped"
    harness.operator.stream(2.0, lift(harness, 0.05))
    assert (harness.state, height(harness)) == ("estopped", 0)


def test_a_stop_that_is_overtaken_still_latches(harness):
    harness.operator.send(estop=1)
    harness.operator.stream(0.5, lift(harness, 0.05))
    assert (harness.state, height(harness)) == ("estopped", 0)


def test_clearing_needs_an_edge_a_released_clutch_and_nobody_asserting(harness):
    operator, other = harness.operator, harness.another()
    other.stream(0.01, estop=1, clutch=0)
    operator.stream(0.1, clutch=0, clear_estop=1)  # still asserted
    other.stream(0.01, clutch=0)
    operator.stream(0.1, clutch=0, clear_estop=1)  # no edge
    operator.stream(0.1, clutch=0)
    operator.stream(0.1, clutch=1, clear_estop=1)  # engaged
    assert harness.state == "estopped"
    operator.stream(0.1, clutch=0)
    operator.stream(0.1, clutch=0, clear_estop=1)
    assert harness.state == "released"
    operator.stream(1.0, lift(harness, 0.03))
    assert height(harness) == 0.03


@pytest.mark.parametrize("assumed", [False, True])
def test_after_a_clear_the_arms_wait_for_a_deliberate_engage(assumed):
    harness = Harness(assume_clutch=assumed)
    operator, other = harness.operator, harness.another()
    operator.fields.update(clutch=None if assumed else 1, anchor="absolute")
    operator.stream(0.1, lift(harness, 0))
    other.send(estop=1, clutch=0)
    operator.stream(0.1, lift(harness, 0.03))
    other.send(clutch=0, clear_estop=1)
    operator.stream(0.5, lift(harness, 0.03))
    harness.wait(0.6)  # Resuming after a timeout is not deliberate.
    operator.stream(0.5, lift(harness, 0.03))
    assert (harness.state, height(harness)) == ("released", 0)
    operator.send(**({"reset": 1} if assumed else {"clutch": 0}))
    operator.stream(1.0, lift(harness, 0.03))
    assert height(harness) == 0.03
    assert harness.top_speeds()[0] < 0.16


def test_the_handshake_gives_the_documented_home_in_torso_and_world_by_default(harness):
    answer = harness.operator.ask(frame="torso")
    left = answer["arms"][0]
    assert left["p"] == pytest.approx([0.547, 0.379, 0.28], abs=6e-4)
    assert left["q"] == pytest.approx([-0.065, 0.784, -0.423, 0.45], abs=6e-4)
    assert (left["id"], left["ee_frame"], left["grip"], left["clamped"]) == (
        "L",
        "left_gripper_tcp",
        1,
        [],
    )
    assert (answer["v"], answer["type"], answer["state"], answer["owner"]) == (
        1,
        "ee_state",
        "idle",
        False,
    )
    assert answer["frames"] == ["torso", "base_link", "world"]
    size = len(json.dumps(answer | {"message": ""}, separators=(",", ":")))
    assert size < 960  # room for `message`, `refused` and `nonce`, which are cut to fit
    answer = harness.operator.ask()
    assert answer["frame"] == "world"
    assert (
        separation(matrix(answer["arms"][0]["p"], answer["arms"][0]["q"]), harness.tool())[0] < 1e-7
    )


def test_a_sender_that_starts_from_the_handshake_causes_no_motion(harness):
    arms = harness.operator.ask(frame="torso")["arms"]
    harness.operator.stream(1.0, *arms, frame="torso")
    assert harness.state == "tracking"
    assert harness.joint_travel() < 1e-6
    assert harness.operator.ask()["seq"] == 100


def test_asking_in_an_unknown_frame_gives_no_poses_and_the_reason(harness):
    answer = harness.operator.ask(frame="moon")
    assert answer["arms"] == []
    assert "moon" in answer["refused"]


def test_each_host_is_answered_at_most_50_times_a_second(harness):
    answered = 0
    for port in range(400):
        harness.now += 0.005
        answered += harness.another(port).ask() is not None
    assert answered == 100


def flood(harness, seconds, source):
    """1,000 state requests a second, each from `source(number)`. Yields each one's answer, or None."""
    for number in range(round(1000 * seconds)):
        harness.now += 0.001
        yield harness.receiver.handle(b'{"type":"ee_state_request"}', source(number), harness.now)


@pytest.mark.parametrize("host", ["127.0.0.1", "192.0.2.{}"], ids=["its own host", "any host"])
def test_a_flood_of_requests_leaves_the_owner_its_answers(harness, host):
    answered = []
    for number, _ in enumerate(flood(harness, 4, lambda n: (host.format(n % 250), 9))):
        if number % 100 == 70:
            harness.operator.send()
            answered.append(harness.operator.ask() is not None)
    assert answered[20:].count(True) >= 18


def test_the_owners_share_counts_toward_its_hosts_50_answers_a_second(harness):
    answered = 0
    for number, answer in enumerate(flood(harness, 4, lambda _: ("127.0.0.1", 9))):
        answered += answer is not None
        if number % 100 == 70:
            harness.operator.send()
            answered += harness.operator.ask() is not None
    assert 190 <= answered <= 200


def test_a_stop_is_confirmed_in_a_flood_of_requests(harness):
    assert not list(flood(harness, 0.5, lambda _: ("127.0.0.1", 9)))[-1]
    assert harness.another().send_raw({"estop": 1})["state"] == "estopped"


def test_requests_from_made_up_hosts_get_250_answers_a_second_in_all(harness):
    answers = flood(harness, 2, lambda number: (f"host {number}", 9))
    assert len(list(filter(None, answers))) == 500


def test_only_100_intricate_datagrams_a_second_are_read_besides_the_owners_and_stops(harness):
    hand = {"joints": [[0, 0, 0]] * 50}
    harness.operator.send()
    for _ in range(300):
        harness.another().send_raw(hand)
    assert harness.receiver.refusals() == {"missing_field": 100, "overloaded": 200}
    harness.operator.stream(0.9, lift(harness, 0.03), inputs=hand)
    assert height(harness) == 0.03
    assert harness.another().send_raw(hand | {"estop": 1})["state"] == "estopped"
    harness.wait(0.2)
    harness.another().send_raw(hand)
    assert harness.receiver.refusals() == {"missing_field": 101, "overloaded": 200}


def test_loss_jitter_and_added_delay_are_measured_and_t_decides_nothing(harness):
    chance, operator = random.Random(0), harness.operator
    for step in range(1000):
        packet = operator.packet(
            lift(harness, 0.03), t=-1e9 + step * 0.01 - (step > 300) * chance.uniform(0.02, 0.05)
        )
        if step % 5:
            operator.send_raw(packet)
        harness.tick()
    link = harness.receiver.quality(harness.now)
    assert (link.rate, link.loss) == pytest.approx((80, 0.2), rel=0.03)
    assert (link.jitter, link.added_delay) == pytest.approx((0.01, 0.035), rel=0.35)
    assert height(harness) == 0.03


def test_a_signed_answer_with_every_code_at_once_fits_one_datagram():
    pose = {"p": (-0.1234567,) * 3, "q": (-0.4567891,) * 4}
    others = {
        "home": WirePose((-0.1234,) * 3, (-0.4567,) * 4),
        "measured": WirePose((-0.12345,) * 3, (-0.45678,) * 4),
    }
    causes = ("contact", "unreachable", "joint_limit", "collision")
    arms = [
        ArmReport(
            **pose,
            **others,
            id="R",
            ee_frame="right_gripper_tcp",
            grip=0.123456,
            clamped=causes,
            travel="planning",
            goal_id=123456,
            why="words",
        )
        for _ in range(2)
    ]
    answer = EeState(
        "tracking",
        t=123456.123456,
        frame="torso",
        frames=("torso", "base_link", "world"),
        arms=arms,
        seq=123456,
        epoch="0123abcd-12",
        nonce="0" * 16,
        linked=True,
    )
    answer.world, answer.torso = (
        WirePose((-0.123456,) * 3, (-0.456789,) * 4),
        TorsoReport("auto", "not_following"),
    )
    answer.reasons = ("torso_not_following",)
    datagram = fitted(answer, bytes(32))
    told = json.loads(datagram.partition(b"\n")[0])
    assert len(datagram) <= 1200 and told["arms"][1]["clamped"][0] == "contact"
    assert told["arms"][1]["p"] == pytest.approx(pose["p"], abs=1e-4)


def test_the_longest_answer_fits_one_datagram_and_still_has_the_measured_tools(tmp_path):
    (tmp_path / "key").write_text("5a" * 32)
    harness = Harness(key_file=str(tmp_path / "key"))
    harness.converter.remarks = (Remark("slow_loop", "a long remark " * 40),)
    key, source = bytes.fromhex("5a" * 32), ("127.0.0.1", 7)
    for message in (
        {"v": 1, "type": "ee_targets", "seq": 1, "clutch": 1, "frame": "x" * 60},
        {"type": "ee_state_request", "frame": "torso"},
    ):
        datagram = signing.sign(json.dumps(message).encode(), key)
        answer = harness.receiver.handle(datagram, source, harness.now)
    assert len(answer) <= 1200
    state = json.loads(answer.partition(b"\n")[0])
    assert state["refused"] and "a long remark" in state["message"]
    tool = harness.tool("R", "torso")[:3, 3]
    assert state["arms"][1]["measured"]["p"] == pytest.approx(tool, abs=1e-5)
