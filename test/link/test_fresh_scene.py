"""A fresh scene over the link: one request makes one reset, and only when nobody is harmed."""

import json

import pytest

from aim_teleop_ros.link import signing
from aim_teleop_ros.link.checklist import Item, paged
from aim_teleop_ros.link.terms import Remark
from support.bad_link import BadLink
from support.desk import Desk
from support.harness import Harness


def served(harness, finish=True):
    """The seeds of the resets that the receiver asks its simulator for."""
    seeds = []

    def start(reset):
        seeds.append(reset.command.seed)
        harness.reset = reset
        if finish:
            reset.finish("as it began")

    harness.receiver.scene_resets.start = start
    return seeds


def request(operator, **fields):
    state = operator.ask()
    asked = {"t": state["t"], "epoch": state["epoch"], **fields}
    return {"type": "ee_state_request", "about": "scene", "session_id": "a", "fresh_scene": asked}


def told(operator, message):
    answer = operator.send_raw(message)["scene"]["fresh_scene"]
    return f"{answer['outcome']}: {answer['message']}"


def outcome(desk, seed=None):
    desk.session.fresh_scene(desk.harness.now, seed)
    desk.until(lambda: not desk.session.resets.pending)
    return desk.session.command_notice


def test_over_a_link_that_loses_repeats_and_reorders_each_request_makes_one_reset():
    desk = Desk(link=BadLink(1, loss=0.3, delay=0.05, jitter=0.1, duplication=0.5))
    seeds = served(desk.harness)
    for seed in (4, None, 0):
        desk.wait(1.0)
        assert outcome(desk, seed) == "Fresh scene: as it began"
    desk.wait(1.0)
    assert seeds == [4, None, 0]


def test_a_slow_simulator_is_waited_for_and_asked_once():
    desk = Desk()
    seeds, other = served(desk.harness, finish=False), desk.harness.another()
    for _ in range(3):
        desk.session.fresh_scene(desk.harness.now)
        desk.wait(2.0)
    assert told(other, request(other)) == "failed: another request came first; ask again"
    desk.harness.reset.finish("at last")
    desk.wait(0.3)
    assert (desk.session.command_notice, seeds) == ("Fresh scene: at last", [None])


def test_of_two_senders_that_ask_at_once_one_is_heeded():
    harness = Harness()
    seeds, first = served(harness), request(harness.operator, seed=1)
    second = request(harness.another(), seed=2) | {"session_id": "b"}
    assert told(harness.operator, first).startswith("done")
    assert "came first" in told(harness.another(), second) and seeds == [1]


@pytest.mark.parametrize("since", ["3.1 s", "a stop", "a restart"])
def test_a_request_that_is_out_of_date_does_nothing(since):
    harness = Harness()
    asked = request(harness.operator)
    if since == "a restart":
        harness = Harness()
    elif since == "a stop":
        harness.another().send(estop=1)
        harness.another(40_002).stream(0.7, clutch=0)
        harness.another(40_003).stream(0.1, clutch=0, clear_estop=1)
        assert harness.state != "estopped"
    else:
        harness.wait(3.1)
    seeds = served(harness)
    reply = harness.operator.send_raw(asked)["scene"]["fresh_scene"]
    assert reply["reason"] == ("too_late" if since == "3.1 s" else "old_epoch") and not seeds


def test_it_is_refused_while_another_drives_and_its_repeat_stays_refused():
    harness = Harness()
    seeds, driver = served(harness), harness.another(session_id="pad")
    driver.stream(0.1)
    asked = request(harness.operator)
    assert told(harness.operator, asked).startswith("failed: pad is driving")
    driver.stream(0.1, clutch=0)
    assert told(harness.operator, asked).startswith("failed") and not seeds
    assert told(harness.operator, request(harness.operator)).startswith("done")
    driver.stream(0.1)
    assert not harness.reset.is_still_allowed()


@pytest.mark.parametrize("seconds", [0.0, 1.0])
def test_it_is_refused_during_a_stop_even_before_a_tick_has_latched_that(seconds):
    harness = Harness()
    seeds = served(harness)
    harness.operator.send(estop=1)
    harness.wait(seconds)
    reply = harness.operator.send_raw(request(harness.operator))["scene"]["fresh_scene"]
    assert (reply["outcome"], reply["reason"], seeds) == ("failed", "estopped", [])


