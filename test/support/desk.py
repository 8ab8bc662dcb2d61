"""A sender, joined to the real receiver and converter on a clock that the test turns."""

import json

import numpy as np

from aim_teleop_ros.demo.assembly import scene_script
from aim_teleop_ros.link.session import Session
from aim_teleop_ros.senders import Sender
from aim_teleop_ros.senders.client import TeleopClient
from aim_teleop_ros.senders.devices.keyboard import Key, Keyboard
from support.bad_link import BadLink
from support.harness import DT, Harness
from support.makers import rotation_vector


def motion(before, after):
    """Millimetres, and degrees about the world's axes, from one 4 x 4 pose to another."""
    turn = np.degrees(rotation_vector(after[:3, :3] @ before[:3, :3].T))
    return [*(1e3 * (after[:3, 3] - before[:3, 3])), *turn]


class Desk:
    """`link` is a `BadLink` that the datagrams cross, in both directions."""

    def __init__(
        self,
        harness=None,
        convention="ros",
        frame="torso",
        key=None,
        link=None,
        **options,
    ):
        self.harness, self._link = harness or Harness(), link or BadLink()
        self.sent, self.connected = [], True
        self.each_cycle, self.devices = [], []  # functions of the time, and what the sender reads
        self.session = Session(self._transmit, frame, key)
        self.sender = Sender(
            client=TeleopClient(self.session, **{"script": scene_script} | options)
        )
        self._keyboard = Keyboard(self.sender, convention)
        self.step = lambda now: self.sender.cycle(now, *self.devices)
        self.wait(0.3)

    def _transmit(self, datagram):
        if self.connected:
            if b"ee_targets" in datagram:
                assert len(datagram) < 1200
                self.sent.append(json.loads(datagram.partition(b"\n")[0]))
            self._link.put((self._to_receiver, datagram), self.harness.now)
            self._deliver()

    def _to_receiver(self, datagram, now):
        if answer := self.harness.receiver.handle(datagram, ("127.0.0.1", 50_000), now):
            self._link.put((self.session.receive, answer), now)

    def _deliver(self):
        for receive, datagram in self._link.arrivals(self.harness.now):
            receive(datagram, self.harness.now)

    def wait(self, seconds):
        for _ in range(round(seconds / DT)):
            self._deliver()
            for act in self.each_cycle:
                act(self.harness.now)
            self.step(self.harness.now)
            self.harness.tick()

    def until(self, condition, seconds=20.0):
        for _ in range(round(seconds / DT)):
            if condition():
                return
            self.wait(DT)
        raise AssertionError(f"not within {seconds} s: {self.session.answer}")

    def press(self, key):
        for request in self._keyboard.requests_of(key):
            self.sender.submit(request)

    def tap(self, name, times=1, shift=False, then=0.7):
        """At the rate of a held key."""
        for _ in range(times):
            self.press(Key(name, shift))
            self.wait(0.04)
        self.wait(then)

    def tool(self, arm="L"):
        return self.harness.tool(arm)

    def moved(self, before, arm="L"):
        return np.array(motion(before, self.tool(arm)))
