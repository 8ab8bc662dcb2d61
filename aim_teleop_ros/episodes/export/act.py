"""The HDF5 files that the RoCo challenge's ACT reads: one for each episode, all of one length."""

from collections.abc import Iterator, Sequence
from functools import partial

import h5py
import numpy as np

from aim_teleop_ros.episodes.export.rows import Episode, Job, remarks_on
from aim_teleop_ros.episodes.workers import on_every_core
from aim_teleop_ros.scene.cameras import RATE

UNITS = {"angles": "radians", "grip": "position"}  # the challenge's, for every robot


def _length(job: Job, episode: Episode) -> int:
    return len(job.read(episode))


def _convert(job: Job, length: int, numbered: tuple[int, Episode]) -> list[str]:
    """A shorter one is filled up with its last frame, in which the robot stands still."""
    take = job.read(numbered[1])
    states, actions = (
        np.pad(rows, ((0, length - len(take)), (0, 0)), "edge")
        for rows in (job.states(take), job.actions(take))
    )
    # Through a file of Python's, a full disk is an error; HDF5's own can crash as it closes.
    with (
        open(job.folder / f"episode_{numbered[0]}.hdf5", "w+b") as raw,
        h5py.File(raw, "w") as file,
    ):
        notes = take.notes
        file.attrs.update(sim=notes.simulated, task=notes.task, seed=notes.seed, frames=len(take))
        file["action"], file["observations/qpos"] = actions, states
        file["observations/qvel"] = np.diff(states, axis=0, prepend=states[:1]) * np.float32(RATE)
        file["intervention"] = np.pad(take.interventions(), (0, length - len(take)))
        images, counts = {}, dict.fromkeys(job.sizes, 0)
        for name, size in job.sizes.items():
            images[name] = file.create_dataset(
                f"observations/images/{name}_rgb",
                (length, *size),
                "u1",
                chunks=(1, *size),
                compression="lzf",
            )
        for name, picture in job.pictures(take):
            counts[name] += 1
            for frame in range(
                counts[name] - 1, length if counts[name] == len(take) else counts[name]
            ):
                images[name][frame] = picture
    return remarks_on(take)


def write(job: Job, episodes: Sequence[Episode]) -> Iterator[list[str]]:
    """Yields each episode's remarks, once it is written."""
    length = max(on_every_core(partial(_length, job), episodes))
    return on_every_core(partial(_convert, job, length), enumerate(episodes))
