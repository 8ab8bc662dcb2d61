"""Describes the robot, the cameras and the parts that a model was trained with."""

from typing import Annotated

from msgspec import Meta, field

from aim_teleop_ros.formats import Format
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.profile import Camera
from aim_teleop_ros.scene.cameras import cameras_of
from aim_teleop_ros.scene.model import Scene


class Rig(Format, frozen=True, omit_defaults=False):
    robot: str  # the URDF's name
    arms: Annotated[dict[str, tuple[str, ...]], Meta(min_length=1)]  # each arm's joints
    cameras: dict[str, Camera] = field(default_factory=dict)  # empty if the cameras are real
    parts: tuple[str, ...] = ()  # empty if their poses were not labels


def rig_of(robot: Robot, scene: Scene, is_drawn: bool, is_labelled: bool) -> Rig:
    return Rig(
        robot.urdf.name,
        {arm_id: arm.joints for arm_id, arm in robot.arms.items()},
        {each.name: each for each in cameras_of(robot, scene) if is_drawn},
        tuple(scene.part_names) if is_labelled else (),
    )
