"""Converting a lock-step run into the messages of a live run, so that both are recorded alike."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from aim_teleop_ros.bags import topics
from aim_teleop_ros.bags.message_types import known_types
from aim_teleop_ros.bags.topics import Topic
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.recording import Recording
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.lockstep import LockStep
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.robot.model import WORLD

Heard = tuple[Topic, int, bytes]
_STATES = Topic("/joint_states", topics.JOINT_STATE)
_REFERENCE = Topic("/teleop/reference", topics.REFERENCE)
_DESCRIPTION = Topic("/robot_description", topics.STRING, latched=True)
_TF = Topic("/tf", topics.TF)
_EVERY = 3  # cycles, which makes 20 Hz


def lock_step(cell: Cell, seed: int, moves_torso: bool = False) -> LockStep:
    """Return a run on the layout of `seed`. If `moves_torso`, the torso helps the arms to reach."""
    parameters = Parameters(
        robot=cell.robot, scene=cell.scene, torso="auto" if moves_torso else "hold"
    )
    return LockStep(parameters, seed, ticks=1)


def _made(kind: str, *fields: Any) -> Any:
    return known_types().types[kind](*fields)


def _header(time: int, frame: str = "") -> Any:
    stamp = _made("builtin_interfaces/msg/Time", *divmod(time, 10**9))
    return _made("std_msgs/msg/Header", stamp, frame)


def _transform(time: int, name: str, pose: Pose) -> Any:
    (w, *xyz), package = pose.wxyz, "geometry_msgs/msg"
    place = _made(f"{package}/Vector3", *pose.p), _made(f"{package}/Quaternion", *xyz, w)
    moved = _made(f"{package}/Transform", *place)
    return _made(f"{package}/TransformStamped", _header(time, WORLD), name, moved)


def _named(positions: Mapping[str, float]) -> tuple[list[str], np.ndarray]:
    return list(positions), np.array(list(positions.values()))


def listen_to(run: LockStep) -> list[Heard]:
    """Return a list to which the messages of `run` are appended as it runs."""
    heard: list[Heard] = []
    world, cycles = run.world, itertools.count()

    def add(topic: Topic, *fields: Any) -> None:
        data = known_types().serialize_cdr(_made(topic.type, *fields), topic.type)
        heard.append((topic, round(1e9 * run.now), bytes(data)))

    def sample() -> None:
        if next(cycles) % _EVERY or (asked := run.converter.reference()) is None:
            return
        time = round(1e9 * run.now)
        add(_TF, [_transform(time, name, pose) for name, pose in world.parts().items()])
        rest = np.array(world.velocities()), np.array(world.efforts())
        add(_STATES, _header(time), *_named(world.positions()), *rest)
        add(_REFERENCE, _header(time), *_named(asked.joints), asked.modes, asked.driver)

    add(_DESCRIPTION, world.robot.urdf.text)
    sample()
    run.after_cycle = sample
    return heard


def keep(recording: Recording, heard: Sequence[Heard], seed: int, verdict: str) -> None:
    """Record the messages as one episode. `verdict` is the judge's `why_not`."""
    began, recording.seed = heard[0][1], seed
    for each in (each for each in heard if each[1] == began):
        recording.hear(*each)
    recording.start(began)
    for each in (each for each in heard if not each[0].latched):
        recording.hear(*each)
    recording.keep(heard[-1][1], verdict)
