"""The public class, over real UDP to the real receiver."""

import contextlib
import math
import socket

import pytest

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.senders import Sender
from support.harness import Harness


@contextlib.contextmanager
def linked():
    """A sender, the harness, and a function that cycles both until a condition holds."""
    harness = Harness()
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.setblocking(False)

        def serve():
            with contextlib.suppress(BlockingIOError):
                while True:
                    datagram, source = udp.recvfrom(2000)
                    if answer := harness.receiver.handle(datagram, source, harness.now):
                        udp.sendto(answer, source)
            harness.tick()

        def until(condition):
            for _ in range(2000):
                next(cycles)
                serve()
                if condition():
                    return
            raise AssertionError(f"still {harness.state}")

        with Sender(port=udp.getsockname()[1], rate=100) as sender:
            sender.session.ask(0.0)  # so that the first cycle finds an answer
            serve()
            cycles = sender.cycles()
            until(lambda: harness.state == "released")
            yield sender, harness, until
        serve()
        assert harness.state == "released"


def test_a_deadman_held_through_a_stop_must_be_pressed_again_and_leaving_releases_it():
    with linked() as (sender, harness, until):

        def holding(condition):
            sender.clutch = True
            return condition

        until(lambda: holding(harness.state == "tracking"))
        sender.estop()
        until(lambda: holding(sender.state == "estopped"))
        sender.clear_estop()
        until(lambda: holding(sender.state == "released"))
        assert not sender.clutch
        sender.clutch = False
        until(lambda: holding(harness.state == "tracking"))
        height = harness.tool("R")[2, 3]
        sender.move((0, 0, 0.02), arm="R")
        until(lambda: abs(sender.tool("R").p[2] - height - 0.02) < 1e-4)


def test_a_bad_value_is_refused_by_name():
    with linked() as (sender, _, _):
        for call, said in [
            (lambda: sender.move((0, 0, math.nan)), "xyz is"),
            (lambda: sender.move(rpy=(0, 90, 0)), "radians"),
            (lambda: sender.grip(math.inf), "opening is"),
            (lambda: sender.home("left"), "expected one of L, R"),
            (lambda: sender.point_down("both"), "expected one of L, R"),
            (lambda: sender.travel((0.5, 0, 1)), "expected a Pose"),
            (lambda: sender.travel(Pose((0.5, math.nan, 1))), "pose.p is"),
            (lambda: sender.travel(Pose((500, 0, 1000))), "in metres"),
            (lambda: sender.travel(Pose((0.5, 0, 1), (0, 0, 0, 0))), "unit quaternion"),
            (lambda: sender.travel(Pose((0.5, 0, 1), (1, 0, 0))), "unit quaternion"),
            (lambda: sender.mode("travel"), "mode is 'travel'"),
            (lambda: sender.mode("insrt"), "did you mean insert"),
        ]:
            with pytest.raises(TeleopError, match=said):
                call()


def test_a_pose_with_no_path_is_told_to_the_program_and_once_on_stderr(capsys):
    with linked() as (sender, _, until):
        sender.clutch = True
        sender.travel(Pose((2.0, 0.0, 1.0)), "R")
        until(lambda: sender.progress("R") == "no_path")
        until(lambda: not sender.clamped("R"))
    assert capsys.readouterr().err.count("No path for the right arm: ") == 1


def test_a_stop_just_before_leaving_is_repeated_while_it_is_not_confirmed():
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        with Sender(port=udp.getsockname()[1], rate=20) as sender:
            sender.estop()
        udp.setblocking(False)
        stops = 0
        with contextlib.suppress(BlockingIOError):
            while True:
                stops += b'"estop":1' in udp.recv(2000)
    assert stops >= 20
