"""Reading an episode's bag as evenly spaced frames, placing each message by its stamp."""

import itertools
import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from aim_teleop_ros.bags import jpeg, topics
from aim_teleop_ros.bags.parts import PartsOnTf
from aim_teleop_ros.bags.reading import Bag
from aim_teleop_ros.episodes.collection import Collection
from aim_teleop_ros.episodes.edits import Episode, Trim
from aim_teleop_ros.episodes.notes import Notes
from aim_teleop_ros.episodes.upgrading import is_simulated_picture
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry.messages import stamp_of
from aim_teleop_ros.link.terms import Driver
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.scene.cameras import RATE
from aim_teleop_ros.scene.model import Scene
from aim_teleop_ros.scene.state import SceneState

_DRAWING = 0.5  # s that a drawn picture may trail the state that it shows
_LATENCY = (-0.05, 1.0)  # s from a real picture's stamp to its arrival, if its clock is the stack's
_Samples = list[tuple[float, Any]]


@dataclass(frozen=True)
class EpisodeData:
    """An episode's data, with one entry for each frame. `reference` has one more, for the last action."""

    path: Path
    notes: Notes
    times: np.ndarray  # s, on the stamps' clock
    joints: dict[str, np.ndarray]  # measured
    reference: dict[str, np.ndarray]  # with the torso's joints if it was driven at any time
    modes: list[Sequence[str]]  # by arm
    drivers: list[str]
    parts: list[SceneState]
    images: dict[str, np.ndarray]  # by camera: which of its messages each frame shows
    stale: dict[str, np.ndarray]  # by camera: whether each frame repeats a picture for lack of one
    forces: np.ndarray  # N, with a column for each arm; it has none if control had no estimate
    follows_policy: bool = False  # whether a policy drove in frames that are trimmed off the start

    def __len__(self) -> int:
        return len(self.times)

    @property
    def late_images(self) -> int:
        """The number of stale frames of the worst camera."""
        return max((int(each.sum()) for each in self.stale.values()), default=0)

    def trimmed(self, trim: Trim | None) -> "EpisodeData":
        """Return the frames within `trim`. Raises `TeleopError` if there are none."""
        if trim is None:
            return self
        first, last = frames_of(trim).start, min(frames_of(trim).stop, len(self))
        if first >= last:
            raise TeleopError(f"{self.path}: its trim leaves no frame; trim it again with --reset")
        return replace(
            self,
            times=self.times[first:last],
            joints={name: each[first:last] for name, each in self.joints.items()},
            reference={name: each[first : last + 1] for name, each in self.reference.items()},
            modes=self.modes[first:last],
            drivers=self.drivers[first:last],
            parts=self.parts[first:last],
            images={name: each[first:last] for name, each in self.images.items()},
            stale={name: each[first:last] for name, each in self.stale.items()},
            forces=self.forces[first:last],
            follows_policy=Driver.POLICY in self.drivers[:first],
        )

    def measured_at(self, frame: int) -> dict[str, float]:
        return {name: float(values[frame]) for name, values in self.joints.items()}

    def asked_at(self, frame: int) -> dict[str, float]:
        """Return the commanded joints at `frame`. Joints with no command have their measured values."""
        asked = {name: float(values[frame]) for name, values in self.reference.items()}
        return self.measured_at(min(frame, len(self) - 1)) | asked

    def interventions(self) -> list[bool]:
        """Return, for each frame, whether a person or a script drives after a policy has driven."""
        first = self.drivers.index(Driver.POLICY) if Driver.POLICY in self.drivers else len(self)
        first = -1 if self.follows_policy else first
        correctors = Driver.PERSON, Driver.SCRIPT
        return [n > first and each in correctors for n, each in enumerate(self.drivers)]

    def stored_pictures(self) -> Iterator[tuple[str, bytes, int]]:
        """Yield in order each picture's camera, its bytes, and the number of frames that show it."""
        heard, shown = (
            Counter[str](),
            {name: Counter(it.tolist()) for name, it in self.images.items()},
        )
        for channel, _, data in Bag(self.path).messages():
            if (name := topics.camera_of(channel.topic)) in self.images:
                if frames := shown[name][heard[name]]:
                    yield name, channel.decode(data).data.tobytes(), frames
                heard[name] += 1

    def pictures(self) -> Iterator[tuple[str, np.ndarray]]:
        """Yield each camera's name and pictures in frame order. Across a gap, the last picture repeats."""
        for name, data, frames in self.stored_pictures():
            yield from itertools.repeat((name, self._decoded(name, data)), frames)

    def _decoded(self, camera: str, data: bytes) -> np.ndarray:
        try:
            return jpeg.decode(data)
        except OSError as error:
            raise TeleopError(
                f"{self.path}: a picture from camera {camera} is corrupt ({error}); drop that episode"
            ) from None


def frames_of(trim: Trim) -> range:
    return range(round(trim.start * RATE), round(trim.end * RATE))


def _stamps(samples: _Samples) -> np.ndarray:
    return np.maximum.accumulate([stamp for stamp, _ in samples])


def _nearest(samples: _Samples, times: np.ndarray) -> np.ndarray:
    stamps = _stamps(samples)
    return np.searchsorted((stamps[1:] + stamps[:-1]) / 2, times)


