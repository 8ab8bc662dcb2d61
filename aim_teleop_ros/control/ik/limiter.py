"""How fast the joints go. Every command moves through the limiter, whatever kind of goal it has."""

from collections.abc import Sequence

import numpy as np

from aim_teleop_ros.control.ik.arm_kernel import ARM, GROUP, MAX_JOINTS, World, hold
from aim_teleop_ros.control.ik.limiter_kernel import MAX_DT, SAMPLES, advance
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import vector
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.clearance import Clearance
from aim_teleop_ros.robot.compiled import direct
from aim_teleop_ros.robot.kinematics import Kinematics
from aim_teleop_ros.robot.kinematics_kernel import Array

_advance, _hold = direct(advance), direct(hold)


class Limiter:
    """Holds the reference, which is the commanded joints in `kinematics.q`, and their speeds.

    Fill an arm's record in `arms` and its part of `displacement`, and then call `advance`. That keeps
    the limits on the joints, the tools' speeds, the clearance and the following error. The arguments
    are those of `Solver`. Raises `TeleopError` unless `shared` are the last joints before the arms.
    """

    def __init__(
        self, robot: Robot, obstacles: Sequence[Shape] = (), shared: Sequence[str] = ()
    ) -> None:
        self.kinematics = kinematics = Kinematics(robot)
        self.clearance = clearance = Clearance(robot, obstacles=obstacles)
        self.joints: dict[str, slice] = {}  # each arm's place in `kinematics.q`
        self.joint_names = {arm_id: arm.joints for arm_id, arm in robot.arms.items()}
        self.arms = np.zeros(len(robot.arms), ARM)  # in the order of `joints`
        for record, (arm_id, arm) in zip(self.arms, robot.arms.items(), strict=True):
            first, n = kinematics.index[arm.joints[0]], len(arm.joints)
            tool = kinematics.mount(arm.tool)[1]
            spans = kinematics.bodies["origin"][first + 1 : first + n, :3]
            slides = kinematics.bodies[first : first + n][
                kinematics.bodies["slides"][first : first + n] > 0
            ]
            travel = np.minimum(2.0, np.maximum(-slides["lower"], slides["upper"])).sum()
            record["first"], record["count"], record["tool"] = first, n, tool.p + tool.wxyz
            record["reach"] = np.linalg.norm(spans, axis=1).sum() + vector.norm(tool.p) + travel
            self.joints[arm_id] = slice(first, first + n)
        first = kinematics.index[robot.arm_joints[0]]
        self._all_joints = slice(first, first + len(robot.arm_joints))
        self.groups = self._group(robot, shared)
        self.acceleration = float(robot.profile.limits.joint_acceleration)
        self.speeds, self.displacement = np.zeros((2, len(kinematics.q)))
        self.command_bounds = np.full((len(kinematics.q), 2), (-np.inf, np.inf))
        self.world = World(
            *(self.arms, kinematics.bodies, kinematics.q, kinematics.poses, clearance.capsules),
            *(clearance.pairs, clearance.solids, clearance.ends, clearance.measured_at),
            trial_q=kinematics.q.copy(),
            trial_poses=kinematics.poses.copy(),
            trial_ends=np.zeros((SAMPLES + 1, *clearance.ends.shape)),
        )
        self._scratch = np.zeros((4, len(kinematics.q)))
        self._last_dt, self._top_speeds = MAX_DT, kinematics.bodies["speed"].copy()

    def _group(self, robot: Robot, shared: Sequence[str]) -> Array:
        """Return a group for each arm, or else one group of the `shared` joints and all the arms."""
        arms, count = self.arms, len(shared)
        if not shared:
            arms["group"] = range(len(arms))
            return np.array([(a["first"], a["count"], a["group"], 1) for a in arms], GROUP)
        for arm in robot.arms.values():
            chain = [joint.name for joint in robot.urdf.chains[arm.tool] if joint.moves]
            carriers = chain[: chain.index(arm.joints[0])]
            if carriers[-min(count, MAX_JOINTS) :] != list(shared):
                raise TeleopError(
                    f"{', '.join(shared)} cannot be shared; expected up to {MAX_JOINTS} of the last "
                    f"joints that carry {arm.tool}, in order: {', '.join(carriers) or 'it has none'}"
                )
        first = self.kinematics.index[shared[0]]
        arms["first_shared"], arms["shared"] = first, count
        return np.array([(first, count + len(robot.arm_joints), 0, len(arms))], GROUP)

    def scale_speeds(self, share: float) -> None:
        """From now on, let the joints use that share of their top speeds."""
        self.kinematics.bodies["speed"] = self._top_speeds * share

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
        return self.kinematics.q[self._all_joints].tolist()

    @property
    def at_rest(self) -> bool:
        return not self.speeds.any()

    def advance(self, dt: float) -> None:
        """Move the reference on by `dt` seconds."""
        motion = self.speeds, self.displacement, self.command_bounds, self._scratch
        _advance(self.groups, self.world, *motion, self.acceleration, dt, self._last_dt)
        self._last_dt = dt
