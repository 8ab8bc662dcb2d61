"""Our writer against rosbags' and mcap's readers, and our reader against rosbags' writer."""

import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcap.reader import make_reader
from rosbags.highlevel import AnyReader

from aim_teleop_ros.bags.pacing import Pacer
from aim_teleop_ros.bags.reading import Bag
from aim_teleop_ros.bags.topics import STRING, TICK, Topic
from aim_teleop_ros.bags.writing import BagWriter
from aim_teleop_ros.errors import TeleopError
from support import bags

CHAT = Topic("/chat", STRING)
# Writes a number and some noise, ten to a flush, and prints each flush's last number.
WRITER = """
import os, resource, sys, itertools
from aim_teleop_ros.bags.writing import BagWriter, Topic
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]),) * 2)
bag = BagWriter(sys.argv[1])
for n in itertools.count():
    text = f"{n} {os.urandom(200).hex()}".encode() + b"\\0"
    data = b"\\0\\1\\0\\0" + len(text).to_bytes(4, "little") + text
    bag.write(Topic("/chat", "std_msgs/msg/String"), n, data)
    if n % 10 == 9:
        bag.flush()
        print(n, flush=True)
    if n == int(sys.argv[3]):
        os.kill(os.getpid(), 9)
"""


def cdr(message):
    return bytes(bags.TYPES.serialize_cdr(message, message.__msgtype__))


def by_rosbags(folder):
    """Decoded from the bag's own definitions."""
    with AnyReader([folder]) as reader:
        messages = [reader.deserialize(data, each.msgtype) for each, _, data in reader.messages()]
        assert reader.message_count == len(messages)
    return messages


def chat(count):
    return [(n / 100, "/chat", bags.message("std_msgs/String", data=str(n))) for n in range(count)]


def numbers(bag):
    return [int(channel.decode(data).data.split()[0]) for channel, _, data in bag.messages()]


def test_a_closed_bag_is_indexed_and_describes_itself(tmp_path):
    writer = BagWriter(tmp_path / "run", {"sim": "mujoco"})
    for n in range(30):
        writer.write(Topic("/teleop/tick", TICK, latched=True), n, cdr(bags.tick(n, n)))
        if n % 10 == 0:
            writer.flush()
    writer.close()
    assert [tick.number for tick in by_rosbags(tmp_path / "run")] == list(range(30))
    with open(tmp_path / "run" / "run_0.mcap", "rb") as file:
        reader = make_reader(file, validate_crcs=True)
        assert [m.log_time for _, _, m in reader.iter_messages(reverse=True)][:2] == [29, 28]
        assert len(reader.get_summary().chunk_indexes) == 4
        assert (
            "transient_local" in reader.get_summary().channels[1].metadata["offered_qos_profiles"]
        )
    assert sorted(each.name for each in (tmp_path / "run").iterdir()) == [
        "metadata.yaml",
        "run_0.mcap",
    ]


