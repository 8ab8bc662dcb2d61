"""Identifies a gripper's driven joints and closing direction from the gap between its fingertips."""

import itertools
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from aim_teleop_ros.geometry import Pose, quaternion
from aim_teleop_ros.robot.drafting.questions import Answers
from aim_teleop_ros.robot.drafting.skeleton import Skeleton, far_end, is_free
from aim_teleop_ros.robot.profile import Coupling, Gripper
from aim_teleop_ros.robot.urdf import Joint

_MOST_FINGERS, _MOST_JOINTS_IN_ONE = 3, 2  # More joints make a dexterous hand.
_NOTICEABLE = 0.002  # m
_WIDEST = 1.4  # rad; a lone finger that is turned further only gets in the way


class Fingers(NamedTuple):
    gripper: Gripper
    mimics: dict[str, Coupling]  # for driven joints whose travel differs from the first one's
    meeting: np.ndarray  # where the fingertips are when closed, in the root
    roots: np.ndarray  # the middle of the fingers' first joints


class _Tip(NamedTuple):
    body: str
    point: np.ndarray  # in that body
    root: np.ndarray  # where its finger begins, in the root


class _GripperModel:
    """Locates the tips of the fingers that the joints in `drivers` move."""

    def __init__(self, skeleton: Skeleton, palm: str, drivers: list[Joint]) -> None:
        self._skeleton, self._palm, joints = skeleton, palm, skeleton.beyond(palm)
        self._middle = {j.name: sum(_limits(j)) / 2 for j in drivers}
        self.tips: list[_Tip] = []
        bodies = (palm, *(joint.child for joint in joints))
        links = (link for body in bodies for link in skeleton.links[body])
        poses = {link: skeleton.urdf.pose_of(link, self._middle) for link in links}
        inside: set[str] = set()
        for joint in joints:
            if joint.name not in inside and joint.driver in self._middle:
                finger = [joint, *skeleton.beyond(joint.child)]
                inside.update(each.name for each in finger)
                self.tips.append(self._tip(finger, poses))
        if len(solid := [tip for tip in self.tips if skeleton.has_shapes(tip.body)]) > 1:
            self.tips = solid  # The other tips are motor shafts.
        self.has_one_finger = len(self.tips) == 1
        if self.has_one_finger:  # It closes against a finger that is part of the palm.
            points = skeleton.points(palm, poses)
            tip = far_end(points, np.linalg.norm(points - poses[palm].p, axis=1))
            self.tips.append(_Tip(palm, np.array(poses[palm].inverse().apply(tuple(tip))), tip))

    def _tip(self, finger: list[Joint], poses: Mapping[str, Pose]) -> _Tip:
        """Return the point farthest from the finger's first joint, or from the wrist if that slides."""
        first = finger[0]
        root = np.array(self._skeleton.rest[first.child].p)
        axis = np.array(quaternion.rotate(poses[first.child].wxyz, first.axis))
        origin = np.array(poses[self._palm].p) if first.kind == "prismatic" else root
        ends = []
        for body in (joint.child for joint in finger):
            points = self._skeleton.points(body, poses)
            distances = np.linalg.norm(np.cross(points - origin, axis), axis=1)
            ends.append((distances.max(), body, far_end(points, distances)))
        _, body, tip = max(ends, key=lambda end: end[0])
        return _Tip(body, np.array(poses[body].inverse().apply(tuple(tip))), root)

    def tips_at(self, positions: Mapping[str, float]) -> np.ndarray:
        at, pose_of = self._middle | dict(positions), self._skeleton.urdf.pose_of
        return np.array([pose_of(tip.body, at).apply(tuple(tip.point)) for tip in self.tips])

    def gap(self, positions: Mapping[str, float]) -> float:
        """Return the mean distance between the fingertips, which is negative once they have crossed."""
        places, roots = self.tips_at(positions), [tip.root for tip in self.tips]
        gaps = []
        for a, b in itertools.combinations(range(len(places)), 2):
            apart, sides = places[a] - places[b], roots[a] - roots[b]
            lengths = math.hypot(*apart) * math.hypot(*sides)
            crossed = len(places) == 2 and apart @ sides < -0.7 * lengths
            gaps.append(math.hypot(*apart) * (-1 if crossed and math.hypot(*sides) > 0.01 else 1))
        return float(np.mean(gaps))


def _limits(joint: Joint) -> tuple[float, float]:
    return (joint.lower, joint.upper) if joint.has_limits else (-math.pi, math.pi)


def _drivers(skeleton: Skeleton, palm: str) -> list[Joint]:
    """Return the independent joints beyond `palm`, except those that move no shape.

    A joint with no limits counts only if it is alone. Among others, it is a linkage's pivot.
    """
    joints = skeleton.beyond(palm)
    free = list(filter(is_free, joints))
    drivers = [j for j in free if j.has_limits or len(free) == 1]
    followed = {j.mimic.joint for j in joints if j.mimic}
    solid = {j.driver for j in joints if skeleton.has_shapes(j.child)}
    drivers = [j for j in drivers if j.name in solid] or drivers
    coupled = [j for j in drivers if j.name in followed]
    return coupled if len(coupled) == 1 else drivers