@pytest.mark.parametrize("bad", [{"seed": -1}, {"seed": 2**32}, {"seed": "4"}, {"t": None}])
def test_a_bad_request_is_explained(bad):
    harness = Harness()
    seeds = served(harness)
    answer = harness.operator.send_raw(request(harness.operator, **bad))
    assert answer["refusal"] == "bad_field" and "fresh_scene" in answer["refused"] and not seeds


def test_with_a_key_it_must_be_signed_and_a_recording_of_it_does_nothing(tmp_path):
    (tmp_path / "key").write_text("ab" * 32)
    key, harness = bytes.fromhex("ab" * 32), Harness(key_file=str(tmp_path / "key"))
    desk, seeds, heard = Desk(harness, key=key), served(harness), []
    state = desk.session.answer
    unsigned = {"about": "scene", "fresh_scene": {"t": state.t, "epoch": state.epoch}}
    assert harness.operator.ask(**unsigned) is None
    handle = harness.receiver.handle
    harness.receiver.handle = lambda data, *rest: heard.append(data) or handle(data, *rest)
    assert outcome(desk, 2).startswith("Fresh scene")
    (recorded,) = {each for each in heard if b"fresh_scene" in each}
    for _ in range(3):
        handle(recorded, ("127.0.0.1", 9), harness.now)
        desk.wait(1.6)
    assert seeds == [2]


def test_the_sender_says_why_nothing_came_of_it():
    desk = Desk()
    assert "nothing here can reset the scene" in outcome(desk)
    assert "from 0 to 4294967295" in outcome(desk, -1)
    desk.connected = False
    assert outcome(desk).startswith("No fresh scene: no answer came")
    assert outcome(desk).endswith("does not answer")


@pytest.mark.parametrize("by", ["itself", "a service"])
def test_a_sender_that_holds_a_gripper_closed_lets_go_when_the_scene_is_reset(by):
    desk = Desk()
    served(desk.harness)
    desk.sender.clutch = True
    desk.wait(0.5)
    desk.sender.grip(0.0)
    desk.wait(1.0)
    if by == "itself":
        desk.session.fresh_scene(desk.harness.now)
        desk.wait(0.01)
    else:
        desk.harness.converter.view.scene_resets += 1
    desk.wait(0.2)
    assert not desk.sender.clutch and "scene" in desk.sender.view.notice


@pytest.mark.parametrize("letter", ["g", "齿", '"'])
def test_every_page_of_a_long_checklist_fits_a_signed_datagram(letter, tmp_path):
    (tmp_path / "key").write_text("ab" * 32)
    key, harness = bytes.fromhex("ab" * 32), Harness(key_file=str(tmp_path / "key"))
    goals = [Item(f"{n} {letter * 9 * n}", n < 3, letter * 20 * n, letter * 300) for n in range(20)]
    harness.converter.view.checklist = pages = paged(goals, letter * 300)
    harness.converter.remarks = (
        Remark("slow_loop", "The control loop is slow (12 of 100 ticks a second)"),
    ) * 9
    numbers = []
    for page in range(len(pages)):
        asked = json.dumps({"type": "ee_state_request", "about": "scene", "page": page}).encode()
        answer = harness.receiver.handle(signing.sign(asked, key), ("127.0.0.1", 1), page)
        assert len(answer) <= 1200
        task = json.loads(signing.verified(answer, key))["scene"]["task"]
        numbers += [int(goal["name"].split()[0]) for goal in task["goals"]]
    assert numbers == list(range(20))


def asked_during_a_discard(*actions, ends="finish"):
    """What the recorder is asked, if `actions` come while the scene is still being reset."""
    desk, asked = Desk(), []
    desk.harness.receiver.episode_commands.start = asked.append
    for action in ("discard", *actions):
        desk.session.episode(action, desk.harness.now)
        desk.wait(2.0)
    assert len(asked) == 1
    asked[0].finish("done") if ends == "finish" else asked[0].fail("rejected", "not done")
    desk.wait(1.0)
    return [each.command.action for each in asked]


def test_what_is_asked_of_the_episodes_during_a_slow_reset_follows_it_once():
    assert asked_during_a_discard("undo", "undo") == ["discard", "undo"]
    assert asked_during_a_discard("discard") == ["discard"]


def test_nothing_follows_a_request_about_an_episode_that_failed():
    assert asked_during_a_discard("start", ends="fail") == ["discard"]
