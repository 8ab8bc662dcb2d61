"""What every format is made of: an episode's states, its actions and its pictures."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from aim_teleop_ros.episodes.cached import loaded, renderer
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.notes import Notes, Size
from aim_teleop_ros.episodes.take import Take, read_take
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.senders.hands import SIDES
from aim_teleop_ros.senders.policy.vectors import POSE_NAMES, Kind, pose_numbers

Episode = tuple[Path, Notes]


class Job(NamedTuple):
    """What all of an export's workers know."""

    cell: Cell
    kind: Kind
    cameras: Mapping[str, Size]
    has_parts: bool
    folder: Path

    @property
    def has_images(self) -> bool:
        return bool(self.cameras)

    @property
    def sizes(self) -> dict[str, tuple[int, int, int]]:
        """The shape of each camera's pictures."""
        return {name: (height, width, 3) for name, (width, height) in self.cameras.items()}

    def read(self, episode: Episode) -> Take:
        return read_take(episode[0], *loaded(self.cell), episode[1])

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
        """Yield each camera's pictures in order. A simulated episode that has none is drawn now."""
        for name, picture in take.pictures() if self.cameras.keys() & take.images.keys() else ():
            if name in self.cameras:
                yield name, _fitted(picture, self.cameras[name])
        lacking = [name for name in self.cameras if name not in take.images]
        if lacking and take.notes.pictures != "drawn":
            raise TeleopError(f"{take.path}: lacks camera {lacking[0]}; move it out of the folder")
        for frame in range(len(take)) if lacking else ():
            renderer(self.cell).place(take.measured_at(frame), take.parts[frame])
            yield from ((name, renderer(self.cell).picture(name)) for name in lacking)


def _fitted(picture: np.ndarray, size: Size) -> np.ndarray:
    """Return `picture` at `size`: without its odd row or column, or else scaled and cropped."""
    width, height = size
    if 0 <= picture.shape[0] - height <= 1 and 0 <= picture.shape[1] - width <= 1:
        return np.ascontiguousarray(picture[:height, :width])
    return np.asarray(ImageOps.fit(Image.fromarray(picture), size))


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
    return [f"{late} own, and repeat the last"] * bool(take.late_images)
