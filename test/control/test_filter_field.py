"""The wire's `filter` field, judged by how far the commanded tool trails a hand at a steady speed."""

import pytest

from support.harness import Harness, entry, moved

SPEED = 0.16  # m/s


def lag(parameters, **fields):
    harness = Harness(**parameters)
    start = harness.tool()
    harness.operator.stream(0.8, lambda t: entry("L", moved(start, (0, 0, SPEED * t))), **fields)
    return 0.79 - (harness.tool()[2, 3] - start[2, 3]) / SPEED


@pytest.mark.parametrize("parameter", ["lowpass", "adaptive"])
def test_a_sender_gets_the_filter_that_it_asks_for_whatever_the_parameter_says(parameter):
    parameters = {"filter": parameter, "position_time_constant": 0.1}
    assert lag(parameters, filter="lowpass") == pytest.approx(0.1, abs=0.01)
    assert lag(parameters, filter="adaptive") < 0.012


def test_a_sender_that_does_not_ask_gets_the_parameter_whose_default_is_the_low_pass():
    assert lag({}) > 0.05
    assert lag({"filter": "adaptive"}) < 0.012


def test_an_unknown_filter_is_refused_and_moves_nothing():
    harness = Harness()
    harness.operator.stream(0.2, entry("L", moved(harness.tool(), (0, 0, 0.05))), filter="kalman")
    assert "expected lowpass or adaptive" in harness.operator.ask()["refused"]
    assert harness.joint_travel() == 0.0
