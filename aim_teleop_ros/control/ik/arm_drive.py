"""One arm's commands against its measured joints: seeding, the gripper, and being blocked."""

import math

from aim_teleop_ros.control.ik.joint_feed import JointFeed
from aim_teleop_ros.control.ik.solver import Solver
from aim_teleop_ros.robot import Robot

RESEED_ERROR = 0.02  # rad from the command, above which a reset re-seeds
DRIVEN = 0.01  # rad from the seed, above which the arm has been driven
BLOCKED_ERROR = 0.3  # rad
BLOCKED_TIME = 0.5  # s
HEADWAY = 0.02  # rad in that time, with which an arm is merely lagging


class ArmDrive:
    def __init__(self, arm_id: str, robot: Robot, solver: Solver, feed: JointFeed) -> None:
        self._id, self._solver, self._feed = arm_id, solver, feed
        self._joints = [robot.urdf.joints[name] for name in robot.arms[arm_id].joints]
        self._gripper = robot.arms[arm_id].gripper
        self._seed: list[float] | None = None
        self._driven = False
        self._suspect: tuple[int, float] | None = None  # a far joint, and where it was then
        self._suspect_for = 0.0
        self.seed_count = 0
        self.blocked = False
        self.gripper_position: float | None = None

    def measured(self) -> list[float]:
        """The measured joints, less any whole turn that their reporting has added."""
        command = self._solver.positions(self._id)
        return [self._unwrapped(i, command[i]) for i in range(len(command))]

    def _unwrapped(self, index: int, command: float) -> float:
        joint = self._joints[index]
        value = self._feed.positions[joint.name]
        if joint.kind == "prismatic" or abs(value - command) < math.pi:
            return value
        near = command + math.remainder(value - command, math.tau)
        if self._seed is not None and abs(near - command) < 2 * BLOCKED_ERROR:
            return near
        if joint.lower - 0.1 <= value <= joint.upper + 0.1:
            return value
        middle = (joint.lower + joint.upper) / 2.0
        return middle + math.remainder(value - middle, math.tau)

    def seed(self) -> None:
        """Start again from the measured joints."""
        self._seed = self.measured()
        self._solver.seed(self._id, self._seed)
        self._driven = self.blocked = False
        self._suspect = None
        self.seed_count += 1
        # Later the command stands: it is the gap to the measured fingers that holds a part.
        if self._gripper and self.gripper_position is None:
            self.gripper_position = self._feed.positions[self._gripper.joints[0]]

    def reset(self) -> None:
        # An arm that has not been driven is left alone, or each reset would add its sag again.
        if self.blocked or (self._driven and self._largest_error()[0] > RESEED_ERROR):
            self.seed()

    def _largest_error(self) -> tuple[float, int, float]:
        """Its size, its joint, and that joint's measured position."""
        pairs = enumerate(zip(self.measured(), self._solver.positions(self._id), strict=True))
        return max([(abs(value - command), i, value) for i, (value, command) in pairs])

    def watch(self, dt: float) -> None:
        """Compare new measurements with the command, `dt` seconds after the last ones."""
        if self._seed and not self._driven:
            self._driven = math.dist(self._seed, self._solver.positions(self._id)) > DRIVEN
        error, index, value = self._largest_error()
        if error <= (BLOCKED_ERROR / 2 if self.blocked else BLOCKED_ERROR):
            self.blocked, self._suspect = False, None
            return
        if self._suspect:
            joint, before = self._suspect
            command = self._solver.positions(self._id)[joint]
            if abs(before - command) - abs(self.measured()[joint] - command) < HEADWAY:
                self._suspect_for += dt
                self.blocked |= self._suspect_for >= BLOCKED_TIME
                return
        self._suspect, self._suspect_for = (index, value), 0.0

    @property
    def grip(self) -> float:
        if self._gripper is None or self.gripper_position is None:
            return 1.0
        return self._gripper.grip(self.gripper_position)

    def move_gripper(self, grip: float, dt: float) -> None:
        if self._gripper and self.gripper_position is not None:
            goal, reach = self._gripper.position(grip), (self._gripper.speed or math.inf) * dt
            if dt > 0.0:
                position = self.gripper_position
                self.gripper_position = min(position + reach, max(position - reach, goal))

    def gripper_command(self) -> list[float]:
        """A position for each of the gripper's joints."""
        if self._gripper is None or self.gripper_position is None:
            return []
        return [self.gripper_position] * len(self._gripper.joints)
