"""What the compensation's kernels keep from tick to tick. Lengths are rad, or m for a sliding joint."""

import numpy as np

from aim_teleop_ros.control.ik.arm_kernel import MAX_JOINTS

REMEMBERED = 48  # ticks: two windows, even in a loop that runs at a kilohertz

JOINT = np.dtype(
    [
        ("compliance", "f8"),  # the inverse of the drive's stiffness; 0 if that is not known
        ("trim", "f8"),  # the sag that was found at rest, and that no mass explains
        ("reference", "f8"),  # in the last tick
        ("slack", "f8"),  # its latest motion, too small to be led
        ("led", "f8", REMEMBERED),  # the rest of its motion in each tick, as a ring
        ("sag", "f8"),  # by which the drive is expected to fall short at rest
        ("offset", "f8"),  # of what was published from the reference
        ("lead", "f8"),  # the part of that which is not for the sag
        ("push", "f8"),  # the part of the lead that accelerates the arm's own mass
        ("expected", "f8"),  # where the joint should be by now, with nothing in its way
        ("expected_speed", "f8"),
    ]
)

ARM_STATE = np.dtype(
    [
        ("payload", "f8"),  # kg
        ("jacobian", "f8", (6, MAX_JOINTS)),  # of the tool, at the reference
        ("restarts", "i8"),  # 1 if the reference has been seeded since the last tick
        ("pressed", "i8"),  # 1 while the tool is held back; a lead would only make it bounce
        ("pace", "f8"),  # m/s at which it has lately been led
    ]
)
