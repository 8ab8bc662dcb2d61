"""Measures lag by cutting an arm's motion into short windows, and fitting a delay in each."""

import math
from bisect import bisect
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from aim_teleop_ros.bags.lag import figures, fit
from aim_teleop_ros.bags.lag.figures import ArmLag, Delays
from aim_teleop_ros.bags.lag.hands import ARMS, LED, SILENCE, HandPaths, Stretch, moment_of
from aim_teleop_ros.bags.lag.places import Places
from aim_teleop_ros.bags.torso import TORSO_DRIVEN
from aim_teleop_ros.geometry import IDENTITY, Pose, quaternion
from aim_teleop_ros.geometry.messages import from_pose_message
from aim_teleop_ros.link.modes import RULES
from aim_teleop_ros.link.terms import Anchoring, State
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.model import TORSO

COMMAND, TOOL = "command", "measured tool"
PERIOD = 0.019  # s; poses that come sooner after the last are not needed
_WINDOW, _SHORTEST = 2.0, 0.5  # s
_RECOVERY = 0.3  # s in which an arm closes a small gap, after engaging or being clamped
_NO_GAP = (0.002, 0.1)  # m from the hand, so many seconds after engaging
_PATIENCE = 1.0  # s for which a window waits for the hand's poses, which a bag may hold later
_FRAME_MOVED = (0.003, 0.01)  # m and rad

# Is told of each window: the arm, COMMAND or TOOL, its start and end as times of arrival, the delay.
Watcher = Callable[[str, str, float, float, float], object]


def is_led(status: Any) -> bool:
    """Return whether the arm with this `status` follows the hand freely, with no limit in its way."""
    return bool(status.following and status.mode in LED and not status.clamped)


@dataclass(slots=True)
class _Engage:
    """One period of tracking. A driven torso's frames count as they stood when it began."""

    places: Places
    drove_torso: bool = False


@dataclass(slots=True)
class _Window:
    engage: _Engage | None
    arrived: float  # of its first poses
    led_since: float
    frames: dict[str, Pose | None]  # where the hand's frame was as it began
    times: list[float] = field(default_factory=list)
    poses: list[Sequence[Pose]] = field(default_factory=list)  # of the command, and of any tool


def _paths(
    window: _Window, stretch: Stretch, world_from_frame: Pose, tool_from_ee: Pose
) -> Iterator[tuple[str, fit.Path, fit.Path]]:
    """Yield the comparable parts of the hand's path and the command's, and then the measured tool's."""
    began, first = stretch.rows[0][0], window.poses[0][0]
    gap = math.dist(world_from_frame.apply(stretch.rows[0][1:]), first.apply(tool_from_ee.p))
    has_no_gap = abs(window.led_since - began) < _NO_GAP[1] and (
        stretch.anchor == Anchoring.ON_ENGAGE or gap < _NO_GAP[0]
    )
    start = max(began, window.led_since) + (0.0 if has_no_gap else _RECOVERY)
    part = slice(bisect(window.times, start - 1e-9), bisect(window.times, stretch.rows[-1][0]))
    times, poses = window.times[part], window.poses[part]
    if not times or times[-1] - times[0] < _SHORTEST:
        return
    axis = poses[0][0].z_axis
    followed = np.outer(axis, axis) if RULES[stretch.mode].across < 1 else np.eye(3)
    hand = stretch.between(times[0] - fit.LONGEST, times[-1] + fit.MOST_AHEAD)
    hand[:, 1:] = hand[:, 1:] @ np.transpose(quaternion.to_matrix(world_from_frame.wxyz)) @ followed
    for name, path in zip((COMMAND, TOOL), zip(*poses, strict=True), strict=False):
        points = [
            each.p if tool_from_ee is IDENTITY else each.apply(tool_from_ee.p) for each in path
        ]
        yield name, hand, np.column_stack([times, points @ followed])


class _Arm:
    def __init__(self) -> None:
        self.delays = {COMMAND: Delays(), TOOL: Delays()}
        self.windows: deque[_Window] = deque()  # that wait to be judged; the last may be growing
        self.is_growing = False
        self.seen = self.led_since = -math.inf


