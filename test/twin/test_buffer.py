import threading
import time

from aim_teleop_ros.twin import LatestBuffer


def test_an_empty_buffer_has_no_value_and_no_timestamp():
    buffer = LatestBuffer()
    assert (buffer.get_latest(), buffer.last_timestamp, buffer.get_next(0)) == (None, None, None)


def test_the_newest_value_wins_and_is_handed_over_once():
    buffer = LatestBuffer()
    for value in range(1000):
        buffer.update(value, timestamp=value / 10)
    assert [buffer.get_next(0), buffer.get_next(0)] == [999, None]
    assert (buffer.get_latest(), buffer.last_timestamp) == (999, 99.9)


def test_a_value_older_than_max_age_is_withheld():
    buffer = LatestBuffer()
    buffer.update("old", time.monotonic() - 1000)
    assert (buffer.get_latest(max_age=999), buffer.get_latest(max_age=2000)) == (None, "old")


def test_a_reader_on_another_thread_never_goes_back_and_ends_on_the_newest():
    buffer, seen = LatestBuffer(), [-1]
    writer = threading.Thread(target=lambda: [buffer.update(value) for value in range(20_000)])
    writer.start()
    while seen[-1] != 19_999:
        seen.append(buffer.get_next(30))
    writer.join()
    assert seen == sorted(set(seen))
