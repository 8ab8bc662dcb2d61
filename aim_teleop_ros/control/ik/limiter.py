"""How fast to go: the one way by which an arm's command moves, whatever kind of goal it has."""

from collections.abc import Sequence

import numpy as np

from aim_teleop_ros.control.ik.arm_kernel import ARM, HOLD
from aim_teleop_ros.control.ik.limiter_kernel import MAX_DT, advance
from aim_teleop_ros.geometry import vector
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.clearance import Clearance
from aim_teleop_ros.robot.compiled import direct
from aim_teleop_ros.robot.kinematics import Kinematics

_advance = direct(advance)


class Limiter:
    """Holds the commanded joints, in `kinematics.q`, and their speeds.

    Fill an arm's record in `arms` and its part of `displacement`, and then `advance`. That keeps
    the joints' positions, speeds and accelerations, the tools' speeds, the clearance and the leash.
    """

    def __init__(self, robot: Robot, obstacles: Sequence[Shape] = ()) -> None:
        self.kinematics = kinematics = Kinematics(robot)
        self.clearance = Clearance(robot, obstacles=obstacles)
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
        self.acceleration = float(robot.profile.limits.joint_acceleration)
        self.speeds = np.zeros_like(kinematics.q)
        self.displacement = np.zeros_like(kinematics.q)
        self.leash_bounds = np.full((len(kinematics.q), 2), (-np.inf, np.inf))
        self._last_dt = MAX_DT
        self._top_speeds = kinematics.bodies["speed"].copy()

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
        """Have that arm forget its goal, and brake."""
        record = self.arms[number]
        record["mode"], record["causes"], record["short_for"], record["pull"] = HOLD, 0, 0.0, 0.0
        record["last_receded"] = record["last_dt"] = 0.0

    def leash(self, arm_id: str, at: Sequence[float] | None, lengths: Sequence[float]) -> None:
        """From now on, take no joint further than its length from `at`. None lifts that."""
        self.leash_bounds[self.joints[arm_id]] = (
            (-np.inf, np.inf)
            if at is None
            else [(q - length, q + length) for q, length in zip(at, lengths, strict=True)]
        )

    def halt(self) -> None:
        """Put every arm at rest where it is, with no braking."""
        self.speeds[:] = 0.0

    def positions(self, arm_id: str) -> list[float]:
        return self.kinematics.q[self.joints[arm_id]].tolist()

    def all_positions(self) -> list[float]:
        """In the order of `robot.arm_joints`."""
        return self.kinematics.q[self._all_joints].tolist()

    @property
    def at_rest(self) -> bool:
        return not self.speeds.any()

    def advance(self, dt: float) -> None:
        """Move on by `dt` seconds. Unless every arm holds, `clearance` must be up to date."""
        kinematics, clearance = self.kinematics, self.clearance
        _advance(
            self.arms,
            kinematics.bodies,
            kinematics.q,
            self.speeds,
            kinematics.poses,
            clearance.capsules,
            clearance.pairs,
            clearance.solids,
            self.displacement,
            self.leash_bounds,
            self.acceleration,
            dt,
            self._last_dt,
        )
        self._last_dt = dt
