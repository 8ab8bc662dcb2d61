"""Bags whose command leads the robot and stands off by its sag."""

import copy
import json
import math
import random

import numpy as np
import pytest

from aim_teleop_ros.cli import main
from support import bags
from support.driven_bag import DRIVE_LAG, driven

RELEASED, END = 5.2, 8.5  # s


def lively(t):
    """A circle; dashes with dead stops; a trembling circle; and a release in mid-dash."""
    circle = 0.05 * np.array([math.cos(math.pi * t) - 1, math.sin(math.pi * t), 0.0])
    if t < 2:
        return circle
    if t < 3:
        return np.array([0.0, -0.6, 0.0]) * (min(t - 2, 0.2) - np.clip(t - 2.5, 0, 0.2))
    if t < 5:
        tremor = np.array([random.Random(f"{t}{axis}").gauss(0, 0.0004) for axis in "xyz"])
        return -circle - (0.1, 0.0, 0.0) + tremor
    return None if t > RELEASED else np.array([0.0, 0.0, -0.6]) * (t - 5)


@pytest.fixture(scope="module")
def records():
    """A load comes on in the last dash, and the command makes up for it after the release."""
    return driven(lively, END, lambda t: 0.015 * (t > 5), drive_lag=DRIVE_LAG, filter="adaptive")


def printed(tmp_path, capsys, verb, records, *options):
    main([verb, str(bags.write_bag(tmp_path / verb, list(records))), "--json", *options])
    return json.loads(capsys.readouterr().out)


def test_the_lead_and_the_offset_are_no_findings_and_replay_exactly(records, tmp_path, capsys):
    assert printed(tmp_path, capsys, "review", records)["findings"] == []
    assert printed(tmp_path, capsys, "replay", records, "--offline")["max_difference"] == 0


def test_the_lag_to_the_command_is_the_references_and_the_tool_keeps_up(tmp_path, capsys):
    def run(folder, **parameters):
        (tmp_path / folder).mkdir()
        lag = printed(tmp_path / folder, capsys, "review", driven(lively, 2, **parameters))["lags"][
            0
        ]
        return [lag[each]["median"] for each in ("to_command", "to_tool")]

    (command, tool), (led_command, led_tool) = run("off"), run("on", drive_lag=DRIVE_LAG)
    assert led_command == pytest.approx(command, abs=0.001)
    assert tool - command > 0.085 and 0.0 < led_tool - led_command < 0.025


FAULTS = {
    "chatter": lambda t: 0.02 * math.sin(math.tau * 8 * t) * (0.5 < t < 2),
    "joint-step": lambda t: 0.3 * (t > 1),
    "joint-speed": lambda t: -4.0 * np.clip(t - 1, 0, 0.5),
    "joint-acceleration": lambda t: 0.2 * math.sin(math.tau * 5 * t) * (1 < t < 1.4),
    "joint-limit": lambda t: 0.9 * min(t, 5),
    "motion-while-stopped": lambda t: 0.05 * max(0.0, t - 6),
}


@pytest.mark.parametrize("rule", FAULTS)
def test_a_true_fault_in_such_a_command_is_still_found(records, tmp_path, capsys, rule):
    def spoilt(time, topic, message):
        if topic == "/joint_command":
            message = copy.deepcopy(message)
            message.position[0] += FAULTS[rule](time)
        return time, topic, message

    findings = printed(tmp_path, capsys, "review", (spoilt(*each) for each in records))["findings"]
    assert (rule, "/joint_command") in [(each["rule"], each["topic"]) for each in findings]
