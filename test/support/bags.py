"""Made-up recordings, written by rosbags so that our reader meets another writer's files."""

import json
import math
import random
from pathlib import Path

import numpy as np
import yaml
from rosbags.interfaces import Nodetype
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from aim_teleop_ros.bags.message_types import known_types
from aim_teleop_ros.resources import CONFIG
from aim_teleop_ros.robot import load_robot

EPOCH = 1_800_000_000  # s
TYPES = known_types()
URDF = """<robot name="arm"><link name="base"/><link name="upper"/><link name="tool"/>
<joint name="shoulder" type="revolute"><parent link="base"/><child link="upper"/>
  <limit lower="-2" upper="2" velocity="2" effort="9"/></joint>
<joint name="wrist" type="continuous"><parent link="upper"/><child link="tool"/></joint></robot>"""


def message(kind, **fields):
    """A message of `kind`, such as "std_msgs/String". Dicts stand for nested ones; the rest is zero."""
    kind = kind if "/msg/" in kind else kind.replace("/", "/msg/")
    values = {
        name: _value(field, fields.pop(name, None)) for name, field in TYPES.fielddefs[kind][1]
    }
    assert not fields, fields
    return TYPES.types[kind](**values)


def _value(field, given):
    node, detail = field
    if node == Nodetype.BASE:
        zero = "" if detail[0] == "string" else 0.0 if "float" in detail[0] else 0
        return zero if given is None else given
    if node == Nodetype.NAME:
        return message(detail, **(given or {})) if isinstance(given, dict | None) else given
    inner, count = detail
    given = [None] * (count if node == Nodetype.ARRAY else 0) if given is None else given
    values = [_value(inner, each) for each in given]
    numeric = inner[0] == Nodetype.BASE and inner[1][0] != "string"
    return np.array(values, dtype=inner[1][0]) if numeric else values


def header(time, frame=""):
    sec, nanosec = divmod(round(time * 1e9), 10**9)
    return {"stamp": {"sec": EPOCH + sec, "nanosec": nanosec}, "frame_id": frame}


def pose(x=0.0, y=0.0, z=0.0, w=1.0):
    return {"position": {"x": x, "y": y, "z": z}, "orientation": {"w": w}}


def joints(time, **positions):
    return message(
        "sensor_msgs/JointState",
        header=header(time),
        name=[*positions],
        position=positions.values(),
    )


def transforms(time, *pairs, w=1.0, x=0.0):
    transform = {"translation": {"x": x}, "rotation": {"w": w}}
    each = [
        {"header": header(time, a), "child_frame_id": b, "transform": transform} for a, b in pairs
    ]
    return message("tf2_msgs/TFMessage", transforms=each)


def status(time, state="tracking", **arm):
    arm = {"id": "L", "following": state == "tracking", "target": pose(), "measured": pose(), **arm}
    return message("aim_teleop/TeleopStatus", header=header(time), state=state, arms=[arm])


def targets(time, seq, frame="base", **fields):
    fields = {
        "sender": "127.0.0.1:1",
        "clutch": True,
        "arms": [{"id": "L", "pose": pose()}],
        **fields,
    }
    return message("aim_teleop/EeTargets", header=header(time, frame), seq=seq, **fields)


def tick(time, number, **fields):
    fields = {"state": "tracking", "duration": 0.001, "budget": 0.01, **fields}
    return message("aim_teleop/Tick", header=header(time), number=number, time=time, **fields)


def times(end, rate=100.0, start=0.0):
    return [start + n / rate for n in range(round((end - start) * rate))]


def uneven_times(end, seed=1):
    """As our ticks fall: on each packet at 60 Hz, with a timer filling in, and now and then late."""
    chance, time, packet = random.Random(seed), 0.0, 0.0
    while time < end:
        yield time
        packet += (packet <= time) / 60
        time = max(time + 0.0005, min(time + 0.009, packet)) + chance.uniform(0, 0.0005)
        time += 0.03 * (chance.random() < 0.005)


def topic(name, moments, make):
    """Records of `make(time)` at each of `moments`."""
    return [(time, name, make(time)) for time in moments]


def description(urdf=URDF, name="/robot_description"):
    return [(0.0, name, message("std_msgs/String", data=urdf))]


def write_bag(path, records, storage="mcap", compression=None):
    """`records` are (seconds, topic, message). A list of them is sorted; an iterator is not."""
    writer = Writer(Path(path), version=9, storage_plugin=StoragePlugin[storage.upper()])
    if compression:
        writer.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for time, name, each in (
            sorted(records, key=lambda r: r[0]) if isinstance(records, list) else records
        ):
            if name not in connections:
                connections[name] = writer.add_connection(name, each.__msgtype__, typestore=TYPES)
            data = TYPES.serialize_cdr(each, each.__msgtype__)
            writer.write(connections[name], EPOCH * 10**9 + round(time * 1e9), data)
    return Path(path)


def session(seconds):
    """The records of a faultless run of the R1, on every topic at its usual rate.

    The messages are changed in place from one record to the next, so use each as it comes.
    """
    robot = load_robot("r1")
    profile = yaml.safe_load((CONFIG / "robots" / "r1.yaml").read_text())
    settings = json.dumps(
        {"parameters": {}, "profile": profile, "urdf": robot.urdf.text, "fixtures": []}
    )
    moving, fixed = (
        [(j.parent, j.child) for j in robot.urdf.joints.values() if j.moves == m] for m in (1, 0)
    )
    state = joints(0, **robot.home)
    command = joints(0, **{name: robot.home[name] for name in robot.commanded_joints})
    home, swings = command.position.copy(), np.array([n in robot.arm_joints for n in command.name])
    places = [state.name.index(name) for name in command.name]
    wishes = targets(
        0, 0, "torso", arms=[{"id": arm, "pose": pose(), "mode": "free"} for arm in "LR"]
    )
    report, tf = status(0, mode="free"), transforms(0, *moving)
    report.arms.append(status(0, id="R", mode="free").arms[0])
    report.header.frame_id = "world"
    step = tick(0, 0, has_targets=True, targets=wishes, measured=state, command=command)
    stamp = state.header.stamp
    for each in (command, wishes, report, step, *tf.transforms):
        each.header.stamp = stamp
    streams = [
        ("/joint_states", state, 120),
        ("/teleop/targets", wishes, 60),
        ("/teleop/filtered_targets", wishes, 100),
        ("/teleop/status", report, 25),
        ("/tf", tf, 30),
    ]
    due = [0.0] * len(streams)
    yield from description(robot.urdf.text)
    yield 0.0, "/tf_static", transforms(0, *fixed)
    for number, time in enumerate(uneven_times(seconds)):
        stamp.sec, stamp.nanosec = header(time)["stamp"].values()
        command.position[:] = home + 0.2 * math.sin(2 * time) * swings
        state.position[places] = home + 0.2 * math.sin(2 * time - 0.1) * swings
        for arm, hand in zip(report.arms, wishes.arms, strict=True):
            hand.pose.position.x = 0.1 * math.sin(2 * time + 0.1)
            arm.target.position.x = arm.commanded.position.x = 0.1 * math.sin(2 * time)
            arm.measured.position.x = 0.1 * math.sin(2 * time - 0.1)
            arm.position_error = abs(arm.target.position.x - arm.measured.position.x)
        step.number, step.time, step.parameters = number, time, "" if number else settings
        yield time, "/joint_command", command
        yield time, "/teleop/tick", step
        for index, (name, each, rate) in enumerate(streams):
            if time >= due[index]:
                due[index] = max(due[index] + 1 / rate, time)
                wishes.seq += name == "/teleop/targets"
                yield time, name, each