def _shown(pictures: _Samples, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the number of the message that each frame shows, and whether that picture is stale.

    It is the nearest picture, unless that one is from over half a frame later: a slow camera must
    not show a policy the future.
    """
    stamps = _stamps(pictures)
    latest = np.searchsorted(stamps, times + 0.5 / RATE + 1e-6, "right") - 1
    chosen = np.minimum(_nearest(pictures, times), latest.clip(0))
    period = np.median(np.diff(stamps)) if len(stamps) > 1 else 0.0
    stale = np.abs(stamps[chosen] - times) > max(1 / RATE, period) + 0.25 / RATE
    return np.array([number for _, number in pictures])[chosen], stale


def _on_our_clock(pictures: _Samples, arrivals: Sequence[int], clock: _Samples) -> _Samples:
    """Place a real camera's pictures by their arrival, if its stamps are unset or on another clock.

    `clock` has the stamp and the arrival of each reference.
    """
    arrived = np.interp(arrivals, [time for _, time in clock], _stamps(clock))
    if _LATENCY[0] <= np.median(arrived - _stamps(pictures)) <= _LATENCY[1]:
        return pictures
    return [(stamp, number) for stamp, (_, number) in zip(arrived, pictures, strict=True)]


def _resampled(samples: dict[str, _Samples], times: np.ndarray) -> dict[str, np.ndarray]:
    return {n: np.interp(times, _stamps(each), [q for _, q in each]) for n, each in samples.items()}


def _reference_at(
    times: np.ndarray, asked: dict[str, _Samples], measured: dict[str, _Samples], robot: Robot
) -> dict[str, np.ndarray]:
    """Resample the reference. While the torso was not driven, its measured joints stand in for it."""
    reference, every = _resampled(asked, times), asked[robot.arm_joints[0]]
    nearest = np.array([stamp for stamp, _ in every])[_nearest(every, times)]
    torso = {name: measured[name] for name in robot.torso_joints if name in asked}
    for name, positions in _resampled(torso, times).items():
        was_driven = np.isin(nearest, [stamp for stamp, _ in asked[name]])
        reference[name] = np.where(was_driven, reference[name], positions)
    return reference


def read_edited(episode: Episode, robot: Robot, scene: Scene) -> EpisodeData:
    """Return the data that is used of an episode: its trimmed frames, with its edited notes."""
    return read_episode(episode.path, robot, scene, episode.notes).trimmed(episode.edit.trim)


def read_episode(path: Path, robot: Robot, scene: Scene, notes: Notes | None = None) -> EpisodeData:
    """Return all of an episode. Raises `TeleopError` if its bag is unreadable or lacks a needed topic."""
    notes, bag = notes or Collection(path.parent).notes(path), Bag(path)
    counts, arrivals, clock = Counter[str](), defaultdict[str, list[int]](list), _Samples()
    prefix = os.path.join(notes.namespace, "")
    finder, poses, drives = PartsOnTf(scene.part_names, prefix), dict[float, Any](), _Samples()
    measured, asked, images = (defaultdict[str, _Samples](list) for _ in range(3))
    forces = _Samples()
    by_topic = {f"/{prefix}joint_states": measured, f"/{prefix}teleop/reference": asked}
    for channel, time, data in bag.messages():
        if channel.type == topics.TF:
            if (stamp := finder.hear(data, channel.topic == "/tf_static")) is not None:
                poses[stamp] = finder.poses()  # Each part may have a message of its own.
        elif name := topics.camera_of(channel.topic):
            message = channel.decode(data)
            is_simulated = notes.has_stray_drawings and is_simulated_picture(message, name)
            if not is_simulated and jpeg.size_of(message.data.tobytes()):
                images[name].append((stamp_of(message), counts[name]))
                arrivals[name].append(time)
            counts[name] += 1
        elif (joints := by_topic.get(channel.topic)) is not None:
            stamp = stamp_of(message := channel.decode(data))
            for name, position in zip(message.name, message.position.tolist(), strict=False):
                if name in robot.home and math.isfinite(position):
                    joints[name].append((stamp, position))
            if joints is asked:
                drives.append((stamp, (message.mode, message.driver)))
                clock.append((stamp, time))
                forces += [(stamp, message.force)] * (len(message.force) == len(robot.arms))
    if bag.notes:
        raise TeleopError(f"{bag.notes[0]}; drop that episode")
    if robot.arm_joints[0] not in asked or not measured.keys() >= {*robot.needed_joints}:
        raise TeleopError(f"{path}: lacks the robot's joints; drop that episode")
    if notes.pictures == "real":
        if not images:
            raise TeleopError(f"{path}: lacks its pictures; drop that episode")
        images |= {name: _on_our_clock(images[name], arrivals[name], clock) for name in images}

    spans = [_stamps(each) for each in (drives, measured[robot.arm_joints[0]])]
    first, last = max(each[0] for each in spans), min(each[-1] for each in spans)
    drawn = min((each[-1][0] for each in images.values()), default=last)
    # The last pictures may still have been rendering when the episode ended.
    if notes.pictures == "drawn" and last - drawn < _DRAWING:
        last = min(last, drawn + 1 / RATE)
    if (count := int((last - first) * RATE + 1e-6)) < 1:
        raise TeleopError(
            f"{path}: the joint states are stamped by another clock than the stack's; record with "
            "use_sim_time:=true beside a simulator that has its own"
        )
    edges = first + np.arange(count + 1) / RATE
    times, during = edges[:-1], [drives[n][1] for n in _nearest(drives, edges[1:])]
    places = [each for each in poses.items() if len(each[1]) == len(scene.part_names)]
    places = places or [(first, notes.start_poses)]
    shown = {name: _shown(each, times) for name, each in images.items()}
    return EpisodeData(
        path,
        notes,
        times,
        _resampled(measured, times),
        _reference_at(edges, asked, measured, robot),
        [modes for modes, _ in during],
        [driver for _, driver in during],
        [places[n][1] for n in _nearest(places, times)],
        {name: numbers for name, (numbers, _) in shown.items()},
        {name: stale for name, (_, stale) in shown.items()},
        np.array([forces[n][1] for n in _nearest(forces, times)] if forces else [()] * count),
    )
