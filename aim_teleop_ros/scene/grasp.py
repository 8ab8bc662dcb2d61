"""Decides which parts a gripper holds, from the measured joints and the parts' measured poses."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from aim_teleop_ros.geometry import Pose, Vector, vector
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.scene.fingers import fingers_of
from aim_teleop_ros.scene.model import Outline
from aim_teleop_ros.scene.pinch import Jaws
from aim_teleop_ros.scene.solids import Solids

SQUEEZE = 0.02  # the fraction of the stroke by which pressing fingers miss their command
_STILL = 0.004  # stalled fingers move less than this fraction of the stroke per update
_TOUCHING = 0.0006  # m; a part is pinched if the gaps on its two sides total less than this
_STALLED_ON = 0.005  # m; the same limit for stalled fingers, wider to allow for model errors
_AT_TOOL = 0.03  # m; a part of unknown shape can be gripped this near the tool point
_NEAR_TOOL = 0.15  # m; a part of unknown shape is watched for a lift this near the tool point
_LIFTED = 0.004  # m that a part must rise with the tool
_ALONG = 0.8  # the least cosine between a lifted part's motion and the tool's
_LOOSENED = 0.012  # a grasp ends when the fingers move by this fraction of the stroke
_SLIPPED = 0.008  # a grasp ends when the part moves by this many metres in the gripper
_LAG = 0.6  # s by which a part's pose may be older than the joints


class _Hold(NamedTuple):
    opening: float
    in_tool: Vector  # the part's origin


class Grasp:
    """The parts that one gripper holds.

    A hold begins when the fingers pinch a part from both sides or stall on it, or when the part
    rises with the tool. It ends when the fingers open or close, or the part leaves the hand.
    A part's pose may lag behind the joints without ending it.

    Args:
        robot: The robot.
        arm_id: The arm. One with no gripper never holds anything.
        parts: The parts whose shapes are known.
    """

    def __init__(self, robot: Robot, arm_id: str, parts: Sequence[Outline]) -> None:
        self._urdf, self._arm = robot.urdf, robot.arms[arm_id]
        fingers = fingers_of(robot, arm_id) if parts else None
        self._jaws = Jaws(robot, arm_id, fingers) if fingers else None
        self._solids = {part.name: Solids(part.solids) for part in parts} if fingers else {}
        self._jointed = {part.name for part in parts if part.joint}
        self._opening = math.inf
        self._tools: deque[tuple[float, Pose]] = deque()  # recent tool poses, with their times
        self._lowest: dict[str, tuple[Vector, Vector]] = {}  # part and tool positions before a lift
        self._holds: dict[str, _Hold] = {}
        self.is_stalled = False  # whether the fingers rest further open than they are asked to be
        self.near: list[str] = []  # the parts that are held, or within reach of the fingers
        self.in_doubt: set[str] = set()  # parts that have slipped, unless their poses are late

    @property
    def held(self) -> tuple[str, ...]:
        """The names of the held parts, in the order in which they were gripped."""
        return tuple(self._holds)

    def _reach(self, name: str) -> float:
        """Return the largest distance, in metres, from the tool point at which a part can be held."""
        solids = self._solids.get(name)
        return self._jaws.reach + solids.radius if self._jaws and solids else _NEAR_TOOL

    def update(
        self,
        now: float,
        joints: Mapping[str, float],
        poses: Mapping[str, Pose],
        asked: float | None = None,
    ) -> None:
        """Take in a measurement. Call this 10 to 30 times a second.

        Args:
            now: The time, in seconds.
            joints: The robot's measured joints.
            poses: The parts' poses in the world. A held part that is left out stays held.
            asked: The commanded grip, if it is known, by which stalled fingers are recognised.
        """
        if (gripper := self._arm.gripper) is None:
            return
        before, self._opening = self._opening, gripper.grip(joints[gripper.joints[0]])
        is_steady = abs(self._opening - before) < _STILL
        is_stalled = is_steady and asked is not None and self._opening > asked + SQUEEZE
        self.is_stalled = is_stalled
        tool = self._urdf.pose_of(self._arm.tool, joints)
        self._tools.append((now, tool))
        while not 0.0 <= now - self._tools[0][0] <= _LAG:
            self._tools.popleft()

        self._holds = {
            n: hold for n, hold in self._holds.items() if self._lasts(hold, poses.get(n))
        }
        self.in_doubt = {
            name
            for name, hold in self._holds.items()
            if name in poses and math.dist(poses[name].p, tool.apply(hold.in_tool)) > _SLIPPED
        }
        lowest, self._lowest = self._lowest if is_steady else {}, {}
        unheld = (name for name in poses if name not in self._holds)
        free = [name for name in unheld if poses[name].distance_to(tool) < self._reach(name)]
        self.near = [*self._holds, *free]
        for name in free:
            tool_from_part = tool.inverse() @ poses[name]
            is_gripped = self._is_gripped(name, joints, tool_from_part, is_stalled)
            may_rise = name not in self._jointed  # A button follows a fingertip up by itself.
            if is_gripped or (
                may_rise and self._has_risen(name, poses[name], tool, lowest.get(name))
            ):
                self._holds[name] = _Hold(self._opening, tool_from_part.p)

    def _lasts(self, hold: _Hold, part: Pose | None) -> bool:
        if abs(self._opening - hold.opening) > _LOOSENED:
            return False
        places = [tool.apply(hold.in_tool) for _, tool in self._tools]
        return part is None or any(
            math.dist(part.p, place) < _SLIPPED + math.dist(place, following)
            for place, following in zip(places, [*places[1:], places[-1]], strict=True)
        )

    def _is_gripped(
        self, name: str, joints: Mapping[str, float], tool_from_part: Pose, is_stalled: bool
    ) -> bool:
        if self._jaws is None or name not in self._solids:
            return is_stalled and vector.norm(tool_from_part.p) < _AT_TOOL
        room = sum(self._jaws.gaps(joints, self._solids[name], tool_from_part))
        return room < (_STALLED_ON if is_stalled else _TOUCHING)

    def _has_risen(
        self, name: str, part: Pose, tool: Pose, before: tuple[Vector, Vector] | None
    ) -> bool:
        """Return whether the part has been lifted with the tool. A pushed part does not rise."""
        part_was, tool_was = before or (part.p, tool.p)
        moved, led = vector.subtract(part.p, part_was), vector.subtract(tool.p, tool_was)
        if moved[2] > _LIFTED:
            lengths = vector.norm(moved) * vector.norm(led)
            return led[2] > _LIFTED and vector.dot(moved, led) > _ALONG * lengths
        # The lift is measured from where the tool was lowest.
        self._lowest[name] = (part_was, tool_was) if led[2] > 0.0 else (part.p, tool.p)
        return False
