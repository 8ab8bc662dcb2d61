"""What every format is made of: an episode's states, its actions and its pictures."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aim_teleop_ros.episodes.cached import loaded, renderer
from aim_teleop_ros.episodes.collection import Cell
from aim_teleop_ros.episodes.take import Take, read_take
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.scene.cameras import cameras_of
from aim_teleop_ros.senders.hands import SIDES
from aim_teleop_ros.senders.policy.vectors import POSE_NAMES, Kind, pose_numbers


class Job(NamedTuple):
    """What all of an export's workers know."""

    cell: Cell
    kind: Kind
    has_images: bool
    folder: Path

    @property
    def sizes(self) -> dict[str, tuple[int, int, int]]:
        """Of each camera's pictures."""
        cameras = cameras_of(*loaded(self.cell)) if self.has_images else ()
        return {each.name: (each.size[1], each.size[0], 3) for each in cameras}

    def read(self, episode: Path) -> Take:
        return read_take(episode, *loaded(self.cell))

    def names(self) -> list[str]:
        """Of a state's numbers, and an action's."""
        names, robot = [], loaded(self.cell)[0]
        for arm_id, arm in robot.arms.items():
            side = f"{SIDES[arm_id].lower()}_" * (len(robot.arms) > 1)
            tool = [f"{side}tool.{name}" for name in POSE_NAMES]
            names += [f"{name}.pos" for name in arm.joints] if self.kind == "joints" else tool
            names.append(f"{side}gripper.pos")
        return names

    def states(self, take: Take) -> np.ndarray:
        return self._rows([take.measured_at(frame) for frame in range(len(take))])

    def actions(self, take: Take) -> np.ndarray:
        """Each frame's is the reference by the time of the next."""
        return self._rows([take.asked_at(frame + 1) for frame in range(len(take))])

    def _rows(self, frames: list[dict[str, float]]) -> np.ndarray:
        robot = loaded(self.cell)[0]
        return np.array([_row(robot, joints, self.kind) for joints in frames], np.float32)

    def pictures(self, take: Take) -> Iterator[tuple[str, np.ndarray]]:
        """Each camera's in order: the recorded ones, or if it has none, ones that are drawn now."""
        sizes = self.sizes
        for name, picture in take.pictures() if sizes.keys() & take.images.keys() else ():
            if picture.shape != sizes.get(name, picture.shape):
                raise TeleopError(
                    f"{take.path}: its camera {name} had {picture.shape[1]} x {picture.shape[0]} "
                    "pixels; give it that size in the scene again"
                )
            if name in sizes:
                yield name, picture
        lacking = [name for name in sizes if name not in take.images]
        for frame in range(len(take)) if lacking else ():
            renderer(self.cell).place(take.measured_at(frame), take.parts[frame])
            yield from ((name, renderer(self.cell).picture(name)) for name in lacking)


def _row(robot: Robot, joints: Mapping[str, float], kind: Kind) -> list[float]:
    row: list[float] = []
    for arm in robot.arms.values():
        if kind == "joints":
            row += [joints[name] for name in arm.joints]
        else:
            row += pose_numbers(robot.urdf.pose_of(arm.tool, joints))
        row.append(arm.gripper.grip(joints[arm.gripper.joints[0]]) if arm.gripper else 1.0)
    return row


def remarks_on(take: Take) -> list[str]:
    late = f"{take.path.name}: {take.late_images} of its {len(take)} frames lack a picture of their"
    return [f"{late} own, and repeat the nearest"] * bool(take.late_images)
