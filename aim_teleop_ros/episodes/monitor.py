"""Watching an episode's messages for faults that would make it unfit for training."""

import math
import os
import statistics
from collections import deque
from collections.abc import Sequence
from typing import Any

from aim_teleop_ros.bags import jpeg, topics
from aim_teleop_ros.bags.message_types import known_types
from aim_teleop_ros.bags.parts import PartsOnTf
from aim_teleop_ros.bags.topics import Topic
from aim_teleop_ros.bags.torso import TORSO_DRIVEN
from aim_teleop_ros.episodes.notes import Size
from aim_teleop_ros.geometry.messages import stamp_of
from aim_teleop_ros.link.terms import TorsoState
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.scene.model import Scene

LONGEST_GAP = 0.5  # s; a camera is allowed two of its own periods more
_OTHER_CLOCK = "the joint states are stamped by another clock"
_TORSO_STUCK = "the torso did not follow its commands"
_GAPS = "a gap in the {}"
_JOINTS, _REFERENCE, _PARTS = "joint states", "commands", "part poses"
_SILENCES = {
    _JOINTS: "the robot's joint states are not heard; try again once they are",
    _REFERENCE: "control is not commanding the robot; try again once it is",
    _PARTS: "the parts' poses are not heard on tf; try again once they are",
}


class _Stream:
    """The arrival times of one kind of message, and the longest gap that is allowed."""

    def __init__(self, is_camera: bool = False) -> None:
        self.last = -math.inf
        self._periods: deque[float] = deque(maxlen=9 if is_camera else 0)

    @property
    def longest_gap(self) -> float:
        return LONGEST_GAP + 2 * statistics.median_high(self._periods or [0.0])

    def is_flowing(self, now: float) -> bool:
        knows_rate = bool(self._periods) or not self._periods.maxlen
        return knows_rate and now - self.last <= self.longest_gap - LONGEST_GAP / 2

    def beat(self, now: float) -> None:
        if 0.0 < now - self.last < math.inf:
            self._periods.append(now - self.last)
        self.last = now


