import os
import subprocess

import pytest

from aim_teleop_ros.cli import main
from support.processes import Process


def test_words_may_follow_an_option(tmp_path, capsys):
    for name in ("a.py", "b.py"):
        (tmp_path / name).write_text("x = 1\n")
    assert main(["review", str(tmp_path / "a.py"), "--angles", "aim", str(tmp_path / "b.py")]) == 0
    assert "Reviewed 2 source files" in capsys.readouterr().out


def test_an_unknown_verb_is_answered_with_the_known_ones(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["stop"])
    assert "clear-estop" in capsys.readouterr().err


@pytest.mark.parametrize("verb", ["up", "twin"])
def test_a_verb_that_launches_can_list_the_launch_arguments(verb):
    with Process("aim-teleop", verb, "--show-args") as process:
        assert process.wait() == 0
    assert "console_port" in process.output
    assert ("assume_clutch" in process.output) == (verb == "up")


def test_a_reader_that_has_gone_as_after_head_gets_no_traceback(tmp_path):
    (tmp_path / "a.py").write_text("x = 1\n")
    reader, writer = os.pipe()
    os.close(reader)
    command = ["aim-teleop", "review", tmp_path, "--json"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
