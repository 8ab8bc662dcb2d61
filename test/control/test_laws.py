"""Whatever goes wrong, in whatever order, four laws hold for a robot whose drives trail."""

import math
import os

import numpy as np
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from aim_teleop_ros.control.frames import Attachment
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.scene.fixtures import Fixture
from support.harness import entry, moved
from support.rig import LAG, TOP_SPEED, Rig

BRAKING = 0.25  # s; from full speed it takes 0.1
# Compensated, with all that goes with it; with the lag alone, and half too much of it; and unknown.
DRIVES = [
    {"drive_lag": LAG, "drive_stiffness": 1050, "drive_sags": True},
    {"drive_lag": 1.5 * LAG},
    {},
]
seconds = st.sampled_from([0.02, 0.1, 0.3, 0.7, 1.5])
senders = st.sampled_from(["owner", "stranger", "service"])


class Cell(RuleBasedStateMachine):
    @initialize(sag=st.sampled_from([0.0, 0.015]), drives=st.sampled_from(DRIVES))
    def start(self, sag, drives):
        self.tf_lag, self.tools = 0.0, []
        ring = Fixture("ring", "ring", (0, 0, 0), (0, 0, 1))
        self.rig = rig = Rig(sag, self.find_ring, [ring], **drives)
        self.home = rig.tool()
        self.stop_arrived = None  # and has not been seen to act
        self.still_from = None  # after a stop, until a person engages
        self.last = rig.commands[-1]
        self.was_stopped = False
        rig.after_tick.append(self.check)
        self.sweep(0.5, 0.0, "free", 0.5, 0.3)

    def find_ring(self, name):
        """A part that the left hand carries, as tf has it."""
        if name != "ring" or not self.tools:
            return None
        then = self.rig.now - self.tf_lag
        at, pose = next((each for each in reversed(self.tools) if each[0] <= then), self.tools[0])
        return Attachment("world", pose @ Pose((0, 0, 0.04)), at)

    def check(self, command):
        rig = self.rig
        status = rig.status
        self.tools = [*self.tools[-60:], (rig.now, status.arms["L"].measured)]
        if self.stop_arrived is not None:
            assert status.state == "estopped", "a stop acts within one tick of its arrival"
            self.stop_arrived = None
            self.still_from = self.still_from or rig.now + BRAKING + rig.tick_time
        self.was_stopped = status.state == "estopped"
        assert rig.robot.fastest <= 1.1 * TOP_SPEED, "measured speed keeps its limit"
        if not command:
            return
        (then, before), self.last = self.last, (rig.now, command)
        real = rig.robot.positions
        is_braked = self.still_from is not None and then >= self.still_from
        reach = 0.0 if is_braked else TOP_SPEED * min(rig.now - then, 0.05)
        for name, value in command.items():
            if abs(value - before[name]) > reach + 1e-9:
                law = "nothing moves until a person engages" if is_braked else "no step away"
                assert abs(value - real[name]) <= 0.03, f"{law}: {name}"

    @rule(
        speed=st.sampled_from([0.0, 0.2, 0.5, 1.5]),
        spin=st.sampled_from([0.0, 4.0]),
        mode=st.sampled_from(["free", "free", "insert", "rotate"]),
        grip=st.sampled_from([0.5, 1.0]),
        time=seconds,
    )
    def sweep(self, speed, spin, mode, grip, time):
        """A person engages, and waves a hand until told otherwise."""

        def hand(t):
            rise = 0.15 * (1 - math.cos(speed * t / 0.15))
            turn = self.home[:3, 2] * math.sin(spin * t)
            pose = moved(self.home, (-0.3 * rise, 0, rise), turn)
            return {"arms": [entry("L", pose, mode=mode, grip=grip)]}

        self._engage(hand, time)

    def _engage(self, hand, time):
        self.rig.engage(hand)
        self.rig.run(0.017)
        if not self.was_stopped or "clear" in self.rig.asks:
            self.still_from = None
        self.rig.run(time)

    @rule(by=st.sampled_from([(0, 0, 0), (-0.2, 0.2, 0.3), (-0.1, -0.4, -0.1)]), time=seconds)
    def travel(self, by, time):
        self._engage({"arms": [entry("L", moved(self.home, by), mode="travel")]}, time)

    @rule(time=seconds)
    def wait(self, time):
        self.rig.run(time)

    @rule(tick_time=st.sampled_from([0.004, 0.009, 0.009, 0.03, 0.12, 0.7]), time=seconds)
    def change_the_ticks_pace(self, tick_time, time):
        self.rig.tick_time = tick_time
        self.rig.run(time)

    @rule(count=st.sampled_from([10, 300]), junk=st.booleans())
    def burst(self, count, junk):
        rig = self.rig
        for _ in range(count if junk or callable(rig.fields) else 0):
            rig.send(*(({"frame": "nowhere", "clutch": 1}, 9) if junk else (rig.fields(rig.now),)))

    @rule(who=senders, time=seconds)
    def stop(self, who, time):
        if who == "service":
            self.rig.asks.add("stop")
        else:
            self.rig.send({"estop": 1}, None if who == "owner" else 7)
        self.stop_arrived = self.rig.now
        self.rig.run(time)

    @rule(who=senders, time=seconds)
    def clear(self, who, time):
        self.rig.run(self.rig.tick_time)  # so that an earlier engage is not taken for a later one
        if who == "service":
            self.rig.asks.add("clear")
        else:
            for edge in (0, 1):
                self.rig.send({"clutch": 0, "clear_estop": edge}, 8)
        self.rig.run(time + self.rig.tick_time)

    @rule(stall=st.sampled_from([0.05, 0.2, 0.6, 2.0]), time=seconds)
    def stall_the_simulator(self, stall, time):
        robot = self.rig.robot
        robot.frozen_until = max(robot.frozen_until, self.rig.now + stall)
        self.rig.run(time)

    @rule(rewinds=st.booleans(), time=seconds)
    def reset_the_simulator(self, rewinds, time):
        self.rig.robot.reset(self.rig.now, 1.0, rewinds)
        self.rig.run(time)

    @rule(kind=st.sampled_from(["zeros", "home", "near", None]), stamp=st.sampled_from([0.0, 1e9]))
    def publish_stray_states(self, kind, stamp):
        rig = self.rig
        positions = {
            "zeros": dict.fromkeys(rig.robot.names, 0.0),
            "home": rig.model.home,
            "near": rig.robot.positions
            | {"left_arm_joint1": rig.robot.positions["left_arm_joint1"] + 0.2},
        }
        rig.stray, rig.publishers = (kind and (positions[kind], stamp)), 2 if kind else 1

    @rule(state=st.sampled_from([0.0, 0.03, 0.2]), tf=st.sampled_from([0.0, 0.1, 0.4]))
    def lag(self, state, tf):
        self.rig.state_lag, self.tf_lag = state, tf

    @rule(time=seconds)
    def restart_the_sender(self, time):
        """It comes back on another port with its clutch engaged, and nobody has touched it."""
        rig, fields = self.rig, self.rig.fields
        rig.fields = None
        rig.run(time)
        rig.port, rig.fields = rig.port + 1, fields

    @precondition(lambda self: callable(self.rig.fields))
    @rule(time=seconds)
    def reset(self, time):
        self.rig.send(self.rig.fields(self.rig.now) | {"reset": 1, "anchor": "absolute"})
        self.rig.run(time)

    def teardown(self):
        """Once all is well again, a person can drive: the laws are not kept by never moving."""
        if not (rig := getattr(self, "rig", None)) or self.stop_arrived is not None:
            return
        rig.stray, rig.publishers, rig.state_lag, rig.tick_time = None, 1, 0.0, 0.009
        rig.fields = {"clutch": 0}
        rig.run(3.6 + max(0.0, rig.robot.frozen_until - rig.now))
        self.clear("service", 0.1)
        before = rig.tool()
        rig.engage({"anchor": "absolute", "arms": [entry("L", moved(before, (0, 0, 0.02)))]})
        self.still_from = None
        rig.run(0.8)
        assert rig.status.state == "tracking"
        assert np.linalg.norm((rig.tool() - before)[:3, 3]) > 0.005


TestCell = Cell.TestCase
TestCell.settings = settings(
    max_examples=int(os.environ.get("AIM_TELEOP_LAW_RUNS", "30")),
    stateful_step_count=20,
    phases=[Phase.generate],  # Shrinking a failure takes many minutes.
)
