"""Shipped senders add no lag of their own, and ask the receiver for its quick filter."""

import numpy as np
import pytest

from aim_teleop_ros.lockstep import LockStep
from aim_teleop_ros.senders.devices.keyboard import Key
from aim_teleop_ros.senders.scripting.packet_file import play
from support.desk import Desk
from support.harness import DT


def engaged():
    desk = Desk(frame="world")
    desk.sender.clutch = True
    desk.wait(0.6)
    return desk


def test_the_tool_trails_a_steady_move_of_16_cm_a_second_by_under_20_ms():
    desk = engaged()
    start = desk.tool()
    desk.each_cycle.append(lambda _: desk.sender.move([0.0, 0.0, 0.16 * DT]))
    desk.wait(0.6)
    assert 0.6 - desk.moved(start)[2] / 160 < 0.02


@pytest.mark.parametrize("cycles", [3, 4])
def test_a_held_key_gives_a_steady_speed(cycles):
    desk = engaged()
    for _ in range(12):
        desk.press(Key("e"))
        desk.wait(cycles * DT)
    steps = np.diff([packet["arms"][0]["p"][2] for packet in desk.sent[-20:]])
    assert steps == pytest.approx(0.005 / cycles, rel=0.05)


@pytest.mark.parametrize("said", [{}, {"filter": "lowpass"}, {"filter": "adaptive"}])
def test_a_packet_file_asks_only_for_the_filter_that_it_names(said):
    run = LockStep()
    run.run(play([{"clutch": 0, **said}] * 3, run.context))
    assert run._receiver.latest(run.now).filter == said.get("filter", "")
