"""The arms' drives, once they are known: compensation, trim and contact, as the last stage uses them."""

from collections.abc import Mapping

import numpy as np

from aim_teleop_ros.control.arm_drive import ArmDrive
from aim_teleop_ros.control.drives.compensation import Compensation
from aim_teleop_ros.control.drives.contact import Contact
from aim_teleop_ros.control.drives.model import DriveModel
from aim_teleop_ros.control.drives.trim import Trim
from aim_teleop_ros.control.limiter import Limiter
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.robot import Robot


class KnownDrives:
    """Each tick is `watch` if there is news of the robot, `bound` for some goals, and then `step`."""

    def __init__(
        self, robot: Robot, limiter: Limiter, arms: Mapping[str, ArmDrive], model: DriveModel
    ) -> None:
        self._robot, self._limiter, self._arms, self.model = robot, limiter, arms, model
        self.compensation = compensation = Compensation(robot, limiter, model)
        self._numbers = {arm_id: number for number, arm_id in enumerate(limiter.joints)}
        self._trims, self._contacts = {}, {}
        for arm_id, joints in limiter.joints.items():
            own = compensation.joints[joints], compensation.arms[self._numbers[arm_id]], model.lag
            self._trims[arm_id], self._contacts[arm_id] = Trim(*own), Contact(*own)
            self.restart(arm_id)
        self._bounded: set[str] = set()  # in this tick
        self._were_bounded: set[str] = set()  # in the one before

    def restart(self, arm_id: str) -> None:
        """That arm's reference has been seeded."""
        self.compensation.restart(self._numbers[arm_id])
        self._trims[arm_id].restart()
        self._contacts[arm_id].restart(np.array(self._limiter.positions(arm_id)))

    def give_up_lead(self) -> None:
        """Commands pause at once. The arms go on to the last one, so that is now the reference."""
        if self.compensation.leads:
            places = self._limiter.kinematics.q + self.compensation.joints["lead"]
            for arm_id, joints in self._limiter.joints.items():
                self._limiter.seed(arm_id, places[joints].tolist())
                self.restart(arm_id)

    def watch(self, dt: float, parameters: Parameters, frozen: bool) -> None:
        """Take in joints that were measured `dt` seconds after the last."""
        for arm_id, arm in self._arms.items():
            measured, trim = np.array(arm.last_measured), self._trims[arm_id]
            contact = self._contacts[arm_id]
            contact.hear(measured, dt)
            if frozen:
                continue
            holds, is_due = arm.holds_something, trim.is_due(dt)
            if holds != trim.holds or is_due:
                tool = self._limiter.kinematics.pose(self._robot.arms[arm_id].tool)
                trim.grip(holds, tool.p[2])
                if is_due:
                    trim.look(measured, tool.p[2], parameters.max_payload, contact.is_wary)

    def bound(self, arm_id: str, goal: Pose, parameters: Parameters, dt: float) -> Pose:
        """`goal`, or as near to it as the tool may press."""
        if not (self.model.stiffness and parameters.contact_force):
            return goal
        tool = self._limiter.kinematics.pose(self._robot.arms[arm_id].tool)
        unweighed = parameters.max_payload if self._trims[arm_id].is_unweighed else 0.0
        contact = self._contacts[arm_id]
        goal = contact.bound(tool, goal, parameters.contact_force, unweighed, dt)
        self._arms[arm_id].contact = contact.words
        self._bounded.add(arm_id)
        return goal

    def keep_contact(self, arm_id: str) -> None:
        """In place of `bound`, while that arm waits for its joint states."""
        self._bounded.add(arm_id)

    def step(self, dt: float, frozen: bool) -> None:
        """After the limiter's. While `frozen`, a command that has come to rest stays as it is."""
        if self._bounded or self._were_bounded:
            for arm_id in self._were_bounded - self._bounded:
                self._contacts[arm_id].let_go()
                self._arms[arm_id].contact = ""
            self._were_bounded, self._bounded = self._bounded, set()
        if not (frozen and self.compensation.at_rest and self._limiter.at_rest):
            self.compensation.step(dt)
