"""The HDF5 files that the RoCo challenge's ACT reads: one for each episode, all of one length."""

from collections.abc import Iterator, Sequence
from functools import partial

import h5py
import numpy as np

from aim_teleop_ros.episodes.data import EpisodeData
from aim_teleop_ros.episodes.export.rows import Job, remarks_on
from aim_teleop_ros.episodes.export.selection import Source
from aim_teleop_ros.scene.cameras import RATE

UNITS = {"angles": "radians", "grip": "position"}  # the challenge's, for every robot


def _length(job: Job, index: int, episode: EpisodeData) -> int:
    return len(episode)


def _convert(length: int, job: Job, index: int, episode: EpisodeData) -> list[str]:
    """Write one episode. A short one is padded to `length` by repeating its last frame."""
    states, actions = (
        np.pad(rows, ((0, length - len(episode)), (0, 0)), "edge")
        for rows in (job.states(episode), job.actions(episode))
    )
    path, notes = job.folder / f"episode_{index}.hdf5", episode.notes
    # With a Python file object, a full disk raises an error; HDF5's own file can crash as it closes.
    with open(path, "w+b") as raw, h5py.File(raw, "w") as file:
        file.attrs.update(sim=notes.simulated, task=notes.task, seed=notes.seed)
        file.attrs["frames"] = len(episode)
        file["action"], file["observations/qpos"] = actions, states
        file["observations/qvel"] = np.diff(states, axis=0, prepend=states[:1]) * np.float32(RATE)
        file["intervention"] = np.pad(episode.interventions(), (0, length - len(episode)))
        images, counts = {}, dict.fromkeys(job.sizes, 0)
        for name, size in job.sizes.items():
            key, shape, chunks = f"observations/images/{name}_rgb", (length, *size), (1, *size)
            images[name] = file.create_dataset(key, shape, "u1", chunks=chunks, compression="lzf")
        for name, picture in job.pictures(episode):
            counts[name] += 1
            end = length if counts[name] == len(episode) else counts[name]
            for frame in range(counts[name] - 1, end):
                images[name][frame] = picture[..., :3]
    return remarks_on(episode)


def write(job: Job, episodes: Sequence[Source]) -> Iterator[list[str]]:
    """Write the episodes, and yield the remarks on each once it is written."""
    return job.each(partial(_convert, max(job.each(_length, episodes))), episodes)
