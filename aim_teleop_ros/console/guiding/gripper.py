"""What the guide knows of one arm and its gripper."""

import math
from collections.abc import Callable
from typing import NamedTuple

from aim_teleop_ros.geometry import Pose, Vector
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.scene.fingers import Fingers, links_after

UPRIGHT = math.radians(3)
_WRIST_SPARE = math.radians(25)  # for the turn that the wrist takes up as the arm swings
_WIDE = 0.97  # of a gripper's opening


class GripperState(NamedTuple):
    """A snapshot of one arm's tool and gripper."""

    id: str
    name: str  # such as "left arm"
    tool: Pose
    home: Vector
    mode: str
    fingers: Fingers
    opening: float  # measured, from 0 to 1
    held: str  # a part's name, or empty
    wrist: tuple[float, float]  # rad, the least and most that it can turn anticlockwise
    presses: bool
    can_reach: Callable[[Vector], bool]  # a place for the tool, pointing down
    is_firm: bool = True  # whether it squeezes with its full force
    is_blocked: bool = False  # whether something stopped its descent at this pose
    least_height: float = 0.0  # m over the table, to which its clearance lets the fingertips come

    @property
    def tips(self) -> Vector:
        return self.tool.apply((0.0, 0.0, self.fingers.tips))

    @property
    def points_down(self) -> bool:
        return -self.tool.z_axis[2] > math.cos(UPRIGHT)

    @property
    def is_open(self) -> bool:
        return self.opening > _WIDE

    def can_turn(self, angle: float) -> bool:
        return self.wrist[0] + _WRIST_SPARE < angle < self.wrist[1] - _WRIST_SPARE


def clearance_reach(robot: Robot, arm_id: str) -> float:
    """Return how far the hand's collision clearance extends beyond the tool point, along its z axis."""
    arm, poses = robot.arms[arm_id], robot.urdf.poses(robot.home)
    links, tool_from_world = links_after(robot, arm.joints[-1:]), poses[arm.tool].inverse()
    reaches = (
        (tool_from_world @ poses[each.link]).apply(end)[2] + each.radius + each.clearance
        for each in robot.profile.capsules
        for end in (each.start, each.end)
        if each.link in links
    )
    return max(reaches, default=0.0)