@pytest.mark.parametrize("room, killed_at", [(10**9, 57), (20_000, -1)], ids=["kill -9", "no room"])
def test_a_recording_cut_short_opens_anywhere_with_all_that_was_flushed(tmp_path, room, killed_at):
    command = [sys.executable, "-c", WRITER, tmp_path / "run", str(room), str(killed_at)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (
        done.returncode == -9 or "recording has stopped; what was recorded is kept" in done.stderr
    )
    flushed = list(range(int(done.stdout.split()[-1]) + 1))
    assert len(flushed) >= 50
    assert [int(each.data.split()[0]) for each in by_rosbags(tmp_path / "run")] == flushed
    bag = Bag(tmp_path / "run")
    assert (numbers(bag), bag.notes) == (flushed, [])


def test_messages_that_are_handed_over_late_keep_the_file_in_order(tmp_path):
    writer = BagWriter(tmp_path / "run")
    for time, (_, _, message) in zip((5, 9, 7), chat(3), strict=True):
        writer.write(CHAT, time, cdr(message))
    writer.flush()
    assert [each.data for each in by_rosbags(tmp_path / "run")] == ["0", "1", "2"]
    writer.close()


def test_nothing_is_ever_overwritten_but_an_empty_folder_will_do(tmp_path):
    BagWriter(tmp_path).close()
    before = {each: each.read_bytes() for each in tmp_path.iterdir()}
    for taken in (tmp_path, tmp_path / "metadata.yaml"):
        with pytest.raises(TeleopError, match="never overwritten; name a new folder"):
            BagWriter(taken)
    with pytest.raises(TeleopError, match="name another folder"):
        BagWriter(tmp_path / "metadata.yaml" / "run")
    assert {each: each.read_bytes() for each in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    "storage, compression",
    [
        *(("mcap", each) for each in (None, "STORAGE", "FILE", "MESSAGE")),
        *(("sqlite3", each) for each in (None, "FILE", "MESSAGE")),
    ],
)
def test_every_storage_and_compression_is_read(tmp_path, storage, compression):
    folder = bags.write_bag(
        tmp_path / "my run #1?" if storage == "mcap" else tmp_path / "run",
        chat(50),
        storage,
        compression,
    )
    for path in (folder, next(folder.glob("*run*")), folder / "metadata.yaml"):
        bag = Bag(path)
        assert (numbers(bag), bag.notes) == (list(range(50)), [])


def test_a_split_bag_is_read_in_order_and_a_lost_part_is_named(tmp_path):
    for part, record in enumerate(chat(12)):
        (bags.write_bag(tmp_path / "part", [record]) / "part.mcap").rename(
            tmp_path / f"run_{part}.mcap"
        )
        shutil.rmtree(tmp_path / "part")
    names = [f"run_{part}.mcap" for part in range(13)]
    (tmp_path / "metadata.yaml").write_text(
        f"rosbag2_bagfile_information: {{relative_file_paths: {names}}}"
    )
    bag = Bag(tmp_path)
    assert numbers(bag) == list(range(12))
    assert bag.notes == [f"{tmp_path}/run_12.mcap: is missing, and its messages with it"]


def test_a_humble_bag_whose_recorder_died_is_read_with_its_journal_and_left_as_it_is(tmp_path):
    folder = bags.write_bag(tmp_path / "live", chat(3), "sqlite3")
    database = sqlite3.connect(folder / "live.db3", isolation_level=None)
    database.execute("DROP TABLE message_definitions")
    database.execute("PRAGMA journal_mode = WAL")
    database.execute("INSERT INTO messages VALUES (4, 1, 0, ?)", [cdr(chat(4)[3][2])])
    dead = Path(shutil.copytree(folder, tmp_path / "dead"))
    database.close()
    before = {each: each.read_bytes() for each in dead.iterdir()}
    assert numbers(Bag(dead)) == [0, 1, 2, 3]
    assert {each: each.read_bytes() for each in dead.iterdir()} == before


@pytest.fixture(scope="module", params=["mcap", "sqlite3"])
def whole(request, tmp_path_factory):
    folder = bags.write_bag(tmp_path_factory.mktemp("whole") / "run", chat(2000), request.param)
    return next(folder.glob("run.*"))


@settings(max_examples=25)
@given(share=st.floats(0, 0.99))
def test_a_file_cut_anywhere_gives_its_beginning_and_says_so(whole, share):
    cut, data = whole.with_stem("cut"), whole.read_bytes()
    cut.write_bytes(data[: int(len(data) * share)])
    bag = Bag(cut)
    try:
        read = [data for _, _, data in bag.messages()]
    except TeleopError as error:
        assert share < 0.5 and "no message can be read" in str(error)
    else:
        sent = [cdr(message) for _, _, message in chat(len(read))]
        assert read == sent and len(read) >= 2000 * (share - 0.4) and "truncated" in bag.notes[0]


def test_a_damaged_chunk_costs_only_its_own_messages(tmp_path):
    writer = BagWriter(tmp_path / "run")
    file, sizes = tmp_path / "run" / "run_0.mcap", []
    for n, (_, _, message) in enumerate(chat(30)):
        writer.write(CHAT, n, cdr(message))
        if n % 10 == 9:
            writer.flush()
            sizes.append(file.stat().st_size)
    writer.close()
    data = bytearray(file.read_bytes())
    data[sizes[0] + 50] ^= 0xFF
    file.write_bytes(data)
    bag = Bag(tmp_path / "run")
    assert numbers(bag) == [*range(10), *range(20, 30)] and "1 damaged chunk" in bag.notes[0]


def test_replay_keeps_its_pace_and_makes_up_no_stall():
    pacer, tenth = Pacer(rate=2.0), 100_000_000
    assert pacer.wait(5 * tenth, now=7.0) == 0
    assert pacer.wait(6 * tenth, now=7.01) == pytest.approx(0.04)
    assert pacer.wait(7 * tenth, now=9.0) == 0
    assert pacer.wait(8 * tenth, now=9.0) == pytest.approx(0.05)
