"""The desk of docs/so101.md: a launched follower, a leader in a terminal, and two video files."""

import contextlib
import time

import numpy as np
from std_srvs.srv import Trigger

from support.follower_cell import block_into_bin, is_in_bin
from support.manual import documented
from support.operated import operated
from support.pseudo_terminal import PseudoTerminal
from support.servo_bus import ServoBus
from support.videos import plain, write_video
from support.waiting import wait_for

COLOURS = {"front": (200, 40, 40), "wrist": (40, 40, 200)}
TASK = "put the block in the bin"


def write_desk(folder, more=""):
    """The manual's scene, with small video files in place of its webcams."""
    text = documented("so101.md", "yaml").replace("[640, 480]", "[128, 96]")
    for number, (name, colour) in zip((0, 2), COLOURS.items(), strict=True):
        write_video(folder / f"{name}.mp4", [plain(colour, (128, 96))] * 30)
        text = text.replace(f"/dev/video{number}", f"{name}.mp4")
    (folder / "desk.yaml").write_text(text + more)
    return folder / "desk.yaml"


def launched(arm, **arguments):
    return operated(follower=arm.path, **arguments)


class Hand:
    """A person's hand on the `leader`, whose sender runs in `terminal`."""

    def __init__(self, leader, terminal, angles):
        self._leader, self.terminal, self._angles = leader, terminal, np.array(angles)

    def engage(self):
        self.terminal.shows("HOLDING")
        self.terminal.shows("Press Space")
        self.terminal.type(" ")
        wait_for(lambda: any(each in self.terminal.screen for each in ("DRIVING", "LIMITED")))

    def move(self, to, seconds=1.0):
        start, steps = self._angles, round(seconds / 0.01)
        for step in range(1, steps + 1):
            self._angles = start + (np.array(to) - start) * (1 - np.cos(np.pi * step / steps)) / 2
            self._leader.set(*self._angles)
            time.sleep(0.01)


@contextlib.contextmanager
def leading(robot, arm):
    with ServoBus(arm.path.with_name("leader")) as leader:
        leader.set(*(angles := arm.angles))
        with PseudoTerminal(
            "aim-teleop", "send", "leader", leader.path, "--port", robot.port
        ) as it:
            it.shows("joint for joint")
            yield Hand(leader, it, angles)


def stays(arm, cycles=60):
    """Whether no goal changes for that many cycles of the bus."""
    polls, goals = arm.polls, len(arm.goal_log)
    wait_for(lambda: arm.polls > polls + cycles)
    return len(arm.goal_log) == goals


def follows(arm, angles, within=0.04):
    wait_for(
        lambda: np.abs(arm.angles - angles)[:5].max() < within,
        30.0,
        lambda: f"{angles}, but the arm is at {arm.angles}",
    )


def record_block_into_bin(robot, arm):
    """Record one episode with the leader, and return the terminal's screen after Keep."""
    with leading(robot, arm) as hand:
        hand.engage()
        wait_for(lambda: robot.probe.call(Trigger, "/episodes/start").success)
        for angles in block_into_bin():
            hand.move(angles)
            follows(arm, angles)
            robot.rest()
        wait_for(lambda: is_in_bin(arm), 5.0, "the block to lie in the bin")
        wait_for(lambda: stays(arm))
        hand.terminal.type("g")
        hand.terminal.shows("Kept episode_0001")
        return hand.terminal.screen
