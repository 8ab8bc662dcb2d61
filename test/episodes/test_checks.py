"""Each episode is checked and judged as it is recorded, and only the good ones are exported."""

import argparse
import json

import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aim_teleop_ros.bags import topics
from aim_teleop_ros.cli import main
from aim_teleop_ros.cli.learn import demonstrate
from aim_teleop_ros.cli.send import _script_in
from aim_teleop_ros.episodes.cached import loaded
from aim_teleop_ros.episodes.collection import Cell
from aim_teleop_ros.episodes.monitor import Monitor
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.link.answers import EeState, SceneReport
from aim_teleop_ros.link.checklist import Item, paged
from aim_teleop_ros.link.episodes import Episodes, RecorderWatch
from aim_teleop_ros.link.fitting import fitted
from support.episodes import CELL, messages, record, recording_in, seated_after
from support.harness import Harness, entry

SECOND = 10**9
PLAIN = {"cameras": ()}
SEATED = {"cameras": (), "seconds": 1.5, "planet": seated_after(0.2)}
HEAD = f"/{topics.compressed('head')}"
THREE_SECONDS = messages(3.0, ("head",), began=SECOND)


def notes_of(folder, number=1):
    return json.loads((folder / f"episode_{number:04d}/episode.json").read_text())


def without(heard, names, start, end):
    """The messages, less those on the topics `names` between those seconds of the episode."""
    lost = range(round((1 + start) * SECOND), round((1 + end) * SECOND))
    return [each for each in heard if not (each[0].name in names and each[1] in lost)]


def play(recording, heard):
    """Hear and check as the node does. The result is when the alarm was first raised."""
    alarms = []
    for each in heard:
        recording.hear(*each)
        recording.check(each[1])
        alarms += [each[1] / SECOND - 1] * bool(recording.state.alarm)
    return min(alarms, default=None)


def test_a_start_with_the_goals_already_met_is_refused(tmp_path):
    with recording_in(tmp_path) as recording:
        play(recording, messages(0.1, (), began=SECOND, planet=seated_after(0.0)))
        with pytest.raises(TeleopError, match="already met"):
            recording.start(SECOND)
    assert list(tmp_path.glob("*_0???")) == []


@pytest.mark.parametrize(
    ("silent", "words"),
    [("/teleop/reference", "control is not commanding"), (HEAD, "no pictures from camera head")],
)
def test_a_start_before_control_or_a_camera_is_up_is_refused(tmp_path, silent, words):
    with recording_in(tmp_path, needs=("head",)) as recording:
        play(recording, without(THREE_SECONDS, [silent], 0, 9))
        with pytest.raises(TeleopError, match=words):
            recording.start(4 * SECOND)


def test_a_start_is_refused_while_the_joint_states_are_on_another_clock(tmp_path):
    early = [each for each in messages(0.1, (), began=3 * SECOND) if "joint_states" in each[0].name]
    with recording_in(tmp_path) as recording:
        play(recording, [each for each in THREE_SECONDS if each[1] <= 3.1 * SECOND] + early)
        with pytest.raises(TeleopError, match="another clock"):
            recording.start(early[-1][1])


def test_a_camera_topic_with_two_publishers_refuses_a_start_and_damages_an_episode(tmp_path):
    with recording_in(tmp_path, needs=("head",)) as recording:
        end = record(recording, cameras=("head",))
        recording.monitor.set_shared(["head"])
        assert "more than one publisher" in recording.keep(end)
        with pytest.raises(TeleopError, match="more than one publisher"):
            recording.start(end)


