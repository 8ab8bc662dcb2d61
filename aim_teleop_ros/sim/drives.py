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
    gains, mimics = {}, [joint.mimic for joint in robot.urdf.joints.values() if joint.mimic]
    for name, joint in robot.urdf.joints.items():
        if name in robot.arm_joints:
            gains[name] = ARM
        elif name in robot.gripper_joints and joint.kind == "prismatic":
            gains[name] = SLIDING_FINGER
        elif name in robot.gripper_joints:
            # It also has to move each joint that mimics it, and would ring under that load.
            load = 1.0 + sum(each.multiplier**2 for each in mimics if each.joint == name)
            gains[name] = Gains(*(gain * load for gain in TURNING_FINGER))
        elif joint.moves and joint.mimic is None:
            gains[name] = HELD
    return gains
