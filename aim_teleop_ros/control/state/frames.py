"""Where a named frame is: the robot's own by forward kinematics, any other through a lookup."""

import copy
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from aim_teleop_ros.geometry import IDENTITY, Pose
from aim_teleop_ros.link.fields import Refusal
from aim_teleop_ros.robot import Robot

if TYPE_CHECKING:  # Importing numba takes half a second, which a launch file need not pay.
    from aim_teleop_ros.robot.kinematics import Kinematics

MAX_AGE = 0.5  # s that a moving frame may be out of date


class Attachment(NamedTuple):
    link: str  # of the robot; `world` is one
    link_from_frame: Pose
    stamp: float = 0.0  # s; 0 if the frame is fixed to the link


# Finds a frame that is not a link. Returns None if it is unknown; raises Refusal if it is stale.
FrameLookup = Callable[[str], Attachment | None]


class Frames:
    def __init__(self, robot: Robot, kinematics: "Kinematics", lookup: FrameLookup | None) -> None:
        self.robot = robot
        self._kinematics, self._lookup = kinematics, lookup
        self._links = {link: Attachment(link, IDENTITY) for link in robot.urdf.links}
        self._moved_by = {link: robot.arm_moving(link) for link in robot.urdf.links}
        self._fixed_tools = {(arm_id, arm.tool): IDENTITY for arm_id, arm in robot.arms.items()}
        self._fixed_tools |= {(arm_id, ""): IDENTITY for arm_id in robot.arms}
        self._engaged: tuple[tuple[float, ...], Frames] | None = None
        self.usual = [name for name in ("torso", "base_link", "world") if name in self._links]

    def attachment(self, name: str) -> Attachment:
        found = self._links.get(name) or (self._lookup(name) if self._lookup else None)
        if found is None:
            wanted = f"{', '.join(self.usual)} or a frame on tf"
            raise Refusal("unknown_frame", f"frame {name[:60]} is not known; expected {wanted}")
        return found

    def moved_by_arm(self, name: str) -> bool:
        return self._moved_by[self.attachment(name).link] is not None

    def world_from(self, name: str) -> Pose:
        link, offset, _ = self.attachment(name)
        pose = self._kinematics.pose(link)
        return pose if offset is IDENTITY else pose @ offset

    def as_engaged(self, torso: tuple[float, ...]) -> "Frames":
        """Return these frames as they stand with the `torso`'s joints so; or as they are, given none.

        Otherwise a target in a frame that the torso carries would run ahead of the robot.
        """
        if not torso:
            return self
        if self._engaged is None or self._engaged[0] != torso:
            frames = copy.copy(self)
            positions = dict(zip(self.robot.torso_joints, torso, strict=True))
            frames._kinematics, frames._engaged = self._kinematics.moved(positions), None
            self._engaged = torso, frames
        return self._engaged[1]

    def ee_from_tool(self, arm_id: str, ee_frame: str) -> Pose:
        """Return the tool's pose in `ee_frame`.

        Raises `Refusal` unless that is fixed to the arm's last link.
        """
        if (arm_id, ee_frame) in self._fixed_tools:
            return self._fixed_tools[arm_id, ee_frame]
        if arm_id not in self.robot.arms:
            raise Refusal(
                "unknown_arm", f"arms[].id is {arm_id}; expected {', '.join(self.robot.arms)}"
            )
        tool, mount = self.robot.arms[arm_id].tool, self._kinematics.mount
        try:
            link, offset, stamp = self.attachment(ee_frame)
        except Refusal:
            link, offset, stamp = "world", IDENTITY, 0.0
        if stamp or mount(link)[0] != mount(tool)[0]:
            wanted = f"{tool}, or another frame fixed to that arm's last link"
            raise Refusal("unknown_frame", f"arms[].ee_frame is {ee_frame[:60]}; expected {wanted}")
        pose = (mount(link)[1] @ offset).inverse() @ mount(tool)[1]
        if ee_frame in self._links:
            self._fixed_tools[arm_id, ee_frame] = pose
        return pose
