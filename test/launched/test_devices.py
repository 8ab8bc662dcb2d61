"""The launched robot, driven as an operator does: from a terminal, a gamepad and a headset."""

import os
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from tf2_msgs.msg import TFMessage

from aim_teleop_ros.resources import CONFIG
from support import virtual_pad
from support.isolation import free_port
from support.manual import documented
from support.operated import operated
from support.processes import Process
from support.pseudo_terminal import PseudoTerminal
from support.servo_bus import ServoBus
from support.tracking_streamer import TrackingStreamer, Wearer
from support.waiting import wait_for

STILL = pytest.approx([0] * 6, abs=0.1)


@pytest.fixture(scope="module")
def launched():
    with operated() as robot:
        yield robot


@pytest.fixture
def robot(launched):
    launched.reaches("idle", "timed_out")
    launched.rest()
    return launched


def send(robot, *arguments):
    return PseudoTerminal("aim-teleop", "send", *arguments, "--port", robot.port)


def engage(robot, terminal):
    terminal.shows("HOLDING")
    terminal.type(" ")
    terminal.shows("DRIVING")
    robot.reaches("tracking")


def go_home(robot, terminal, before):
    terminal.type("h")
    robot.arrives(before, [0] * 6)


def test_keys_move_the_tool_axis_by_axis_and_10_cm_down_stays_vertical(robot):
    start, right = robot.tool(), robot.tool("R")
    with send(robot, "keyboard") as terminal:
        engage(robot, terminal)
        robot.rest()
        assert robot.moved(start) == STILL
        for step in range(1, 6):
            terminal.type("qqqq")
            robot.arrives(start, [0, 0, -20 * step, 0, 0, 0], within=0.7)
        robot.rest()
        assert np.hypot(*robot.moved(start)[:2]) < 1.0
        for keys, expected in [
            ("\x1b[A\x1b[A", [10, 0, 0, 0, 0, 0]),
            ("dd", [0, -10, 0, 0, 0, 0]),
            ("jj", [0, 0, 0, 0, 0, 4]),
            ("EEE", [0, 0, 3, 0, 0, 0]),  # as with Caps Lock on, like the H below
        ]:
            before = robot.tool()
            terminal.type(keys)
            robot.arrives(before, expected, within=0.3)
            robot.rest()
        terminal.shows(f"known as {robot.status.owner}")
        terminal.shows("Task: 0 of 3 done")
        terminal.type("\u0420")  # H, on a Russian layout
        robot.arrives(start, [0] * 6)
        assert robot.moved(right, "R") == STILL

        terminal.type("\x1b")
        robot.reaches("estopped")
        terminal.shows("STOPPED")
        terminal.type("C")
        terminal.shows("Clear the emergency stop?")
        terminal.type("Y")
        robot.reaches("released")
        terminal.type("\x03")
        assert terminal.popen.wait(30) == 0
        assert terminal.is_restored


@pytest.mark.parametrize("ending", ["terminated", "killed", "hung up", "suspended"])
def test_the_arms_hold_however_the_sender_ends_and_the_terminal_is_restored(robot, ending):
    statuses = robot.probe.collect(type(robot.status), "/teleop/status")
    with send(robot, "keyboard") as terminal:
        engage(robot, terminal)
        before = robot.tool()
        wait_for(lambda: statuses and statuses[-1].state == "tracking")
        statuses.clear()
        if ending == "hung up":
            terminal.hang_up()
        elif ending == "suspended":
            terminal.type("\x1a")
            wait_for(lambda: psutil.Process(terminal.popen.pid).status() == psutil.STATUS_STOPPED)
        else:
            terminal.popen.send_signal(signal.SIGKILL if ending == "killed" else signal.SIGTERM)
        robot.reaches("timed_out")
        assert ("released" in {each.state for each in statuses}) == (ending != "killed")
        if ending in ("terminated", "suspended"):
            wait_for(lambda: terminal.is_restored)
        if ending == "suspended":
            terminal.type(" qqqq")
            terminal.popen.send_signal(signal.SIGCONT)
            robot.reaches("released")
            terminal.shows("HOLDING")
            robot.rest()
        else:
            terminal.popen.wait(30)
        assert b"Traceback" not in terminal.output
        assert robot.moved(before) == STILL
    robot.probe.drop(list(robot.probe.subscriptions)[-1])


