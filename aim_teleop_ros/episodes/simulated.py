"""Converting a lock-step run into the messages of a live run, so that both are recorded alike."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from aim_teleop_ros.bags import topics
from aim_teleop_ros.bags.message_types import known_types
from aim_teleop_ros.bags.topics import Topic
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.notes import Draw
from aim_teleop_ros.episodes.recording import Recording
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.lockstep import CYCLE, LockStep
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.robot.model import WORLD
from aim_teleop_ros.scene.state import SceneState
from aim_teleop_ros.sim.mujoco.world import World

Heard = tuple[Topic, int, bytes]
_STATES = Topic("/joint_states", topics.JOINT_STATE)
_REFERENCE = Topic("/teleop/reference", topics.REFERENCE)
_DESCRIPTION = Topic("/robot_description", topics.STRING, latched=True)
_TF = Topic("/tf", topics.TF)
_EVERY = 3  # cycles, which makes 20 Hz
_PERIOD = round(1e9 * _EVERY * CYCLE)  # ns
# The most that a command, and a measured joint or part, changes between two frames at rest.
_COMMAND_AT_REST, _AT_REST = 3e-4, 1e-3  # rad
_PER_METRE = 3.0  # rad that count as much


def lock_step(
    cell: Cell, seed: int, moves_torso: bool = False, world: World | None = None
) -> LockStep:
    """Return a run on the layout of `seed`, or in `world`. If `moves_torso`, the torso helps the arms."""
    parameters = Parameters(
        robot=cell.robot, scene=cell.scene, torso="auto" if moves_torso else "hold"
    )
    return LockStep(parameters, seed, ticks=1, world=world)


def _made(kind: str, *fields: Any) -> Any:
    return known_types().types[kind](*fields)


def _serialised(topic: Topic, *fields: Any) -> bytes:
    return bytes(known_types().serialize_cdr(_made(topic.type, *fields), topic.type))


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


def listen_to(run: LockStep, skips_rest: bool = False) -> list[Heard]:
    """Return a list to which the messages of `run` are appended as it runs.

    With `skips_rest`, the messages' clock stops while the commands, the robot and the parts are at rest.
    """
    heard: list[Heard] = []
    world, cycles = run.world, itertools.count()
    times, last = itertools.count(round(1e9 * run.now), _PERIOD), list[np.ndarray]()
    slides = {name for name, joint in world.robot.urdf.joints.items() if joint.kind == "prismatic"}

    def add(topic: Topic, time: int, *fields: Any) -> None:
        heard.append((topic, time, _serialised(topic, *fields)))

    def is_at_rest(
        asked: Mapping[str, float], joints: Mapping[str, float], parts: SceneState
    ) -> bool:
        commands, measured = (
            [q * (_PER_METRE if name in slides else 1.0) for name, q in each.items()]
            for each in ({**joints, **asked}, joints)
        )
        measured += [x for p, wxyz in parts.values() for x in (*np.multiply(p, _PER_METRE), *wxyz)]
        now = [np.divide(commands, _COMMAND_AT_REST), np.divide(measured, _AT_REST)]
        if last and all(np.abs(a - b).max() < 1.0 for a, b in zip(now, last, strict=True)):
            return True
        last[:] = now
        return False

    def sample() -> None:
        if next(cycles) % _EVERY or (asked := run.converter.reference()) is None:
            return
        joints, parts = world.positions(), world.parts()
        if skips_rest and is_at_rest(asked.joints, joints, parts):
            return
        time = next(times)
        add(_TF, time, [_transform(time, name, pose) for name, pose in parts.items()])
        rest = np.array(world.velocities()), np.array(world.efforts())
        add(_STATES, time, _header(time), *_named(joints), *rest)
        how = asked.modes, asked.driver, np.array(asked.forces)
        add(_REFERENCE, time, _header(time), *_named(asked.joints), *how)

    sample()
    run.after_cycle = sample
    return heard


def keep(
    recording: Recording, heard: Sequence[Heard], seed: int, verdict: str, draw: Draw | None = None
) -> None:
    """Record the messages as one episode. `verdict` is the judge's `why_not`."""
    began, recording.seed, recording.draw = heard[0][1], seed, draw
    recording.hear(_DESCRIPTION, began, _serialised(_DESCRIPTION, recording.robot.urdf.text))
    for each in (each for each in heard if each[1] == began):
        recording.hear(*each)
    recording.start(began, has_succeeded=not verdict)
    for each in heard:
        recording.hear(*each)
    recording.keep(heard[-1][1], verdict)
