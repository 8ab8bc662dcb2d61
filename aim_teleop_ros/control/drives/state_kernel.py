"""What the compensation's kernels keep from tick to tick. Lengths are rad, or m for a sliding joint."""

import numpy as np

from aim_teleop_ros.control.ik.arm_kernel import MAX_JOINTS

REMEMBERED = 48  # ticks: two windows, even in a loop that runs at a kilohertz

JOINT = np.dtype(
    [
        ("compliance", "f8"),  # the inverse of the drive's stiffness; 0 if that is not known
        ("correction", "f8"),  # the sag that was found at rest, and that no mass explains
        ("unexplained", "f8"),  # the part of that which may be pressing on something soft
        ("reference", "f8"),  # in the last tick
        ("slack", "f8"),  # its latest motion, which is too small for feed-forward
        ("fed", "f8", REMEMBERED),  # the rest of its motion in each tick, as a ring
        ("sag", "f8"),  # by which the drive is expected to fall short at rest
        ("offset", "f8"),  # of what was published from the reference
        ("feed_forward", "f8"),  # the part of that which is not for the sag
        # The rest is force_kernel's.
        ("expected", "f8"),  # where the joint should be by now, with nothing in its way
        ("expected_speed", "f8"),
        ("usual_speed", "f8"),  # that, smoothed over the lag
        ("uncertainty", "f8"),  # by which it may be wrong, after the latest changes of speed
        ("measured", "f8"),
        ("sampled", "f8"),  # the measured position from which the next speed is taken
        ("speed", "f8"),  # measured
        ("lagging", "f8"),  # how far the measured position is ahead of itself smoothed over the lag
        ("tolerance", "f8"),  # by which it may miss the expected position with no load
        ("shortfall", "f8"),  # of the measured position, where only a load explains it
    ]
)

ARM_STATE = np.dtype(
    [
        ("payload", "f8"),  # kg
        ("unweighed", "f8"),  # kg more that the gripper may be holding
        ("jacobian", "f8", (6, MAX_JOINTS)),  # of the tool, at the reference
        ("inertia", "f8", (MAX_JOINTS, MAX_JOINTS)),  # of the links, for the joints
        ("inverse", "f8", (6, MAX_JOINTS)),  # from joint torques to the wrench at the tool
        ("unsampled_for", "f8"),  # s since the measured speeds were taken
        ("restarts", "i8"),  # 1 if the reference has been seeded since the last tick
        (
            "pressed",
            "i8",
        ),  # 1 while the arm bears a load, which feed-forward would only make bounce
        ("pace", "f8"),  # m/s of its recent motion with feed-forward
    ]
)
