"""Defines `Robot`, which joins a checked profile to its URDF with the profile's frames added."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from aim_teleop_ros.geometry import Pose, quaternion, vector
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.robot import detail, meshes
from aim_teleop_ros.robot.profile import Arm, Capsule, Profile
from aim_teleop_ros.robot.urdf import Urdf

WORLD = "world"
TORSO = "torso"


class Stroke(NamedTuple):
    """Four positions of a gripper's first driven joint, in the order in which it opens."""

    shut: float  # the joint's limit
    closed: float  # at a grip of 0
    open: float  # at a grip of 1
    widest: float  # the joint's other limit


@dataclass(frozen=True)
class Robot:
    profile: Profile
    urdf: Urdf  # its root is `world`

    @property
    def arms(self) -> dict[str, Arm]:
        return self.profile.arms

    @cached_property
    def arm_joints(self) -> tuple[str, ...]:
        return tuple(name for arm in self.arms.values() for name in arm.joints)

    @cached_property
    def gripper_joints(self) -> tuple[str, ...]:
        grippers = (arm.gripper for arm in self.arms.values() if arm.gripper)
        return tuple(name for gripper in grippers for name in gripper.joints)

    @cached_property
    def commanded_joints(self) -> tuple[str, ...]:
        """The names on `/joint_command`, in its order. `torso_joints` follow while they are driven."""
        return self.arm_joints + self.gripper_joints

    @cached_property
    def torso_joints(self) -> tuple[str, ...]:
        """The joints of the profile's torso group, from base to arms; empty if it has none."""
        return self.profile.torso.joints if self.profile.torso else ()

    @cached_property
    def support_joints(self) -> tuple[str, ...]:
        """Joints that carry an arm, such as a torso's. They are read even when they are not driven."""
        chains = (self.urdf.chains[arm.tool] for arm in self.arms.values())
        names = (j.driver for chain in chains for j in chain if j.moves)
        return tuple(name for name in dict.fromkeys(names) if name not in self.arm_joints)

    @cached_property
    def needed_joints(self) -> tuple[str, ...]:
        """The joints that must be measured before control can start."""
        return self.commanded_joints + self.support_joints

    @cached_property
    def home(self) -> dict[str, float]:
        """A position for every moving joint: the profile's, or grippers open, or nearest to 0."""
        joints = [joint for joint in self.urdf.joints.values() if joint.moves]
        home = {j.name: min(j.upper, max(j.lower, 0.0)) for j in joints if j.mimic is None}
        for arm in self.arms.values():
            if arm.gripper:
                home.update(dict.fromkeys(arm.gripper.joints, arm.gripper.open))
        home.update(self.profile.home)
        return {joint.name: joint.position(home) for joint in joints}

    def home_pose(self, arm_id: str) -> Pose:
        """Return the arm's `world_from_tool` at home."""
        return self.urdf.pose_of(self.arms[arm_id].tool, self.home)

    def stroke(self, arm_id: str) -> Stroke | None:
        """Return the stroke of the arm's gripper, if it has one."""
        if (gripper := self.arms[arm_id].gripper) is None:
            return None
        joint, ends = self.urdf.joints[gripper.joints[0]], (gripper.closed, gripper.open)
        limits = (joint.lower, joint.upper) if joint.has_limits else ends
        shut, widest = sorted(limits, reverse=gripper.open < gripper.closed)
        return Stroke(shut, *ends, widest)

    def arm_moving(self, link: str) -> str | None:
        """Return the id of the arm whose joints move `link`, if there is one."""
        names = {joint.name for joint in self.urdf.chains[link]}
        return next((key for key, arm in self.arms.items() if arm.joints[0] in names), None)

    def torso_moves(self, link: str) -> bool:
        """Return whether the torso group carries `link`, as it does every link of the arms."""
        return any(joint.name in self.torso_joints for joint in self.urdf.chains[link])

    def colliders(self, link: str) -> tuple[Shape, ...]:
        """Return the convex shapes with which `link` touches things in a simulator."""
        solid = meshes.usable(self.urdf.links[link].collisions) or self.shapes(link)
        wrists = {arm.joints[-1] for arm in self.arms.values()}
        is_hand = any(joint.name in wrists for joint in self.urdf.chains[link])
        level = detail.HAND if is_hand else detail.ARM
        return tuple(piece for shape in solid for piece in meshes.convex_pieces(shape, level))

    def shapes(self, link: str) -> tuple[Shape, ...]:
        """Return the shapes to draw for `link`: its visuals, or else its collision meshes or its capsules."""
        own = self.urdf.links[link]
        if visuals := meshes.usable(own.visuals):
            return visuals
        collisions = meshes.usable(own.collisions)
        if any(shape.kind == "mesh" for shape in collisions):
            return collisions
        capsules = (each for each in self.profile.capsules if each.link == link)
        return tuple(shape for each in capsules for shape in _capsule_shapes(each)) or collisions

    def mesh_warnings(self) -> list[str]:
        """Return a line for each mesh that is left out, with the cause and the fix."""
        return meshes.warnings(self.urdf.shapes)


def _capsule_shapes(capsule: Capsule) -> list[Shape]:
    shapes = [Shape("sphere", (capsule.radius,), Pose(end)) for end in (capsule.start, capsule.end)]
    span = vector.subtract(capsule.end, capsule.start)
    if vector.norm(span) > 1e-6:
        middle = vector.lerp(capsule.start, capsule.end, 0.5)
        pose = Pose(middle, quaternion.between(vector.Z, vector.unit(span)))
        shapes.append(Shape("cylinder", (capsule.radius, vector.norm(span)), pose))
    return shapes
