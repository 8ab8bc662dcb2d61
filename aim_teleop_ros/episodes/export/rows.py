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
from aim_teleop_ros.scene.cameras import OPENGL, cameras_of, varied_mount
from aim_teleop_ros.scene.look import Look
from aim_teleop_ros.senders.policy.encoding import ArmLayout, ArmState, Encoder
from aim_teleop_ros.senders.policy.features import Features
from aim_teleop_ros.senders.policy.vectors import pose_numbers

R = TypeVar("R")


class Job(NamedTuple):
    """The settings that all of an export's workers share."""

    cell: Cell  # the first collection's; in a worker, the episode's own
    encoder: Encoder
    has_parts: bool  # whether every episode has every part's pose
    folder: Path
    is_drawn: bool = False  # whether the pictures are a simulator's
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

    def as_poses(self) -> "Job":
        """Return the job whose states and actions are those of `--actions poses`."""
        features = Features(action="poses", torso=self.encoder.features.torso)
        return self._replace(encoder=encoder_for(features, loaded(self.cell)[0]))

    def every_joint(self, episode: EpisodeData) -> np.ndarray:
        """Return each frame's measured joints, in the order of `Robot.home`."""
        robot = loaded(self.cell)[0]
        joints = [robot.urdf.joints[name] for name in robot.home]
        unmeasured = {each.name: robot.home[each.name] for each in joints if not each.mimic}
        frames = (unmeasured | episode.measured_at(frame) for frame in range(len(episode)))
        return np.array([[each.position(q) for each in joints] for q in frames], np.float32)

    def camera_poses(self, episode: EpisodeData) -> np.ndarray:
        """Return each frame's poses of the drawn cameras' optical frames, as they were mounted."""
        (robot, scene), look = loaded(self.cell), _look_of(episode)
        cameras = {each.name: each for each in cameras_of(robot, scene)}
        mounts = [
            (cameras[name].frame, varied_mount(cameras[name], look) @ OPENGL)
            for name in self.encoder.features.cameras
        ]
        frames = map(episode.measured_at, range(len(episode)))
        rows = (
            [x for link, mount in mounts for x in pose_numbers(robot.urdf.pose_of(link, q) @ mount)]
            for q in frames
        )
        return np.array(list(rows), np.float32)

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
            drawer = renderer(self.cell)
            drawer.set_look(_look_of(episode))
            for frame in range(len(episode)):
                drawer.place(episode.measured_at(frame), episode.parts[frame])
                yield from ((name, drawer.padded_picture(name)) for name in lacking)


def encoder_for(features: Features, robot: Robot) -> Encoder:
    arms = {key: ArmLayout(arm.joints, robot.stroke(key)) for key, arm in robot.arms.items()}
    return Encoder(features, arms, robot.torso_joints)


def _look_of(episode: EpisodeData) -> Look:
    return episode.notes.variation.look if episode.notes.variation else Look()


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
