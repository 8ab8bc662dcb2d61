"""A recorder that subscribes late, or loses messages, is not taken for a fault of the robot."""

from aim_teleop_ros.review.paths import review_paths
from support import bags
from support.bag_scenes import commands, fed, packets, stack, states, statuses, still
from support.bags import times, topic


def findings(tmp_path, records):
    found = review_paths([bags.write_bag(tmp_path / "bag", records)]).findings
    return {(each.rule.name, each.topic): each.failure for each in found}


def test_a_state_is_not_stuck_when_the_first_tick_comes_long_after_the_first_status(tmp_path):
    def state(t):
        return "waiting_for_robot" if t < 9.1 else "idle"

    records = statuses(state, 12) + states(still, times(12, start=8.95))
    records += topic(
        "/teleop/tick", times(12, start=9), lambda t: bags.tick(t, round(t * 100), state=state(t))
    )
    assert findings(tmp_path, records) == {}


def sent(t):
    return round(t * 100) // 2


def test_packets_that_the_ticks_acted_on_were_lost_by_the_recorder(tmp_path):
    kept = [t for t in times(4, 50) if sent(t) % 5 != 2]
    found = findings(tmp_path, packets(kept) + fed(times(4), sent))
    assert list(found) == [("recorder-drops", "/teleop/targets")]
    assert "40 of 199 packets were lost by the recorder" in found.popitem()[1]


def test_packets_that_no_tick_saw_were_lost_on_the_link(tmp_path):
    kept = [t for t in times(4, 50) if sent(t) % 5 != 2]
    ticks = fed(times(4), lambda t: sent(t) - (sent(t) % 5 == 2))
    found = findings(tmp_path, packets(kept) + ticks)
    assert list(found) == [("gap", "/teleop/targets")]
    assert "40 of 199 packets are missing" in found.popitem()[1]


def test_the_deadman_has_not_failed_while_only_the_ticks_hold_the_packets(tmp_path):
    assert findings(tmp_path, packets(times(1, 50)) + fed(times(5), sent)) == {}


def test_a_span_that_is_lost_on_every_topic_is_put_down_to_the_recorder(tmp_path):
    whole = packets(times(8, 50)) + fed(times(8), sent) + commands(still, times(8))
    whole += states(still, times(8))
    kept = [each for each in whole if not (2.7 < each[0] < 3.05 or 5 < each[0] < 5.8)]
    found = findings(tmp_path, kept)
    assert set(found) == {("gap", "/teleop/tick"), ("recorder-drops", "/teleop/targets")}
    assert all("recorder" in failure for failure in found.values())


def test_a_stack_that_stalls_with_no_tick_lost_is_still_a_gap(tmp_path):
    found = findings(tmp_path, stack(times(3) + times(7, start=3.8)))
    assert "Nothing comes for 0.81 s" in found["gap", "/joint_command"]
