"""Finds the waist or lift that carries the arms, and gives it cautious speeds and an envelope."""

import numpy as np

from aim_teleop_ros.geometry import Vector, quaternion
from aim_teleop_ros.robot.drafting.questions import Answers
from aim_teleop_ros.robot.drafting.skeleton import Skeleton, is_free, rounded
from aim_teleop_ros.robot.model import TORSO, Robot
from aim_teleop_ros.robot.profile import Bound, Torso
from aim_teleop_ros.robot.urdf import Joint

LINEAR_SPEED, ANGULAR_SPEED = 0.1, 0.3  # m/s and rad/s
SWAY = 0.1  # m by which the waist and the shoulders may move horizontally from home
RISE = 0.25  # m by which they may rise or sink, unless a lift's own limits decide that
_MOST_JOINTS = 7
_LONGEST_LIFT = 2.0  # m; a longer slide stands for a floating base
_UPRIGHT = 0.9  # the least vertical component of an axis that counts as vertical
_GROUND_SHARE = 0.25  # of the shoulders' height, below which a branch is a leg or a wheel


def _is_vertical(skeleton: Skeleton, joint: Joint) -> bool:
    return abs(quaternion.rotate(skeleton.rest[joint.child].wxyz, joint.axis)[2]) > _UPRIGHT


def _count_base_joints(skeleton: Skeleton, chain: list[Joint], shoulders: list[Joint]) -> int:
    """Return how many of the first joints in `chain` move the whole robot, or cannot be driven."""
    joints = [joint for joint in skeleton.urdf.joints.values() if joint.moves]
    heights = {joint.name: skeleton.rest[joint.child].p[2] for joint in joints}
    lowest, highest = min(heights.values()), max(heights[each.name] for each in shoulders)
    upper_body = {*chain, *shoulders, *(j for s in shoulders for j in skeleton.beyond(s.child))}
    ground = lowest + _GROUND_SHARE * (highest - lowest)
    feet = {joint for joint in joints if joint not in upper_body and heights[joint.name] < ground}
    mimicked = {joint.mimic.joint for joint in joints if joint.mimic}
    count = slides = 0
    for index, joint in enumerate(chain):
        is_slide, is_vertical = joint.kind == "prismatic", _is_vertical(skeleton, joint)
        is_rail = is_slide and (not is_vertical or joint.upper - joint.lower > _LONGEST_LIFT)
        # Two rails and a turn are a mobile base, and three rails and three turns a floating one.
        turns_left = {2: int(is_vertical), 3: 3}.get(slides, 0) - (index - slides)
        is_base_turn = not is_slide and count == index and turns_left > 0
        is_coupled = not is_free(joint) or joint.name in mimicked
        if is_rail or is_base_turn or is_coupled or feet.intersection(skeleton.beyond(joint.child)):
            count, slides = index + 1, slides + is_rail
    return count


def _envelope(robot: Robot, joints: list[Joint], shoulders: list[Joint]) -> tuple[Bound, ...]:
    """Bound the torso frame and each shoulder, along the axes in which the joints could go too far."""
    urdf, home = robot.urdf, robot.home
    postures = [
        home | {joint.name: float(position)}
        for joint in joints
        for position in np.linspace(max(joint.lower, -np.pi), min(joint.upper, np.pi), 9)
    ]
    at_home, moved = urdf.pose_of(TORSO, home), [urdf.pose_of(TORSO, each) for each in postures]
    points: list[Vector] = [(0.0, 0.0, 0.0)]
    points += [
        rounded(at_home.inverse().apply(urdf.pose_of(j.child, home).p), 3) for j in shoulders
    ]
    has_lift = any(joint.kind == "prismatic" for joint in joints)
    bounds = []
    for point in dict.fromkeys(points):
        centre = at_home.apply(point)
        travel = np.abs(np.array([pose.apply(point) for pose in moved]) - centre).max(axis=0)
        x, y, z = (
            (round(at - allowed, 3), round(at + allowed, 3)) if furthest > allowed else None
            for at, furthest, allowed in zip(
                centre, travel, (SWAY, SWAY, np.inf if has_lift else RISE), strict=True
            )
        )
        if x or y or z:
            bounds.append(Bound(point, x, y, z))
    return tuple(bounds)


def draft_torso(robot: Robot, answers: Answers) -> Torso | None:
    """Return the torso group of `robot`, which stands at the world's origin, or None if it has none."""
    urdf, skeleton = robot.urdf, Skeleton(robot.urdf)
    shoulders = [urdf.joints[arm.joints[0]] for arm in robot.arms.values()]
    chain, *others = ([j for j in urdf.chains[each.parent] if j.moves] for each in shoulders)
    if any(other != chain for other in others):
        return None
    if not (joints := chain[_count_base_joints(skeleton, chain, shoulders) :][-_MOST_JOINTS:]):
        return None
    if urdf.mount_of(TORSO)[0] != joints[-1]:
        answers.note(
            f"no torso group is drafted, because the link named torso is not fixed to "
            f"{joints[-1].child}; rename that link"
        )
        return None
    answers.note(
        "the torso's speeds and envelope are cautious guesses; before you drive it, check them "
        "against the maker's limits and the robot's balance"
    )
    names = tuple(joint.name for joint in joints)
    return Torso(names, LINEAR_SPEED, ANGULAR_SPEED, _envelope(robot, joints, shoulders))
