"""The servos' reader through a pseudo-terminal, and what the arms make of a leader."""

import errno
import math
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aim_teleop_ros.cli import main
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.senders.devices.leader import Leader, Source
from aim_teleop_ros.senders.devices.servos import Servos
from aim_teleop_ros.servos.bus import replies_in
from aim_teleop_ros.twin import ArmState, LatestBuffer
from support.desk import Desk, motion
from support.harness import DT, Harness
from support.makers import Reference
from support.servo_bus import NAMES, RANGES, ServoBus
from support.waiting import wait_for

ANGLES = [0.4, -0.7, 0.9, -0.2, 2.0]


def angles(servos):
    state = servos.buffer.get_latest()
    return state and [state.positions[name] for name in NAMES[:5]]


@pytest.fixture
def bus(tmp_path):
    with ServoBus(tmp_path / "ttyACM0") as bus:
        bus.set(*ANGLES)
        yield bus


def test_angles_come_from_the_ranges_in_the_servos_and_nothing_is_written_to_them(bus):
    with Servos(str(bus.path)) as servos:
        assert wait_for(lambda: angles(servos)) == pytest.approx(ANGLES, abs=0.001)
    assert bus.writes == 0


@pytest.mark.parametrize(
    "garble",
    [
        lambda answer: answer[:21],
        lambda answer: answer[:20] + answer[23:],
        lambda answer: answer[:22] + bytes([answer[22] ^ 4]) + answer[23:],
    ],
    ids=["cut off", "torn", "a bit flipped"],
)
def test_a_damaged_reply_gives_no_angles_and_the_next_whole_one_does(bus, garble):
    bus.garble = garble
    with Servos(str(bus.path)) as servos:
        wait_for(lambda: bus.polls > 3 and "elbow_flex" in servos.problem)
        assert angles(servos) is None
        bus.garble = lambda answer: answer
        assert wait_for(lambda: angles(servos)) == pytest.approx(ANGLES, abs=0.001)


@given(st.binary(max_size=20).filter(lambda junk: b"\xff\xff" not in junk))
def test_a_reply_is_found_after_any_noise(noise):
    found = replies_in(noise + bytes.fromhex("FF FF 03 04 20 FF 07 D2"), 2)
    assert found == {"elbow_flex": (0x20, b"\xff\x07")}


def test_unplugging_is_told_and_it_is_read_again_once_it_is_back(bus):
    with Servos(str(bus.path)) as servos:
        wait_for(lambda: angles(servos))
        bus.is_plugged = False
        wait_for(lambda: "unplugged" in servos.problem or "plug the leader in" in servos.problem)
        bus.set(-0.3)
        bus.is_plugged = True
        wait_for(lambda: abs(angles(servos)[0] + 0.3) < 0.001 and not servos.problem)


def test_servos_that_were_never_calibrated_give_the_cure_and_no_angles(tmp_path):
    with (
        ServoBus(tmp_path / "tty", [*RANGES[:5], (0, 4095)]) as bus,
        Servos(str(bus.path)) as servos,
    ):
        wait_for(lambda: "lerobot-calibrate" in servos.problem)
        assert angles(servos) is None


def test_a_port_that_is_taken_or_forbidden_gets_its_cure(bus, monkeypatch):
    def refuse(path, *_):  # File modes do not hold for root, as whom CI may run.
        raise PermissionError(errno.EACCES, "Permission denied", path)

    with Servos(str(bus.path)), pytest.raises(TeleopError, match="another program is reading"):
        Servos(str(bus.path))
    monkeypatch.setattr(os, "open", refuse)
    with pytest.raises(TeleopError, match=r'(?s)dialout.*SUBSYSTEM=="tty".*/etc/udev/rules\.d'):
        Servos(str(bus.path))


