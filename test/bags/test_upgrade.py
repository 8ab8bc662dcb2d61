"""`aim-teleop upgrade`. Old bags are written with the definitions that a stored 0.1.0 bag carries."""

import json
import sqlite3
from pathlib import Path

import pytest
import yaml
from mcap.reader import make_reader
from rclpy.serialization import deserialize_message
from rosbags.rosbag2 import Reader, StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from aim_teleop.msg import EeTargets, TeleopStatus, Tick
from aim_teleop_ros.bags.reading import Bag
from aim_teleop_ros.bags.upgrading import upgrade_bag
from aim_teleop_ros.cli import main

OLD = Path(__file__).parents[1] / "released/files/0.1.0/bag"
TARGETS = "aim_teleop/msg/EeTargets"


def records(folder):
    with open(next(folder.glob("*.mcap")), "rb") as file:
        return list(make_reader(file).iter_messages(log_time_order=False))


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("upgraded") / "new"
    assert main(["upgrade", str(OLD), "-o", str(folder)]) == 0
    return folder


def old_leader_bag(folder, storage):
    """A message of a leader arm's joints as 0.1.0 wrote them, and one of a user's own type."""
    schema, _, record = next(
        each
        for each in records(OLD)
        if each[1].topic == "/teleop/targets" and b"free" in each[2].data
    )
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(schema.data.decode(), TARGETS))
    store.register(get_types_from_msg("int32 count", "lab/msg/Count"))
    message = store.deserialize_cdr(record.data, TARGETS)
    message.arms[0].mode = "joints 0.6 -0.2 1e-05"
    with Writer(folder, version=9, storage_plugin=storage) as writer:
        for topic, each in (
            ("/teleop/targets", message),
            ("/count", store.types["lab/msg/Count"](7)),
        ):
            connection = writer.add_connection(topic, each.__msgtype__, typestore=store)
            writer.write(connection, 5, store.serialize_cdr(each, each.__msgtype__))
    return folder


@pytest.mark.parametrize("kind", ["mcap", "sqlite3", "sqlite3 with no definitions"])
def test_joint_targets_that_were_text_become_numbers(tmp_path, kind):
    old = old_leader_bag(tmp_path / "old", StoragePlugin[kind.split()[0].upper()])
    if "no definitions" in kind:
        with sqlite3.connect(next(old.glob("*.db3"))) as database:
            database.execute("DELETE FROM message_definitions")
    assert main(["upgrade", str(old), "-o", str(tmp_path / "new")]) == 0
    (_, _, targets), (schema, _, count) = records(tmp_path / "new")
    arm = deserialize_message(targets.data, EeTargets).arms[0]
    assert (arm.mode, list(arm.joints)) == ("joints", [0.6, -0.2, 1e-05])
    assert (schema.name, count.data[4:8]) == ("lab/msg/Count", bytes([7, 0, 0, 0]))
    assert (b"int32 count" in schema.data) != ("no definitions" in kind)


def test_other_messages_keep_their_bytes_and_times_and_latched_topics_stay_latched(upgraded):
    def foreign(folder):
        kept = [each for each in records(folder) if not each[0].name.startswith("aim_teleop/")]
        return [(channel.topic, each.log_time, each.data) for _, channel, each in kept]

    def latched(folder):
        with Reader(folder) as reader:
            qos = {each.topic: each.ext.offered_qos_profiles[0] for each in reader.connections}
        return {topic for topic, each in qos.items() if each.durability.name == "TRANSIENT_LOCAL"}

    def details(folder):
        metadata = yaml.safe_load((folder / "metadata.yaml").read_text())
        return metadata["rosbag2_bagfile_information"]["custom_data"]

    assert foreign(upgraded) == foreign(OLD) != []
    assert latched(upgraded) == latched(OLD) - {"/teleop/tick_context"} >= {"/tf_static"}
    assert details(upgraded) == details(OLD)


def test_the_progress_of_the_recorded_travel_becomes_a_field(upgraded):
    statuses = (
        each.data for _, channel, each in records(upgraded) if channel.topic.endswith("status")
    )
    arms = [deserialize_message(data, TeleopStatus).arms for data in statuses]
    progress = list(dict.fromkeys(each[0].travel for each in arms if each))
    assert progress[0] == "" and progress[-2:] == ["moving", "arrived"]


def test_each_tick_takes_over_the_joint_reports_of_its_old_context_message(upgraded):
    def reports(tick):
        return [(each.arrived, list(each.position)) for each in tick.reports]

    old = [each for each in records(OLD) if each[1].topic == "/teleop/tick_context"]
    schema, store = old[0][0], get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(schema.data.decode(), schema.name))
    contexts = [store.deserialize_cdr(record.data, schema.name) for _, _, record in old]
    new = [each[2].data for each in records(upgraded) if each[0].name == "aim_teleop/msg/Tick"]
    ticks = {tick.time: tick for tick in (deserialize_message(data, Tick) for data in new)}
    pairs = [(ticks[each.time], each) for each in contexts if each.time in ticks]
    assert sum(bool(context.reports) for _, context in pairs) > 50
    for tick, context in pairs:
        assert tick.has_reports and reports(tick) == reports(context)
        assert tick.state_publishers == context.state_publishers


def test_an_upgraded_bag_replays_as_the_original_does_and_a_second_upgrade_changes_nothing(
    upgraded, tmp_path, capsys
):
    def replayed(folder):
        capsys.readouterr()
        assert main(["replay", str(folder), "--offline", "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    assert replayed(upgraded) == replayed(OLD)
    assert main(["upgrade", str(upgraded), "-o", str(tmp_path / "again")]) == 0
    assert [r[2].data for r in records(tmp_path / "again")] == [
        r[2].data for r in records(upgraded)
    ]


def test_nothing_is_overwritten_and_an_interrupted_upgrade_leaves_nothing(
    upgraded, tmp_path, capsys
):
    def interrupt(share):
        raise KeyboardInterrupt

    assert main(["upgrade", str(OLD), "-o", str(upgraded)]) == 2
    assert "never overwritten" in capsys.readouterr().err
    with pytest.raises(KeyboardInterrupt):
        upgrade_bag(Bag(OLD), str(tmp_path / "new"), interrupt)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("kind", "added"),
    [
        (EeTargets, ("linked", "torso_lift", "torso_turn", "torso_joints")),
        (TeleopStatus, ("linked", "squeeze", "torso_mode", "torso_state")),
    ],
)
def test_a_message_from_before_the_torso_and_linked_hands_keeps_every_field(
    upgraded, tmp_path, kind, added
):
    name = f"aim_teleop/msg/{kind.__name__}"
    schema, channel, record = [each for each in records(upgraded) if each[0].name == name][-1]
    lines = schema.data.decode().splitlines()
    older = "\n".join(x for x in lines if not {*x.split()[1:2]} & {*added})
    today, before = get_typestore(Stores.EMPTY), get_typestore(Stores.EMPTY)
    today.register(get_types_from_msg(schema.data.decode(), name))
    before.register(get_types_from_msg(older, name))
    data = before.serialize_cdr(today.deserialize_cdr(record.data, name), name)
    assert len(data) < len(record.data)
    with Writer(tmp_path / "old", version=9, storage_plugin=StoragePlugin.MCAP) as writer:
        writer.write(writer.add_connection(channel.topic, name, typestore=before), 5, data)
    assert main(["upgrade", str(tmp_path / "old"), "-o", str(tmp_path / "new")]) == 0
    ((_, _, new),) = records(tmp_path / "new")
    assert deserialize_message(new.data, kind) == deserialize_message(record.data, kind)
