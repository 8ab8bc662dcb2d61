"""Small collections of episodes, written message by message as a live run gives them."""

import contextlib
import io
import math

import numpy as np
from PIL import Image

from aim_teleop_ros.bags import topics
from aim_teleop_ros.bags.message_types import known_types
from aim_teleop_ros.bags.topics import Topic
from aim_teleop_ros.episodes.collection import Cell, OpenCollection
from aim_teleop_ros.episodes.recording import Recording
from support.outside import R1_HOME

CELL = Cell("r1", "one_gear")
CAMERAS = ("head", "left_hand", "right_hand")
COMMANDED = [name for name in R1_HOME if "torso" not in name]
TORSO = [f"torso_joint{n}" for n in range(1, 5)]
MEASURED_SPEED, ASKED_SPEED = 0.1, 0.2  # rad/s of left_arm_joint1


def _made(kind, *fields):
    return known_types().types[kind](*fields)


def _header(seconds, frame=""):
    stamp = _made("builtin_interfaces/msg/Time", *divmod(round(1e9 * seconds), 10**9))
    return _made("std_msgs/msg/Header", stamp, frame)


def _transform(stamp, parent, child, xyz):
    turn = _made("geometry_msgs/msg/Quaternion", 0.0, 0.0, 0.0, 1.0)
    moved = _made("geometry_msgs/msg/Transform", _made("geometry_msgs/msg/Vector3", *xyz), turn)
    return _made("geometry_msgs/msg/TransformStamped", _header(stamp, parent), child, moved)


def bar_at(picture):
    """Which frame a picture of `messages` is."""
    return round(
        (np.asarray(picture, float).mean(axis=(0, 2)).reshape(-1, 4).mean(axis=1).argmax()) / 2
    )


def creeping(at):
    return -0.42, -0.22 + 0.01 * at, 0.9


def seated_after(seconds):
    """The planet's path, in `stage`, if it is put on the carrier's first pin at that time."""
    return lambda at: (-0.4, -0.054, 0.909) if at >= seconds else creeping(0.0)


def messages(
    seconds=1.0,
    cameras=CAMERAS,
    drivers=("person",),
    began=0,
    planet=creeping,
    torso=lambda at: (0.0, None),
    progress=lambda at: at,
    forces=lambda at: (),
):
    """As from Isaac Sim: stamps on a clock of its own, parts under `stage`, and pictures that come late.

    Each is its topic, when it arrives in ns, and its bytes. A white bar moves on in each picture.
    `torso(seconds)` gives the measured turn of the torso, and its reference or None. `progress(seconds)`
    gives the seconds' worth of motion that left_arm_joint1 has made, and `forces(seconds)` each arm's load.
    """
    found = []

    def add(name, kind, at, *fields):
        data = bytes(known_types().serialize_cdr(_made(kind, *fields), kind))
        found.append((Topic(name, kind), began + round(1e9 * at), data))

    for step in range(round(60 * seconds) + 1):
        at, stamp = step / 60, 7.0 + step / 60
        joints = R1_HOME | {"left_arm_joint1": -0.4 + MEASURED_SPEED * progress(at)}
        joints["torso_joint4"], turn = torso(at)
        values, none = np.array([*joints.values()]), np.array([])
        add("/joint_states", topics.JOINT_STATE, at, _header(stamp), [*joints], values, none, none)
        joints |= {
            "left_arm_joint1": -0.4 + ASKED_SPEED * progress(at),
            "right_gripper_axis1": 0.01,
        }
        joints["torso_joint4"] = turn
        names = COMMANDED + ([] if turn is None else TORSO)
        asked = np.array([joints[name] for name in names])
        driver = drivers[min(math.floor(len(drivers) * at / seconds), len(drivers) - 1)]
        add(
            "/teleop/reference",
            topics.REFERENCE,
            at,
            _header(stamp),
            names,
            asked,
            ["free"] * 2,
            driver,
            np.array(forces(at), float),
        )
        add(
            "/joint_command",
            topics.JOINT_STATE,
            at,
            _header(stamp),
            names,
            asked + 0.02,
            none,
            none,
        )
        for parent, child, xyz in (
            ("world", "stage", (1.0, 0.0, 0.0)),
            ("stage", "carrier", (-0.4, 0.0, 0.9)),
            ("stage", "planet", planet(at)),
        ):
            add("/tf", topics.TF, at, [_transform(stamp, parent, child, xyz)])
        for name in cameras if step % 3 == 0 else ():
            picture, column = np.zeros((240, 320, 3), np.uint8), 8 * (step // 3) % 320
            picture[:, column : column + 4] = 255
            Image.fromarray(picture).save(file := io.BytesIO(), "JPEG")
            data = np.frombuffer(file.getvalue(), np.uint8)
            add(f"/{topics.compressed(name)}", topics.JPEG, at + 0.2, _header(stamp), "jpeg", data)
    return sorted(found, key=lambda each: each[1])


@contextlib.contextmanager
def recording_in(folder, task="seat it", cell=CELL, needs=(), is_live=False, **details):
    """One that has heard the robot, and the cameras that it `needs`."""
    collection, details = OpenCollection(folder, cell), {"seed": "4", **details}
    recording = Recording(collection, cell.load()[1], task, details, needs, is_live)
    with contextlib.closing(recording):
        for each in messages(0.1, needs, began=10**9):
            recording.hear(*each)
        yield recording


def record(recording, **options):
    """Start one, and hear it. The result is the time at its end."""
    start = options.get("planet", creeping)(0.0)
    for each in messages(0.05, (), began=10**9, planet=lambda _: start):
        recording.hear(*each)
    recording.start(10**9)
    for each in (heard := messages(began=10**9, **options)):
        recording.hear(*each)
    return heard[-1][1]


def collection_of(folder, *episodes):
    """Each is its task, and the options of `messages`."""
    for task, options in episodes:
        with recording_in(folder, task) as recording:
            recording.keep(record(recording, **options))
    return folder
