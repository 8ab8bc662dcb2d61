"""Moving a segment from the demonstration's layout to a new one."""

import math
from typing import NamedTuple

from aim_teleop_ros.episodes.multiplying.segments import Anchor, Frame, Kind, Segment
from aim_teleop_ros.geometry import IDENTITY, Pose, quaternion, vector
from aim_teleop_ros.geometry.pose import blended
from aim_teleop_ros.scene.model import Scene
from aim_teleop_ros.scene.state import SceneState
from aim_teleop_ros.scene.symmetry import ROUND, Symmetry

_WIDE_TURN = math.radians(45)  # beyond which a hand first tries not to turn with a destination
_STAND_OFFS = (0.0, 0.03, 0.06)  # m behind a segment's start, to which the arm travels
_ALIKE = 0.02  # rad between two adaptations that are not both worth a try


class Adaptation(NamedTuple):
    """Two transforms that take the demonstration's poses to the new layout, at a segment's two ends."""

    start: Pose
    end: Pose
    stand_off: float = 0.0

    def at(self, frame: Frame) -> Pose:
        """Return the transform at `frame`. It turns about the part, on the way from start to end."""
        if frame.share <= 0.0 or frame.share >= 1.0:
            return self.end if frame.share > 0.0 else self.start
        part = blended(self.start @ frame.part, self.end @ frame.part, frame.share)
        return part @ frame.part.inverse()


def adaptations(segment: Segment, scene: Scene, parts: SceneState) -> list[Adaptation]:
    """Return the ways to play `segment` with the `parts` where they are, the likeliest first."""
    anchor, destination = segment.anchor, segment.destination
    if segment.kind is Kind.JOINT and destination:
        pairs = [(_exact(anchor, parts), _exact(destination, parts))]
    elif segment.kind is Kind.PUSH and destination:
        pairs = _pushes(segment, _exact(anchor, parts), _exact(destination, parts))
    else:
        is_grasp = anchor.name == segment.part
        starts = (
            _grasps(anchor, scene, parts) if is_grasp else _places(segment, anchor, scene, parts)
        )
        ends = _places(segment, destination, scene, parts) if destination else None
        pairs = [(start, end) for start in starts for end in ends or [start]]
    unique = [
        pair for n, pair in enumerate(pairs) if not any(_is_alike(pair, e) for e in pairs[:n])
    ]
    return [Adaptation(*pair, stand_off) for stand_off in _STAND_OFFS for pair in unique]


def _is_alike(ours: tuple[Pose, Pose], theirs: tuple[Pose, Pose]) -> bool:
    return all(a.angle_to(b) < _ALIKE for a, b in zip(ours, theirs, strict=True))


def _exact(anchor: Anchor, parts: SceneState) -> Pose:
    return parts.get(anchor.name, IDENTITY) @ anchor.pose.inverse()


def _nearest(transform: Pose, part: Pose, symmetry: Symmetry) -> Pose:
    """Return the transform that turns `part` least, of those that leave it looking as `transform` does."""
    return part @ symmetry.nearest(part.inverse() @ transform @ part) @ part.inverse()


def _turned(transform: Pose, part: Pose, angle: float) -> Pose:
    """Return the transform that takes the part's origin where `transform` does, and turns it by `angle`."""
    return Pose(transform.apply(part.p), quaternion.about(vector.Z, angle)) @ Pose(part.p).inverse()


def _grasps(anchor: Anchor, scene: Scene, parts: SceneState) -> list[Pose]:
    """Return the equivalent grasp that is nearest to the demonstration's, and then its neighbours."""
    symmetry, part = scene.bodies[anchor.name].symmetry, anchor.pose
    nearest = _nearest(_exact(anchor, parts), part, symmetry)
    # Fingers have more room, or the wrist has, only after a turn of some size.
    step = math.tau / symmetry.order if symmetry.order else _WIDE_TURN
    step *= math.ceil(_WIDE_TURN / step - 1e-6)
    turns = (
        part @ Pose(wxyz=quaternion.about(vector.Z, each)) @ part.inverse()
        for each in (step, -step)
    )
    return [nearest, *sorted((nearest @ each for each in turns), key=IDENTITY.angle_to)]


def _places(segment: Segment, anchor: Anchor, scene: Scene, parts: SceneState) -> list[Pose]:
    """Return the placements: turned with the destination, turned as little as will do, and not turned."""
    exact, part = _exact(anchor, parts), segment.settled
    nearest = _nearest(exact, part, scene.bodies[segment.part].symmetry)
    # Nothing shows how a round destination is turned, and a round part need not be turned at all.
    orders = [
        scene.bodies[name].symmetry.order for name in (anchor.name, segment.part) if name in parts
    ]
    unturned = _turned(exact, part, 0.0)
    if ROUND in orders:
        return [unturned, nearest, exact]
    if exact.angle_to(IDENTITY) > _WIDE_TURN:
        return [nearest, unturned, exact]
    return [exact, nearest, unturned]


def _pushes(segment: Segment, start: Pose, end: Pose) -> list[tuple[Pose, Pose]]:
    """Return the push that is aimed from the part to its destination, and the one that turns with both."""
    before, after = segment.frames[0].part, segment.settled
    shown = vector.subtract(after.p, before.p)
    needed = vector.subtract(end.apply(after.p), start.apply(before.p))
    aim = math.atan2(vector.cross(shown, needed)[2], vector.dot(shown, needed))
    return [(_turned(start, before, aim), _turned(end, after, aim)), (start, end)]
