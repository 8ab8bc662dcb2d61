"""Fits collision capsules around the arms, the torso, and the rest of the body that the arms can reach."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping

import numpy as np

from aim_teleop_ros.geometry import Pose, Vector, vector
from aim_teleop_ros.robot import convex, cutting, meshes
from aim_teleop_ros.robot.clearance import CLEARANCE, Clearance
from aim_teleop_ros.robot.drafting.fitting import Fit, enclose
from aim_teleop_ros.robot.drafting.skeleton import Skeleton, rounded
from aim_teleop_ros.robot.model import Robot
from aim_teleop_ros.robot.profile import Arm, Capsule

# These are capsules beyond one per body. They are few, because every tick checks most pairs.
_SPARE_FOR_AN_ARM, _SPARE_FOR_A_HAND, _SPARE_FOR_THE_BODY = 4, 2, 5
_MOST_BODIES = 24  # the number of bodies nearest to the arms that get capsules
_TIP = 0.015  # m of the fingers that get capsules of their own, which can then be thin
_NEAR, _USUAL = 0.002, 0.01  # m of clearance
_LARGEST = 1.0  # m of radius


class Drafter:
    """Fits capsules around the parts of one robot, in its home pose."""

    def __init__(self, robot: Robot) -> None:
        self.robot, self.skeleton = robot, Skeleton(robot.urdf)
        self.poses = robot.urdf.poses(robot.home)

    def _capsules(self, body: str, fits: list[Fit], clearance: float = _USUAL) -> list[Capsule]:
        """Attach `fits` to a link that has a shape, because a link without one is drawn as its capsules."""
        # The controller keeps finger capsules at their home pose, so a finger can hold the palm's.
        bodies = [body, *(joint.child for joint in self.skeleton.beyond(body))]
        links = self.skeleton.links[next(filter(self.skeleton.has_shapes, bodies))]
        link = max(links, key=lambda x: len(self.skeleton.link_surface(x)))
        back = self.poses[link].inverse() @ self.poses[body]
        capsules = []
        for fit in fits:
            start, end = (rounded(back.apply(point.tolist())) for point in (fit.start, fit.end))
            radius = min(_LARGEST, math.ceil(1e4 * fit.radius + 1) / 1e4)  # allows for rounding
            capsules.append(Capsule(link, start, end, radius, clearance))
        return capsules

    def surface(self, body: str, frame: str, poses: Mapping[str, Pose]) -> np.ndarray:
        return convex.moved(poses[frame].inverse(), self.skeleton.surface(body, poses))

    def around(self, bodies: list[str], spare: int, clearance: float = _USUAL) -> list[Capsule]:
        bodies = [body for body in bodies if self.skeleton.has_shapes(body)]
        fits = enclose([self.surface(body, body, self.poses) for body in bodies], spare)
        pairs = zip(bodies, fits, strict=True)
        return [each for body, own in pairs for each in self._capsules(body, own, clearance)]

    def links(self, arm: Arm) -> list[str]:
        """Return the link that each of the arm's joints moves, from the shoulder to the palm."""
        return [self.robot.urdf.joints[name].child for name in arm.joints]

    def _fingers(self, arm: Arm) -> list[str]:
        """Return the bodies beyond the palm that have shapes."""
        bodies = (joint.child for joint in self.skeleton.beyond(self.links(arm)[-1]))
        return list(filter(self.skeleton.has_shapes, bodies))

    def arm_bodies(self, arm_id: str) -> list[str]:
        """Return the bodies that an arm moves, less its palm and fingers."""
        palm = self.links(self.robot.arms[arm_id])[-1]
        hand = {palm, *(joint.child for joint in self.skeleton.beyond(palm))}
        bodies = (body for body in self.skeleton.links if body not in hand)
        return [body for body in bodies if self.robot.arm_moving(body) == arm_id]

    def hand_surface(self, arm: Arm) -> np.ndarray:
        """Return the palm's triangles and all that the fingers sweep, in the palm's frame."""
        palm = self.links(arm)[-1]
        parts = [self.surface(palm, palm, self.poses)]
        for grip in np.linspace(0.0, 1.0, 21) if arm.gripper else (1.0,):
            poses = self._poses_at(arm, grip)
            parts += [_outline(self.surface(finger, palm, poses)) for finger in self._fingers(arm)]
        return np.concatenate(parts)

    def hand(self, arm: Arm) -> list[Capsule]:
        """Return capsules around the palm and the fingers' whole sweep, which control treats as rigid."""
        palm, fingers, surface = self.links(arm)[-1], self._fingers(arm), self.hand_surface(arm)
        if not len(surface):
            return []
        outward = np.array((self.poses[palm].inverse() @ self.poses[arm.tool]).z_axis)
        heights = surface @ outward
        if not fingers or np.ptp(heights) < 5 * _TIP:
            return self._capsules(palm, enclose([surface], _SPARE_FOR_A_HAND)[0], _NEAR)
        rest, tips = cutting.cut(surface, outward, heights.max() - _TIP)
        rest, middle = cutting.cut(rest, outward, heights.max() - 3.5 * _TIP)
        zones = [each for each in (rest, middle, tips) if len(each)]
        first, *others = enclose(zones, _SPARE_FOR_A_HAND)
        near = [fit for zone in others for fit in zone]
        return self._capsules(palm, first) + self._capsules(palm, near, _NEAR)

    def _poses_at(self, arm: Arm, grip: float) -> dict[str, Pose]:
        urdf = self.robot.urdf
        free = {name: q for name, q in self.robot.home.items() if urdf.joints[name].mimic is None}
        if arm.gripper:
            free |= dict.fromkeys(arm.gripper.joints, arm.gripper.position(grip))
        return urdf.poses(free)

    def is_unknown(self, body: str) -> bool:
        """Return whether `body` has no shape, or has a link whose meshes are all unreadable."""
        for link in map(self.robot.urdf.links.__getitem__, self.skeleton.links[body]):
            own = [shape for shape in link.visuals + link.collisions if shape.kind == "mesh"]
            if own and not meshes.usable(own) and not meshes.usable(link.collisions):
                return True
        return not self.skeleton.has_shapes(body)

    def bones(self, arm: Arm) -> list[Capsule]:
        """Guess capsules for the links whose shapes are unknown, with radii scaled to the arm's length."""
        links = [*self.links(arm), arm.tool]
        is_bare = not any(map(self.skeleton.has_shapes, links[:-1]))
        capsules = []
        for link, onward in itertools.pairwise(links):
            radius, clearance = max(0.025, 0.05 * self.reach(arm)), _USUAL
            end = self.poses[link].inverse().apply(self.poses[onward].p)
            if onward == arm.tool:  # It ends at the tool point, so that the tool can reach a table.
                radius, clearance = 0.7 * radius, _NEAR
                end = vector.shorten(self._before_fingers(arm, end), radius)
            is_needed = vector.norm(end) > radius / 2 or onward == arm.tool
            if is_needed and (is_bare or self.is_unknown(link)):
                radius = min(_LARGEST, round(radius, 3))
                capsules.append(Capsule(link, vector.ZERO, rounded(end), radius, clearance))
        return capsules

    def _before_fingers(self, arm: Arm, tool_point: Vector) -> Vector:
        """Return where known fingers begin, on the way from the palm's origin to the tool point.

        A guessed capsule is also the link's shape in a simulator, so it must not fill the jaws.
        """
        if not (fingers := self._fingers(arm)) or vector.norm(tool_point) < 1e-6:
            return tool_point
        way, palm = vector.unit(tool_point), self.links(arm)[-1]
        nearest = min((self.surface(x, palm, self.poses) @ way).min() for x in fingers)
        return vector.scale(way, min(vector.norm(tool_point), max(0.0, float(nearest))))

    def reach(self, arm: Arm) -> float:
        links = [*self.links(arm), arm.tool]
        return sum(self.poses[a].distance_to(self.poses[b]) for a, b in itertools.pairwise(links))

    def body(self) -> list[Capsule]:
        robot, skeleton, distances = self.robot, self.skeleton, {}
        for body in skeleton.links:
            if skeleton.has_shapes(body) and robot.arm_moving(body) is None:
                points = skeleton.points(body, self.poses)
                distances[body] = min(
                    np.linalg.norm(points - self._shoulder(arm), axis=1).min() - self.reach(arm)
                    for arm in robot.arms.values()
                )
        near = sorted((x for x in distances if distances[x] < 0.1), key=distances.__getitem__)
        bodies = dict.fromkeys([*near[:_MOST_BODIES], *self.torso_bodies()])
        return self.around(list(bodies), _SPARE_FOR_THE_BODY)

    def torso_bodies(self) -> list[str]:
        """Return the bodies that the torso group moves, less the arms."""
        robot = self.robot
        return [x for x in self.skeleton.links if robot.torso_moves(x) and not robot.arm_moving(x)]

    def _shoulder(self, arm: Arm) -> Vector:
        return self.poses[self.links(arm)[0]].p

    def trunk(self) -> list[Capsule]:
        """Guess capsules for the chest, and for the torso's links below it, if their shapes are unknown."""
        arms, joints = list(self.robot.arms.values()), self.robot.urdf.joints
        link = joints[arms[0].joints[0]].parent
        left, right = self._shoulder(arms[0]), self._shoulder(arms[-1])
        top, width = vector.lerp(left, right, 0.5), math.dist(left, right)
        radius = 0.4 * width if width > 0.05 else max(0.025, 0.05 * self.reach(arms[0]))
        radius, torso = (
            round(min(radius, 0.15), 3),
            [joints[j].child for j in self.robot.torso_joints],
        )
        waist = self.poses[torso[-1] if torso else link].p
        spans = [(link, (top[0], top[1], min(waist[2], top[2])), top)]
        for lower, upper in itertools.pairwise(torso):
            if self.poses[lower].distance_to(self.poses[upper]) > radius:
                spans.append((lower, self.poses[lower].p, self.poses[upper].p))
        capsules = []
        for name, *ends in spans:
            if self.is_unknown(self.skeleton.body_of[name]):
                start, end = (rounded(self.poses[name].inverse().apply(point)) for point in ends)
                capsules.append(Capsule(name, start, end, radius))
        return capsules


def _outline(surface: np.ndarray) -> np.ndarray:
    hull = cutting.solid_hull(surface.reshape(-1, 3))
    return hull.points[hull.simplices] if hull else surface


def crowded_capsule(robot: Robot) -> Capsule | None:
    """Return a shoulder capsule that is too near the other arm at home for it to move, or None."""
    pairs = Clearance(robot).pairs
    pairs = pairs[pairs["distance"] < CLEARANCE]
    shoulders = {name for arm in robot.arms.values() for name in arm.joints[:2]}
    for index, _ in Counter([*pairs["first"], *pairs["second"]]).most_common():
        joint, _ = robot.urdf.mount_of(robot.profile.capsules[index].link)
        if joint and joint.name in shoulders:
            return robot.profile.capsules[int(index)]
    return None


def draft_capsules(robot: Robot) -> tuple[Capsule, ...]:
    drafter = Drafter(robot)
    capsules = drafter.trunk() + drafter.body()
    for arm_id, arm in robot.arms.items():
        capsules += drafter.around(drafter.arm_bodies(arm_id), _SPARE_FOR_AN_ARM)
        capsules += drafter.bones(arm) + drafter.hand(arm)
    return tuple(capsules)
