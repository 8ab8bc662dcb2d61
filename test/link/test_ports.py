"""The sockets, with ticks as slow as the test makes them: input never queues."""

import json
import select
import socket
import time

import pytest

from aim_teleop_ros.link.ports import Ports
from support.harness import Harness
from support.isolation import free_port


class Wired:
    def __init__(self, **parameters):
        self.harness = Harness(port=free_port(), state_port=free_port(), **parameters)
        self.receiver, self.parameters = self.harness.receiver, self.harness.converter.parameters
        self.ports = Ports(self.parameters, self.receiver, print)
        self.owner, self.other = (socket.socket(type=socket.SOCK_DGRAM) for _ in range(2))

    def send(self, udp, port=None, **fields):
        packet = {"v": 1, "type": "ee_targets", "frame": "world", **fields}
        udp.sendto(json.dumps(packet).encode(), ("127.0.0.1", port or self.parameters.port))

    def read(self):
        """What one tick sees."""
        self.ports.read(select.select(self.ports.sockets, (), (), 5.0)[0])
        return self.receiver.latest(time.monotonic())

    def close(self):
        for each in (self.ports, self.owner, self.other):
            each.close()


@pytest.fixture
def wired(request):
    wired = Wired(**getattr(request, "param", {}))
    yield wired
    wired.close()


@pytest.mark.parametrize("port", ["port", "state_port"])
def test_one_tick_sees_the_newest_packet_and_a_stop_behind_a_backlog(wired, port):
    for seq in range(1, 121):
        wired.send(wired.owner, seq=seq, clutch=1)
    wired.send(wired.other, getattr(wired.parameters, port), estop=1)
    targets = wired.read()
    assert (targets.seq, targets.estop_count) == (120, 1)


def test_so_it_does_when_the_wall_clock_has_been_set_back_meanwhile(wired, monkeypatch):
    for seq in range(1, 121):
        wired.send(wired.owner, seq=seq, clutch=1)
    real = time.time_ns
    monkeypatch.setattr(time, "time_ns", lambda: real() - 60 * 10**9)
    assert wired.read().seq == 120


def test_a_packet_is_as_old_as_its_arrival(wired):
    time.sleep(0.05)  # The kernel starts to stamp a moment after it is first asked to.
    before = time.monotonic()
    wired.send(wired.owner, seq=1, clutch=1)
    after = time.monotonic()
    time.sleep(0.6)
    assert before - 0.01 < wired.read().received < after + 0.3


@pytest.mark.parametrize("wired", [{"timeout": 5.0}], indirect=True)
def test_two_seconds_of_junk_at_the_stated_rate_crowd_out_nothing_during_one_tick(wired):
    address = ("127.0.0.1", wired.parameters.port)
    for seq in range(1, 201):
        for _ in range(50):
            wired.other.sendto(b"x" * 1100, address)
        wired.send(wired.owner, seq=seq, clutch=1)
        wired.ports.hold()  # as the loop's second thread does, a hundred times a second
    wired.send(wired.other, estop=1)
    targets = wired.read()
    assert (targets.seq, targets.estop_count) == (200, 1)
    assert sum(wired.receiver.refusals().values()) == 10_000


def test_a_clear_that_waited_past_the_timeout_clears_nothing_but_a_stop_still_stops(wired):
    time.sleep(0.05)
    wired.send(wired.owner, seq=1, clutch=0, clear_estop=0)
    wired.send(wired.owner, seq=2, clutch=0, clear_estop=1)
    wired.send(wired.other, estop=1)
    time.sleep(0.7)
    targets = wired.read()
    assert (targets.clear_count, targets.estop_count) == (0, 1)
