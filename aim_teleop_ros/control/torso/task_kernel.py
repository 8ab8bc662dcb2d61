"""The record that tells the steering kernels what the torso is to do."""

import numpy as np

from aim_teleop_ros.control.ik.arm_kernel import (
    MAX_JOINTS,
)

ASSIST, JOG, POSTURE = range(3)  # the tasks

STEERING = np.dtype(
    [
        ("task", "i8"),
        ("goal", "f8", MAX_JOINTS),  # the posture to go to, or to rest in
        ("goal_speed", "f8"),  # at which that moves, as a share of the top speed
        ("lift", "f8"),
        ("turn", "f8"),
        ("is_linked", "i8"),
        ("pace", "f8"),  # the share of its top speed that the torso may use
        ("bounds", "f8", (MAX_JOINTS, 2)),  # that keep each joint near its measured position
    ]
)
TRUST_REGION = 0.3  # rad
LEVER = 0.5  # m that a radian of the torso counts as; for a joint of an arm, half that
