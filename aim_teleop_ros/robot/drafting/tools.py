"""Identifies the position and the direction of an arm's tool point."""

import numpy as np

from aim_teleop_ros.geometry import Pose, angles, quaternion, vector
from aim_teleop_ros.robot.drafting.arms import Chain
from aim_teleop_ros.robot.drafting.grippers import Fingers
from aim_teleop_ros.robot.drafting.questions import Answers
from aim_teleop_ros.robot.drafting.skeleton import Skeleton, far_end, rounded
from aim_teleop_ros.robot.profile import Frame

_ON_AXIS = 0.015  # m
_JUTS = 0.04  # m
_PAD = 0.01  # m from the fingertips back to where they hold a part


def _nearest_axis(pose: Pose, direction: np.ndarray) -> np.ndarray:
    axes = np.array(quaternion.to_matrix(pose.wxyz)).T
    axes = np.concatenate([axes, -axes])
    return axes[(axes @ direction).argmax()]


def _outward(skeleton: Skeleton, chain: Chain, fingers: Fingers | None) -> np.ndarray:
    """Return the unit vector from the wrist through the hand, in the root frame."""
    rest, palm = skeleton.rest, chain[-1].child
    points = skeleton.points(palm, rest)
    knuckles = [rest[joint.child].p for joint in skeleton.joints_on[palm]]
    frames = [rest[link].p for link in skeleton.links[palm]]
    points = np.concatenate([points, frames + knuckles])
    hand = fingers.meeting if fingers else (points.min(axis=0) + points.max(axis=0)) / 2
    # A flange's shape may lie behind its frame, so the direction is taken from an earlier joint.
    lines = [hand - rest[joint.child].p for joint in reversed(chain[:-1])]
    line = next((each for each in lines if np.linalg.norm(each) > 0.02), np.array(vector.Z))
    axis = np.array(quaternion.rotate(rest[palm].wxyz, chain[-1].axis))
    own = hand - rest[palm].p
    lever = np.linalg.norm(np.cross(own, axis))
    if abs(line @ axis) > 0.35 * np.linalg.norm(line) and lever < max(0.04, 1.5 * abs(own @ axis)):
        return axis * np.sign(line @ axis)
    return _nearest_axis(rest[palm], own if np.linalg.norm(own) > 0.02 else line)


def _best_frame(skeleton: Skeleton, links: list[str], outward: np.ndarray) -> str:
    """Choose among nearby `links`. Prefer z pointing outward, then no shape, then the deepest."""

    def merit(link: str) -> tuple[bool, bool, int]:
        is_outward = bool(outward @ skeleton.rest[link].z_axis > 0.99)
        return is_outward, not len(skeleton.link_surface(link)), len(skeleton.urdf.chains[link])

    return max(links, key=merit)


def _between_fingers(
    skeleton: Skeleton, palm: str, fingers: Fingers, outward: np.ndarray
) -> tuple[str, np.ndarray | None]:
    """Return the URDF's own frame between the fingers, or else the palm and a point there."""
    inside = max(0.04, 0.6 * (fingers.meeting - fingers.roots) @ outward)
    offsets = {link: skeleton.rest[link].p - fingers.meeting for link in skeleton.links[palm]}
    near = {
        link: float(np.linalg.norm(offset))
        for link, offset in offsets.items()
        if -inside < offset @ outward < 0.03
        and np.linalg.norm(np.cross(offset, outward)) < _ON_AXIS
    }
    if near:
        nearest = [link for link in near if near[link] < min(near.values()) + 0.001]
        return _best_frame(skeleton, nearest, outward), None
    point = fingers.meeting - outward * (_PAD if skeleton.has_shapes(palm) else 0.0)
    aside = vector.across((point - skeleton.rest[palm].p).tolist(), outward.tolist())
    return palm, point - aside if vector.norm(aside) < 0.004 else point


def _at_the_end(
    skeleton: Skeleton, palm: str, outward: np.ndarray, answers: Answers
) -> tuple[str, np.ndarray | None]:
    """Return the farthest frame on the tool axis, and the tool's tip if its shape extends further."""
    origin = np.array(skeleton.rest[palm].p)
    offsets = {link: skeleton.rest[link].p - origin for link in skeleton.links[palm]}
    along = {link: float(offset @ outward) for link, offset in offsets.items()}
    on_axis = [x for x in offsets if np.linalg.norm(np.cross(offsets[x], outward)) < _ON_AXIS]
    farthest = max(along[link] for link in on_axis)
    link = _best_frame(skeleton, [x for x in on_axis if along[x] > farthest - 0.001], outward)
    end = farthest
    if skeleton.has_shapes(palm):
        points = skeleton.points(palm, skeleton.rest) - origin
        # What juts out to one side of the axis, such as a camera, is not the hand.
        if np.linalg.norm(np.cross(far_end(points, points @ outward), outward)) < _JUTS:
            end = float((points @ outward).max())
    parents = {skeleton.urdf.chains[each][-1].parent for each in offsets}
    ends = (x for x in offsets if x not in parents and not len(skeleton.link_surface(x)))
    aside = [each for each in ends if along[each] > max(farthest + 0.02, end - 0.02)]
    if aside and not skeleton.joints_on[palm]:  # a bent torch's tip, or else a camera
        text = f"Frames lie beyond {link}, but off its axis. Which is the tool?"
        return answers.choose(text, {f"--tool {x}": x for x in (link, *aside)}), None
    is_only_a_frame = link != palm and not skeleton.urdf.links[link].visuals
    if end > farthest + (0.05 if is_only_a_frame else 0.03):
        return link, np.add(skeleton.rest[link].p, outward * (end - along[link]))
    return link, None


def find_tool(
    skeleton: Skeleton, chain: Chain, fingers: Fingers | None, answers: Answers
) -> str | Frame:
    """Return the name of a link that can serve as the tool, or else a frame to add to the profile."""
    palm, outward = chain[-1].child, _outward(skeleton, chain, fingers)
    if given := [tool for tool in answers.tools if skeleton.body_of[tool] == palm]:
        link, point = given[0], None
    elif fingers:
        link, point = _between_fingers(skeleton, palm, fingers, outward)
    else:
        link, point = _at_the_end(skeleton, palm, outward, answers)
    link_from_root = skeleton.rest[link].inverse()
    z = quaternion.rotate(link_from_root.wxyz, outward.tolist())
    if z[2] > 0.5 and point is None:  # A maker's frame may be tilted on purpose.
        return link
    xyz = vector.ZERO if point is None else link_from_root.apply(point.tolist())
    rpy = angles.to_rpy(quaternion.between(vector.Z, z))
    return Frame(parent=link, xyz=rounded(xyz), rpy=rounded(rpy, 6))
