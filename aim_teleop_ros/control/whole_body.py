"""Turns the arms' targets into goals for IK, with the hands linked and the torso driven if they are to be."""

from collections.abc import Mapping

from aim_teleop_ros.control.carried_part import CarriedPart
from aim_teleop_ros.control.drives.arm_drive import ArmDrive
from aim_teleop_ros.control.ik.joint_goal import JointGoal
from aim_teleop_ros.control.ik.limiter import Limiter
from aim_teleop_ros.control.ik.solver import Goal
from aim_teleop_ros.control.planning.travel import Travel
from aim_teleop_ros.control.targeting.goals import GoalStage, speed_limits
from aim_teleop_ros.control.targeting.linking import Link
from aim_teleop_ros.control.torso.torso import Torso
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.link.modes import Mode
from aim_teleop_ros.link.targets import ArmTarget, Targets
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.robot import Robot


class WholeBody:
    """Decides which joints move as one. In each tick, call `link_targets` and then `goals`."""

    def __init__(
        self,
        robot: Robot,
        limiter: Limiter,
        drives: Mapping[str, ArmDrive],
        travel: Travel,
        torso: Torso | None,
        carried: CarriedPart,
    ) -> None:
        self._robot, self._limiter, self._drives = robot, limiter, drives
        self._travel, self._torso, self.stage = travel, torso, GoalStage(limiter, travel)
        self._carried = carried
        self.link: Link | None = None
        self._seed_count = 0  # of both arms, when they were linked
        self._engage: tuple[object, ...] = ()

    @property
    def driven_torso(self) -> Torso | None:
        """The torso while its joints are commanded, and otherwise None."""
        return self._torso if self._torso and self._torso.drive.is_driven else None

    def tools(self) -> dict[str, Pose]:
        """Return each arm's commanded tool pose."""
        kinematics = self._limiter.kinematics
        return {arm_id: kinematics.pose(arm.tool) for arm_id, arm in self._robot.arms.items()}

    def link_targets(
        self, targets: Targets | None, following: dict[str, ArmTarget], dt: float
    ) -> dict[str, ArmTarget]:
        """Return `following`, or in its place the targets of linked hands: for both, or for neither."""
        if not (targets and targets.linked):
            self.link = None
            return following
        seed_count = sum(drive.seed_count for drive in self._drives.values())
        if self.link is None or seed_count != self._seed_count:
            self.link, self._seed_count = Link(self.tools()), seed_count
        engage = targets.owner, targets.engage_count, targets.reset_count
        too_far = {arm_id: target for arm_id, target in following.items() if target.too_far}
        holds = too_far or not following or any(drive.blocked for drive in self._drives.values())
        if holds or engage != self._engage:
            self.link.rebase()
        self._engage = engage
        return too_far if holds else self.link.follow(following, self.tools, dt)

    def goals(
        self,
        targets: Targets | None,
        following: Mapping[str, ArmTarget],
        parameters: Parameters,
        dt: float,
        is_paused: bool,
    ) -> dict[str, Goal | JointGoal]:
        """Return the goals of the next `dt` seconds. `targets` is None unless the operator is followed."""
        limiter, torso, link = self._limiter, self.driven_torso, self.link
        precision = bool(targets and targets.precision)
        goals = self.stage.step(following, precision, parameters, dt, is_paused, link is not None)
        if link and not self._travel.is_running:  # A planned path has its own rules for the part.
            self._carried.follow((link, self._engage))
        else:
            self._carried.let_go()
        if torso:
            if is_paused or any(drive.blocked for drive in self._drives.values()):
                targets = None
            travel = self._travel
            torso.choose_task(targets, goals, travel.torso_goal, travel.is_busy, dt)
        is_active = torso is not None and torso.is_active
        if link or is_active or limiter.is_linked or limiter.moves_torso:
            limiter.regroup(link is not None, is_active and self._idle_arms_rest(goals))
            if limiter.is_linked != (link is not None):
                return {}  # The arms brake until they can do so together, or apart.
        if torso and targets:
            torso.add_idle_goals(goals, speed_limits(Mode.FREE, False, parameters))
        return goals

    def _idle_arms_rest(self, goals: Mapping[str, object]) -> bool:
        """Return whether each tool that has no goal is at rest, so that it has a place to stay."""
        limiter = self._limiter
        idle = (joints for arm_id, joints in limiter.joints.items() if arm_id not in goals)
        return limiter.moves_torso or not any(limiter.speeds[joints].any() for joints in idle)
