import errno
import json
import os
import subprocess
import sys

import pytest
from rosbags.highlevel import AnyReader

from aim_teleop_ros.bags import topics
from aim_teleop_ros.bags.topics import Topic
from aim_teleop_ros.cli import main
from aim_teleop_ros.episodes.collection import Cell
from aim_teleop_ros.errors import TeleopError
from support.episodes import collection_of, record, recording_in
from support.makers import CHECKOUT

PLAIN = {"cameras": ()}


def names(folder):
    return sorted(each.name for each in folder.glob("*_0???"))


def count(episode, topic="/joint_states"):
    with AnyReader([episode]) as reader:
        return reader.topics[topic].msgcount


def test_a_kept_episode_is_an_ordinary_bag_with_its_task_seed_parts_goals_and_drivers(
    tmp_path, capsys
):
    collection_of(tmp_path, ("seat it\x1b[2J", {"drivers": ("policy", "person"), **PLAIN}))
    notes = json.loads((tmp_path / "episode_0001/episode.json").read_text())
    assert (notes["task"], notes["seed"], notes["goals"]) == (
        "seat it\x1b[2J",
        4,
        {"planet seated": False},
    )
    assert notes["parts"]["carrier"] == pytest.approx([0.6, 0, 0.9, 1, 0, 0, 0])
    assert notes["turns"] == [{"at": 0.0, "driver": "policy"}, {"at": 0.5, "driver": "person"}]
    assert count(tmp_path / "episode_0001") == 61
    assert main(["episodes", "list", str(tmp_path)]) == 0
    line = capsys.readouterr().out.splitlines()[0]
    assert line.split()[:5] == ["episode_0001", "1.0", "s", "seed", "4"] and "\x1b" not in line
    assert main(["review", str(tmp_path), "--json"]) in (0, 1)


def test_the_last_discard_can_be_undone_until_the_run_ends_and_a_later_run_goes_on(tmp_path):
    with recording_in(tmp_path) as recording:
        for _ in range(2):
            recording.discard(record(recording, **PLAIN))
        assert "episode_0002" in recording.undo(0)
    assert names(tmp_path) == ["discarded_0001", "episode_0002"]
    with recording_in(tmp_path) as recording:
        with pytest.raises(TeleopError, match="nothing to undo"):
            recording.undo(0)
        recording.keep(record(recording, **PLAIN))
        assert recording.state.kept == 2
    assert names(tmp_path) == ["discarded_0001", "episode_0002", "episode_0003"]


def test_each_episode_has_the_last_description_though_that_came_before_it(tmp_path):
    topic = Topic("/robot_description", "std_msgs/msg/String", latched=True)
    with recording_in(tmp_path) as recording:
        for letter in b"ab":
            recording.hear(topic, 0, b"\0\1\0\0\2\0\0\0%c\0" % letter)
        for _ in range(2):
            recording.keep(record(recording, **PLAIN))
    with AnyReader([tmp_path / "episode_0002"]) as reader:
        found = reader.messages(reader.topics[topic.name].connections)
        assert [reader.deserialize(data, topic.type).data for _, _, data in found] == ["b"]


def test_one_that_the_run_ends_in_is_left_as_a_whole_bag(tmp_path):
    with recording_in(tmp_path) as recording:
        record(recording, **PLAIN)
    assert count(tmp_path / "unfinished_0001") == 61


def test_a_press_that_is_repeated_or_out_of_turn_changes_nothing(tmp_path):
    with recording_in(tmp_path) as recording:
        for act in (recording.keep, recording.discard):
            with pytest.raises(TeleopError, match="start one"):
                act(10**9)
        with pytest.raises(TeleopError, match="not heard"):
            recording.start(10**10)
        recording.start(10**9)
        for act, words in ((recording.start, "keep or discard"), (recording.keep, "just begun")):
            with pytest.raises(TeleopError, match=words):
                act(10**9)
    assert names(tmp_path) == ["unfinished_0001"]


def test_a_reset_of_the_scene_discards_the_episode_that_it_cuts_short(tmp_path):
    with recording_in(tmp_path) as recording:
        end = record(recording, **PLAIN)
        recording.hear(Topic("/sim/scene_resets", topics.SEED), end, b"\0\1\0\0\x09\0\0\0")
        assert (recording.seed, recording.state.recording, recording.state.can_undo) == (
            9,
            False,
            True,
        )


def test_a_folder_that_is_in_use_or_of_another_scene_or_not_ours_is_refused(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(TeleopError, match="never overwritten"), recording_in(tmp_path):
        pass
    with (
        recording_in(tmp_path / "a"),
        pytest.raises(TeleopError, match="another run"),
        recording_in(tmp_path / "a"),
    ):
        pass
    with (
        pytest.raises(TeleopError, match="scene:=one_gear"),
        recording_in(tmp_path / "a", cell=Cell("r1", "none")),
    ):
        pass


KILLED = """
import os, signal, sys
from support.episodes import record, recording_in
with recording_in(sys.argv[1]) as recording:
    recording.keep(record(recording, cameras=()))
    end = record(recording, cameras=())
    recording.flush()
    os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
    recording.keep(end)
"""


def test_after_kill_9_while_keeping_the_kept_are_whole_and_the_collection_goes_on(tmp_path):
    assert (
        subprocess.run([sys.executable, "-c", KILLED, tmp_path], cwd=CHECKOUT / "test").returncode
        == -9
    )
    collection_of(tmp_path, ("again", PLAIN))
    assert names(tmp_path) == ["episode_0001", "episode_0003", "unfinished_0002"]
    assert [count(tmp_path / name) for name in names(tmp_path)] == [61] * 3


@pytest.mark.parametrize("call", ["pwrite", "fsync"])
def test_so_it_does_after_a_full_disk(tmp_path, monkeypatch, call):
    def is_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with recording_in(tmp_path) as recording:
        recording.keep(record(recording, **PLAIN))
        end = record(recording, **PLAIN)
        with monkeypatch.context() as patch, pytest.raises(TeleopError, match="No space"):
            patch.setattr(os, call, is_full)
            recording.keep(end)
        recording.keep(record(recording, **PLAIN))
    assert names(tmp_path) == ["episode_0001", "episode_0003", "unfinished_0002"]
    assert count(tmp_path / "episode_0001") == count(tmp_path / "episode_0003") == 61
