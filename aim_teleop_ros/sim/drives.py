"""Position drives' gains, for whichever simulator holds the robot."""

from typing import NamedTuple

from aim_teleop_ros.robot import Robot


class Gains(NamedTuple):
    stiffness: float  # N m/rad or N/m
    damping: float  # N m s/rad or N s/m


# As in the users' Isaac Lab scene: the arm trails its command by 95 ms.
ARM = Gains(1050.0, 100.0)
SLIDING_FINGER = Gains(1000.0, 100.0)
TURNING_FINGER = Gains(20.0, 1.0)
HELD = Gains(100_000.0, 10_000.0)  # Joints that are never commanded stay at home.
FINGER_FRICTION = 1.0  # It counts in place of that of whatever an arm touches.


def drive_gains(robot: Robot) -> dict[str, Gains]:
    """For each joint that has a drive: all that move, but for those that only mimic another."""
    gains = {}
    for name, joint in robot.urdf.joints.items():
        if name in robot.arm_joints:
            gains[name] = ARM
        elif name in robot.gripper_joints:
            gains[name] = SLIDING_FINGER if joint.kind == "prismatic" else TURNING_FINGER
        elif joint.moves and joint.mimic is None:
            gains[name] = HELD
    return gains
