"""Poses to and from geometry_msgs, whose quaternions are xyzw where ours are wxyz."""

from typing import Any

from geometry_msgs.msg import TransformStamped

from aim_teleop_ros.geometry import Pose


def _fill(position: Any, orientation: Any, pose: Pose) -> None:
    position.x, position.y, position.z = map(float, pose.p)
    orientation.w, orientation.x, orientation.y, orientation.z = map(float, pose.wxyz)


def fill_pose(message: Any, pose: Pose) -> None:
    _fill(message.position, message.orientation, pose)


def transform_message(parent: str, child: str, pose: Pose, stamp: Any) -> TransformStamped:
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id, message.header.stamp = parent, stamp
    _fill(message.transform.translation, message.transform.rotation, pose)
    return message
