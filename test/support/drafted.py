"""A six-joint industrial arm with a parallel gripper, drafted as a user would draft it."""

import functools
from pathlib import Path

from aim_teleop_ros.robot.description import read_description
from aim_teleop_ros.robot.drafting.draft import draft_profile, profile_text
from aim_teleop_ros.robot.drafting.questions import Answers

XACRO = Path(__file__).with_name("six_joint_arm.urdf.xacro")
TABLE = "table: {top: 0, x: [-0.3, 1.0], y: [-0.8, 0.8]}\n"


@functools.cache
def _profile(has_meshes):
    arguments = {"has_shapes": str(has_meshes).lower()}
    urdf = read_description(XACRO, arguments)
    return (
        profile_text(draft_profile(urdf, str(XACRO), arguments, Answers(ask=None, note=print)))
        + TABLE
    )


def drafted_arm(folder, has_meshes=True):
    """Write its profile in `folder`, with a table added under it, and return that file's path."""
    (path := folder / "six_joint_arm.yaml").write_text(_profile(has_meshes))
    return str(path)
