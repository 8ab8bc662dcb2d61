"""Poses and times from ROS messages, whether rclpy or a bag reader made them. There, w comes last."""

from typing import Any

from aim_teleop_ros.geometry.pose import Pose


def _pose(p: Any, q: Any) -> Pose:
    return Pose((p.x, p.y, p.z), (q.w, q.x, q.y, q.z))


def from_pose_message(message: Any) -> Pose:
    return _pose(message.position, message.orientation)


def from_transform_message(message: Any) -> Pose:
    return _pose(message.translation, message.rotation)


def in_seconds(time: Any) -> float:
    """A builtin_interfaces Time or Duration."""
    return time.sec + time.nanosec * 1e-9


def stamp_of(message: Any) -> float:
    """Its header's, in seconds; 0 if the publisher left it unset."""
    return in_seconds(message.header.stamp)
