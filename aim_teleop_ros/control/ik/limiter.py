"""How fast the joints go. Every command moves through the limiter, whatever kind of goal it has."""

from collections.abc import Sequence

import numpy as np

from aim_teleop_ros.control.ik.arm_kernel import GROUP, World, hold
from aim_teleop_ros.control.ik.limiter_kernel import MAX_DT, advance, can_brake
from aim_teleop_ros.control.ik.path_kernel import SAMPLES
from aim_teleop_ros.control.ik.records import arm_records, torso_record
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.clearance import Clearance
from aim_teleop_ros.robot.compiled import direct
from aim_teleop_ros.robot.kinematics import Kinematics
from aim_teleop_ros.robot.kinematics_kernel import Array

_advance, _can_brake, _hold = direct(advance), direct(can_brake), direct(hold)


class Limiter:
    """Holds the reference, which is the commanded joints in `kinematics.q`, and their speeds.

    Fill an arm's record in `arms` and its part of `displacement`, and then call `advance`. That keeps
    the limits on the joints, the tools' speeds, the clearance and the following error. The arguments
    are those of `Solver`.
    """

    def __init__(self, robot: Robot, obstacles: Sequence[Shape] = ()) -> None:
        self.kinematics = kinematics = Kinematics(robot)
        self.clearance = clearance = Clearance(
            robot, obstacles=obstacles, may_hold=len(robot.arms) > 1
        )
        self.joint_names = {arm_id: arm.joints for arm_id, arm in robot.arms.items()}
        self.arms, torso = arm_records(robot, kinematics), torso_record(robot, kinematics)
        places = self.arms[["first", "count"]].tolist()
        self.joints = {  # each arm's place in `kinematics.q`, in the order of `arms`
            arm_id: slice(first, first + count)
            for arm_id, (first, count) in zip(robot.arms, places, strict=True)
        }
        first, count, shared = places[0][0], len(robot.arm_joints), len(robot.torso_joints)
        self.arm_joints, self.torso_joints = (
            slice(first, first + count),
            slice(first - shared, first),
        )
        self._apart = np.array([(*place, n, 1) for n, place in enumerate(places)], GROUP)
        self._together = np.array([(first, count, 0, len(places))], GROUP)
        self._whole = np.array([(first - shared, shared + count, 0, len(places))], GROUP)
        self.groups = self._apart  # each of which brakes as one
        self.arms["group"], self.arms["first_shared"] = range(len(places)), first - shared
        self.is_linked = self.moves_torso = False
        self.acceleration = float(robot.profile.limits.joint_acceleration)
        # `extra_speeds` are added to those along the displacement, in the next step only.
        self.speeds, self.displacement, self.extra_speeds = np.zeros((3, len(kinematics.q)))
        self.command_bounds = np.full((len(kinematics.q), 2), (-np.inf, np.inf))
        self.world = World(
            *(self.arms, kinematics.bodies, kinematics.q, kinematics.poses, clearance.all_capsules),
            *(clearance.pairs, clearance.solids, clearance.all_ends, clearance.measured_at, torso),
            trial_q=kinematics.q.copy(),
            trial_poses=kinematics.poses.copy(),
            trial_ends=np.zeros((SAMPLES + 1, *clearance.all_ends.shape)),
        )
        self._scratch = np.zeros((4, len(kinematics.q)))
        self._last_dt, self._top_speeds = MAX_DT, kinematics.bodies["speed"].copy()
        self._top_torso = torso[0].copy()
        _can_brake(self.groups, self.world, self.speeds, self._scratch[3], self.acceleration)

    def regroup(self, is_linked: bool, moves_torso: bool) -> None:
        """Have the arms, or the torso and the arms, move and brake as one from now on, or cease to.

        Nothing changes while the joints could not brake safely in their new groups. The torso leaves its
        group only at rest.
        """
        moves_torso |= self.moves_torso and bool(self.speeds[self.torso_joints].any())
        if (is_linked, moves_torso) == (self.is_linked, self.moves_torso):
            return
        groups = self._whole if moves_torso else self._together if is_linked else self._apart
        before = self.groups
        self._enter(groups)
        if self.at_rest or _can_brake(
            groups, self.world, self.speeds, self._scratch[3], self.acceleration
        ):
            self.is_linked, self.moves_torso = is_linked, moves_torso
        else:
            self._enter(before)

    def _enter(self, groups: Array) -> None:
        self.groups, self._scratch[:] = groups, 0.0
        self.arms["group"] = range(len(groups))
        self.arms["shared"] = self.arm_joints.start - groups[0]["first"]

    @staticmethod
    def is_in_hand(capsules: Array, arms: Array) -> Array:
        """Return which `capsules` are on the last three bodies of `arms`, which may touch a held part."""
        wrists = (arms["first"] + arms["count"])[:, None] - [1, 2, 3]
        return np.isin(capsules["body"], wrists) & (capsules["arm"] >= 0)

    def scale_speeds(self, share: float) -> None:
        """From now on, let the joints and the torso use that share of their top speeds."""
        self.kinematics.bodies["speed"] = self._top_speeds * share
        for name in ("linear_speed", "angular_speed"):
            self.world.torso[name] = self._top_torso[name] * share

    def seed(self, arm_id: str, positions: list[float]) -> None:
        """Put an arm at rest at `positions`."""
        self.kinematics.q[self.joints[arm_id]] = positions
        self.speeds[self.joints[arm_id]] = 0.0
        self.kinematics.update()
        self.hold(list(self.joints).index(arm_id))

    def hold(self, number: int) -> None:
        """Make the arm with that `number` forget its goal, so that it brakes."""
        _hold(self.arms, number)

    def bound_command(self, arm_id: str, at: Sequence[float] | None, most: Sequence[float]) -> None:
        """From now on, keep each of an arm's joints within its `most` of `at`. None lifts the bound."""
        self.command_bounds[self.joints[arm_id]] = (
            (-np.inf, np.inf)
            if at is None
            else [(q - error, q + error) for q, error in zip(at, most, strict=True)]
        )

    def halt(self) -> None:
        """Put every arm at rest where it is, with no braking."""
        self.speeds[:] = 0.0

    def positions(self, arm_id: str) -> list[float]:
        return self.kinematics.q[self.joints[arm_id]].tolist()

    def all_positions(self) -> list[float]:
        """Return the reference of each of `robot.arm_joints`."""
        return self.kinematics.q[self.arm_joints].tolist()

    @property
    def at_rest(self) -> bool:
        return not self.speeds.any()

    def advance(self, dt: float) -> None:
        """Move the reference on by `dt` seconds."""
        paced = self._together if self.is_linked else self._apart
        motion = (
            self.speeds,
            self.displacement,
            self.extra_speeds,
            self.command_bounds,
            self._scratch,
        )
        _advance(paced, self.groups, self.world, *motion, self.acceleration, dt, self._last_dt)
        self._last_dt = dt
