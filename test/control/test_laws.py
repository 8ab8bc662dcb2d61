"""Whatever goes wrong, in whatever order, four laws hold for a robot whose drives trail."""

import math
import os

import numpy as np
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import initialize, rule

from aim_teleop_ros.control.state.frames import Attachment
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.scene.fixtures import Fixture
from support.faults import Faults, seconds
from support.harness import entry, moved
from support.rig import LAG, TOP_SPEED, Rig

# Compensated, with all that goes with it; with the lag alone, and half too much of it; and unknown.
DRIVES = [
    {"drive_lag": LAG, "drive_stiffness": 1050, "drive_sags": True},
    {"drive_lag": 1.5 * LAG},
    {},
]
DESTINATIONS = [(0, 0, 0), (-0.2, 0.2, 0.3), (-0.1, -0.4, -0.1), (0.28, -0.05, 0)]


class Cell(Faults):
    @initialize(
        sag=st.sampled_from([0.0, 0.015]),
        drives=st.sampled_from(DRIVES),
        torso=st.sampled_from(["hold", "auto"]),
    )
    def start(self, sag, drives, torso):
        self.tf_lag, self.tools = 0.0, []
        ring = Fixture("ring", "ring", (0, 0, 0), (0, 0, 1))
        self.rig = rig = Rig(sag, self.find_ring, [ring], torso=torso, **drives)
        self.home = rig.tool()
        self.last = rig.commands[-1]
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
        self.watch_stops(status)
        assert rig.robot.fastest <= 1.1 * TOP_SPEED, "measured speed keeps its limit"
        if not command:
            return
        (then, before), self.last = self.last, (rig.now, command)
        real = rig.robot.positions
        is_braked = self.still_from is not None and then >= self.still_from
        reach = 0.0 if is_braked else TOP_SPEED * min(rig.now - then, 0.05)
        for name, value in command.items():
            if abs(value - before.get(name, real[name])) > reach + 1e-9:
                law = "nothing moves until a person engages" if is_braked else "no step away"
                assert abs(value - real[name]) <= 0.03, f"{law}: {name}"

    @rule(
        speed=st.sampled_from([0.0, 0.2, 0.5, 1.5]),
        spin=st.sampled_from([0.0, 4.0]),
        mode=st.sampled_from(["free", "free", "insert", "rotate"]),
        grip=st.sampled_from([0.5, 1.0]),
        time=seconds,
        linked=st.booleans(),
    )
    def sweep(self, speed, spin, mode, grip, time, linked=False):
        """A person engages, and waves a hand until told otherwise."""

        def hand(t):
            rise = 0.15 * (1 - math.cos(speed * t / 0.15))
            turn = self.home[:3, 2] * math.sin(spin * t)
            pose = moved(self.home, (-0.3 * rise, 0, rise), turn)
            return {"arms": [entry("L", pose, mode=mode, grip=grip)], "linked": linked}

        self.engage(hand, time)

    @rule(by=st.sampled_from(DESTINATIONS), linked=st.booleans(), time=seconds)
    def travel(self, by, linked, time):
        self.engage(
            {"arms": [entry("L", moved(self.home, by), mode="travel")], "linked": linked}, time
        )

    @rule(lift=st.sampled_from([0, -1, 1]), turn=st.sampled_from([0, -1, 1]), time=seconds)
    def move_the_torso(self, lift, turn, time):
        self.engage({"torso_lift": lift, "torso_turn": turn}, time)

    @rule(torso=st.sampled_from(["hold", "auto"]))
    def switch_the_torso(self, torso):
        self.rig.converter.parameters = self.rig.converter.parameters.changed({"torso": torso})

    @rule(state=st.sampled_from([0.0, 0.03, 0.2]), tf=st.sampled_from([0.0, 0.1, 0.4]))
    def lag(self, state, tf):
        self.rig.state_lag, self.tf_lag = state, tf

    def teardown(self):
        """Once all is well again, a person can drive: the laws are not kept by never moving."""
        if not (rig := self.rig) or self.stop_arrived is not None:
            return
        self.recover()
        before = rig.tool()
        rig.engage({"anchor": "absolute", "arms": [entry("L", moved(before, (0, 0, 0.02)))]})
        self.still_from = None
        rig.run(0.8)
        assert rig.status.state == "tracking"
        assert np.linalg.norm((rig.tool() - before)[:3, 3]) > 0.005


def test_an_arm_that_was_stopped_during_a_stall_is_not_taken_to_be_pressing_afterwards():
    cell = Cell()
    cell.start(drives=DRIVES[0], sag=0.0, torso="hold")
    cell.stall_the_simulator(stall=2.0, time=0.6)
    cell.stop(who="stranger", time=2.1)
    cell.teardown()


TestCell = Cell.TestCase
TestCell.settings = settings(
    max_examples=int(os.environ.get("AIM_TELEOP_LAW_RUNS", "30")),
    stateful_step_count=20,
    phases=[Phase.generate],  # Shrinking a failure takes many minutes.
)
