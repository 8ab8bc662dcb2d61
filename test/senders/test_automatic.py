"""`aim-teleop send script` over real UDP: it never goes on by itself, and claims only what happened."""

import contextlib
import json
import time

import numpy as np
import psutil
import pytest

from aim_teleop_ros.embedded import Teleop
from support.background import Background
from support.isolation import free_port
from support.outside import R1_HOME, RawSender
from support.processes import Process
from support.waiting import wait_for

HOME = np.array(list(R1_HOME.values()))
SLOW_RISE = "waypoints: [{by: [0, 0, 0.2], speed: 0.002}]"


class Stack(Background):
    """A receiver around a robot that stands wherever `respond` puts it, given its command."""

    def __init__(self, port=None, respond=lambda command: command):
        self.port, self.respond = port or free_port(), respond
        self.teleop = Teleop(list(R1_HOME), port=self.port, state_port=self.port)
        self.close, self.command, self.states = self.teleop.close, HOME, []

    def cycle(self):
        self.command = np.array(self.teleop.step(self.respond(self.command), time.monotonic()))
        self.states.append(self.teleop.status().state)
        time.sleep(0.01)

    def reaches(self, *states):
        wait_for(lambda: self.states and self.states[-1] in states, what=states)


def send(path, text, port):
    path.write_text(text)
    return Process("aim-teleop", "send", "script", path, "--port", port)


def releasing_and_engaging(tool):
    """A minute of packets, which engage afresh twice a second."""
    x, y, z = tool["p"]
    packets = [
        {
            "clutch": int(n % 30 > 5),
            "arms": [{"id": "L", "p": [x, y, z + n * 3e-5], "q": tool["q"]}],
        }
        for n in range(3600)
    ]
    return "\n".join(map(json.dumps, packets))


@pytest.mark.parametrize("name", ["packets.jsonl", "way.yaml"])
def test_a_stop_ends_a_script_even_if_it_is_cleared_before_the_script_hears(tmp_path, name):
    with Stack() as stack, RawSender(stack.port) as other:
        tool = wait_for(lambda: other.ask(frame="torso").get("arms"))[0]
        text = SLOW_RISE if name == "way.yaml" else releasing_and_engaging(tool)
        with send(tmp_path / name, text, stack.port) as script:
            stack.reaches("tracking")
            frozen = psutil.Process(script.popen.pid)
            frozen.suspend()
            other.send({"v": 1, "type": "ee_targets", "estop": 1})
            stack.reaches("estopped")
            other.fields = {"clutch": 0, "estop": 0}

            def cleared():
                other.fields = {"clutch": 0, "clear_estop": 1 - other.fields.get("clear_estop", 1)}
                return time.sleep(0.03) or stack.states[-1] != "estopped"

            wait_for(cleared)
            other.fields, stack.states = None, []
            frozen.resume()
            assert script.wait(20) != 0
    assert "tracking" not in stack.states
    assert "It does not go on by itself" in script.output


@pytest.mark.parametrize("name", ["packets.jsonl", "way.yaml"])
@pytest.mark.parametrize("away", [0.0, 2.0])
def test_a_script_never_drives_a_stack_that_has_restarted(tmp_path, name, away):
    with contextlib.ExitStack() as running:
        first = running.enter_context(Stack())
        other = running.enter_context(RawSender(first.port))
        tool = wait_for(lambda: other.ask(frame="torso").get("arms"))[0]
        text = SLOW_RISE if name == "way.yaml" else releasing_and_engaging(tool)
        with send(tmp_path / name, text, first.port) as script:
            first.reaches("tracking")
            running.close()
            time.sleep(away)
            with Stack(first.port) as second:
                assert script.wait(20) != 0
    assert "tracking" not in second.states
    assert "the link" in script.output and "lost" in script.output
    assert "Traceback" not in script.output


@pytest.mark.parametrize(("tolerance", "code"), [("", 1), ("tolerance: 0.05\n", 0)])
def test_waypoints_are_judged_on_the_measured_tool(tmp_path, tolerance, code):
    text = f"{tolerance}waypoints: [{{by: [0, 0, 0.03]}}]"
    with Stack(respond=lambda _: HOME) as stack, send(tmp_path / "w.yaml", text, stack.port) as run:
        assert (run.wait() != 0) == code
    assert ("waypoints[0]: arm L is 30 mm" in run.output) == code


def test_waypoints_are_judged_net_of_the_error_that_the_arm_stood_with(tmp_path):
    sag = np.array([0.03 * (name == "left_arm_joint2") for name in R1_HOME])
    text = "waypoints: [{by: [0, 0, 0.03]}]"
    with Stack() as stack:
        stack.reaches("idle")
        stack.respond = lambda command: command + sag
        with send(tmp_path / "w.yaml", text, stack.port) as run:
            assert run.wait() == 0
        arm = stack.teleop.status().arms["L"]
    assert arm.measured.distance_to(arm.commanded) > 0.006
