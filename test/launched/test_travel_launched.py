"""Travel from the public `Sender`, with each stage in a process of its own, where answers lag most."""

import re
import time

import pytest

from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.senders import Sender
from support.makers import CHECKOUT
from support.operated import operated
from support.waiting import wait_for


def test_it_learns_of_no_path_and_of_arrival_and_brings_both_arms_home(capsys):
    with operated(composed="false") as robot, Sender(port=robot.port) as sender:
        cycles, deadline = sender.cycles(), time.monotonic() + 120.0

        def end_of(errand, arms="L"):
            """It is asked again if a busy machine has cut it short."""
            while True:
                sender.clutch = False
                sender.clutch = True
                errand()
                while {sender.progress(arm) for arm in arms} & {"planning", "moving"}:
                    assert time.monotonic() < deadline, robot.status
                    next(cycles)
                if all(ends := [sender.progress(arm) for arm in arms]):
                    return ends
                assert time.monotonic() < deadline, robot.status
                next(cycles)

        next(cycles)
        assert end_of(lambda: sender.travel(Pose((2.0, 0.3, 1.2)))) == ["no_path"]
        assert robot.moved(robot.home()) == pytest.approx([0] * 6, abs=0.2)
        sender.clutch = False
        next(cycles)
        example = re.findall(
            r"```python\n(.*?)```", (CHECKOUT / "docs/python.md").read_text(), re.S
        )[1]

        def follows_the_example():
            exec(example.replace("Sender()", f"Sender(port={robot.port})"), {})
            return capsys.readouterr().out == "arrived\n"

        wait_for(follows_the_example, 60.0)
        robot.rest()
        assert robot.tool()[:3, 3] == pytest.approx([0.6, 0.3, 1.05], abs=1e-3)
        assert end_of(lambda: sender.point_down("R"), "R") == ["arrived"]
        assert robot.tool("R")[2, 2] < -0.98
        assert end_of(lambda: sender.home("both"), "LR") == ["arrived", "arrived"]
        for arm in "LR":
            robot.arrives(robot.home(arm), [0] * 6, arm)
