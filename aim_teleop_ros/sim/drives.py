"""Chooses the gains of the robot's position drives, for any simulator."""

from typing import Any, NamedTuple

from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.urdf import Joint
from aim_teleop_ros.scene.model import Drives


class Gains(NamedTuple):
    stiffness: float  # N m/rad or N/m
    damping: float  # N m s/rad or N s/m

    @property
    def lag(self) -> float:
        """The time, in seconds, by which a joint trails a steadily moving command."""
        return self.damping / self.stiffness

    def times(self, factor: float) -> "Gains":
        """Return the gains that give the same lag with `factor` times the load."""
        return Gains(self.stiffness * factor, self.damping * factor)


# These gains match a typical Isaac Lab scene, in which the arm lags its command by 95 ms.
ARM = Gains(1050.0, 100.0)
_MOST_INERTIA = ARM.damping**2 / (4.0 * ARM.stiffness)  # kg m^2; with more, that drive would ring
_LEAST_EFFORT = 7.0  # N m; a weaker joint gets a softer drive, or any small error would saturate it
SLIDING_FINGER = Gains(1000.0, 100.0)
TURNING_FINGER = Gains(20.0, 1.0)
HELD = Gains(100_000.0, 10_000.0)  # Joints that are never commanded stay at home.
_TORSO_EFFORT = 400.0  # N m or N; a torso joint this strong is as stiff as a held one
_OURS = Drives()
FINGER_FRICTION = 1.0  # This overrides the friction of whatever an arm touches.


def _inertia(robot: Robot, joint: Joint) -> float:
    """Estimate the joint's load at the home pose, in kg m^2, or in kg for a prismatic joint."""
    poses, total = robot.urdf.poses(robot.home), 0.0
    for name, link in robot.urdf.links.items():
        if joint in robot.urdf.chains[name]:
            lever = (poses[name] @ link.link_from_inertia).distance_to(poses[joint.child])
            turning = link.mass * lever**2 + max(link.inertia[:3])
            total += link.mass if joint.kind == "prismatic" else turning
    return total


def _torso_gains(robot: Robot, joint: Joint, lag: float) -> Gains:
    """Return stiff gains with the arms' `lag`, because compensation uses one lag for every joint."""
    suits_effort = HELD.stiffness * min(1.0, joint.effort / _TORSO_EFFORT)
    critically_damped = 4.0 * _inertia(robot, joint) / lag**2
    return Gains(1.0, lag).times(max(suits_effort, critically_damped))


def drive_gains(robot: Robot, given: Drives = _OURS) -> dict[str, Gains]:
    """Return the gains of every moving joint except mimic joints. `given` overrides the defaults."""
    gains, mimics = {}, [joint.mimic for joint in robot.urdf.joints.values() if joint.mimic]
    for name, joint in robot.urdf.joints.items():
        if name in robot.arm_joints and given.arm:
            gains[name] = Gains(*given.arm)
        elif name in robot.gripper_joints and given.fingers:
            gains[name] = Gains(*given.fingers)
        elif name in robot.arm_joints:
            strength = min(1.0, joint.effort / _LEAST_EFFORT)
            gains[name] = ARM.times(max(strength, _inertia(robot, joint) / _MOST_INERTIA))
        elif name in robot.gripper_joints and joint.kind == "prismatic":
            gains[name] = SLIDING_FINGER
        elif name in robot.gripper_joints:
            # It also has to move each joint that mimics it, and would ring under that load.
            load = 1.0 + sum(each.multiplier**2 for each in mimics if each.joint == name)
            gains[name] = TURNING_FINGER.times(load)
        elif name in robot.torso_joints and not given.torso_pinned:
            gains[name] = _torso_gains(robot, joint, Gains(*given.arm or ARM).lag)
        elif joint.moves and joint.mimic is None:
            gains[name] = HELD
    return gains


def drive_parameters(robot: Robot, sags: bool, given: Drives = _OURS) -> dict[str, Any]:
    """Return the teleop parameters that describe the simulated drives' lag, sag and stiffness."""
    gains, arm = drive_gains(robot, given), Gains(*given.arm or ARM)
    stiffness = [round(gains[name].stiffness, 1) for name in robot.arm_joints]
    return {
        "drive_lag": round(arm.lag, 4),
        "drive_sags": sags or given.sags,
        "drive_stiffness": stiffness[:1] if len(set(stiffness)) == 1 else stiffness,
    }
