"""The rate of an SO-101 follower's bus, against a stand-in that takes the wire's time."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.figures import Figure
from support.follower_arm import UPRIGHT, FollowerArm
from support.so101_desk import launched, leading

SECONDS = float(os.environ.get("AIM_TELEOP_SECONDS", 20))
_TIMED = """
import json, sys, time
times, cpu = [], time.process_time()
for _ in range(1000):
    began = time.perf_counter()
    cycle()
    times.append(time.perf_counter() - began)
print(json.dumps([sorted(times)[500], (time.process_time() - cpu) / 1000]))
"""
_OURS = """
import sys, time
from aim_teleop_ros.servos.bus import Bus
from aim_teleop_ros.servos.follower import Follower
follower = Follower(Bus(sys.argv[1], "follower"), None)
cycle = follower.cycle
while not follower.standing.is_ready:
    cycle()
"""
# Its loop reads only the positions. Reading what our cycle watches takes it three more requests.
_LEROBOTS = """
import sys
from lerobot.motors import Motor, MotorNormMode, SerialMotorsBus
motors = {str(n): Motor(n, "sts3215", MotorNormMode.DEGREES) for n in range(1, 7)}
bus = SerialMotorsBus(sys.argv[1], motors)
bus.connect(handshake=False)
goals = bus.sync_read("Goal_Position", normalize=False)
def cycle():
    for register in sys.argv[2:]:
        bus.sync_read(f"Present_{register}", normalize=False)
    bus.sync_write("Goal_Position", goals, normalize=False)
"""


class _Timed(FollowerArm):
    """It notes when each set of goals arrives. Its physics can be paused, to time the wire alone."""

    def __init__(self, path):
        super().__init__(path)
        self.takes_time, self.has_physics, self.written = True, True, []

    def take(self, name, address, data):
        if (name, address) == ("gripper", 42):
            self.written.append(time.monotonic())
        super().take(name, address, data)

    def advance(self, seconds):
        if self.has_physics:
            super().advance(seconds)

    def sense(self):
        if getattr(self, "has_physics", True):
            super().sense()


def _cycle(python, program, *words):
    """Return the seconds that one read and write take, and their CPU time, with no pause between them."""
    own = python == sys.executable
    env = {k: v for k, v in os.environ.items() if own or k not in ("PYTHONPATH", "LD_LIBRARY_PATH")}
    command = [python, "-c", program + _TIMED, *words]
    return json.loads(
        subprocess.check_output(command, env=env | {"HF_HUB_OFFLINE": "1"}, timeout=120)
    )


def run():
    with tempfile.TemporaryDirectory() as folder, _Timed(Path(folder, "follower")) as arm:
        with launched(arm) as robot, leading(robot, arm) as hand:
            hand.engage()
            arm.written.clear()
            control = robot.process.child("teleop")
            control.cpu_percent()
            for swing in range(round(SECONDS)):
                hand.move(np.array(UPRIGHT) + 0.3 * (-1) ** swing)
            gaps, cpu = np.diff(arm.written), control.cpu_percent()
            is_tracking = robot.status.state == "tracking"
        yield Figure("cycles of the launched stack, led", 1 / gaps.mean(), "Hz", at_least=100)
        yield Figure("the 99th percentile of their intervals", 1e3 * np.percentile(gaps, 99), "ms")
        yield Figure("pauses", int(not is_tracking), at_most=0)
        yield Figure("the control process, with its bus", cpu, "% core")
        arm.has_physics = False
        ours, cpu = _cycle(sys.executable, _OURS, arm.path)
        yield Figure("one cycle alone, with health", 1e3 * ours, "ms", at_most=10)
        yield Figure("its CPU time", 1e3 * cpu, "ms")
        if environment := os.environ.get("AIM_TELEOP_LEROBOT"):
            python, health = Path(environment, "bin/python"), ("Load", "Voltage", "Temperature")
            for name, more in (("positions only", ()), ("with health", health)):
                theirs, _ = _cycle(python, _LEROBOTS, arm.path, "Position", *more)
                yield Figure(f"LeRobot's cycle, {name}", 1e3 * theirs, "ms")
                yield Figure("  LeRobot's / ours", theirs / ours, "x")
