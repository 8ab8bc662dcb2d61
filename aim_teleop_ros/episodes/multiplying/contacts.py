"""Finding when each hand of a demonstration holds or pushes a part, from the measured motion."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from aim_teleop_ros.episodes.data import EpisodeData
from aim_teleop_ros.geometry import Pose, vector
from aim_teleop_ros.robot import Robot, convex
from aim_teleop_ros.scene.cameras import RATE
from aim_teleop_ros.scene.fingers import links_after
from aim_teleop_ros.scene.grasp import Grasp
from aim_teleop_ros.scene.model import Scene
from aim_teleop_ros.scene.pinch import facing_gaps
from aim_teleop_ros.scene.solids import Solids

FLICKER = round(0.25 * RATE)  # frames without a contact, across which it counts as one contact
_MOVED = (0.015, 0.2)  # m and rad by which a loose part must move to count as carried or pushed
_WORKED = (0.002, 0.03)  # the same for a part on a joint, which may be a button
_CREEP = 0.01  # the share of those, from one frame to the next, below which a part is at rest
_BACKED_OFF = 0.005  # m; shapes that press on each other overlap, and then have no distance
_TOUCHING = 0.004  # m


class Contact(NamedTuple):
    arm: str
    part: str
    first: int  # frames
    last: int

    def overlaps(self, other: "Contact") -> bool:
        return self.first <= other.last and other.first <= self.last


class Contacts:
    """The contacts of one demonstration.

    `holds` leaves out a grasp from which the part slips, and one that neither moves its part nor
    steadies it for the other hand.
    """

    def __init__(self, episode: EpisodeData, robot: Robot, scene: Scene) -> None:
        self._episode, self._robot, self._scene = episode, robot, scene
        self._states = [scene.frames(poses) for poses in episode.parts]
        self._solids = {each.name: Solids(each.solids) for each in scene.movable_outlines}
        self._grasps = sorted(self._find_grasps(), key=lambda each: each.first)
        # A part that rides on the held one also rises with the tool.
        own = [
            grasp
            for n, grasp in enumerate(self._grasps)
            if not any(e.arm == grasp.arm and e.overlaps(grasp) for e in self._grasps[:n])
        ]
        firm = [each for each in own if self._is_let_go(each)]
        self.pushes = list(self._find_pushes())
        moving = [each for each in firm if self.has_moved(*each[1:])]
        self.holds = [
            hold
            for hold in firm
            if hold in moving or any(self._steadies(hold, each) for each in moving + self.pushes)
        ]

    def has_moved(self, part: str, first: int, last: int, share: float = 1.0) -> bool:
        """Return whether `part` moves by much between two frames. One on a joint moves on its parent."""
        joint = self._scene.joints.get(part)
        distance, angle = (share * each for each in (_WORKED if joint else _MOVED))
        start, *later = self._states[first : last + 1]
        if joint:
            changes = (abs(each.joints[part] - start.joints[part]) for each in later)
            return any(each > (distance if joint.slides else angle) for each in changes)
        poses, start_pose = (each[part] for each in later), start[part]
        return any(
            p.distance_to(start_pose) > distance or p.angle_to(start_pose) > angle for p in poses
        )

    def _steadies(self, hold: Contact, other: Contact) -> bool:
        """Return whether `hold` keeps an object still while the `other` hand works on it."""
        if hold.arm == other.arm or not hold.overlaps(other):
            return False
        ours, theirs = (self._scene.bodies[each.part] for each in (hold, other))
        poses = self._states[min(hold.last, other.last)]
        is_beside = poses[ours.name].distance_to(poses[theirs.name]) < ours.radius + theirs.radius
        return is_beside or self._scene.base_of(ours.name) == self._scene.base_of(theirs.name)

    def _find_grasps(self) -> Iterator[Contact]:
        for arm_id in self._robot.arms:
            grasp = Grasp(self._robot, arm_id, self._scene.movable_outlines)
            frames = {name: list[int]() for name in self._solids}
            for frame, poses in enumerate(self._states):
                joints = self._episode.measured_at(frame)
                grasp.update(frame / RATE, joints, {name: poses[name] for name in frames})
                for name in grasp.held:
                    frames[name].append(frame)
            for name, held in frames.items():
                yield from (Contact(arm_id, name, run[0], run[-1]) for run in _runs(held))

    def _is_let_go(self, hold: Contact) -> bool:
        """Return whether the fingers opened to end the hold. They close if the part slips out."""
        gripper = self._robot.arms[hold.arm].gripper
        assert gripper is not None
        positions = self._episode.joints[gripper.joints[0]][hold.last : hold.last + FLICKER + 1]
        return gripper.grip(float(positions[-1])) >= gripper.grip(float(positions[0])) - 0.01

    def _find_pushes(self) -> Iterator[Contact]:
        for part in self._solids:
            held = [range(e.first, e.last + FLICKER) for e in self._grasps if e.part == part]
            free = (n for n in range(len(self._states) - 1) if not any(n in each for each in held))
            runs = _runs([n for n in free if self.has_moved(part, n, n + 1, _CREEP)])
            for run, arm in itertools.product(runs, self._robot.arms):
                if not self.has_moved(part, run[0], run[-1] + 1):
                    continue
                if pushing := [frame for frame in run if self._is_pushing(arm, part, frame)]:
                    push = Contact(arm, part, pushing[0], pushing[-1] + 1)
                    yield from [push] * self.has_moved(*push[1:])

    def _is_pushing(self, arm_id: str, part: str, frame: int) -> bool:
        """Return whether the hand, or a part that it holds, touches `part` from behind its motion."""
        arm, joints = self._robot.arms[arm_id], self._episode.measured_at(frame)
        tool = self._robot.urdf.pose_of(arm.tool, joints)
        now, then = self._states[frame : frame + 2]
        if part in self._scene.joints:
            change = then.joints[part] - now.joints[part]
            motion = vector.scale(self._scene.joints[part].velocity_at(now[part], tool.p), change)
        else:
            motion = (*vector.subtract(then[part].p, now[part].p)[:2], 0.0)
        if vector.norm(motion) < 1e-4:
            return False
        way = np.array(vector.unit(motion))
        placed, reach = self._solids[part].placed(now[part]), _BACKED_OFF + _TOUCHING
        return any(
            np.linalg.norm(gap) < reach
            for piece in self._pushers(arm_id, part, frame)
            for gap in facing_gaps(piece - _BACKED_OFF * way, placed, way, reach)
        )

    def _pushers(self, arm_id: str, part: str, frame: int) -> Iterator[np.ndarray]:
        """Yield the corners, in the world, of each convex shape with which the hand could push `part`."""
        robot, state = self._robot, self._states[frame]
        held = [e.part for e in self._grasps if e.arm == arm_id and e.first <= frame <= e.last]
        for name in held:
            # What is in a drawer or on a tray is carried, and a gear is driven by its mate.
            if _is_over(self._solids[name], state[name], state[part]) or self._scene.has_mates:
                return
            yield from (convex.moved(state[name], each) for each in self._solids[name].corners)
        poses = robot.urdf.poses(self._episode.measured_at(frame))
        for link in links_after(robot, robot.arms[arm_id].joints[-1:]):
            yield from (
                convex.moved(poses[link], convex.corners([s])) for s in robot.colliders(link)
            )


def _is_over(solids: Solids, pose: Pose, other: Pose) -> bool:
    """Return whether the origin of `other` is within the outline from above of `solids` at `pose`."""
    points = solids.placed(pose).points[:, :2]
    return bool(((points.min(axis=0) < other.p[:2]) & (other.p[:2] < points.max(axis=0))).all())


def _runs(frames: Sequence[int]) -> list[list[int]]:
    """Split ascending `frames` wherever two are more than `FLICKER` apart."""
    runs = np.split(frames, np.flatnonzero(np.diff(frames) > FLICKER) + 1) if frames else []
    return [run.tolist() for run in runs]
