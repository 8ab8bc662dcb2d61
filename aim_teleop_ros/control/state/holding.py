"""Keeping each gripper's `Grasp` up to date, with few lookups of the parts' poses."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence

from aim_teleop_ros.control.state.frames import Frames
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.link.fields import Refusal
from aim_teleop_ros.scene.fixtures import Fixture
from aim_teleop_ros.scene.grasp import Grasp
from aim_teleop_ros.scene.model import Outline

WIDE_OPEN = 0.98  # A gripper that is asked to be further open than this grips nothing.
_PERIOD = 0.1  # s between two updates, since one costs more than the rest of a tick
_IN_TURN = 8  # parts that one update looks up, besides those that were last seen near a tool


class Holding:
    """Tracks which parts, or moving frames with fixtures, each gripper holds.

    Args:
        frames: Finds the parts.
        parts: The parts whose shapes are known.
        fixtures: The fixtures.
        joints: The robot's measured joints, which the caller keeps up to date.
        asked: Returns an arm's commanded grip.
    """

    def __init__(
        self,
        frames: Frames,
        parts: Sequence[Outline],
        fixtures: Sequence[Fixture],
        joints: Mapping[str, float],
        asked: Callable[[str], float],
    ) -> None:
        self._frames, self._joints, self._asked = frames, joints, asked
        self._grasps = {arm_id: Grasp(frames.robot, arm_id, parts) for arm_id in frames.robot.arms}
        self._parts = {part.name for part in parts}
        self._jointed = {part.name: part for part in parts if part.joint}
        names = [part.name for part in parts] + [each.frame for each in fixtures]
        self._names = [name for name in dict.fromkeys(names) if name not in frames.robot.urdf.links]
        self._turns = itertools.cycle(self._names)
        self._now, self._due = 0.0, dict.fromkeys(self._grasps, -math.inf)

    def held(self, arm_id: str) -> tuple[str, ...]:
        """Return the frames of the parts that the arm holds."""
        return self._grasps[arm_id].held

    def held_on_joint(self, arm_id: str) -> Outline | None:
        """Return the part that the arm holds, if that part is on a joint."""
        names = self.held(arm_id) if self._jointed else ()
        return self._jointed.get(names[0]) if names else None

    def hear_joints(self, now: float) -> None:
        """Update the first gripper that is due. Call this whenever new joint states have come."""
        self._now = now
        for arm_id, due in self._due.items():
            if now >= due and self._may_hold(arm_id):
                in_turn = itertools.islice(self._turns, _IN_TURN)
                self._update(arm_id, self._look_up([*self._grasps[arm_id].near, *in_turn]))
                return

    def refresh(self, arm_id: str) -> tuple[str, ...]:
        """Update one gripper at once, against every part, and return what it holds."""
        if self._may_hold(arm_id):
            self._update(arm_id, self._look_up(self._names))
        return self.held(arm_id)

    def _may_hold(self, arm_id: str) -> bool:
        return bool(self._names and (self._asked(arm_id) < WIDE_OPEN or self.held(arm_id)))

    def _update(self, arm_id: str, poses: dict[str, Pose]) -> None:
        self._grasps[arm_id].update(self._now, self._joints, poses, self._asked(arm_id))
        self._due[arm_id] = self._now + _PERIOD

    def _look_up(self, names: Sequence[str]) -> dict[str, Pose]:
        poses = {}
        for name in dict.fromkeys(names):
            try:
                if name in self._parts or self._frames.attachment(name).stamp:
                    poses[name] = self._frames.world_from(name)
            except Refusal:
                continue
        return poses
