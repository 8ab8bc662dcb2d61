import queue

import pytest

from aim_teleop_ros.twin import load_calibration
from aim_teleop_ros.twin.inbox import Inbox
from aim_teleop_ros.twin.intake import Intake
from support.broker import telemetry


@pytest.fixture
def intake():
    return Intake(load_calibration())


def delivered(intake, payloads):
    """The timestamps that are handed on when `payloads` are all waiting at once."""
    found = queue.SimpleQueue()
    inbox = Inbox(intake, lambda state, _: found.put(state.device_timestamp))
    for payload in payloads:
        inbox.put(payload, False)
    inbox.start()
    first = found.get(timeout=30)
    inbox.stop()
    return [first, *(found.get() for _ in range(found.qsize()))]


def test_a_burst_is_shed_and_only_its_newest_sample_is_handed_on(intake):
    assert delivered(intake, [telemetry(timestamp=t) for t in range(1000)]) == [999]
    assert (intake.counts["accepted"], intake.counts["overtaken"]) == (128, 872)


def test_bad_or_older_payloads_behind_a_live_one_do_not_hide_it(intake):
    payloads = [telemetry(timestamp=5), telemetry(timestamp=4), b"oops", telemetry().ljust(1 << 20)]
    assert delivered(intake, payloads) == [5]
    assert [intake.counts[kind] for kind in ("older", "not_json", "too_large")] == [1, 1, 1]


def test_a_callback_that_raises_is_logged_and_the_stream_goes_on(intake, caplog):
    found = queue.SimpleQueue()

    def on_state(state, _):
        found.put(state.device_timestamp)
        raise RuntimeError("the user's bug")

    inbox = Inbox(intake, on_state)
    inbox.start()
    for timestamp in (1, 2):
        inbox.put(telemetry(timestamp=timestamp), False)
        assert found.get(timeout=30) == timestamp
    inbox.stop()
    assert "the user's bug" in caplog.text
