"""Drive compensation, which turns the limiter's reference into the joint positions that are published."""

import math

import numpy as np

from aim_teleop_ros.control.drives.compensation_kernel import compensate
from aim_teleop_ros.control.drives.load_kernel import GRAVITY
from aim_teleop_ros.control.drives.model import DriveModel
from aim_teleop_ros.control.drives.state_kernel import ARM_STATE, JOINT, REMEMBERED
from aim_teleop_ros.control.ik.limiter import Limiter
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.compiled import direct
from aim_teleop_ros.robot.kinematics_kernel import Array
from aim_teleop_ros.robot.masses import lumps

_compensate = direct(compensate)


class Compensation:
    """Adds feed-forward to the reference.

    Call `step` after each step of the limiter, and `restart` whenever the limiter restarts an arm.
    """

    def __init__(self, robot: Robot, limiter: Limiter, model: DriveModel) -> None:
        self._limiter, self.model = limiter, model
        kinematics = limiter.kinematics
        self.joints: Array = np.zeros(len(kinematics.q), JOINT)
        self.arms: Array = np.zeros(len(robot.arms), ARM_STATE)  # in the order of `limiter.joints`
        if model.stiffness:
            self.joints["compliance"][limiter.arm_joints] = np.reciprocal(model.stiffness)
        self._lumps, self._durations = lumps(robot, kinematics), np.zeros(REMEMBERED)
        self.published, self._slot = kinematics.q.copy(), 0
        self._gravity = GRAVITY if model.sags else 0.0
        self._stall = 0.0  # s by which the robot may be behind its model, as its states were late
        self.at_rest = True  # whether the feed-forward has died away
        self.arms["restarts"] = 1
        self.step(0.0)  # It compiles now, rather than in the first tick.

    def restart(self, number: int) -> None:
        self.arms["restarts"][number], self.at_rest = 1, False
        self.joints["feed_forward"][list(self._limiter.joints.values())[number]] = 0.0

    def step(self, dt: float, lateness: float = 0.0) -> None:
        self._stall = max(lateness, self._stall * math.exp(-dt / self.model.lag))
        self._slot = (self._slot + 1) % REMEMBERED
        self.at_rest = _compensate(
            self._limiter.groups,
            self._limiter.world,
            self._limiter.command_bounds,
            self._lumps,
            self.arms,
            self.joints,
            self._durations,
            self.published,
            self._slot,
            dt,
            self.model.lag,
            self._stall,
            self._gravity,
        )

    def resting_places(self) -> Array:
        """Return where each joint would come to rest if nothing more were published."""
        return self._limiter.kinematics.q + self.joints["feed_forward"]

    @property
    def has_feed_forward(self) -> bool:
        """Whether any arm's command has yet to fall back to its reference."""
        return not self.at_rest and bool(self.joints["feed_forward"].any())
