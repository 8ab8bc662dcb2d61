"""Turning the targets of all the arms into goals for IK, by the rules of each arm's mode."""

from collections.abc import Mapping

from aim_teleop_ros.control.ik.joint_goal import JointGoal
from aim_teleop_ros.control.ik.limiter import Limiter
from aim_teleop_ros.control.ik.solver import Goal
from aim_teleop_ros.control.planning.travel import Travel
from aim_teleop_ros.control.targeting.joint_following import JointFollowing
from aim_teleop_ros.link.modes import RULES, Input, Mode
from aim_teleop_ros.link.targets import ArmTarget
from aim_teleop_ros.parameters import Parameters


def speed_limits(mode: str, precision: bool, parameters: Parameters) -> tuple[float, float]:
    """Return the tool's limits in `mode`, in m/s and rad/s. Where several apply, the lowest wins."""
    linear = min(parameters.free_linear_speed, getattr(parameters, RULES[mode].linear_speed))
    angular = min(parameters.free_angular_speed, getattr(parameters, RULES[mode].angular_speed))
    if precision:
        linear = min(linear, parameters.precision_linear_speed)
        angular = min(angular, parameters.precision_angular_speed)
    return linear * parameters.speed_scale, angular * parameters.speed_scale


def _linked_limits(
    targets: Mapping[str, ArmTarget], precision: bool, parameters: Parameters
) -> tuple[float, float]:
    limits = [speed_limits(target.mode, precision, parameters) for target in targets.values()]
    scale = parameters.speed_scale
    limits.append((parameters.linked_linear_speed * scale, parameters.linked_angular_speed * scale))
    return min(linear for linear, _ in limits), min(angular for _, angular in limits)


class GoalStage:
    """Passes a hand's pose on, catches up with joint positions, and has `travel` plan a destination."""

    def __init__(self, limiter: Limiter, travel: Travel) -> None:
        self._limiter, self.travel = limiter, travel
        self._joint_following: dict[str, JointFollowing] = {}

    def forget_joint_goals(self) -> None:
        """Have the next joint positions be caught up with gently, as after an engage."""
        self._joint_following = {}

    def step(
        self,
        targets: Mapping[str, ArmTarget],
        precision: bool,
        parameters: Parameters,
        dt: float,
        is_paused: bool,
        is_linked: bool,
    ) -> dict[str, Goal | JointGoal]:
        """Return the goals for the next `dt` seconds, given the `targets` of the arms that follow.

        While it `is_paused` for late joint states there are no goals, but each arm keeps its progress.
        If the pair `is_linked`, both arms keep to the lowest of their limits.
        """
        goals: dict[str, Goal | JointGoal] = {}
        before, self._joint_following, destinations = self._joint_following, {}, {}
        shared = _linked_limits(targets, precision, parameters) if is_linked else None
        for arm_id, target in targets.items():
            kind = RULES[target.mode].input
            limits = shared or speed_limits(target.mode, precision, parameters)
            if kind is Input.DESTINATION:
                destinations[arm_id] = target, limits
            elif kind is Input.JOINT_POSITIONS:
                following = self._joint_following[arm_id] = before.get(arm_id) or JointFollowing()
                if not is_paused:
                    at = self._limiter.positions(arm_id)
                    goals[arm_id] = following.goal(target.joints, at, limits, parameters)
            elif not (is_paused or target.too_far):
                # Along a part's joint the whole pose changes, so IK may favour no part of it.
                mode = Mode.FREE if target.follows_joint else target.mode
                goals[arm_id] = Goal(target.pose, mode, *limits)
        if destinations or self.travel.is_running:
            goals |= self.travel.step(destinations, 0.0 if is_paused else dt, is_linked)
        return goals
