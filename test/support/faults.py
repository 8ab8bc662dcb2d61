"""Rules for a stateful test: whatever can go wrong around a `Rig`, and who engages afterwards."""

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

BRAKING = 0.25  # s; from full speed it takes 0.1
seconds = st.sampled_from([0.02, 0.1, 0.3, 0.7, 1.5])
senders = st.sampled_from(["owner", "stranger", "service"])


class Faults(RuleBasedStateMachine):
    """A subclass makes `rig`, calls `watch_stops` after each tick, and checks `still_from`."""

    rig = None
    stop_arrived = None  # a stop that has not yet been seen to act
    still_from = None  # from this time on, nothing may move until someone engages
    was_stopped = False
    needs_person = False  # There was a stop, so a sender that restarts is no engage.

    def watch_stops(self, status):
        if self.stop_arrived is not None:
            assert status.state == "estopped", "a stop acts within one tick of its arrival"
            self.stop_arrived, self.needs_person = None, True
            self.expect_stillness(BRAKING + self.rig.tick_time)
        self.was_stopped = status.state == "estopped"

    def expect_stillness(self, after):
        self.still_from = self.still_from or self.rig.now + after

    def note_engage(self):
        if not self.was_stopped or "clear" in self.rig.asks:
            self.still_from, self.needs_person = None, False

    def engage(self, hand, time):
        """A person releases the clutch and engages it, and then repeats `hand`."""
        self.rig.publish = None
        self.rig.engage(hand)
        self.rig.run(0.015)
        self.note_engage()
        self.rig.run(time)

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
            is_linked = self.rig.now >= self.rig.link_lost_until
            self.rig.send({"estop": 1}, None if who == "owner" and is_linked else 7)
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
        rig, first = self.rig, self.rig.model.arm_joints[0]
        positions = {
            "zeros": dict.fromkeys(rig.model.home, 0.0),
            "home": rig.model.home,
            "near": rig.robot.positions | {first: rig.robot.positions[first] + 0.2},
        }
        rig.stray, rig.publishers = (kind and (positions[kind], stamp)), 2 if kind else 1

    @rule(time=seconds)
    def restart_the_sender(self, time):
        """It comes back on another port with its clutch engaged, and nobody has touched it."""
        rig, fields = self.rig, self.rig.fields
        rig.fields = None
        rig.run(time)
        rig.port, rig.fields = rig.port + 1, fields
        if not self.needs_person:  # Starting a sender counts as an engage, except after a stop.
            self.still_from = None

    @precondition(lambda self: callable(self.rig.fields))
    @rule(time=seconds)
    def reset(self, time):
        self.rig.send(self.rig.fields(self.rig.now) | {"reset": 1, "anchor": "absolute"})
        self.rig.run(time)

    def recover(self):
        """End every fault, and leave the clutch released."""
        rig = self.rig
        rig.stray, rig.publishers, rig.state_lag, rig.tick_time = None, 1, 0.0, 0.009
        rig.fields, rig.publish = {"clutch": 0}, None
        rig.run(3.6 + max(0.0, rig.robot.frozen_until - rig.now))
        self.clear("service", 0.1)