def test_a_gamepad_plugged_in_late_drives_and_unplugging_it_mid_push_releases(robot, tmp_path):
    os.mkfifo(fifo := tmp_path / "pad")
    start = robot.tool()
    command = (sys.executable, "-P", virtual_pad.__file__, fifo, "send", "gamepad")
    with PseudoTerminal(*command, "--port", robot.port) as terminal, open(fifo, "w", 1) as pad:
        terminal.shows("No gamepad")
        pad.write("plug\n")
        terminal.shows("Gamepad: ")
        terminal.shows("HOLDING")
        pad.write("button a 1\n")
        robot.reaches("tracking")
        robot.rest()
        assert robot.moved(start) == STILL  # although both triggers read mid-way

        def push(control, value, axis, far):
            before = robot.tool()
            pad.write(f"axis {control} {value}\n")
            wait_for(lambda: robot.moved(before)[axis] / far > 1.0)
            pad.write(f"axis {control} 0\n")
            robot.rest()
            assert np.linalg.norm(np.delete(robot.moved(before), axis)) < 1.0, control

        push("left_trigger", 0.8, 2, -100)
        push("left_y", 0.6, 0, -10)
        push("left_x", 0.6, 1, -10)
        push("right_x", -0.6, 5, 3)
        go_home(robot, terminal, start)  # The keys are live beside it.

        pad.write("axis left_x 0.6\n")
        wait_for(lambda: robot.moved(start)[1] < -3)
        pad.write("unplug\n")
        robot.reaches("released")
        terminal.shows("unplugged")
        robot.rest()
        before = robot.tool()
        pad.write("plug\naxis left_x 1\n")
        terminal.shows("Gamepad: ")
        robot.rest()
        assert (robot.moved(before), robot.status.state) == (STILL, "released")


def test_tracked_hands_drive_both_arms_and_a_lost_one_holds_and_anchors_anew(robot):
    wearer, port = Wearer(facing=120), free_port()
    left, right = robot.tool("L"), robot.tool("R")

    def samples(count):
        goal = streamer.sent + count
        wait_for(lambda: streamer.sent >= goal)

    def move(arm, by):
        for _ in range(10):
            wearer.wrists[arm] = wearer.wrists[arm] + np.array(by) / 10
            samples(3)

    def carry(arm, start, goal):
        """Move the hand by twice what the tool lacks of `goal`, which is in millimetres.

        Once is enough, unless the machine stalls: that looks like a lost hand, whose motion is dropped.
        """
        for _ in range(5):
            lacking = goal - robot.moved(start, arm)[:3]
            if np.abs(lacking).max() < 0.4:
                return
            move(arm, 0.002 * lacking)
            robot.rest()

    with send(robot, "visionpro", f"127.0.0.1:{port}", "--scale", 0.5) as terminal:
        terminal.shows("No headset")
        with TrackingStreamer(wearer, port) as streamer:
            terminal.shows("Left hand tracked")
            assert streamer.requests[0].flat[:5].tolist() == [888, 127, 0, 0, 1]
            terminal.shows("HOLDING")
            wearer.tilt = 30
            terminal.shows("DRIVING")
            wearer.tilt = 0
            robot.rest()
            assert robot.moved(left) == pytest.approx([0] * 6, abs=0.2)

            carry("L", left, (0, 0, -100))
            carry("R", right, (-20, 30, 0))
            robot.arrives(left, [0, 0, -100, 0, 0, 0], within=0.7)
            robot.arrives(right, [-20, 30, 0, 0, 0, 0], "R")
            wearer.pinch["R"] = 0.01
            wait_for(lambda: robot.joints["right_gripper_axis1"] < 0.002)
            wearer.pinch["R"] = 0.09

            wearer.lost["L"] = "frozen"
            terminal.shows("Left hand LOST")
            wearer.wrists["L"] += (0.03, 0.02, 0.0)
            del wearer.lost["L"]
            terminal.shows("Left hand tracked")
            robot.rest()
            robot.arrives(left, [0, 0, -100, 0, 0, 0], within=0.7)
            carry("L", left, (0, 0, 0))
            robot.arrives(left, [0] * 6)
        robot.reaches("released")
        terminal.shows("No headset")


