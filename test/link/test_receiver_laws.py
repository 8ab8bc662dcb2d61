"""Laws that hold for any order of packets from any senders, checked against the packets' own log."""

import json

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from aim_teleop_ros.control.safety.stop import StopLatch
from aim_teleop_ros.link import Receiver
from support.any_robot import AnyRobot

COUNTERS = ("reset_count", "engage_count", "clutch_count", "estop_count", "clear_count")


class Link(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.receiver, self.latch, self.now = Receiver(AnyRobot()), StopLatch(), 100.0
        self.seqs = dict.fromkeys(range(3), 50)
        self.clutches = dict.fromkeys(range(3))  # in each sender's last packet, if it was accepted
        self.must_be_stopped = False
        self.counts = (0,) * len(COUNTERS)

    @rule(seconds=st.sampled_from([0.01, 0.2, 0.49, 0.51, 6.0]))
    def time_passes(self, seconds):
        self.now += seconds

    @rule(junk=st.binary(max_size=20))
    def junk_changes_nothing(self, junk):
        before = self.receiver.latest(self.now)
        assert self.receiver.handle(junk, ("10", 0), self.now) is None
        assert self.receiver.latest(self.now) == before

    @rule(
        port=st.integers(0, 2),
        step=st.sampled_from([1, 1, 1, 5, 0, -3]),
        clutch=st.booleans(),
        flag=st.sampled_from([None, None, None, "reset", "estop", "clear_estop"]),
    )
    def packet(self, port, step, clutch, flag):
        seq = self.seqs[port] = max(0, self.seqs[port] + step)
        self.now += 0.001
        message = {"v": 1, "type": "ee_targets", "seq": seq, "clutch": clutch, str(flag): 1}
        before = self.receiver.latest(self.now)
        self.receiver.handle(json.dumps(message).encode(), ("host", port), self.now)
        after = self.receiver.latest(self.now)
        self.must_be_stopped = flag == "estop" or (
            self.must_be_stopped and (flag != "clear_estop" or clutch)
        )

        alive = before and before.sender and self.now - before.received <= 0.5
        if after and after.sender and after.received == self.now:  # It was accepted.
            assert (after.sender, after.seq) == (f"host:{port}", seq)
            assert after.clutch == (clutch and not after.clutch_ignored)
            assert after.clutch or not (clutch and self.clutches[port] is False and step > 0)
            if alive and before.sender == after.sender:
                assert seq > before.seq
            elif alive:
                assert clutch and (flag == "estop" or not before.clutch)
        else:
            assert not (alive and before.sender == f"host:{port}" and seq > before.seq)
            if before:
                assert (after.seq, after.clutch, after.reset_count) == (
                    before.seq,
                    before.clutch and flag != "estop",
                    before.reset_count,
                )
        accepted = after and after.received == self.now and after.sender
        self.clutches[port] = clutch if accepted and step > 0 else None

    @invariant()
    def counters_never_fall_and_a_stop_holds_until_cleared(self):
        targets = self.receiver.latest(self.now)
        self.latch.update(targets, stop=False, clear=False)
        assert self.latch.latched or not self.must_be_stopped
        if targets:
            counts = tuple(getattr(targets, name) for name in COUNTERS)
            assert all(new >= old for new, old in zip(counts, self.counts, strict=True))
            self.counts = counts


TestLink = Link.TestCase
TestLink.settings = settings(max_examples=150, stateful_step_count=40)