class LagMeter:
    """Measures the lags of one stack. Fill `hands` and `places` as messages come; meters may share them."""

    def __init__(self, hands: HandPaths, places: Places, watcher: Watcher | None = None) -> None:
        self.hands, self._places, self._watcher = hands, places, watcher
        self.world = "world"  # with the stack's prefix, as the poses' frame
        self.robot: Robot | None = None  # Without it, any `ee_frame` is taken to be the tool's.
        self._arms: dict[str, _Arm] = {}
        self._engage: _Engage | None = None

    def add_state(self, state: str, torso_state: str) -> None:
        """Note the stack's state, before adding the poses that go with it."""
        if state != State.TRACKING:
            self._engage = None
            return
        self._engage = self._engage or _Engage(self._places.copy())
        self._engage.drove_torso |= torso_state in TORSO_DRIVEN

    def add_status(self, arrived: float, status: Any) -> None:
        """Add the arms' poses in `status`, a message of /teleop/status that came at the time `arrived`."""
        time, self.world = moment_of(status, arrived), status.header.frame_id
        self.add_state(status.state, status.torso_state)
        for arm in status.arms:
            poses = (arm.commanded, arm.measured) if is_led(arm) else ()
            self.add(arm.id, time, arrived, [from_pose_message(each) for each in poses])

    def add(self, arm_id: str, time: float, arrived: float, poses: Sequence[Pose]) -> None:
        """Add an arm's commanded and measured tool `poses` at `time`. Give none unless the arm `is_led`."""
        if arm_id not in ARMS:
            return
        arm = self._arms.get(arm_id) or self._arms.setdefault(arm_id, _Arm())
        if poses and 0.0 <= time - arm.seen < PERIOD:
            return
        if not (poses and 0.0 < time - arm.seen < SILENCE):
            arm.led_since, arm.is_growing = time, False
        arm.seen = time if poses else -math.inf
        if poses:
            if not arm.is_growing:
                names = {each.frame for each in self.hands.stretches[arm_id]}
                frames = {name: self._find(name, self.world) for name in names}
                arm.windows.append(_Window(self._engage, arrived, arm.led_since, frames))
            window = arm.windows[-1]
            window.times.append(time)
            window.poses.append(poses)
            arm.is_growing = time - window.times[0] < _WINDOW
        while arm.windows and not 0.0 <= time - arm.windows[0].times[-1] < _PATIENCE:
            self._judge(arm_id, arm.windows.popleft())

    def finish(self) -> list[ArmLag]:
        for arm_id, arm in self._arms.items():
            while arm.windows:
                self._judge(arm_id, arm.windows.popleft())
        return [
            ArmLag(arm_id, arm.delays[COMMAND].lag(), arm.delays[TOOL].lag())
            for arm_id, arm in sorted(self._arms.items())
        ]

    def _find(self, frame: str, within: str, places: Places | None = None) -> Pose | None:
        return (places or self._places).find(frame, within, self.world.removesuffix("world"))

    def _is_on_torso(self, frame: str) -> bool:
        name, robot = frame.removeprefix(self.world.removesuffix("world")), self.robot
        return name == TORSO or bool(robot and name in robot.urdf.links and robot.torso_moves(name))

    def _judge(self, arm_id: str, window: _Window) -> None:
        for stretch in self.hands.stretches[arm_id]:
            start = max(stretch.rows[0][0], window.times[0])
            if min(stretch.rows[-1][0], window.times[-1]) - start < _SHORTEST:
                continue
            if isinstance(found := self._geometry(arm_id, window, stretch), str):
                for each in self._arms[arm_id].delays.values():
                    each.unknown = found
                continue
            with np.errstate(
                all="ignore"
            ):  # What is not finite fits nothing, and has its own rule.
                for name, hand, follower in _paths(window, stretch, *found):
                    self._note(arm_id, name, window, follower, fit.delay(hand, follower))

    def _note(
        self, arm_id: str, name: str, window: _Window, path: fit.Path, delay: float | fit.NoDelay
    ) -> None:
        delays, (start, end) = self._arms[arm_id].delays[name], path[[0, -1], 0].tolist()
        if isinstance(delay, float):
            delays.add(delay, end - start)
            if self._watcher:
                shift = window.arrived - window.times[0]
                self._watcher(arm_id, name, start + shift, end + shift, delay)
        elif delay is fit.NoDelay.UNLIKE:
            delays.unknown = figures.UNLIKE
        elif delays.unknown == figures.NEVER_LED:
            delays.unknown = figures.TOO_STILL

    def _geometry(self, arm_id: str, window: _Window, stretch: Stretch) -> tuple[Pose, Pose] | str:
        """Return `world_from_frame` and `tool_from_ee`, or why the hand cannot be compared with the tool."""
        arm = self.robot.arms.get(arm_id) if self.robot else None
        ee = self._find(stretch.ee_frame, arm.tool) if arm and stretch.ee_frame else IDENTITY
        engage = window.engage
        fixed = (
            engage if engage and engage.drove_torso and self._is_on_torso(stretch.frame) else None
        )
        frame = self._find(stretch.frame, self.world, fixed.places if fixed else None)
        if frame is None or ee is None:
            name = stretch.frame if frame is None else stretch.ee_frame
            return f"the bag's tf does not place the frame {name[:60]!r}"
        before = frame if fixed else window.frames.get(stretch.frame) or frame
        if before.distance_to(frame) > _FRAME_MOVED[0] or before.angle_to(frame) > _FRAME_MOVED[1]:
            return f"the frame {stretch.frame[:60]!r} moved under the hand"
        return frame, ee
