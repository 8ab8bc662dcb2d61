"""Encloses a surface in a few capsules, with as little volume as a quick search can find."""

import math
from typing import NamedTuple

import numpy as np

from aim_teleop_ros.robot import cutting

_SAMPLES = 500
_WORTHWHILE = 0.9  # a capsule is split only if its halves have under this share of its volume


class Fit(NamedTuple):
    start: np.ndarray
    end: np.ndarray
    radius: float

    @property
    def volume(self) -> float:
        return math.pi * self.radius**2 * (math.dist(self.start, self.end) + 4 * self.radius / 3)

    def distances(self, points: np.ndarray) -> np.ndarray:
        """Return the distance from the capsule's axis to each of `points`."""
        span = self.end - self.start
        shares = np.clip((points - self.start) @ span / max(span @ span, 1e-12), 0.0, 1.0)
        return np.linalg.norm(points - self.start - shares[:, None] * span, axis=1)


_Entry = tuple[float, int, Fit, list[tuple[np.ndarray, Fit]]]  # saving, owner, fit, its halves


def _along(points: np.ndarray, axes: np.ndarray, steps: int) -> Fit:
    """Return the smallest capsule around `points` that is parallel to the last of the three `axes`."""
    flat, heights = points @ axes[:2].T, points @ axes[2]
    centre = (flat.min(axis=0) + flat.max(axis=0)) / 2
    best = (math.inf, centre)
    for step in range(steps):  # toward the centre of the least circle
        squares = ((flat - centre) ** 2).sum(axis=1)
        best = min(best, (squares.max(), centre), key=lambda each: each[0])
        centre = centre + (flat[squares.argmax()] - centre) / (step + 6)
    squares = ((flat - best[1]) ** 2).sum(axis=1)
    # A slightly larger radius can allow a much shorter capsule.
    radii = math.sqrt(squares.max()) * np.array([1.0, 1.03, 1.08, 1.15, 1.25, 1.4]) + 1e-9
    slack = np.sqrt(radii[:, None] ** 2 - squares)
    lows = (heights + slack).min(axis=1)
    highs = np.maximum((heights - slack).max(axis=1), lows)
    chosen = (radii**2 * (highs - lows + 4 * radii / 3)).argmin()
    foot = best[1] @ axes[:2]
    return Fit(foot + lows[chosen] * axes[2], foot + highs[chosen] * axes[2], float(radii[chosen]))


def _around(points: np.ndarray, steps: int) -> Fit:
    bases = [cutting.principal_axes(points), np.eye(3)[np.argsort(np.ptp(points, axis=0))]]
    return min((_along(points, axes, steps) for axes in bases), key=lambda fit: fit.volume)


def _enclosing(surface: np.ndarray) -> Fit:
    points = surface.reshape(-1, 3)
    points = hull.points[hull.vertices] if (hull := cutting.solid_hull(points)) else points
    even = cutting.principal_axes(cutting.sample(surface, _SAMPLES)[0])
    return min(_around(points, 30), _along(points, even, 30), key=lambda fit: fit.volume)


def _halves(surface: np.ndarray) -> list[tuple[np.ndarray, Fit]]:
    points = cutting.sample(surface, _SAMPLES)[0]

    def volume(plane: tuple[np.ndarray, float]) -> float:
        under = points @ plane[0] < plane[1]
        if min(under.sum(), (~under).sum()) < 4:
            return math.inf
        return _around(points[under], 1).volume + _around(points[~under], 1).volume

    planes = [
        (axis, (points @ axis).min() + share * np.ptp(points @ axis))
        for axis in cutting.principal_axes(points)[1:]
        for share in (0.2, 0.35, 0.5, 0.65, 0.8)
    ]
    parts = cutting.cut(surface, *min(planes, key=volume))
    return [(part, _enclosing(part)) for part in parts if len(part)]


def enclose(surfaces: list[np.ndarray], spare: int) -> list[list[Fit]]:
    """Return capsules for each surface: one each, plus `spare` more where they save the most volume."""

    def entry(owner: int, surface: np.ndarray, fit: Fit) -> _Entry:
        halves = _halves(surface) if spare else []
        left = sum(each.volume for _, each in halves)
        saving = fit.volume - left if halves and left < _WORTHWHILE * fit.volume else 0.0
        return saving, owner, fit, halves

    entries = [entry(owner, each, _enclosing(each)) for owner, each in enumerate(surfaces)]
    for _ in range(spare if entries else 0):
        best = max(range(len(entries)), key=lambda index: entries[index][0])
        saving, owner, _, halves = entries[best]
        if saving:
            entries[best : best + 1] = [entry(owner, *half) for half in halves]
    return [[fit for _, owner, fit, _ in entries if owner == i] for i in range(len(surfaces))]
