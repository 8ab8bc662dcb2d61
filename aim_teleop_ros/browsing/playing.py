"""What a page needs to play an episode: the scene's shapes, the plots, and each frame. A worker runs this."""

import contextlib
import functools
import itertools
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from aim_teleop_ros.browsing.reading import Pictures, collection_in, drawn_cameras, whole_of
from aim_teleop_ros.console.cell import Cell as Drawing
from aim_teleop_ros.console.cell import numbers
from aim_teleop_ros.console.mesh_table import MeshTable
from aim_teleop_ros.episodes.cached import loaded, renderer
from aim_teleop_ros.episodes.data import EpisodeData
from aim_teleop_ros.episodes.edits import Trim
from aim_teleop_ros.episodes.quality import idle_frames, steady_forces
from aim_teleop_ros.episodes.trimming import trim_between
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.model import WORLD
from aim_teleop_ros.scene.cameras import RATE
from aim_teleop_ros.senders.hands import arm_name


class _Open(NamedTuple):
    data: EpisodeData
    pictures: Pictures
    drawn: list[str]  # the cameras whose pictures are drawn now
    notice: str  # why some cameras cannot be shown


@functools.cache
def _drawing(folder: Path) -> Drawing:
    robot, scene = loaded(collection_in(folder).cell)
    return Drawing(robot, scene=scene)


@functools.cache
def _meshes(folder: Path) -> MeshTable:
    return MeshTable(shape for shapes in _drawing(folder).bodies.values() for shape in shapes)


@functools.lru_cache(3)  # Several pages may be playing.
def _opened(folder: Path, number: int, key: str) -> _Open:
    """Open an episode. `key` tells it from an earlier one with that number."""
    collection = collection_in(folder)
    data = whole_of(collection, collection.numbered([number])[0])
    drawn, notice = drawn_cameras(collection.cell, data), ""
    try:
        if drawn:
            renderer(collection.cell)
    except TeleopError as error:
        drawn, notice = [], f"The cameras are not shown: {error}"
    return _Open(data, Pictures(collection.cell, data), drawn, notice)


def _poses(drawing: Drawing) -> dict[str, list[float]]:
    return {name: numbers(pose) for name, pose in drawing.poses().items()}


def scene(folder: Path) -> bytes:
    """Return the shapes to draw, as JSON. The renderer is started too, for the first episode's sake."""
    with contextlib.suppress(TeleopError):
        renderer(collection_in(folder).cell)
    return msgspec.json.encode(_drawing(folder).drawing() | {"poses": _poses(_drawing(folder))})


def mesh(folder: Path, name: str) -> bytes | None:
    return _meshes(folder).packed(name)


def timeline(folder: Path, number: int, key: str) -> bytes:
    """Return the whole episode's plots, idle frames, drivers and cameras, as JSON."""
    (data, _, drawn, notice), robot = (
        _opened(folder, number, key),
        loaded(collection_in(folder).cell)[0],
    )
    drivers = [(driver, len(list(run))) for driver, run in itertools.groupby(data.drivers)]
    described = {"frames": len(data), "rate": RATE, "cameras": [*sorted(data.images), *drawn]}
    shaded = {"idle": idle_frames(data, robot).astype(int).tolist(), "drivers": drivers}
    return msgspec.json.encode(
        described | shaded | {"plots": _plots(data, robot), "notice": notice}
    )


def _plots(data: EpisodeData, robot: Robot) -> list[dict[str, Any]]:
    def line(name: str, scale: float, unit: str, state: Any, action: Any = ()) -> dict[str, Any]:
        state, action = (np.round(np.multiply(it, scale), 1).tolist() for it in (state, action))
        return {"name": name, "unit": unit, "state": state, "action": action}

    def joint(name: str) -> dict[str, Any]:
        slides = robot.urdf.joints[name].kind == "prismatic"
        scale, unit = (1e3, "mm") if slides else (np.degrees(1.0), "°")
        return line(name, scale, unit, data.joints[name], data.reference.get(name, ())[1:])

    names = {arm: arm_name(arm, len(robot.arms)) for arm in robot.arms}
    lines = {names[arm]: list(map(joint, each.joints)) for arm, each in robot.arms.items()}
    lines["Torso"] = [joint(name) for name in robot.torso_joints if name in data.reference]
    of_joints, lines["Grip"] = set(lines), []
    for arm, gripper in ((arm, each.gripper) for arm, each in robot.arms.items() if each.gripper):
        measured, asked = data.joints[gripper.joints[0]], data.reference[gripper.joints[0]][1:]
        grips = ([gripper.grip(position) for position in each] for each in (measured, asked))
        lines["Grip"].append(line(names[arm], 100, "%", *grips))
    lines["Contact force"] = [
        line(names[arm], 1, "N", it) for arm, it in zip(names, steady_forces(data).T, strict=False)
    ]
    shown = ((title, each) for title, each in lines.items() if each)
    return [{"title": title, "lines": it, "has_joints": title in of_joints} for title, it in shown]


def frame(folder: Path, number: int, key: str, index: int) -> list[bytes]:
    """Return a frame's poses as JSON, and then each camera's picture."""
    (data, pictures, drawn, _), drawing = _opened(folder, number, key), _drawing(folder)
    if index >= len(data):
        raise TeleopError(f"episode {number} has {len(data)} frames, and so no frame {index}")
    drawing.joints = data.measured_at(index)
    drawing.parts = {name: (WORLD, pose) for name, pose in data.parts[index].items()}
    recorded = [pictures.recorded(name, index) for name in sorted(data.images)]
    return [msgspec.json.encode(_poses(drawing)), *recorded, *pictures.drawn(drawn, index)]


def trim(folder: Path, number: int, start: float | None, end: float | None) -> Trim | None:
    collection = collection_in(folder)
    (episode,) = collection.numbered([number])
    return trim_between(
        episode, whole_of(collection, episode), loaded(collection.cell)[1], start, end
    )
