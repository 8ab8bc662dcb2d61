"""Reads and checks the numbers of exported datasets. Their pictures stay on the disk."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from aim_teleop_ros import files
from aim_teleop_ros.episodes.cached import loaded
from aim_teleop_ros.episodes.cell import PROFILE, SCENE, Cell
from aim_teleop_ros.episodes.evaluation import TEST_SEEDS
from aim_teleop_ros.episodes.export.lerobot import (
    CAMERA_POSES,
    CELL,
    PART_POSES,
    ROBOT_JOINTS,
    TOOL_ACTION,
    TOOL_STATE,
    data_file,
    video_file,
)
from aim_teleop_ros.episodes.export.rows import encoder_for
from aim_teleop_ros.episodes.export.whole import SOURCES
from aim_teleop_ros.errors import TeleopError, printable
from aim_teleop_ros.senders.policy.features import FILE as FEATURES
from aim_teleop_ros.senders.policy.features import IMAGES, STATE, Features, read_features
from aim_teleop_ros.visuomotor.rig import Rig, rig_of

MOST_PARTS = 20
_INFO = "meta/info.json"
_AGAIN = "export it again with `episodes export`"


class _Origin(msgspec.Struct):
    seed: int


class _Sources(msgspec.Struct):
    pictures: str
    episodes: list[_Origin]


class _Info(msgspec.Struct):
    features: dict[str, object]


class Episode(NamedTuple):
    """One episode's rows. States and actions are poses, whichever kind the dataset has."""

    seed: int
    videos: dict[str, Path]  # by camera
    states: np.ndarray
    actions: np.ndarray
    is_correction: np.ndarray  # whether a person drives, after a policy has
    # The labels, whose second axis is empty if there are none.
    parts: np.ndarray  # frames x parts x 9
    cameras: np.ndarray  # frames x cameras x 9
    joints: np.ndarray  # frames x all of the robot's joints


@dataclass(frozen=True)
class Dataset:
    features: Features  # with poses as its states and actions
    cell: Cell
    rig: Rig  # It names the parts only if their true poses are labels.
    episodes: list[Episode]
    held_out: int = 0  # the episodes that were left out for having a test seed

    @property
    def digest(self) -> str:
        """A short text that changes with any state or action."""
        found = hashlib.sha256()
        for each in self.episodes:
            found.update(each.states.tobytes() + each.actions.tobytes())
        return found.hexdigest()[:16]


def read_datasets(paths: Sequence[str | Path], uses_labels: bool = True) -> Dataset:
    """Return the episodes of all the datasets, less those on a test seed's layout.

    Raises `TeleopError` if a dataset is empty, damaged or foreign, or if two do not fit together.
    """
    first, *others = found = [_read(each, uses_labels) for each in paths]
    for path, other in zip(paths[1:], others, strict=True):
        if difference := difference_between(first.features, first.rig, other):
            raise TeleopError(f"{paths[0]} and {path} differ in {difference}; train on one of them")
    every = [episode for each in found for episode in each.episodes]
    episodes = [each for each in every if each.seed not in TEST_SEEDS]
    if not episodes:
        raise TeleopError(
            f"{paths[0]} has only test layouts, whose seeds start at {TEST_SEEDS.start:,} and are "
            "never trained on; record or multiply on lower seeds"
        )
    return replace(first, episodes=episodes, held_out=len(every) - len(episodes))


def difference_between(features: Features, rig: Rig, other: Dataset) -> str:
    """Return what keeps one model from serving both the `other` dataset and this set-up, if anything."""
    if (rig.arms, features.names) != (other.rig.arms, other.features.names):
        return f"their robots' joints ({printable(rig.robot)} and {printable(other.rig.robot)})"
    for camera in features.cameras:
        ours = features.sizes[camera], rig.cameras.get(camera)
        if ours != (other.features.sizes.get(camera), other.rig.cameras.get(camera)):
            return f"the camera {camera}"
    if rig.parts != other.rig.parts:
        names = (printable(", ".join(each.parts)) or "none" for each in (rig, other.rig))
        return "the parts whose poses are labels ({} and {})".format(*names)
    return ""