@pytest.mark.parametrize(
    ("lost", "end", "words"),
    [
        (["/joint_states"], 2.5, "no joint states for 1.5 s, from 1.0 s"),
        (["/teleop/reference"], 2.5, "no commands for 1.5 s, from 1.0 s"),
        (["/tf"], 2.5, "no part poses for 1.5 s, from 1.0 s"),
        ([HEAD], 9, "no pictures from camera head for 2.0 s, from 0.9 s"),
    ],
)
def test_a_gap_raises_the_alarm_while_it_lasts_and_marks_the_episode(tmp_path, lost, end, words):
    with recording_in(tmp_path, needs=("head",)) as recording:
        recording.start(SECOND)
        heard = [each for each in without(THREE_SECONDS, lost, 1, end) if each[1] <= 4 * SECOND]
        assert 1.4 < play(recording, heard) < 1.7
        assert "Episode 1 is damaged" in recording.state.alarm
        assert "damaged" in recording.keep(4 * SECOND)
    assert notes_of(tmp_path)["damage"] == [words]


@settings(max_examples=25)
@given(
    st.sampled_from(["/joint_states", "/teleop/reference", "/tf", HEAD]),
    st.floats(0.5, 1.5),
    st.floats(0.0, 0.4) | st.floats(0.7, 3.0),
)
def test_any_long_gap_is_damage_and_no_short_one_is(topic, start, length):
    monitor = Monitor(*loaded(CELL), ["head"], "", True)
    monitor.begin(1.0)
    for channel, time, data in without(THREE_SECONDS, [topic], start, start + length):
        monitor.hear(channel, time / SECOND, data)
    monitor.end(4.2)
    assert len(monitor.damage) == (length > 0.5)


def test_keep_ends_the_bag_at_once_and_judges_once_the_part_has_rested(tmp_path):
    def rolls_off(at):
        return seated_after(0.7)(at) if at < 1.3 else (-0.3, 0.2, 0.9)

    with recording_in(tmp_path, is_live=True) as recording:
        for planet in (seated_after(0.7), rolls_off):
            heard = messages(3.0, (), began=SECOND, planet=planet)
            play(recording, heard[:10])
            recording.start(SECOND)
            play(recording, [each for each in heard if each[1] <= 2 * SECOND])
            recording.keep(2 * SECOND)
            assert recording.is_settling and not recording.state.recording
            play(recording, [each for each in heard if each[1] > 2 * SECOND])
            assert not recording.is_settling
    stayed, left = notes_of(tmp_path, 1), notes_of(tmp_path, 2)
    assert (stayed["verdict"], stayed["seconds"], left["verdict"]) == ("success", 1.0, "failure")
    assert "planet" in left["why_not"]


def test_a_caller_that_has_judged_the_episode_hands_over_its_verdict(tmp_path):
    with recording_in(tmp_path, source="abc") as recording:
        recording.keep(record(recording, **PLAIN), "")
        recording.keep(record(recording, **SEATED), "it fell")
    first, second = notes_of(tmp_path, 1), notes_of(tmp_path, 2)
    assert (first["verdict"], first["source"], second["why_not"]) == ("success", "abc", "it fell")
    assert first["goals"] == {"planet seated": True}


def test_a_goal_whose_part_is_in_place_but_not_yet_at_rest_is_noted_as_unmet(tmp_path):
    with recording_in(tmp_path) as recording:
        recording.keep(record(recording, cameras=(), planet=seated_after(0.7)))
        recording.keep(record(recording, **SEATED))
    assert [notes_of(tmp_path, n)["goals"]["planet seated"] for n in (1, 2)] == [False, True]


@pytest.mark.parametrize("name", ["way.yaml", "packets.jsonl"])
def test_a_script_that_runs_with_no_operator_is_noted_as_a_script(tmp_path, name):
    packet = {"frame": "world", "arms": [entry("L", Harness().tool("L"))]}
    texts = {
        "way.yaml": "waypoints: [{by: [0, 0, 0.01]}]",
        "packets.jsonl": "".join(f"{json.dumps(packet | {'clutch': n > 9})}\n" for n in range(30)),
    }
    (file := tmp_path / name).write_text(texts[name])
    script = _script_in(argparse.Namespace(file=file, angles="ros"))
    collection = demonstrate(Cell("r1", "none"), tmp_path / "demos", script)
    turns = collection.notes(collection.episodes()[0]).turns
    assert {*(each.driver for each in turns), ""} == {"script", ""}