def _travel(hand: _GripperModel, joint: Joint) -> tuple[float, float] | None:
    """Return the joint's closed and open positions, or None if the finger gap does not show them."""
    lower, upper = _limits(joint)
    if is_loose := joint.kind != "prismatic" and upper - lower > math.pi and lower < 0 < upper:
        lower, upper = max(lower, -_WIDEST), min(upper, _WIDEST)  # The URDF has the motor's limits.
    steps = np.linspace(lower, upper, 61)
    gaps = np.array([hand.gap({joint.name: step}) for step in steps])
    if abs(gaps[0] - gaps[-1]) < max(_NOTICEABLE, 0.2 * np.ptp(gaps)):
        return None
    if gaps[0] > gaps[-1]:
        steps, gaps = steps[::-1], gaps[::-1]
    # Where the tips would pass through each other, it is closed as soon as they meet.
    would_pass = gaps[0] < -0.01 < 0.01 < gaps[-1] or (is_loose and hand.has_one_finger)
    closed = steps[np.abs(gaps).argmin()] if would_pass else steps[0]
    opened = steps[-1] if gaps[-1] > gaps.max() - _NOTICEABLE else steps[gaps.argmax()]
    if joint.kind != "prismatic" and hand.has_one_finger:
        opened = np.clip(opened, closed - _WIDEST, closed + _WIDEST)
    inner = [x if x in (joint.lower, joint.upper) else round(x, 3) for x in (closed, opened)]
    low, high = np.clip(inner, joint.lower, joint.upper).tolist()
    return low, high


def _stated_travel(hand: _GripperModel, joint: Joint, end: str) -> tuple[float, float]:
    """Return the joint's closed and open positions, given the `end` toward which it closes."""
    if joint.has_limits:
        return (joint.lower, joint.upper) if end == "lower" else (joint.upper, joint.lower)
    opening, found = 1.0 if end == "lower" else -1.0, _travel(hand, joint)
    closed = found[0] if found else 0.0
    return closed, round(closed + opening * _WIDEST, 3)


def find_fingers(skeleton: Skeleton, palm: str, answers: Answers) -> Fingers | None:
    """Return the gripper on `palm`, or None if it has none that a single value can drive."""
    joints = skeleton.beyond(palm)
    said = [joint for joint in joints if joint.name in answers.closed]
    drivers = [j for j in said if answers.closed[j.name] != "none"]
    if not said:
        drivers = _drivers(skeleton, palm)
        names = {joint.name for joint in drivers}
        # A free joint on a finger that another drives is a spring or a fingertip.
        chains = (skeleton.urdf.chains[joint.child] for joint in drivers)
        depths = [len(names & {joint.driver for joint in chain}) for chain in chains]
        drivers = [joint for joint, depth in zip(drivers, depths, strict=True) if depth == 1]
        if len(drivers) > _MOST_FINGERS or max(depths, default=0) > _MOST_JOINTS_IN_ONE:
            drivers = []
    travels: dict[str, tuple[float, float]] = {}
    hand = _GripperModel(skeleton, palm, drivers)
    for joint in drivers:
        end = answers.closed.get(joint.name)
        travel = None if end else _travel(hand, joint)
        if not end and not travel and not (hand.has_one_finger and joint.has_limits):
            text = f"The fingers are as far apart at both limits of {joint.name}. Which is closed?"
            options = {f"--closed {joint.name}={x}": x for x in ("lower", "upper", "none")}
            end = answers.choose(text, options)
        if end in ("lower", "upper"):
            travel = _stated_travel(hand, joint, end)
        if travel:
            travels[joint.name] = travel
    if not travels:
        if not said and (free := [j for j in joints if is_free(j)]):
            answers.note(
                f"the joints beyond {palm} ({', '.join(j.name for j in free[:4])}"
                f"{', ...' if len(free) > 4 else ''}) are not recognised as a gripper; to have "
                "`grip` drive some, name each with --closed JOINT=lower or --closed JOINT=upper"
            )
        return None
    return _fingers(skeleton, hand, travels)


def _fingers(
    skeleton: Skeleton, hand: _GripperModel, travels: dict[str, tuple[float, float]]
) -> Fingers:
    first, (closed, opened) = next(iter(travels.items()))
    mimics = {}
    for name, (own_closed, own_opened) in travels.items():
        if (own_closed, own_opened) != (closed, opened):
            multiplier = (own_opened - own_closed) / (opened - closed)
            offset = own_closed - multiplier * closed
            mimics[name] = Coupling(first, round(multiplier, 6), round(offset, 6) + 0.0)
    driven = tuple(name for name in travels if name not in mimics)
    gripper = Gripper(driven, closed, opened, min(skeleton.urdf.joints[first].speed, 20.0))
    tips = hand.tips_at({name: travel[0] for name, travel in travels.items()})
    roots = np.array([tip.root for tip in hand.tips])
    # A linkage's short bars are ignored when finding where the fingers meet.
    lengths = np.linalg.norm(tips - roots.mean(axis=0), axis=1)
    longest = tips[lengths >= 0.8 * lengths.max()] if len(tips) > 2 else tips
    return Fingers(gripper, mimics, longest.mean(axis=0), roots.mean(axis=0))