class Monitor:
    """Holds the latest measurements, and notes each fault between `begin` and `end`.

    Times are the seconds at which messages arrived, so a freeze of the recorder shows as a gap too.

    Args:
        cameras: The cameras that must deliver pictures.
        namespace: The stack's namespace, which prefixes its frames.
        simulated: Whether the parts' poses come at a steady rate. A real tracker may lose sight.
    """

    def __init__(
        self, robot: Robot, scene: Scene, cameras: Sequence[str], namespace: str, simulated: bool
    ) -> None:
        self._robot, self._simulated = robot, simulated
        self.parts = PartsOnTf(scene.part_names, os.path.join(namespace, ""))
        self.joints: dict[str, float] = {}
        self.stamp = 0.0  # of the latest joint state of an arm
        self.driver = ""
        self.drove_torso = False  # at any time since `begin`
        self._torso_state = ""  # in the latest status since then
        self.sizes: dict[str, Size] = {}  # of each camera's first picture since `begin`
        self._streams = {_JOINTS: _Stream(), _REFERENCE: _Stream()}
        self._streams |= {_pictures_of(name): _Stream(is_camera=True) for name in cameras}
        self._heard = dict.fromkeys(robot.needed_joints, -math.inf)
        self._reference_stamp = 0.0
        self._shared: list[str] = []
        self._began: float | None = None
        self._faults: dict[str, tuple[float, str]] = {}  # the worst of each kind, with its size

    @property
    def damage(self) -> tuple[str, ...]:
        """The faults of the latest episode, in words."""
        return tuple(self._faults[kind][1] for kind in self.kinds_of_damage)

    @property
    def kinds_of_damage(self) -> list[str]:
        """The same faults without their figures, which keep changing while a gap lasts."""
        # Whatever stops the joint states stops the rest too, so that gap comes first.
        return sorted(self._faults, key=lambda kind: kind != _GAPS.format(_JOINTS))

    def hear(self, topic: Topic, now: float, data: bytes) -> None:
        if topic.type == topics.TF:
            has_moved = self.parts.hear(data, topic.latched) is not None
            if has_moved and self._simulated and not topic.latched:
                self._streams.setdefault(_PARTS, _Stream())
                self._beat(_PARTS, now)
        elif topic.name.endswith("/joint_states"):
            self._hear_joints(_decoded(topic, data), now)
        elif topic.type == topics.REFERENCE:
            self._hear_reference(_decoded(topic, data), now)
        elif topic.type == topics.STATUS and self.drove_torso:
            self._hear_torso_state(_decoded(topic, data).torso_state, now)
        elif (name := topics.camera_of(topic.name)) and (
            size := jpeg.size_of(_decoded(topic, data).data.tobytes())
        ):
            self.sizes.setdefault(name, size)
            if _pictures_of(name) in self._streams:
                self._beat(_pictures_of(name), now)

    def _hear_joints(self, state: Any, now: float) -> None:
        """Read a joint state. Joints may come in several messages, so the oldest joint sets the age."""
        pairs = zip(state.name, state.position.tolist(), strict=False)
        found = {name: q for name, q in pairs if name in self._robot.home and math.isfinite(q)}
        self.joints |= found
        self._heard |= dict.fromkeys(found.keys() & self._heard.keys(), now)
        if self._robot.arm_joints[0] in found:
            self.stamp = stamp_of(state)
        if self._streams[_JOINTS].last == -math.inf:  # Earlier commands were for an earlier state.
            self._streams[_REFERENCE].last = -math.inf
        self._beat(_JOINTS, min(self._heard.values()))

    def _hear_reference(self, reference: Any, now: float) -> None:
        stamp, last = stamp_of(reference), self._streams[_REFERENCE].last
        if self._began is not None and last > self._began:
            step = stamp - self._reference_stamp
            if (jump := max(-step, step - (now - last))) > LONGEST_GAP:
                words = f"the clock jumped by {step:.1f} s at {now - self._began:.1f} s"
                self._note("a jump of the clock", words, jump)
        self._reference_stamp, self.driver = stamp, reference.driver
        self.drove_torso |= any(name in reference.name for name in self._robot.torso_joints)
        self._beat(_REFERENCE, now)

    def _hear_torso_state(self, state: str, now: float) -> None:
        """Note a torso that stops following, since the actions before that were not carried out."""
        was, self._torso_state = self._torso_state, state
        if self._began is not None and was in TORSO_DRIVEN and state == TorsoState.NOT_FOLLOWING:
            self._note(_TORSO_STUCK, f"{_TORSO_STUCK} at {now - self._began:.1f} s")

    def _beat(self, name: str, now: float) -> None:
        self._check(name, now)
        self._streams[name].beat(now)

    def _check(self, name: str, now: float) -> None:
        if self._began is None:
            return
        stream = self._streams[name]
        since = max(stream.last, self._began)
        if (gap := now - since) > stream.longest_gap:
            words = f"no {name} for {gap:.1f} s, from {since - self._began:.1f} s"
            self._note(_GAPS.format(name), words, gap)

    def _note(self, kind: str, words: str, size: float = 0.0) -> None:
        self._faults[kind] = max(self._faults.get(kind, (0.0, "")), (size, words))

    def check(self, now: float) -> None:
        """Note the streams that have fallen silent. Every message up to `now` must have been heard."""
        for name in self._streams:
            self._check(name, now)

    def set_shared(self, cameras: Sequence[str]) -> None:
        """Record which `cameras` have several publishers, whose pictures would be mixed."""
        self._shared = [f"camera {name} has more than one publisher" for name in cameras]
        for words in self._shared if self._began is not None else ():
            self._note(words, words)

    def forget_scene(self) -> None:
        """Require new messages about the robot and the parts. Call this after a scene reset."""
        self._heard = dict.fromkeys(self._heard, -math.inf)
        for name in self._streams.keys() & {_JOINTS, _REFERENCE, _PARTS}:
            self._streams[name].last = -math.inf

    def why_not_ready(self, now: float) -> str:
        """Return why an episode that began now would be damaged; empty if it would not be."""
        silent = next((name for name, it in self._streams.items() if not it.is_flowing(now)), "")
        if silent:
            cure = "plug it in or start its driver, or set camera_topics:= or cameras:=false"
            return _SILENCES.get(silent, f"there are no {silent}; {cure}")
        if self._shared:
            return f"{self._shared[0]}; end one, or launch with cameras:=external"
        return f"{_OTHER_CLOCK}; synchronise it, or set use_sim_time:=" * self._clocks_differ

    @property
    def _clocks_differ(self) -> bool:
        """Whether the states and the actions are stamped by different clocks. Both must be arriving."""
        return abs(self.stamp - self._reference_stamp) > LONGEST_GAP

    def begin(self, now: float) -> None:
        self._began, self._faults, self.sizes = now, {}, {}
        self.drove_torso, self._torso_state = False, ""
        for stream in self._streams.values():
            stream.last = min(stream.last, now)

    def end(self, now: float) -> None:
        self.check(now)
        if not self._faults and self._clocks_differ:
            self._note(_OTHER_CLOCK, _OTHER_CLOCK)
        self._began = None


def _pictures_of(camera: str) -> str:
    return f"pictures from camera {camera}"


def _decoded(topic: Topic, data: bytes) -> Any:
    return known_types().deserialize_cdr(data, topic.type)
