"""The goal conditions that a part rests on another body, or is inside one."""

import math
from dataclasses import dataclass

import numpy as np

from aim_teleop_ros.geometry import Pose, Vector, vector
from aim_teleop_ros.geometry.arrival import mm
from aim_teleop_ros.scene.goals import Verdict, verdict_of
from aim_teleop_ros.scene.solids import DOWN, Solids, widest_opening
from aim_teleop_ros.scene.state import SceneState

# The offset keeps these directions from running along the walls of a square container.
_HEADINGS = np.linspace(0.0, math.tau, 16, endpoint=False) + 0.1
_OPEN_SIDE = math.radians(140)  # the widest gap allowed in the walls of a container with a floor


def _outside(point: Vector, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Return how far the point is outside a box, or each of several, along each axis."""
    return np.maximum(0.0, np.maximum(low - point, point - high))


def _level_way(start: Vector, end: np.ndarray) -> Vector:
    return float(end[0] - start[0]), float(end[1] - start[1]), 0.0


@dataclass(frozen=True, eq=False)
class Inside:
    """The part's centre is in the container's cavity: below its rim, with its walls all around.

    One side may be open, as in a cubbyhole, if the container is also underneath the part.
    """

    container: str
    solids: Solids  # of the container
    centre: Vector  # in the part

    @property
    def bodies(self) -> tuple[str, ...]:
        return (self.container,)

    def judge(self, part: Pose, frames: SceneState) -> Verdict:
        container, centre, name = frames[self.container], part.apply(self.centre), self.container
        *_, lows, highs = self.solids.placed(container)
        low, high = lows.min(axis=0), highs.max(axis=0)
        x, y, z = _outside(centre, low, high).tolist()
        is_above = centre[2] > high[2]
        # From above, what matters is whether it would go in if it were lowered.
        level = min(high[2] - 0.25 * (high[2] - low[2]), centre[2]) if is_above else centre[2]
        is_over = not (x or y) and self._surrounds(container, (*centre[:2], level))
        aside = f"{mm(math.hypot(x, y))} beside" if x or y else "outside the walls of"
        faults = [
            "" if is_over else f"{aside} {name}",
            f"{mm(z)} {'above' if is_above else 'below'} {name}" if z else "",
        ]
        across = vector.ZERO if is_over else _level_way(centre, (low + high) / 2.0)
        distance = math.hypot(x, y, z) or vector.norm(across)
        verdict = verdict_of(f"inside {name}", faults, distance)
        return verdict._replace(place=name, across=across, along=(0.0, 0.0, -z if is_above else z))

    def _surrounds(self, container: Pose, point: Vector) -> bool:
        def hits(way: Vector) -> bool:
            return self.solids.first_hit(container, point, way, from_inside=True) < math.inf

        walls = [hits((math.cos(each), math.sin(each), 0.0)) for each in _HEADINGS.tolist()]
        return all(walls) or (widest_opening(_HEADINGS[walls]) < _OPEN_SIDE and hits(DOWN))


@dataclass(frozen=True, eq=False)
class RestsOn:
    """The part's lowest point is on a surface of the support, and its centre is over that surface.

    The surface may have gaps, as between two rails or around a hole.
    """

    support: str
    solids: Solids  # of the support
    own: Solids  # of the part
    centre: Vector  # in the part
    within: float

    @property
    def bodies(self) -> tuple[str, ...]:
        return (self.support,)

    def judge(self, part: Pose, frames: SceneState) -> Verdict:
        support, centre, name = frames[self.support], part.apply(self.centre), self.support
        own = self.own.placed(part).points
        points, starts, lows, highs = self.solids.placed(support)
        gaps = own[:, 2].min() - highs[:, 2]
        is_under = ((lows < own.max(axis=0)) & (highs > own.min(axis=0)))[:, :2].all(axis=1)
        bears = is_under & (np.abs(gaps) <= self.within)
        x, y = (points[np.repeat(bears, np.diff(starts))] - centre)[:, :2].T
        across, aside = vector.ZERO, 0.0
        if widest_opening(np.arctan2(y, x)) < math.pi:
            gap = float(np.abs(gaps[bears]).min())
        elif (drop := self.solids.first_hit(support, centre, DOWN)) < math.inf:
            gap = drop - (centre[2] - float(own[:, 2].min()))
        else:
            beside = np.hypot(*_outside(centre, lows, highs)[:, :2].T)
            nearest = np.hypot(beside, gaps).argmin()
            gap, aside = float(gaps[nearest]), float(beside[nearest])
            if aside or abs(gap) <= self.within:
                across = _level_way(centre, (lows[nearest] + highs[nearest]) / 2.0)
        level = f"{'above' if gap > 0 else 'below'} the top of {name}"
        faults = [
            f"{mm(aside) + ' ' if aside else ''}beside {name}" if any(across) else "",
            f"{mm(gap)} {level}" if abs(gap) > self.within else "",
        ]
        verdict = verdict_of(f"on {name}", faults, math.hypot(aside, gap))
        return verdict._replace(place=name, across=across, along=(0.0, 0.0, -gap))
