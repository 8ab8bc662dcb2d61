"""Episodes of a real arm, whose scene has goals although its parts are not on tf."""

import contextlib

import pytest

from aim_teleop_ros.episodes.collection import OpenCollection
from aim_teleop_ros.episodes.recording import Recording
from support.episodes import CELL, messages


@pytest.mark.parametrize(("follower", "is_left_out"), [("/dev/ttyACM0", False), ("none", True)])
def test_keeping_marks_a_success_only_for_a_follower(follower, is_left_out, tmp_path):
    details = {"sim": "none", "follower": follower}
    recording = Recording(OpenCollection(tmp_path / "demos", CELL), CELL.load()[1], "", details)
    heard = [each for each in messages(1.0, (), began=10**9) if each[0].name != "/tf"]
    with contextlib.closing(recording):
        for number, each in enumerate(heard):
            recording.hear(*each)
            if number == 12:
                recording.start(each[1])
        assert ("leave it out as failed" in recording.keep(heard[-1][1])) == is_left_out