@pytest.mark.parametrize(
    ("words", "cure"),
    [
        ([], "give one or two"),
        (["missing"], "plug the leader in"),
        (["notes.txt"], "not a usable serial port"),
        (["a", "b", "--calibration", "c.json"], "once for each port"),
        (["--twin", "sauce:=mqtt"], "source"),
        (["--twin", "source:=synthetic", "calibration:=raw"], "fit no robot"),
    ],
)
def test_the_verb_refuses_bad_words_in_one_line(words, cure, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").touch()
    assert main(["send", "leader", *words]) == 2
    assert cure in capsys.readouterr().err


class Led(Desk):
    def __init__(self, robot, arms="L", scale=1.0, **options):
        super().__init__(Harness(robot=robot), **options)
        self.angles = {arm: np.array([0.2, -0.3, 0.3, 0.9, 0.4, 0.5]) for arm in arms}
        self.silent, buffers = set(), {arm: LatestBuffer() for arm in arms}

        def sample(now):
            for arm in buffers.keys() - self.silent:
                positions = dict(zip(NAMES, self.angles[arm].tolist(), strict=True))
                buffers[arm].update(ArmState(positions, {}, None), now)

        self.each_cycle.append(sample)
        sources = {arm: Source(each, lambda: "it is unplugged") for arm, each in buffers.items()}
        self.devices.append(Leader(self.sender, sources, scale))
        self.wait(0.3)

    def lead(self, by, arm="L"):
        start = self.angles[arm]
        for step in range(1, 61):
            self.angles[arm] = start + np.array(by) * (1 - math.cos(math.pi * step / 60)) / 2
            self.wait(DT)
        self.wait(1.0)


def test_an_so101_waits_for_the_clutch_then_closes_in_gently_and_matches_joint_for_joint():
    desk = Led("so101")
    assert desk.harness.joint_travel() == 0
    desk.sender.clutch = True
    desk.wait(2.0)
    assert desk.harness.top_speeds()[0] < 0.2
    desk.lead([-0.5, 0.1, -0.2, -0.3, 0.6, -0.4])
    followed = [desk.harness.command[name] for name in NAMES]
    assert followed[:5] == pytest.approx(desk.angles["L"][:5], abs=1e-4)
    assert followed[5] == pytest.approx(desk.angles["L"][5], abs=0.03)  # the grip's deadband


def test_on_another_robot_each_tool_follows_its_leaders_by_the_scale():
    desk, leader = Led("r1", "LR", scale=2.0), Reference(load_robot("so101").urdf.text)

    def leaders_tool():
        return leader.pose("gripper_frame_link", dict(zip(NAMES, desk.angles["R"], strict=True)))

    left, right, before = desk.tool("L"), desk.tool("R"), leaders_tool()
    desk.sender.clutch = True
    desk.wait(0.5)
    desk.lead([-0.1, 0.15, 0.1, -0.1, 0.1, 0], "R")
    wanted = np.array(motion(before, leaders_tool())) * [2, 2, 2, 1, 1, 1]
    assert np.abs(wanted).max() > 50
    assert desk.moved(right, "R") == pytest.approx(wanted, abs=0.3)
    assert desk.moved(left, "L") == pytest.approx([0] * 6, abs=0.05)


def test_a_leader_that_falls_silent_releases_and_moves_nothing_when_it_is_back():
    desk = Led("so101")
    desk.sender.clutch = True
    desk.wait(2.0)
    desk.silent = {"L"}
    desk.wait(0.6)
    assert desk.harness.state == "released" and "unplugged" in desk.sender.view.notice
    desk.harness.mark()
    desk.angles["L"], desk.silent = desk.angles["L"] + 0.5, set()
    desk.wait(1.0)
    assert desk.harness.joint_travel() == 0


@pytest.mark.parametrize("turns", [1, -1])
def test_ticks_outside_one_turn_give_the_same_angles(bus, turns):
    with Servos(str(bus.path)) as servos:
        before = wait_for(servos.buffer.get_latest).positions
        ticks = [each + 4096 * turns for each in bus.ticks]
        bus.ticks = [each if each >= 0 else 0x8000 - each for each in ticks]  # sign and magnitude
        polls = bus.polls
        wait_for(lambda: bus.polls > polls + 2)
        assert servos.buffer.get_latest().positions == pytest.approx(before)


@pytest.mark.parametrize("side", [1, -1])
def test_a_wrist_that_crosses_the_encoders_wrap_does_not_turn_the_robot_round(side):
    desk = Led("so101")
    desk.sender.clutch = True
    desk.wait(2.0)
    desk.lead([0, 0, 0, 0, side * math.radians(177.5) - desk.angles["L"][4], 0])
    desk.wait(3.0)
    desk.harness.mark()
    desk.angles["L"][4] *= -1  # 5 degrees further, as the servo reports it
    for clutch in (True, False, True):
        desk.sender.clutch = clutch
        desk.wait(1.0)
    assert desk.harness.joint_travel() <= math.radians(5)
    desk.angles["L"][4] *= -1
    desk.lead([0, 0, 0, 0, -side, 0])
    assert desk.harness.command["wrist_roll"] == pytest.approx(desk.angles["L"][4], abs=1e-3)
