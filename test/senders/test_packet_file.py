import contextlib

import pytest

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.lockstep import LockStep
from aim_teleop_ros.senders.scripting.packet_file import play, read_packets


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "p.jsonl").write_bytes(text.encode(encoding))
    return read_packets(tmp_path / "p.jsonl")


def test_a_file_from_windows_with_quoted_numbers_reads_as_a_clean_one(tmp_path):
    arms = '[{"id": "L", "p": ["5e-1", 0, 1], "q": [1, 0, 0, 0]}]'
    text = f'\r\n{{"clutch": "1", "session_id": "7", "arms": {arms}}}\r\n'
    arm = {"id": "L", "p": [0.5, 0, 1], "q": [1, 0, 0, 0]}
    assert read(tmp_path, text, "utf-16") == [{"clutch": 1, "session_id": "7", "arms": [arm]}]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('{"clutch": 1, "clutch": 0}', "clutch is given twice"),
        ('{"t": "soon"}', "t is 'soon'"),
        ("[", "not_json"),
    ],
)
def test_one_bad_line_refuses_the_file_and_is_named(tmp_path, line, words):
    with pytest.raises(TeleopError, match=f"p.jsonl: line 2: .*{words}"):
        read(tmp_path, f'{{"clutch": 0}}\n{line}\n')


def test_packets_wait_for_their_t_and_silence_times_the_link_out(tmp_path):
    run, seen = LockStep(), []

    def note(fields):
        seen.append((run.now, run.converter.status().state))
        return fields

    run.run(
        play(read(tmp_path, '{"clutch": 1, "t": 70}\n{"clutch": 1, "t": 72}'), run.context), note
    )
    assert seen[1][0] - seen[0][0] == pytest.approx(2.0, abs=0.02)
    assert seen[1][1] == "timed_out"


@pytest.mark.parametrize("clears", [False, True])
def test_a_file_starts_during_a_stop_only_if_it_opens_by_clearing_it(tmp_path, clears):
    run = LockStep()
    run.run(play(read(tmp_path, '{"clutch": 0, "estop": 1}\n' * 20), run.context))
    lines = f'{{"clutch": 0}}\n{{"clutch": 0, "clear_estop": {int(clears)}}}\n' * 2
    steps = play(read(tmp_path, lines), run.context)
    with contextlib.nullcontext() if clears else pytest.raises(TeleopError, match="emergency stop"):
        run.run(steps)
    assert run.converter.status().state == ("released" if clears else "estopped")
