"""Keeps a part that linked hands hold clear of the robot's own links."""

import math
from collections.abc import Callable, Hashable

import numpy as np

from aim_teleop_ros.control.ik.limiter import Limiter
from aim_teleop_ros.control.planning.surroundings import Surroundings
from aim_teleop_ros.control.planning.work import spend
from aim_teleop_ros.control.state.holding import Holding
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.robot.kinematics import pose_of_row


class CarriedPart:
    """Puts the held part, with whatever stands on it, among the limiter's capsules.

    `measured_tool` returns an arm's tool pose by its joint states, which are as old as the parts' poses.
    """

    def __init__(
        self,
        limiter: Limiter,
        holding: Holding,
        surroundings: Surroundings,
        measured_tool: Callable[[str], Pose],
    ) -> None:
        self._limiter, self._holding, self._around = limiter, holding, surroundings
        self._measured_tool = measured_tool
        self._attached_for: Hashable = None

    def let_go(self) -> None:
        if self._attached_for is not None:
            self._attached_for = None
            self._limiter.clearance.let_go()

    def follow(self, engage: Hashable) -> None:
        """Attach what the hands hold. It is located afresh for each `engage`, as it may have slipped."""
        held = tuple(map(self._holding.held, self._limiter.joints))
        if (engage, held) == self._attached_for:
            return
        self.let_go()
        self._attached_for = engage, held
        if any(held):
            spend(self._around.look(), math.inf)
        for number, (arm_id, names) in enumerate(zip(self._limiter.joints, held, strict=True)):
            index = self._around.find_held(names)
            if index is not None and not self._around.parts[index].fixed:
                self._attach(number, arm_id, index)
                break

    def _attach(self, number: int, arm_id: str, index: int) -> None:
        limiter, around = self._limiter, self._around
        last_from_tool = pose_of_row(limiter.arms[number]["tool"])
        tool_from_part = self._measured_tool(arm_id).inverse() @ (around.poses[index] or Pose())
        enclosing = around.load(index, last_from_tool @ tool_from_part).capsules
        others = np.flatnonzero(~limiter.is_in_hand(limiter.clearance.capsules, limiter.arms))
        name, last = around.parts[index].name, limiter.joints[arm_id].stop - 1
        limiter.clearance.hold(name, number, last, enclosing, others)
