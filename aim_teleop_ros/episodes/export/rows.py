"""The states, actions and pictures of an episode, which every export format is built from."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from aim_teleop_ros.episodes.cached import loaded, renderer
from aim_teleop_ros.episodes.cell import Cell
from aim_teleop_ros.episodes.data import EpisodeData, read_edited
from aim_teleop_ros.episodes.edits import Episode
from aim_teleop_ros.episodes.export.selection import Source
from aim_teleop_ros.episodes.workers import Files, share_out
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.scene.look import Look
from aim_teleop_ros.senders.policy.encoding import ArmState, Encoder

R = TypeVar("R")


class Job(NamedTuple):
    """The settings that all of an export's workers share."""

    cell: Cell  # the first collection's; in a worker, the episode's own
    encoder: Encoder
    has_parts: bool  # whether every episode has every part's pose
    folder: Path
    cluster: str = ""  # the address of a Dask scheduler, if that is to do the work

    @property
    def sizes(self) -> dict[str, tuple[int, int, int]]:
        """The shape of each camera's pictures."""
        return {name: (h, w, 3) for name, (w, h) in self.encoder.features.sizes.items()}

    def each(
        self, work: Callable[["Job", int, EpisodeData], R], episodes: Sequence[Source]
    ) -> Iterator[R]:
        """Yield `work(job, index, episode)` for each episode, as done by the workers."""
        tasks = (
            (Files(cell, episode.path, self.folder), (index, episode))
            for index, (cell, episode) in enumerate(episodes)
        )
        return share_out(partial(_work_on, self, work), tasks, self.cluster)

    def states(self, episode: EpisodeData) -> np.ndarray:
        return self._rows([episode.measured_at(frame) for frame in range(len(episode))])

    def actions(self, episode: EpisodeData) -> np.ndarray:
        """Return each frame's action, which is the reference at the time of the next frame."""
        return self._rows([episode.asked_at(frame + 1) for frame in range(len(episode))])

    def _rows(self, frames: list[dict[str, float]]) -> np.ndarray:
        robot = loaded(self.cell)[0]
        return np.array([self.encoder.row(_arm_states(robot, each), each) for each in frames])

    def pictures(self, episode: EpisodeData) -> Iterator[tuple[str, np.ndarray]]:
        """Yield each camera's pictures in order. Missing simulated pictures are rendered now.

        A pixel's first three bytes are red, green and blue. A rendered picture has a fourth.
        """
        cameras = self.encoder.features.cameras
        for name, picture in episode.pictures() if episode.images.keys() & cameras else ():
            if name in cameras:
                yield name, self.encoder.picture(name, picture)
        lacking = [name for name in cameras if name not in episode.images]
        if lacking and episode.notes.pictures != "drawn":
            camera = lacking[0]
            raise TeleopError(f"{episode.path}: lacks camera {camera}; drop that episode")
        if lacking:
            draw, drawer = episode.notes.variation, renderer(self.cell)
            drawer.set_look(draw.look if draw else Look())
            for frame in range(len(episode)):
                drawer.place(episode.measured_at(frame), episode.parts[frame])
                yield from ((name, drawer.padded_picture(name)) for name in lacking)


def _work_on(
    job: Job, work: Callable[[Job, int, EpisodeData], R], files: Files, item: tuple[int, Episode]
) -> R:
    episode = read_edited(replace(item[1], path=files.source), *loaded(files.cell))
    return work(job._replace(cell=files.cell, folder=files.output), item[0], episode)


def _arm_states(robot: Robot, joints: Mapping[str, float]) -> dict[str, ArmState]:
    return {
        arm_id: ArmState(
            [joints[name] for name in arm.joints],
            partial(robot.urdf.pose_of, arm.tool, joints),
            arm.gripper.grip(joints[arm.gripper.joints[0]]) if arm.gripper else 1.0,
        )
        for arm_id, arm in robot.arms.items()
    }


def remarks_on(episode: EpisodeData) -> list[str]:
    late = f"{episode.path.name}: {episode.late_images} of its {len(episode)} frames lack a picture of their"
    return [f"{late} own, and repeat the last"] * bool(episode.late_images)
