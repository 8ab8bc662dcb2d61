"""Decodes a sample of the frames' pictures, and varies them for the detector's training."""

import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

from aim_teleop_ros.training.dataset import Dataset, damaged
from aim_teleop_ros.training.frames import NO_ARM, Frames, Poses
from aim_teleop_ros.training.landmarks import Landmarks
from aim_teleop_ros.training.redrawing import Scenes, redraw
from aim_teleop_ros.visuomotor.model import Crop, cropped
from aim_teleop_ros.visuomotor.networks import HEIGHT, WIDTH, patches_of
from aim_teleop_ros.visuomotor.tools import poses_of

MOST = 20_000  # pictures in memory, from all cameras together, which is 1.1 GiB
_RECORDED = 5  # With labels, one picture in so many comes from the videos.
_TINT, _LIFT = 0.2, 0.3  # of a channel, in the units of `patches_of`
_SHIFT = 2  # pixels


class Sample(NamedTuple):
    """The pictures that the detectors are trained on."""

    rows: np.ndarray  # the frame that each shows, in order
    views: dict[str, np.ndarray]  # by camera
    pixels: np.ndarray | None  # the landmarks in each, by camera, if there are labels


def sample(
    dataset: Dataset,
    frames: Frames,
    crops: Mapping[str, Crop],
    landmarks: Landmarks | None,
    share: float,
    seed: int,
    show: Callable[[float], object],
) -> Sample:
    """Return the pictures of evenly spaced frames, up to a `share` of `MOST`.

    With labels, only one in `_RECORDED` comes from the videos, and the others are drawn again.
    """
    count = max(_RECORDED, round(min(1.0, share) * MOST / len(crops)))
    rows = (
        np.linspace(0, len(frames) - 1, count if landmarks else min(count, len(frames)))
        .round()
        .astype(int)
    )
    views = {camera: np.empty((len(rows), HEIGHT, WIDTH, 3), np.uint8) for camera in crops}
    if not landmarks:
        _decode(dataset, frames, rows, crops, views, show)
        return Sample(rows, views, None)
    recorded = {camera: each[::_RECORDED] for camera, each in views.items()}
    _decode(
        dataset, frames, rows[::_RECORDED], crops, recorded, lambda done: show(done / _RECORDED)
    )
    parts, cameras = frames.parts.at(rows).numbers(), frames.cameras.at(rows).numbers()
    left = np.flatnonzero(np.arange(len(rows)) % _RECORDED)
    scenes = Scenes(frames.joints[rows[left]], parts[left], frames.carriers[rows[left]] != NO_ARM)
    for drawn in redraw(dataset.cell, scenes, crops, seed):
        places, left = np.split(left, [len(drawn.parts)])
        parts[places], cameras[places] = drawn.parts, drawn.cameras
        for camera, each in drawn.views.items():
            views[camera][places] = each
        show(1 - len(left) / len(rows))
    tools = Poses(*frames.states.at(rows)[:2])
    return Sample(
        rows, views, landmarks.pixels(tools, Poses(*poses_of(parts)), Poses(*poses_of(cameras)))
    )


def _decode(
    dataset: Dataset,
    frames: Frames,
    rows: np.ndarray,
    crops: Mapping[str, Crop],
    views: Mapping[str, np.ndarray],
    show: Callable[[float], object],
) -> None:
    """Fill each camera's `views` from the videos of `rows`. Raises `TeleopError` for a bad video."""

    def read(index: int) -> None:
        episode, places = dataset.episodes[index], np.flatnonzero(frames.episode[rows] == index)
        numbers = frames.number[rows[places]]  # In a small dataset, a frame may come several times.
        wanted = set(numbers.tolist())
        for camera, crop in crops.items():
            path, size = episode.videos[camera], dataset.features.sizes[camera]
            try:
                for number, picture in _pictures(path, wanted, len(episode.states), size):
                    views[camera][places[numbers == number]] = cropped(picture, crop)
            except (av.FFmpegError, ValueError, LookupError) as error:
                raise damaged(path, getattr(error, "strerror", error)) from None

    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        for done, _ in enumerate(pool.map(read, range(len(dataset.episodes))), 1):
            show(done / len(dataset.episodes))
    finally:
        pool.shutdown(cancel_futures=True)


def _pictures(
    path: Path, wanted: set[int], length: int, size: tuple[int, int]
) -> Iterator[tuple[int, Image.Image]]:
    """Yield the `wanted` frames and their numbers. Only they and those that they need are decoded."""
    found, convert = 0, VideoReformatter().reformat
    with av.open(str(path), format="mp4") as file:
        codec = (stream := file.streams.video[0]).codec_context
        codec.thread_count = 1
        packets = [each for each in file.demux(stream) if each.size]
        if (len(packets), codec.width, codec.height) != (length, *size):
            raise ValueError(f"it does not hold {length} frames of {size[0]} x {size[1]}")
        keys = np.maximum.accumulate([n * each.is_keyframe for n, each in enumerate(packets)])
        needed = sorted({n for last in wanted for n in range(keys[last], last + 1)})
        numbers = {each.pts: n for n, each in enumerate(packets)}
        for packet in (*(packets[n] for n in needed), None):
            for frame in codec.decode(packet):
                if (number := numbers[frame.pts]) in wanted:
                    found += 1
                    yield number, Image.fromarray(convert(frame, format="rgb24").to_ndarray())
    if found < len(wanted):
        raise ValueError("some of its frames do not decode")


def tinted_patches(views: np.ndarray, chance: np.random.Generator) -> np.ndarray:
    """Return the detector's input for `views`, with a random gain and offset in each colour channel."""
    patches = patches_of(views)
    gain, lift = (
        np.tile(
            chance.uniform(-most, most, (len(views), 1, 1, 3)).astype("f"), patches.shape[-1] // 3
        )
        for most in (_TINT, _LIFT)
    )
    patches *= 1 + gain
    patches += lift
    return patches


def shifted(views: np.ndarray, chance: np.random.Generator) -> np.ndarray:
    """Return each of `views` moved by a few whole pixels. Resampling would blur the fine detail."""
    padded = np.pad(views, ((0, 0), (_SHIFT, _SHIFT), (_SHIFT, _SHIFT), (0, 0)), "edge")
    corners = chance.integers(2 * _SHIFT + 1, size=(len(views), 2))
    return np.stack(
        [v[y : y + HEIGHT, x : x + WIDTH] for v, (y, x) in zip(padded, corners, strict=True)]
    )
