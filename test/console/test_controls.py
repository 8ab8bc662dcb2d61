"""What pages may ask of the console's sender."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.bad_link import BadLink
from support.harness import DT
from support.pages import Pages


def test_an_idle_console_sends_no_targets_and_gives_the_arms_up_after_driving():
    pages = Pages()
    for kind, fields in [("leave", {}), ("select", {"arm": "R"}), ("press", {"key": "w"})]:
        pages.ask("a", kind, **fields)
    assert not pages.sent
    pages.ask("a", "clutch", held=True)
    assert pages.harness.state == "tracking"
    pages.ask("a", "clutch", 1.0, held=False)
    pages.harness.operator.stream(0.05)
    assert pages.harness.state == "tracking"
    assert not pages.harness.receiver.refusals()


def test_a_drag_that_starts_with_the_clutch_is_followed_in_full_at_a_bounded_speed():
    pages = Pages()
    before = pages.tool()
    pages.ask("a", "clutch", 0, held=True)
    pages.ask("a", "drag", 0, by=[0, 0, -0.15], turn=[0, 0, 0])
    pages.stay("a", 1.8)
    assert pages.moved(before) == pytest.approx([0, 0, -150, 0, 0, 0], abs=0.1)
    heights = [packet["arms"][0]["p"][2] for packet in pages.sent]
    assert max(a - b for a, b in itertools.pairwise(heights)) / DT < 0.21
    assert pages.harness.top_speeds()[0] < 0.3  # The tool catches up after it has accelerated.


def test_a_page_that_stops_answering_loses_the_clutch_and_does_not_get_it_back_unasked():
    pages = Pages()
    pages.ask("a", "clutch", 0.6, held=True)
    assert pages.harness.state == "released"
    pages.stay("a", 0.3)
    assert pages.harness.state != "tracking"


def test_while_one_page_drives_another_can_only_stop_the_robot():
    pages = Pages()
    pages.ask("a", "clutch", held=True)
    for kind, fields in [("press", {"key": "e"}), ("clutch", {"held": False}), ("leave", {})]:
        pages.ask("b", kind, 0.1, **fields)
        pages.stay("a", 0.1)
    pages.controls.forget("b")
    pages.stay("a", 0.1)
    assert pages.harness.state == "tracking"
    assert pages.harness.joint_travel() < 1e-5
    pages.ask("b", "press", key="escape")
    assert pages.harness.state == "estopped"


@pytest.fixture(scope="module")
def engaged():
    pages = Pages()
    pages.ask("a", "clutch", held=True)
    return pages


@given(
    st.text()
    | st.sampled_from(["NaN", "1e999", "50", '"1"', "null", "[]"]).map(
        lambda number: f'{{"type":"drag","by":[0,0,{number}],"turn":[0,0,0]}}'
    )
)
def test_a_malformed_request_moves_nothing(engaged, text):
    engaged.controls.hear("a", text, engaged.harness.now)
    engaged.ask("a", "alive", 0.02)
    assert engaged.harness.state == "tracking"
    assert engaged.harness.joint_travel() < 1e-5


def test_travel_cannot_be_chosen_as_an_arms_mode(engaged):
    engaged.ask("a", "alive", 0)
    engaged.ask("a", "select", 0.02, arm="L", mode="travel")
    assert engaged.sent[-1]["arms"][0]["mode"] == "free"


def test_a_clear_that_is_not_yet_confirmed_cannot_clear_a_later_stop():
    pages = Pages(link=BadLink(delay=0.25))
    pages.wait(1.0)
    pages.ask("a", "press", 1.5, key="escape")
    pages.ask("a", "clear", 0)
    pages.until(lambda: pages.harness.state != "estopped")
    other = pages.harness.another(clutch=0)
    for estop in (1, 0):
        other.stream(0.02, estop=estop)
    pages.wait(3.0)
    assert pages.harness.state == "estopped"


@pytest.mark.parametrize("mode", ["travel", "joints", "sideways"])
def test_a_page_can_choose_only_a_mode_that_follows_the_hand(mode):
    pages = Pages()
    pages.ask("a", "select", arm="L", mode=mode)
    shown = pages.shown()
    assert ([*shown["modes"]], shown["arms"][0]["mode"]) == (["free", "insert", "rotate"], "free")


def test_a_drag_in_insert_loses_nothing_although_the_mode_counts_from_its_first_packet():
    pages = Pages()
    pages.ask("a", "select", arm="L", mode="insert")
    before = pages.tool()
    pages.drag("a", 1.5, by=list(0.02 * before[:3, 2]))
    assert pages.moved(before)[:3] == pytest.approx(20 * before[:3, 2], abs=0.1)


@pytest.mark.parametrize(
    ("kind", "fields", "seconds"),
    [("torso", {"keys": []}, DT), ("leave", {}, DT), ("alive", {}, 0.26)],
    ids=["let go", "focus lost", "not repeated"],
)
def test_the_torso_moves_only_while_the_page_says_that_its_keys_are_held(kind, fields, seconds):
    pages = Pages()
    pages.ask("a", "clutch", held=True)
    pages.ask("a", "torso", 0.02, keys=["2", "3"])
    assert (pages.sent[-1]["torso_lift"], pages.sent[-1]["torso_turn"]) == (-0.5, 0.5)
    pages.ask("a", kind, seconds, **fields)
    assert not pages.sent[-1].keys() & {"torso_lift", "torso_turn"}


def test_the_torsos_mode_cannot_be_changed_while_another_page_or_sender_drives():
    pages = Pages()
    pages.ask("a", "clutch", held=True)
    pages.ask("b", "assist", 0.05, mode="auto")
    pages.ask("a", "clutch", 1.0, held=False)
    pages.each_cycle.append(lambda now: pages.harness.operator.send())
    pages.wait(0.3)
    pages.ask("b", "assist", 0.05, mode="auto")
    shown = pages.shown("b")
    assert shown["torso"]["mode"] == "hold" and "another sender is driving" in shown["notice"]
    pages.harness.operator.fields["clutch"] = 0
    pages.wait(0.3)
    pages.ask("b", "assist", 0.05, mode="auto")
    assert pages.shown()["torso"]["mode"] == "auto"


def test_the_handles_of_linked_hands_are_midway_between_the_tools():
    pages = Pages()
    assert pages.shown()["pair"] is None
    pages.ask("a", "press", key="=")
    middle = (pages.tool("L") + pages.tool("R"))[:3, 3] / 2
    assert pages.shown()["pair"]["target"][:3] == pytest.approx(middle, abs=1e-3)
