"""The drive samples that ee_state gives to `tune` and to a policy. docs/drives.md lists the fields."""

from collections.abc import Mapping, Sequence

from aim_teleop_ros.control.drives.arm_drive import ArmDrive
from aim_teleop_ros.control.drives.load_kernel import GRAVITY
from aim_teleop_ros.control.state.joint_feed import JointFeed
from aim_teleop_ros.link.answers import Drives, DriveSample
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.kinematics import Kinematics
from aim_teleop_ros.robot.masses import lumps, weight_moments


class Samples:
    def __init__(
        self, robot: Robot, kinematics: Kinematics, feed: JointFeed, arms: Mapping[str, ArmDrive]
    ) -> None:
        self._robot, self._kinematics, self._feed, self._arms = robot, kinematics, feed, arms
        self._lumps = lumps(robot, kinematics)
        self._clock, self._now, self._time_scale = 0.0, 0.0, 1.0
        self.sent: Sequence[float] | None = (
            None  # in the latest tick, from `robot.commanded_joints` on
        )

    def ticked(self, now: float, dt: float, time_scale: float) -> None:
        self._clock += dt
        self._now, self._time_scale, self.sent = now, time_scale, None

    def latest(self) -> Drives | None:
        """Return each arm's latest sample, or None while no command is being sent."""
        if self.sent is None:
            return None
        sent, answer = dict(zip(self._robot.commanded_joints, self.sent, strict=False)), {}
        for arm_id, drive in self._arms.items():
            names = self._robot.arms[arm_id].joints
            age = (self._now - self._feed.times[names[0]]) * self._time_scale
            moments = weight_moments(self._kinematics, self._lumps, names)
            answer[arm_id] = sample = DriveSample(
                sent_at=round(self._clock, 5),
                sent=[round(sent[name], 6) for name in names],
                measured_at=round(self._clock - age, 5),
                measured=[round(each, 6) for each in drive.measured()],
                gravity=[round(GRAVITY * each, 4) for each in moments],
            )
            if gripper := self._robot.arms[arm_id].gripper:
                sample.grip = round(gripper.grip(self._feed.positions[gripper.joints[0]]), 4)
                sample.stroke = tuple(round(x, 6) for x in self._robot.stroke(arm_id) or ())
        return answer
