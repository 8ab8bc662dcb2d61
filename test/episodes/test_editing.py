"""Dropping, labelling, tagging, trimming and purging, through the verbs."""

import io
import itertools
import json
import multiprocessing
import os
import random
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pyarrow.parquet as pq
import pytest

from aim_teleop_ros.episodes import editing
from aim_teleop_ros.episodes.collection import Collection
from aim_teleop_ros.errors import TeleopError
from support.demonstrations import demonstrate, episodes, exported, some_episodes
from support.episodes import bar_at, record, recording_in
from support.makers import CHECKOUT

TEXTS = [
    "<b>x</b><img src=x onerror=alert(1)>",
    'it\'s "done" \\ $HOME',
    "把齿轮\u3000装上 چرخ\u200cدار 🙂",  # noqa: RUF001
]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Episodes 1 to 4 are kept, and 5 is discarded. The second waits at both ends, and has pictures."""
    with recording_in(folder := tmp_path_factory.mktemp("original")) as recording:
        demonstrate(recording, 1)
        demonstrate(recording, 2, 2.0, (1.0, 1.5), cameras=("head", "left_hand", "right_hand"))
        demonstrate(recording, 3, drivers=("policy", "person"))
        recording.keep(record(recording, cameras=()))  # a failure
        recording.discard(record(recording, cameras=()))
    return folder


@pytest.fixture
def demos(original, tmp_path):
    return shutil.copytree(original, tmp_path / "demos")


def standing(folder):
    collection = Collection(folder)
    assert collection.problems() == []
    return {it.number: (it.is_dropped, it.notes, it.edit.tags) for it in collection.entries()}


def kept(folder):
    return [each.number for each in Collection(folder).kept()]


def bags(folder):
    return {it.relative_to(folder): it.read_bytes() for it in folder.glob("*_0???/*")}


def test_an_export_holds_the_edits_and_no_bag_or_note_has_changed(demos, tmp_path, capsys):
    before = bags(demos)
    assert episodes("drop", demos, 1) == episodes("restore", demos, "discarded_0005") == 0
    assert episodes("label", demos, "4-5", "--result", "success", "--task", TEXTS[2]) == 0
    assert episodes("label", demos, 5, "--result", "recorded", "--task", "") == 0
    assert episodes("trim", demos, 3, "--start", 0.5, "--end", 2.75) == 0
    assert episodes("tag", demos, "3,4", "blurry", TEXTS[0]) == 0
    assert episodes("tag", demos, 4, "blurry", "--remove") == 0
    assert capsys.readouterr().out.endswith("untagged episode 4; 4 kept, 3 good\n")
    out = tmp_path / "out"
    assert episodes("export", demos, "--no-images", "-o", out) == 0
    assert "2 left out: 1 dropped, 1 failed" in capsys.readouterr().out
    tables = exported(out)
    assert {name: len(it["action"]) for name, it in tables.items()} == {
        "demos/episode_0002": 90,
        "demos/episode_0003": 45,
        "demos/episode_0004": 20,
    }
    assert all(it["next.success"][-1] and it["next.done"].sum() == 1 for it in tables.values())
    assert pq.read_table(out / "meta/tasks.parquet")["task"].to_pylist() == ["seat it", TEXTS[2]]
    sources = json.loads((out / "sources.json").read_text())["episodes"]
    assert [each["tags"] for each in sources] == [[], [TEXTS[0], "blurry"], [TEXTS[0]]]
    assert bags(demos) == before


def test_a_trimmed_episode_exports_the_same_frames_and_pictures_as_that_part_of_the_whole(
    demos, tmp_path
):
    assert episodes("tag", demos, 2, "wanted") == 0
    assert episodes("export", demos, "--tag", "wanted", "-o", tmp_path / "whole") == 0
    assert (
        episodes("trim", demos, 2, "--start", 0.35) == episodes("trim", demos, 2, "--end", 3.5) == 0
    )
    assert episodes("export", demos, "--tag", "wanted", "-o", tmp_path / "part") == 0
    (whole,), (part,) = (exported(tmp_path / name).values() for name in ("whole", "part"))
    for key in ("observation.state", "action", "parts.pose"):
        assert np.array_equal(part[key], whole[key][7:70])
    assert part["timestamp"][0] == 0 and part["next.done"][-1]
    with av.open(next(tmp_path.glob("part/videos/*.head/*/*.mp4"))) as video:
        shown = [bar_at(each.to_ndarray(format="rgb24")) for each in video.decode()]
    assert shown == [frame % 40 for frame in range(7, 70)]


def test_idle_ends_are_trimmed_to_a_quarter_second_and_a_second_trim_changes_nothing(demos, capsys):
    assert episodes("trim", demos, "all", "--idle") == 0
    trims = {each.number: each.edit.trim for each in Collection(demos).kept() if each.edit.trim}
    assert list(trims) == [2] and (trims[2].start, trims[2].end) == pytest.approx(
        (0.75, 3.25), abs=0.06
    )
    assert episodes("trim", demos, "all", "--idle") == 0
    assert "changed the trim of 0 episodes" in capsys.readouterr().out
    assert episodes("trim", demos, 2, "--reset") == 0
    assert not any(each.edit.trim for each in Collection(demos).kept())


@pytest.mark.parametrize(
    ("option", "at", "why"), [("--end", 0.9, "end before"), ("--start", 1.1, "start with")]
)
def test_a_trim_that_cuts_off_the_deed_is_no_success(demos, capsys, option, at, why):
    assert episodes("trim", demos, 1, option, at) == 0
    assert f"[failed: it is trimmed to {why} the goals" in capsys.readouterr().out
    assert not Collection(demos).kept()[0].is_good
    assert episodes("trim", demos, 1, "--start", 0.5, "--end", 2) == 0
    assert Collection(demos).kept()[0].is_good


def test_a_take_over_is_still_an_intervention_when_the_policys_part_is_trimmed_off(demos, tmp_path):
    assert episodes("trim", demos, 3, "--start", 2) == 0
    assert (
        episodes("export", demos, "--no-images", "--include", "failed", "-o", tmp_path / "out") == 0
    )
    assert exported(tmp_path / "out")["demos/episode_0003"]["intervention"].all()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("drop 1 9", "has no episode 9"),
        ("drop 1 x", "x is not an episode's number"),
        ("drop 7-9", "7-9 names no kept episode"),
        ("drop ,", "no episode is named"),
        ("purge ,", "no episode is named"),
        ("purge 5 1", "episode 1 is not dropped"),
        ("label 1", "give --task or --result"),
        ("label 1 --task " + "x" * 501, "shorten it to 500"),
        ("label 1 --task caf\udce9", "not UTF-8"),
        ("tag 1 2 blurry", "put commas between episodes"),
        ("tag 1 " + " ".join(f"t{n}" for n in range(21)), "over 20 tags"),
        ("trim 1", "give --start"),
        ("trim 1 --idle --start 1", "give --start"),
        (
            "trim 2 1 --end 4",
            "episode 1 cannot be trimmed to 0 s to 4 s; keep at least 0.5 s between 0 and 3 s",
        ),
        ("trim 1 --start 2 --end 1", "cannot be trimmed"),
        ("trim 1 --start -1", "cannot be trimmed"),
        ("trim 1 --start nan", "cannot be trimmed"),
        ("trim 1 --end nan", "cannot be trimmed"),
    ],
    ids=lambda words: ascii(words[:30]),
)
def test_a_bad_edit_gets_one_line_and_changes_no_episode(demos, capsys, words, message):
    before, (verb, *rest) = standing(demos), words.split()
    assert episodes(verb, demos, *rest) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and standing(demos) == before


def test_only_purge_deletes_and_a_number_that_is_used_again_has_no_edit(demos):
    assert episodes("drop", demos, 1, 4) == episodes("purge", demos, "4-5") == 0
    assert sorted(each.name for each in demos.glob("*_0???")) == [
        f"episode_000{n}" for n in (1, 2, 3)
    ]
    assert episodes("drop", demos, 3) == 0
    shutil.rmtree(demos / "episode_0003")  # as users did before there was `drop`
    some_episodes(demos, [8, 9])
    assert kept(demos) == [2, 3, 4]
    assert episodes("purge", demos) == 0 and list(standing(demos)) == [2, 3, 4]


def test_a_stored_manifest_applies_to_an_old_collection_before_and_after_its_upgrade(tmp_path):
    """The digests were stored by release 0.2.0. If they stopped matching, dropped episodes would return."""
    old = shutil.copytree(CHECKOUT / "test/released/files/0.1.0/collection", tmp_path / "old")
    trim = {"start": 0.5, "end": 3.0, "why_not": "cut short"}
    first = {"recording": "8dab3c3179bd", "task": "new", "tags": ["a"], "trim": trim}
    second = {"recording": "7ff9984aedf8", "dropped": True, "result": "failure"}
    (old / "edits.json").write_text(json.dumps({"version": 1, "episodes": {1: first, 2: second}}))
    for _ in range(2):
        found = [
            (it[0], it[1].task == "new", it[1].why_not, it[2]) for it in standing(old).values()
        ]
        assert found == [
            (False, True, "cut short", ("a",)),
            (True, False, "it is labelled as a failure", ()),
        ]
        assert episodes("upgrade", old) == 0


def test_a_damaged_manifest_is_refused_and_never_replaced(demos, capsys):
    episodes("drop", demos, 1)
    (demos / "edits.json").write_text(cut := (demos / "edits.json").read_text()[:-9])
    assert episodes("drop", demos, 2) == episodes("export", demos, "-o", demos.parent / "out") == 2
    assert capsys.readouterr().err.count("edits.json: line") == 2
    assert (demos / "edits.json").read_text() == cut


def test_a_running_recorder_counts_the_edits_and_its_episode_is_unharmed(demos):
    with recording_in(demos) as recording:
        recording.discard(record(recording, cameras=()))
        assert (recording.state.words, recording.state.undo_number) == ("4 kept, 3 good", 6)
        end = record(recording, cameras=())
        assert episodes("drop", demos, 1) == 0
        assert (recording.state.kept, recording.state.good) == (3, 2)
        assert episodes("purge", demos) == 0 and not recording.state.can_undo
        assert (recording.state.kept, recording.state.good) == (3, 2)
        recording.task = TEXTS[1]
        recording.keep(end)
        assert episodes("label", demos, 7, "--result", "success") == 0
        assert recording.state.words == "4 kept, 3 good"
    notes = {each.number: each.notes for each in Collection(demos).entries()}
    assert list(notes) == [2, 3, 4, 7] and (notes[7].task, notes[7].damage) == (TEXTS[1], ())


def test_a_discard_that_is_restored_cannot_also_be_undone(demos):
    with recording_in(demos) as recording:
        recording.discard(record(recording, cameras=()))
        assert episodes("restore", demos, 6) == 0
        with pytest.raises(TeleopError, match="nothing to undo"):
            recording.undo(0)
        assert episodes("drop", demos, 6) == 0 and "episode_0006" in recording.undo(0)
    assert kept(demos) == [1, 2, 3, 4, 6]


def test_editors_at_the_same_time_lose_none_of_each_others_edits(demos):
    tags = [f"tag {n}" for n in range(16)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda tag: editing.tag(Collection(demos), [1, 2], [tag]), tags))
    assert standing(demos)[1][2] == standing(demos)[2][2] == tuple(sorted(tags))


def _killed_at(step, folder, words):
    """Run a verb, and have the process killed just before its `step`th call that touches a file."""
    steps, touching = (
        itertools.count(),
        {"open", "write", "fsync", "replace", "rename", "mkdir", "unlink", "rmdir"},
    )

    def watch(frame, event, function):
        is_editing = event == "c_call" and function.__name__ in touching
        if is_editing and (folder / ".edits.lock").exists() and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(watch)
    os._exit(episodes(words[0], folder, *words[1:]))


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
@pytest.mark.parametrize(
    "words",
    ["drop 2 3", "restore all", "label all --task new", "tag 2,3 x", "trim 2,3 --reset", "purge"],
)
def test_after_kill_9_at_any_step_an_edit_is_whole_or_absent(demos, tmp_path, words):
    assert episodes("drop", demos, 1) == episodes("trim", demos, 2, 3, "--start", 0.5) == 0
    (demos / ".edits.lock").unlink()
    words, before = words.split(), standing(demos)
    done = shutil.copytree(demos, tmp_path / "done")
    assert episodes(words[0], done, *words[1:]) == 0
    seen, after = [], standing(done)
    for step in itertools.count():
        folder = shutil.copytree(demos, tmp_path / str(step))
        editor = multiprocessing.get_context("fork").Process(
            target=_killed_at, args=(step, folder, words)
        )
        editor.start()
        editor.join()
        seen.append([before, after].index(standing(folder)))
        assert episodes("purge", folder) == 0  # The lock is free, and nothing is left behind.
        assert {it.name[-1] for it in folder.rglob("*_0???")} == set(map(str, standing(folder)))
        if editor.exitcode == 0:
            break
        assert editor.exitcode == -9
    assert seen == sorted(seen) and seen.count(0) > 3 and seen.count(1) > 1


@pytest.mark.parametrize("seed", range(3))
def test_any_sequence_of_edits_gives_what_a_plain_model_gives(demos, seed):
    chance = random.Random(seed)
    model = {n: {"dropped": n == 5, "task": "seat it", "tags": set()} for n in range(1, 6)}
    for _ in range(25):
        numbers, text = chance.sample(list(model), min(len(model), 2)), chance.choice(TEXTS)
        verb, named = (
            chance.choice(["drop", "restore", "label", "tag"] * 4 + ["purge"]),
            ",".join(map(str, numbers)),
        )
        if not model:
            break
        words = {"label": [named, "--task", text], "tag": [named, text], "purge": []}.get(
            verb, numbers
        )
        assert episodes(verb, demos, *words) == 0
        for each in map(model.get, numbers):
            each["dropped"] = {"drop": True, "restore": False}.get(verb, each["dropped"])
            each["task"] = text if verb == "label" else each["task"]
            each["tags"] |= {text} if verb == "tag" else set()
        model = {n: each for n, each in model.items() if not (verb == "purge" and each["dropped"])}
        assert model == {
            n: {"dropped": dropped, "task": notes.task, "tags": set(tags)}
            for n, (dropped, notes, tags) in standing(demos).items()
        }


def test_the_list_shows_the_edits_with_no_control_character(demos, capsys):
    episodes("drop", demos, 1), episodes("trim", demos, 2, "--start", 1)
    (
        episodes("label", demos, 2, "--task", "a\x1b[2Jb " + TEXTS[2]),
        episodes("tag", demos, 2, "x\x07"),
    )
    capsys.readouterr()
    assert episodes("list", demos) == 0
    lines = capsys.readouterr().out.splitlines()
    assert (
        lines[0].endswith(f"a?[2Jb {TEXTS[2]}  trimmed to 1 s to 4.5 s  #x?")
        and "3.5 s" in lines[0]
    )
    assert lines[-1].endswith("until restored or purged: episode_0001, discarded_0005")


def test_the_list_is_printed_on_a_terminal_that_has_only_ascii(demos, monkeypatch):
    episodes("label", demos, 1, "--task", "écrou")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(terminal := io.BytesIO(), "ascii"))
    assert episodes("list", demos) == 0 and rb"\xe9crou" in terminal.getvalue()
