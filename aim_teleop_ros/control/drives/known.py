"""The compensation and the load estimate of each arm, for a robot whose drives have been tuned."""

from collections.abc import Mapping

import numpy as np

from aim_teleop_ros.control.drives.arm_drive import ArmDrive
from aim_teleop_ros.control.drives.compensation import Compensation
from aim_teleop_ros.control.drives.contact import Contact, compile_kernels
from aim_teleop_ros.control.drives.correction import Correction
from aim_teleop_ros.control.drives.model import DriveModel
from aim_teleop_ros.control.ik.limiter import Limiter
from aim_teleop_ros.geometry import vector
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.robot import Robot


class KnownDrives:
    """In each tick, call `predict`, then `watch` if joint states have come, and then `step`."""

    def __init__(
        self, robot: Robot, limiter: Limiter, arms: Mapping[str, ArmDrive], model: DriveModel
    ) -> None:
        self._robot, self._limiter, self._arms, self.model = robot, limiter, arms, model
        self.compensation = compensation = Compensation(robot, limiter, model)
        self._numbers = {arm_id: number for number, arm_id in enumerate(limiter.joints)}
        self.corrections: dict[str, Correction] = {}
        self.contacts: dict[str, Contact] = {}
        for arm_id, number in self._numbers.items():
            joints, states = compensation.joints[limiter.joints[arm_id]], compensation.arms[number:]
            self.corrections[arm_id] = Correction(joints, states[0], model.lag)
            self.contacts[arm_id] = Contact(joints, states, model)
            self.restart(arm_id)
            compile_kernels(joints, states, model)

    def restart(self, arm_id: str) -> None:
        """Restart the compensation of the arm `arm_id`, whose reference has just restarted."""
        self.compensation.restart(self._numbers[arm_id])
        positions = np.array(self._limiter.positions(arm_id))
        self.corrections[arm_id].restart(positions)
        self.contacts[arm_id].restart(positions)

    def drop_feed_forward(self) -> None:
        """Make the last command the reference, since the arms go on to it when commands pause at once."""
        if self.compensation.has_feed_forward:
            places, torso = self.compensation.resting_places(), self._limiter.torso_joints
            self._limiter.kinematics.q[torso] = places[torso]
            self.compensation.joints["feed_forward"][torso] = 0.0
            for arm_id, joints in self._limiter.joints.items():
                self._limiter.seed(arm_id, places[joints].tolist())
                self.restart(arm_id)

    def predict(self, dt: float) -> None:
        """Work out where the last command has taken the arms, `dt` seconds on, if they are free."""
        for contact in self.contacts.values():
            contact.predict(dt)

    def watch(self, dt: float, parameters: Parameters, frozen: bool) -> None:
        """Update the loads and corrections from joints that were measured `dt` seconds after the last."""
        for arm_id, arm in self._arms.items():
            measured, correction = np.array(arm.last_measured), self.corrections[arm_id]
            contact = self.contacts[arm_id]
            holds = arm.squeezes
            if holds != correction.holds:
                correction.grip(holds, self.height(arm_id), parameters.max_payload)
            contact.hear(measured, *arm.report_timing)
            if not frozen and correction.is_due(dt):
                correction.look(
                    measured, self.height(arm_id), contact.is_loaded, contact.is_at_part
                )

    @property
    def is_loaded(self) -> bool:
        return any(contact.is_loaded for contact in self.contacts.values())

    @property
    def loads(self) -> list[float]:
        """The newtons that each arm bears. Without the drives' stiffness, there is no estimate."""
        return [each.load for each in self.contacts.values()] if self.model.stiffness else []

    def squeeze(self) -> float:
        """Return the newtons with which both tools press toward each other; negative if they pull."""
        first, second = (
            self._limiter.kinematics.pose(arm.tool).p for arm in self._robot.arms.values()
        )
        way = vector.unit(vector.subtract(second, first))
        ours, theirs = (float(contact.force @ way) for contact in self.contacts.values())
        return sorted((ours, 0.0, -theirs))[1]

    def height(self, arm_id: str) -> float:
        """Return the height of the reference's tool point."""
        return self._limiter.kinematics.pose(self._robot.arms[arm_id].tool).p[2]

    def step(self, dt: float, frozen: bool, lateness: float) -> None:
        """Make the commands for a tick of `dt` seconds, in which the joint states are `lateness` late.

        While `frozen`, a command that has come to rest stays as it is.
        """
        if not (frozen and self.compensation.at_rest and self._limiter.at_rest):
            self.compensation.step(dt, lateness)
