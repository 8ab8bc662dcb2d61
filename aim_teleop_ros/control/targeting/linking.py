"""Linked hands: turns the hands' targets into two targets that keep the tools' relative pose."""

import math
from collections.abc import Callable, Mapping

from msgspec.structs import replace

from aim_teleop_ros.control.planning.linked_planner import RIGID_WITHIN
from aim_teleop_ros.control.planning.planner import is_near
from aim_teleop_ros.control.targeting.smoothing import share
from aim_teleop_ros.geometry import Pose, quaternion, vector
from aim_teleop_ros.geometry.pose import blended, shifted
from aim_teleop_ros.link.modes import RULES, Input
from aim_teleop_ros.link.targets import ArmTarget

_SMOOTHING = 0.05  # s, in each of two stages; tremor would walk loose things across a tray
_RELIEF = 0.002  # m/s for each newton over the bound
_FASTEST_RELIEF = 0.015  # m/s
_MOST_RELIEF = 0.02  # m; something that still pushes after that is not being squeezed


class Link:
    """Holds the relative pose of the two `tools`, whose poses in the world are given by arm.

    The pair's own frame is at their midpoint, with the world's axes as they were linked.
    """

    def __init__(self, tools: Mapping[str, Pose]) -> None:
        first, second = (tool.p for tool in tools.values())
        pair_from_world = Pose(vector.lerp(first, second, 0.5)).inverse()
        self._pair_from_tool = {arm_id: pair_from_world @ tool for arm_id, tool in tools.items()}
        self._eased = 0.0  # m by which the tools have been moved apart
        self._hands: dict[str, Pose] = {}  # as they began to lead the pair
        self._modes: dict[str, str] = {}  # of those hands
        self._start = self._smoothed = self._goal = Pose()  # of the pair

    def pair(self, poses: Mapping[str, Pose]) -> Pose:
        """Return the mean of the places at which those tool `poses` put the pair."""
        each = [pose @ self._pair_from_tool[arm_id].inverse() for arm_id, pose in poses.items()]
        return blended(each[0], each[-1], 0.5)

    def tools(self, pair: Pose) -> dict[str, Pose]:
        return {arm_id: pair @ offset for arm_id, offset in self._pair_from_tool.items()}

    def rebase(self) -> None:
        """Measure the hands' motion afresh from their next targets, so that the pair does not jump."""
        self._hands = {}

    def follow(
        self, targets: Mapping[str, ArmTarget], tools: Callable[[], Mapping[str, Pose]], dt: float
    ) -> dict[str, ArmTarget]:
        """Return a target for both arms, given the `targets` of those in the packet and the `tools`."""
        destinations = {a: t for a, t in targets.items() if RULES[t.mode].input is not Input.HAND}
        if destinations:
            self.rebase()
            goal = self.pair({arm_id: target.pose for arm_id, target in destinations.items()})
            if not all(
                is_near(self.tools(goal)[a], t.pose, RIGID_WITHIN) for a, t in destinations.items()
            ):
                return destinations  # Their mean is neither's goal, so `travel` is to refuse them.
        else:
            modes = {arm_id: target.mode for arm_id, target in targets.items()}
            if not self._hands or modes != self._modes:
                self._modes = modes
                self._hands = {arm_id: target.pose for arm_id, target in targets.items()}
                self._start = self._smoothed = self._goal = self.pair(tools())
            step = share(_SMOOTHING, dt)
            self._smoothed = blended(self._smoothed, self._moved(targets), step)
            goal = self._goal = blended(self._goal, self._smoothed, step)
        leader = next(iter((destinations or targets).values()))
        other = replace(leader, grip=None, fixture="")
        return {
            arm_id: replace(
                targets.get(arm_id, other),
                id=arm_id,
                pose=pose,
                **{"mode": leader.mode, "goal_id": leader.goal_id} if destinations else {},
            )
            for arm_id, pose in self.tools(goal).items()
        }

    def _moved(self, targets: Mapping[str, ArmTarget]) -> Pose:
        """Return the pair after the hands' mean translation, and their mean rotation about their mean."""
        now, then = [each.pose for each in targets.values()], [self._hands[arm] for arm in targets]
        turns = [
            quaternion.multiply(a.wxyz, quaternion.inverse(b.wxyz))
            for a, b in zip(now, then, strict=True)
        ]
        pivot = self._start.p if len(now) > 1 else self.tools(self._start)[next(iter(targets))].p
        moved = vector.subtract(
            vector.lerp(now[0].p, now[-1].p, 0.5), vector.lerp(then[0].p, then[-1].p, 0.5)
        )
        motion = Pose(vector.add(pivot, moved), quaternion.slerp(turns[0], turns[-1], 0.5))
        return motion @ Pose(pivot).inverse() @ self._start

    def ease(self, squeeze: float, bound: float, dt: float) -> None:
        """Move the tools apart or together for `dt` seconds, if their `squeeze` in newtons is too high."""
        if (excess := abs(squeeze) - bound) <= 0.0:
            return
        step = math.copysign(min(_FASTEST_RELIEF, _RELIEF * excess) * dt, squeeze)
        if abs(self._eased + step) <= _MOST_RELIEF:
            self._eased += step
            for arm_id, offset in self._pair_from_tool.items():
                outward = vector.scale(vector.unit(offset.p), step / 2.0)
                self._pair_from_tool[arm_id] = shifted(offset, outward)