def exported(folder, out, *options):
    assert main(["episodes", "export", str(folder), "--no-images", "-o", str(out), *options]) == 0
    return [each["name"] for each in json.loads((out / "sources.json").read_text())["episodes"]]


def test_failed_and_damaged_episodes_are_counted_and_left_out_unless_included(tmp_path, capsys):
    with recording_in(demos := tmp_path / "demos") as recording:
        recording.keep(record(recording, **PLAIN))
        recording.keep(record(recording, **SEATED))
        play(recording, messages(0.1, (), began=SECOND))
        recording.start(SECOND)
        heard = messages(began=SECOND, **SEATED | {"seconds": 3.0})
        play(recording, without(heard, ["/joint_states"], 0.5, 1.5))
        recording.keep(4 * SECOND)
    assert exported(demos, tmp_path / "good") == ["episode_0002"]
    assert "2 left out: 1 failed, 1 damaged" in capsys.readouterr().out
    assert len(exported(demos, tmp_path / "all", "--include", "failed,damaged")) == 3
    rows = pq.read_table(tmp_path / "all/data").to_pydict()
    ends = zip(rows["next.success"], rows["next.done"], strict=True)
    assert [success for success, done in ends if done] == [False, True, False]
    main(["episodes", "list", str(demos)])
    assert "3 kept, of which 1 met every goal, 1 damaged, 1 failed" in capsys.readouterr().out


def test_with_no_goals_keep_means_success(tmp_path):
    with recording_in(tmp_path, cell=Cell("r1", "none")) as recording:
        assert recording.keep(record(recording, **PLAIN)) == "Kept episode_0001"
    assert notes_of(tmp_path)["verdict"] == "success"


def test_the_operator_sees_the_number_that_the_episode_has_on_disk(tmp_path):
    with recording_in(tmp_path) as recording:
        recording.keep(record(recording, **PLAIN))
        recording.discard(record(recording, **PLAIN))
        record(recording, **PLAIN)
        assert recording.state.words == "Recording episode 3"
        assert (tmp_path / "unfinished_0003").is_dir()


def test_undo_names_its_episode_and_brings_back_no_earlier_discard(tmp_path):
    with recording_in(tmp_path) as recording:
        for ends in (recording.discard, recording.keep):
            ends(record(recording, **PLAIN))
        with pytest.raises(TeleopError, match="nothing to undo"):
            recording.undo(0)
        for _ in range(2):
            recording.discard(record(recording, **PLAIN))
        assert recording.state.undo_number == 4 and "episode_0004" in recording.undo(0)
        assert not recording.state.can_undo
    assert [each.name for each in sorted(tmp_path.glob("episode_*"))] == [
        "episode_0002",
        "episode_0004",
    ]


def test_a_recorder_that_falls_silent_is_reported_as_gone_until_it_is_heard_again(tmp_path):
    watch = RecorderWatch()
    with recording_in(tmp_path) as recording:
        record(recording, **PLAIN)
        watch.hear(recording.state, 10.0)
        assert watch.state(11.0).recording
        gone = watch.state(12.5)
        assert (
            not gone.recording
            and gone.alarm_reason == "recorder_gone"
            and "Episode 1" in gone.alarm
        )
        watch.hear(recording.state, 13.0)
        assert watch.state(13.0).recording


def test_an_alarm_reaches_a_sender_beside_a_full_page_of_goals():
    page = paged([Item("n" * 90, False, "m" * 200, "a" * 200)], "s" * 90)[0]
    scene = SceneReport({}, page, Episodes(True, 0, False, "", alarm="!" * 150))
    datagram = fitted(EeState("x" * 300, scene=scene), None)
    assert len(datagram) <= 1200 and b"!" * 150 in datagram and page.goals[0].advice
