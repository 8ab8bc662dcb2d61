"""An external score, such as a competition's, which is shown beside a scene's goals."""

import math
from typing import Annotated

from msgspec import Meta

from aim_teleop_ros.formats import Format, Metres, Point, Radians
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.scene.state import SceneState

_Parts = Annotated[tuple[str, ...], Meta(min_length=1, description="a list of parts")]


class Pair(Format, frozen=True):
    """Awards one point if any of `parts` is close enough to the point `at` on any of the parts `of`."""

    parts: _Parts
    of: _Parts
    within: Metres  # the largest horizontal distance
    above: Metres  # the greatest height above the point; there is no limit below it
    angle: Radians
    at: Point = (0.0, 0.0, 0.0)

    def holds(self, part: Pose, other: Pose) -> bool:
        x, y, z = other.apply(self.at)
        is_near = math.dist(part.p[:2], (x, y)) < self.within and part.p[2] - z < self.above
        return is_near and part.angle_to(other) < self.angle


class Score(Format, frozen=True):
    name: str
    points: tuple[Pair, ...]

    def words(self, parts: SceneState) -> str:
        count = sum(
            any(pair.holds(parts[a], parts[b]) for a in pair.parts for b in pair.of)
            for pair in self.points
        )
        return f"{self.name}: {count} of {len(self.points)}"