def test_a_leader_on_a_serial_port_moves_the_tool_and_unplugging_it_releases(robot, tmp_path):
    with (
        ServoBus(tmp_path / "ttyACM0") as bus,
        send(robot, "leader", bus.path, "--arm", "R") as terminal,
    ):
        terminal.shows("Leader: scale 1")
        engage(robot, terminal)
        before = robot.tool("R")

        def pans():
            bus.ticks[0] += 2
            time.sleep(0.02)
            return robot.moved(before, "R")[1] < -15  # The pan's axis points down.

        wait_for(pans)
        bus.is_plugged = False
        robot.reaches("released")
        terminal.shows("Released. Leader:")


def test_a_leader_is_heard_in_the_twins_telemetry_and_a_spacemouse_is_waited_for(robot):
    with send(robot, "leader", "--twin", "source:=synthetic") as terminal:
        terminal.shows("Leader: scale 1")
    with send(robot, "spacemouse") as terminal:
        terminal.shows("SpaceMouse")
        terminal.shows("Press the left button")


def test_the_documented_device_drives_the_robot(robot, tmp_path):
    example = documented("devices.md", "python")
    (tmp_path / "device.py").write_text(example.replace("5005", str(robot.port)))
    os.mkfifo(fifo := tmp_path / "joystick")
    before = robot.tool()
    with Process(sys.executable, tmp_path / "device.py", fifo), open(fifo, "w", 1) as joystick:

        def report(line):
            joystick.write(f"{line}\n")
            time.sleep(0.02)
            return True

        wait_for(lambda: report("0 0 0 0 1") and robot.status.state == "released")
        wait_for(lambda: report("0 0 -0.5 1 1") and robot.moved(before)[2] < -20)
        robot.reaches("released")
        robot.rest()
    assert np.delete(robot.moved(before), 2) == pytest.approx([0] * 5, abs=0.5)


def test_the_example_waypoints_lift_a_gear_when_t_is_pressed(robot):
    with send(robot, "keyboard", "--script", CONFIG / "waypoints.yaml") as terminal:
        terminal.shows("HOLDING")
        terminal.type("t")
        terminal.shows("SCRIPT")
        terminal.shows("Waypoint 3 of 6")
        tf = robot.probe.collect(TFMessage, "/tf")

        def is_lifted():
            frames = (each for message in tf[-5:] for each in message.transforms)
            return any(
                each.child_frame_id == "gear_2" and each.transform.translation.z > 0.94
                for each in frames
            )

        wait_for(is_lifted)
        terminal.type("t")
        robot.reaches("released")


def test_with_no_receiver_a_sender_says_so_and_keeps_asking():
    with socket.socket(type=socket.SOCK_DGRAM) as late:
        port = free_port()
        with PseudoTerminal("aim-teleop", "send", "keyboard", "--port", port) as terminal:
            terminal.shows(f"No answer from 127.0.0.1:{port}")
            late.bind(("127.0.0.1", port))
            late.settimeout(30)
            assert b"ee_state_request" in late.recv(2000)


def test_the_keyboard_asks_for_a_terminal_if_it_has_none():
    with Process("aim-teleop", "send", "keyboard", "--port", free_port()) as process:
        assert process.wait() == 2
        assert (
            process.output
            == "error: the keyboard needs a terminal; run it in one, or use `ssh -t`\n"
        )


def test_senders_import_no_ros_simulator_or_compiler():
    modules = (
        "cli.send",
        "senders.terminal.app",
        "senders.devices.gamepad",
        "senders.devices.leader",
        "senders.devices.servos",
        "senders.devices.spacemouse",
        "senders.devices.visionpro",
    )
    code = "".join(f"import aim_teleop_ros.{name}\n" for name in modules)
    code += "import sys; assert not {'rclpy', 'mujoco', 'numba'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
