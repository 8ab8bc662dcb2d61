"""Reads poses and times from ROS messages, whether they come from rclpy or from a bag reader."""

from typing import Any

from aim_teleop_ros.geometry.pose import Pose


def _pose(p: Any, q: Any) -> Pose:
    return Pose((p.x, p.y, p.z), (q.w, q.x, q.y, q.z))


def from_pose_message(message: Any) -> Pose:
    return _pose(message.position, message.orientation)


def from_transform_message(message: Any) -> Pose:
    return _pose(message.translation, message.rotation)


def in_seconds(time: Any) -> float:
    """Convert a builtin_interfaces Time or Duration to seconds."""
    return time.sec + time.nanosec * 1e-9


def stamp_of(message: Any) -> float:
    """Return the message's header stamp in seconds, which is 0 if the publisher did not set it."""
    return in_seconds(message.header.stamp)