def _read(path: str | Path, uses_labels: bool) -> Dataset:
    folder = Path(os.path.abspath(os.path.expanduser(path)))
    if not all(os.path.isfile(folder / each) for each in (FEATURES, SOURCES, _INFO)):
        raise TeleopError(
            f"{path} is not a dataset that `episodes export` made in LeRobot's format; export "
            "your episodes, and name that folder"
        )
    features = Features(**read_features(folder))
    if not features.cameras:
        raise TeleopError(f"{path} has no pictures to learn from; {_AGAIN}, without --no-images")
    if not os.path.isdir(folder / CELL):
        raise TeleopError(f"{path} has no copy of its robot and scene in {CELL}/; {_AGAIN}")
    sources = files.load_written(folder / SOURCES, _Sources)
    if not sources.episodes:
        raise TeleopError(f"{path} has no episodes; {_AGAIN}")
    cell = Cell(str(folder / CELL / PROFILE), str(folder / CELL / SCENE))
    is_drawn = sources.pictures == "drawn"
    is_labelled = uses_labels and CAMERA_POSES in files.load_written(folder / _INFO, _Info).features
    rig = rig_of(*loaded(cell), is_drawn, is_labelled)
    if len(rig.parts) > MOST_PARTS:
        raise TeleopError(
            f"{path} has {len(rig.parts)} parts, and up to {MOST_PARTS} can be labels; make the "
            "others obstacles, or add --no-labels"
        )
    if {*features.cameras} != {*features.sizes} or (
        is_drawn and {*rig.cameras} != {*features.sizes}
    ):
        raise TeleopError(f"{path} is damaged, as its files name different cameras; {_AGAIN}")
    keys = (STATE, "action") if features.action == "poses" else (TOOL_STATE, TOOL_ACTION)
    posed = msgspec.structs.replace(features, action="poses", angles=None, grip=None, names=())
    dataset = Dataset(encoder_for(posed, loaded(cell)[0]).features, cell, rig, [])
    for index, origin in enumerate(sources.episodes):
        dataset.episodes.append(_episode(dataset, folder, index, origin.seed, keys))
    return dataset


def _episode(dataset: Dataset, folder: Path, index: int, seed: int, keys: Sequence[str]) -> Episode:
    path, features, parts = folder / data_file(index), dataset.features, len(dataset.rig.parts)

    def column(key: str, *shape: int) -> np.ndarray:
        if not all(shape):
            return np.zeros((len(table), *shape), np.float32)
        values = np.asarray(table[key].combine_chunks().flatten(), np.float32)
        if not np.isfinite(values).all():
            raise ValueError(f"{key} is not finite")
        return values.reshape(len(table), *shape)

    try:
        if not len(table := pq.read_table(path, use_threads=False)):
            raise ValueError("it has no frames")
        columns = (
            *(column(key, len(features.names)) for key in keys),
            np.asarray(table["intervention"], bool),
            column(PART_POSES, parts, 9),
            column(CAMERA_POSES, len(features.cameras) * bool(parts), 9),
            column(ROBOT_JOINTS, len(loaded(dataset.cell)[0].home) * bool(parts)),
        )
    except (OSError, KeyError, ValueError, pa.ArrowException) as error:
        raise damaged(path, error) from None
    videos = {name: folder / video_file(IMAGES + name, index) for name in features.cameras}
    return Episode(seed, videos, *columns)


def damaged(path: Path, cause: object) -> TeleopError:
    why = printable(str(cause).partition("\n")[0][:120]) if path.exists() else "it is missing"
    return TeleopError(f"{path} cannot be read ({why}); {_AGAIN}")
