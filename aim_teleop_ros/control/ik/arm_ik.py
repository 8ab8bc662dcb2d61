"""The last stage: filtered targets to joint commands.

The stop latch and the input watchdog are here, so that the arms stop even if an earlier stage dies.
"""

from collections.abc import Mapping

from aim_teleop_ros.control.fixtures import offset_from_axis
from aim_teleop_ros.control.ik.arm_drive import ArmDrive
from aim_teleop_ros.control.ik.joint_feed import JointFeed
from aim_teleop_ros.control.ik.motion_kernel import MAX_DT
from aim_teleop_ros.control.ik.solver import Goal, Solver
from aim_teleop_ros.control.ik.stop import StopLatch
from aim_teleop_ros.control.status import CURES, IN_WORDS, ArmStatus, Status
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.link.targets import ArmTarget, Targets
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.kinematics import Kinematics


def speed_limits(mode: str, precision: bool, parameters: Parameters) -> tuple[float, float]:
    """Metres and radians a second. Where several apply, the lowest wins."""
    linear, angular = parameters.free_linear_speed, parameters.free_angular_speed
    if mode == "insert":
        linear = min(linear, parameters.insert_linear_speed)
        angular = min(angular, parameters.insert_angular_speed)
    elif mode == "rotate":
        angular = min(angular, parameters.rotate_angular_speed)
    if precision:
        linear = min(linear, parameters.precision_linear_speed)
        angular = min(angular, parameters.precision_angular_speed)
    return linear, angular


class ArmIk:
    """Each tick is `prepare`, then `step`. In between it is the pose filter's `Feedback`."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self.solver = Solver(robot)
        self.feed = JointFeed(robot)
        self.stop = StopLatch()
        self.drives = {
            arm_id: ArmDrive(arm_id, robot, self.solver, self.feed) for arm_id in robot.arms
        }
        self.state = "waiting_for_robot"
        self.seeded = False
        self.reset_count = 0
        self._measured = Kinematics(robot)
        self._fresh = self._restarted = False
        self._now = self._since_measured = 0.0
        self._targets: Targets | None = None
        self._following: dict[str, ArmTarget] = {}

    def prepare(
        self,
        targets: Targets | None,
        measured: Mapping[str, float],
        restart: bool,
        now: float,
        dt: float,
    ) -> None:
        """Take in the robot's state, and act on a reset."""
        self._now = now
        self._since_measured += dt
        self._restarted |= restart
        self._fresh &= self.feed.is_fresh(now)  # A gap counts even if no tick fell into it.
        if measured:
            self.feed.update(measured, now)
            self.feed.pose_body(self.solver.kinematics)
            if self.feed.is_fresh(now):
                for drive in self.drives.values():
                    if self._fresh and not self._restarted:
                        drive.watch(min(self._since_measured, 2 * MAX_DT))
                    else:
                        drive.seed()
                self.seeded, self._fresh, self._restarted = True, True, False
            self._since_measured = 0.0
        if targets and targets.reset_count != self.reset_count and self._fresh:
            self.reset_count = targets.reset_count
            for drive in self.drives.values():
                drive.reset()

    def may_follow(self, arm_id: str) -> bool:
        return self._fresh and not self.stop.latched and not self.drives[arm_id].blocked

    def tool(self, arm_id: str) -> Pose:
        return self.solver.kinematics.pose(self._robot.arms[arm_id].tool)

    def grip(self, arm_id: str) -> float:
        return self.drives[arm_id].grip

    def seed_count(self, arm_id: str) -> int:
        return self.drives[arm_id].seed_count

    def step(
        self, filtered: Targets | None, parameters: Parameters, dt: float
    ) -> list[float] | None:
        """Positions for `robot.commanded_joints`, or None while there is nothing safe to send."""
        state = self._state(filtered, parameters.timeout)
        if state == "timed_out" and self.state == "tracking":
            for drive in self.drives.values():
                drive.seed_count += 1  # A filter that was only late must not carry on as before.
        self.state, self._targets = state, filtered
        self._following, goals = {}, {}
        if not self._fresh and self.solver.at_rest:
            return None
        for arm in filtered.arms if filtered and state == "tracking" else ():
            if filtered and self.may_follow(arm.id):
                self._following[arm.id] = arm
                if not arm.too_far:
                    limits = speed_limits(arm.mode, filtered.precision, parameters)
                    goals[arm.id] = Goal(arm.pose, arm.mode, *limits)
                    if arm.grip is not None:
                        self.drives[arm.id].move_gripper(arm.grip, min(dt, MAX_DT))
        self.solver.step(goals, dt)
        positions = self.solver.all_positions()
        for drive in self.drives.values():
            positions += drive.gripper_command()
        return positions

    def _state(self, targets: Targets | None, timeout: float) -> str:
        if self.stop.latched:
            return "estopped"
        if not self._fresh:
            return "robot_stale" if self.seeded else "waiting_for_robot"
        if targets is None or not targets.sender:
            return "idle"
        if self._now - targets.received > timeout:
            return "timed_out"
        return "tracking" if targets.clutch and not self.stop.awaits_engage else "released"

    def clamped(self, arm_id: str) -> tuple[str, ...]:
        if self.drives[arm_id].blocked:
            return ("blocked",)
        target = self._following.get(arm_id)
        return ("too_far",) if target and target.too_far else self.solver.causes(arm_id)

    def status(self) -> Status:
        state, targets, arms = self.state, self._targets, {}
        message = IN_WORDS[state]
        if not self._fresh and state != "estopped" and self.feed.positions:
            message += f" (lacking {', '.join(self.feed.lacking(self._now))})"
        elif state == "released" and targets and targets.clutch:
            message = (
                "Holding after a stop; release the clutch and engage again (with no clutch, reset)"
            )
        if self.seeded:
            self._measured.set(self.feed.positions)
            arms = {arm_id: self._arm_status(arm_id) for arm_id in self.drives}
        owned = targets is not None and state in ("tracking", "released")
        owner = targets.owner if targets and owned else ""
        return Status(
            state,
            message,
            owner,
            bool(targets and owned and targets.precision),
            self.reset_count,
            arms,
        )

    def _arm_status(self, arm_id: str) -> ArmStatus:
        commanded, clamped = self.tool(arm_id), self.clamped(arm_id)
        target = self._following.get(arm_id) or ArmTarget(arm_id, commanded)
        measured = self._measured.pose(self._robot.arms[arm_id].tool)
        cures = [CURES[cause].format(target.too_far) for cause in clamped]
        return ArmStatus(
            id=arm_id,
            mode=target.mode,
            following=arm_id in self._following and not target.too_far,
            clamped=clamped,
            message="IK found no answer, so the arm brakes"
            if arm_id in self.solver.failed
            else "; ".join(cures),
            target=target.pose,
            commanded=commanded,
            measured=measured,
            grip=self.grip(arm_id),
            seed_count=self.seed_count(arm_id),
            fixture=target.fixture,
            fixture_offset=offset_from_axis(target.fixture_pose, measured)
            if target.fixture
            else 0.0,
        )
