"""Converts between quaternions and roll, pitch and yaw, in either ROS's or AIM's convention."""

import math
from typing import Literal

from aim_teleop_ros.geometry import quaternion, vector
from aim_teleop_ros.geometry.quaternion import Quaternion

# Both are intrinsic ZYX. "ros" is right-handed (REP 103); "aim" negates all three angles.
Convention = Literal["ros", "aim"]
_SIGN = {"ros": 1.0, "aim": -1.0}


def from_rpy(roll: float, pitch: float, yaw: float, convention: Convention = "ros") -> Quaternion:
    """Return the orientation for `roll`, `pitch` and `yaw`, which are in radians."""
    sign = _SIGN[convention]
    heading = quaternion.multiply(
        quaternion.about(vector.Z, sign * yaw), quaternion.about(vector.Y, sign * pitch)
    )
    return quaternion.multiply(heading, quaternion.about(vector.X, sign * roll))


def to_rpy(wxyz: Quaternion, convention: Convention = "ros") -> tuple[float, float, float]:
    """Return roll, pitch and yaw in radians. At a pitch of 90 degrees, the roll is given as 0."""
    m = quaternion.to_matrix(wxyz)
    level = math.hypot(m[0][0], m[1][0])
    if level > 1e-8:
        roll, yaw = math.atan2(m[2][1], m[2][2]), math.atan2(m[1][0], m[0][0])
    else:
        roll, yaw = 0.0, math.atan2(-m[0][1], m[1][1])
    sign = _SIGN[convention]
    return (sign * roll, sign * math.atan2(-m[2][0], level), sign * yaw)
