"""Poses from geometry_msgs, whether rclpy or a bag reader made them. There, w comes last."""

from typing import Any

from aim_teleop_ros.geometry.pose import Pose


def _pose(p: Any, q: Any) -> Pose:
    return Pose((p.x, p.y, p.z), (q.w, q.x, q.y, q.z))


def from_pose_message(message: Any) -> Pose:
    return _pose(message.position, message.orientation)


def from_transform_message(message: Any) -> Pose:
    return _pose(message.translation, message.rotation)
