"""The receiver and the converter, fed as the nodes feed them, around drives that trail.

Everything runs on a clock that the test turns, a millisecond at a time.
"""

import json
from collections import deque

import numpy as np

from aim_teleop_ros.control.converter import Converter
from aim_teleop_ros.control.streams import Streams
from aim_teleop_ros.control.tick.inputs import JointReport, TickContext, TickInput
from aim_teleop_ros.link import Receiver
from aim_teleop_ros.link.terms import Remark
from aim_teleop_ros.parameters import Parameters
from support.makers import Reference

LAG = 0.095  # s: damping over stiffness, in the users' Isaac Lab scene
TOP_SPEED = 3.0  # rad/s, in the R1's profile
STEP = 0.001


class TrailingRobot:
    """It takes the newest command in each of its 100 cycles a second, and holds it for ever."""

    def __init__(self, home, sag=0.0):
        self.names, self._home = list(home), np.array(list(home.values()))
        self.sag = np.array([sag * (name.endswith("joint2") and "arm" in name) for name in home])
        self.q, self.target = self._home + self.sag, self._home.copy()
        self.time = 100.0
        self.frozen_until = self.deaf_until = self.fastest = 0.0
        self.stuck = {}  # joints that something holds
        self._command, self._cycle = None, 0

    @property
    def positions(self):
        return dict(zip(self.names, self.q.tolist(), strict=True))

    def command(self, positions, now):
        if now >= self.deaf_until:
            self._command = positions

    def reset(self, now, pause, rewinds):
        self.q, self.target, self._command = self._home + self.sag, self._home.copy(), None
        self.frozen_until = self.deaf_until = max(self.frozen_until, now + pause)
        self.time = 0.0 if rewinds else self.time

    def step(self, now):
        """The result is whether it publishes its state."""
        if now < self.frozen_until:
            return False
        self._cycle += 1
        if self._cycle % 10 == 0 and self._command:
            for name, value in self._command.items():
                self.target[self.names.index(name)] = value
        speeds = (self.target + self.sag - self.q) / LAG
        self.q = self.q + speeds * STEP
        for name, value in self.stuck.items():
            self.q[self.names.index(name)] = value
        self.fastest = max(self.fastest, np.abs(speeds).max())
        self.time += STEP
        return self._cycle % 10 == 0


class Rig:
    """`plant` takes the place of the trailing robot. The rig tells it the time every millisecond."""

    def __init__(
        self, sag=0.0, lookup=None, fixtures=None, before=lambda rig: None, plant=None, **parameters
    ):
        parameters = Parameters().changed(parameters)
        self.converter = Converter(parameters, lookup=lookup, fixtures=fixtures)
        self.receiver = Receiver(self.converter.view, parameters)
        self.model = self.converter.robot
        self.reference = Reference(self.model.urdf.text)
        self.robot = plant or TrailingRobot(self.model.home, sag)
        self.streams = Streams(self.receiver, self.converter.view, parameters.timeout)
        self.publish = None  # a function of the time, which publishes on `streams` at 50 Hz
        self.link_lost_until = self.states_lost_until = 0.0
        self.now = self._ticked = 1000.0
        self.tick_time, self.state_lag = 0.009, 0.0
        self.stray, self.rival, self.listeners = None, "", 1  # `stray` is positions and a stamp
        self.publishers = 1
        self.commands = []  # the time, and positions by name
        self.each_step, self.after_tick = [], []
        self.asks = set()  # "stop" and "clear", as by service
        self._datagrams, self._on_the_way, self._reports = deque(), deque(), []
        self._seq, self._steps = {}, 0
        self.fields = None  # that the operator repeats, or a function of the time
        self.port = 40_000
        before(self)
        self.run(1.3)

    def send(self, message, port=None):
        """It waits in the socket until the loop is free."""
        port = port or self.port
        self._seq[port] = self._seq.get(port, 0) + 1
        packet = {"v": 1, "type": "ee_targets", "seq": self._seq[port], "frame": "world", **message}
        if port != self.port or self.now >= self.link_lost_until:
            self._datagrams.append((json.dumps(packet).encode(), ("127.0.0.1", port), self.now))

    def run(self, seconds):
        for _ in range(round(seconds / STEP)):
            self.now += STEP
            self._steps += 1
            for act in self.each_step:
                act()
            if self.robot.step(self.now) and self.now >= self.states_lost_until:
                report = (self.robot.positions, self.robot.time)
                self._on_the_way.append((self.now + self.state_lag, *report))
            while self._on_the_way and self._on_the_way[0][0] <= self.now:
                self._reports.append(JointReport(self.now, *self._on_the_way.popleft()[1:]))
            if self.stray and self._steps % 50 == 3:
                self._reports.append(JointReport(self.now, *self.stray))
            if self.fields is not None and self._steps % 16 == 0:
                self.send(self.fields(self.now) if callable(self.fields) else self.fields)
            if self.publish and self._steps % 20 == 0:
                self.publish(self.now)
            if self.now - self._ticked >= self.tick_time - 1e-9:
                self._tick()

    def _tick(self):
        self._ticked = self.now
        while self._datagrams:
            datagram, source, arrived = self._datagrams.popleft()
            if self.now - arrived > self.converter.parameters.timeout:
                self.receiver.handle_late(datagram, source, arrived, False)
            else:
                self.receiver.handle(datagram, source, arrived)
        self.streams.step(self.now)
        reports, self._reports = tuple(self._reports), []
        asks, self.asks = self.asks, set()
        output = self.converter.step(
            TickInput(
                self.now,
                self.receiver.latest(self.now),
                estop="stop" in asks,
                clear_estop="clear" in asks,
                context=TickContext(
                    reports,
                    self.publishers,
                    self.listeners,
                    Remark("command_conflict", self.rival) if self.rival else None,
                ),
            )
        )
        command = output.positions and dict(zip(output.names, output.positions, strict=True))
        if command:
            self.commands.append((self.now, command))
            self.robot.command(command, self.now)
        for act in self.after_tick:
            act(command)

    @property
    def status(self):
        return self.converter.status()

    def tool(self, arm="L"):
        """Where it really is."""
        return self.reference.pose(self.model.arms[arm].tool, self.robot.positions)

    def engage(self, fields):
        self.fields = {"clutch": 0}
        self.run(0.1 + self.tick_time)
        began = self.now
        self.fields = lambda now: (
            {"clutch": 1} | (fields(now - began) if callable(fields) else fields)
        )

    def since(self, time):
        """The commands from then on, as an array."""
        return np.array([list(command.values()) for at, command in self.commands if at >= time])
