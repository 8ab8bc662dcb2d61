"""Deriving from an episode's bag the fields that version 1 of its notes lacks. Nothing is written."""

from pathlib import Path
from typing import Any

from msgspec import structs

from aim_teleop_ros.bags import jpeg, topics
from aim_teleop_ros.bags.reading import Bag
from aim_teleop_ros.bags.topics import Topic
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.monitor import Monitor
from aim_teleop_ros.episodes.notes import VERSION, Notes
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.scene import task
from aim_teleop_ros.scene.model import Scene


def upgraded(episode: Path, notes: Notes, named: Cell, robot: Robot, scene: Scene) -> Notes:
    """Return `notes` with a verdict, any damage, and the kind of pictures.

    `named` has the names by which the collection knows its robot and scene. Raises `TeleopError`
    if the episode is of another robot or scene, or its bag cannot be read.
    """
    bag = Bag(episode)
    for key in ("robot", "scene"):
        if not _may_be_same(recorded := bag.details.get(key, ""), getattr(named, key)):
            raise TeleopError(f"it was recorded with {key}:={recorded}; move it to that collection")
    if notes.parts and notes.parts.keys() != {*scene.part_names}:
        raise TeleopError(
            f"its parts ({', '.join(notes.parts)}) are not this scene's; move it to its own "
            "collection, or restore the scene's file"
        )
    simulated = bag.details.get("sim") != "none"
    monitor = _checked(bag, notes, robot, scene, simulated)
    why_not = _why_not(notes, scene)
    return structs.replace(
        notes,
        verdict="failure" if why_not else "success",
        why_not=why_not,
        damage=monitor.damage,
        simulated=simulated,
        pictures="drawn" if simulated else "real" if monitor.sizes else "none",
        cameras=monitor.sizes,
        has_stray_drawings=not simulated,
        version=VERSION,
    )


def is_simulated_picture(message: Any, camera: str) -> bool:
    """Return whether version 1's `cameras` node drew this picture, judging by how it is encoded."""
    is_ours = message.header.frame_id.endswith(f"{camera}_optical_frame")
    return is_ours and message.format == jpeg.FORMAT and jpeg.is_ours(message.data.tobytes())


def _may_be_same(recorded: str, named: str) -> bool:
    """Return whether two names may mean one file. Users of version 1 edited the path if a file moved."""
    path = Path(recorded)
    has_moved = path.is_absolute() and Path(named).is_absolute() and not path.exists()
    return not recorded or has_moved or path.name == Path(named).name


def _why_not(notes: Notes, scene: Scene) -> str:
    if unmet := [name for name, met in notes.goals.items() if not met]:
        return f"not met at the end: {', '.join(unmet)}"
    if not notes.goals:
        return "the parts' poses were not on tf, so the goals were not judged" * bool(scene.goals)
    poses = notes.start_poses
    if poses and scene.goals and all(each.verdict.met for each in task.judge(scene, poses)):
        return "the goals were already met at the start"
    return ""


def _checked(bag: Bag, notes: Notes, robot: Robot, scene: Scene, simulated: bool) -> Monitor:
    """Return a monitor that has heard the whole bag, as if it had been there for the recording."""
    heard, cameras = [], dict[str, None]()
    for channel, time, data in bag.messages():
        if name := topics.camera_of(channel.topic):
            if not simulated and is_simulated_picture(channel.decode(data), name):
                continue
            cameras[name] = None
        topic = Topic(channel.topic, channel.type, latched=channel.topic == "/tf_static")
        if current := channel.current(data):
            heard.append((topic, time / 1e9, current))
    if bag.notes or not heard:
        raise TeleopError(f"{next(iter(bag.notes), 'its bag is empty')}; copy it again")
    monitor = Monitor(robot, scene, list(cameras), notes.namespace, simulated)
    monitor.begin(heard[0][1])
    for each in heard:
        monitor.hear(*each)
    monitor.end(heard[0][1] + notes.seconds)
    return monitor
