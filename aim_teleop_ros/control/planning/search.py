"""Finds, shortens and rounds a path through joint space when the straight line is blocked."""

import math
from collections.abc import Callable
from random import Random

import numpy as np

from aim_teleop_ros.control.planning.postures import Postures
from aim_teleop_ros.control.planning.space import Rule, Space
from aim_teleop_ros.control.planning.work import CALL, Work
from aim_teleop_ros.robot.kinematics_kernel import Array

STRIDE = 0.7  # of the arm's reach, by which a tree grows toward a sample
_WORTH = 0.004  # m in joint space; a shorter branch is not kept
_SHORTCUTS = 70
_CURVE = np.array([((1 - t) ** 2, 2 * t * (1 - t), t**2) for t in np.linspace(0.0, 1.0, 13)])


class _Tree:
    def __init__(self, root: Array, weights: Array) -> None:
        self._weights, self._scaled = weights, np.tile(root * weights, (64, 1))
        self.nodes, self._parents = [root], [-1]

    def nearest(self, point: Array) -> int:
        offsets = self._scaled[: len(self.nodes)] - point * self._weights
        return int((offsets * offsets).sum(axis=1).argmin())

    def add(self, point: Array, parent: int) -> int:
        if (count := len(self.nodes)) == len(self._scaled):
            self._scaled = np.tile(self._scaled, (2, 1))
        self._scaled[count] = point * self._weights
        self.nodes.append(point)
        self._parents.append(parent)
        return count

    def way_back(self, node: int) -> list[Array]:
        way = []
        while node >= 0:
            way.append(self.nodes[node])
            node = self._parents[node]
        return way


class Search:
    """An RRT-Connect search between the two `ends` of a rule, which can be paused and resumed."""

    def __init__(self, space: Space, postures: Postures, rule: Rule, random: Random) -> None:
        self._space, self._postures, self.rule, self._random = space, postures, rule, random
        self._trees = [_Tree(end, space.weights) for end in rule.ends]
        self._rounds = 0

    def grow(self, rounds: int, is_late: Callable[[], bool]) -> Work[Array | None]:
        """Return a path, if one is found within that many more `rounds` of sampling."""
        for _ in range(rounds):
            if is_late():
                break
            self._rounds += 1
            sizes = [len(tree.nodes) for tree in self._trees]
            # The smaller tree is the one that is hemmed in.
            side = int(sizes[1] < sizes[0]) if self._rounds % 3 else self._rounds % 2
            ours, theirs = self._trees[side], self._trees[1 - side]
            yield 2 * CALL + 0.04 * sum(sizes)
            node, _ = yield from self._extend(ours, self._sample(ours), STRIDE * self._space.reach)
            if node >= 0:
                met, joined = yield from self._extend(theirs, ours.nodes[node], math.inf)
                if joined:
                    way = ours.way_back(node)[::-1] + theirs.way_back(met)[1:]
                    return np.array(way[::-1] if side else way)
        return None

    def _sample(self, tree: _Tree) -> Array:
        """Return a random posture, at first near the straight line, so that small detours are found first."""
        random, reach, (start, goal) = self._random, self._space.reach, self.rule.ends
        if random.random() < 0.4:
            around, spread = random.choice(tree.nodes), random.uniform(0.02, 0.25)
        else:
            around, spread = start + (goal - start) * random.random(), 0.1 + 0.02 * self._rounds
        return self._postures.random(around, spread * reach, random)

    def _extend(self, tree: _Tree, toward: Array, most: float) -> Work[tuple[int, bool]]:
        """Grow `tree` by at most `most` toward a point.

        Return the new node or -1, and whether it got there.
        """
        parent = tree.nearest(toward)
        base = tree.nodes[parent]
        distance = self._space.distance(base, toward)
        if distance > most:
            toward, distance = base + (toward - base) * (most / distance), most
        share, hit = yield from self._space.sweep(np.array([base, toward]), self.rule)
        if hit is None:
            return tree.add(toward, parent), True
        share *= 0.8  # A node that touches has nowhere to go.
        if share * distance < _WORTH:
            return -1, False
        return tree.add(base + (toward - base) * share, parent), False


def _pruned(space: Space, path: Array, rule: Rule) -> Work[Array]:
    """Return `path` without the corners that it does not need."""
    kept = [0]
    for i in range(1, len(path) - 1):
        if not (yield from space.is_clear(path[[kept[-1], i + 1]], rule)):
            kept.append(i)
    return path[[*kept, -1]]


def shortened(space: Space, path: Array, rule: Rule, random: Random) -> Work[Array]:
    """Return `path` with stretches made straight, in all joints or in one, wherever that is clear."""
    path = yield from _pruned(space, path, rule)
    for attempt in range(_SHORTCUTS):
        if len(path) < 3:
            break
        steps = np.linalg.norm(np.diff(path, axis=0) * space.weights, axis=1)
        along = np.concatenate([[0.0], np.cumsum(steps + 1e-12)])
        cuts = sorted(along[-1] * min(1.0, max(0.0, random.uniform(-0.2, 1.2))) for _ in range(2))
        inside = (cuts[0] < along) & (along < cuts[1])
        yield 2 * CALL
        if not inside.any():
            continue
        a, b = np.array([np.interp(cuts, along, joint) for joint in path.T]).T
        stretch = np.array([a, *path[inside], b])
        before = space.length(stretch)
        if attempt % 3:
            joint = random.randrange(len(a))
            stretch[1:-1, joint] = np.interp(along[inside], cuts, (a[joint], b[joint]))
        else:
            stretch = stretch[[0, -1]]
        yield 4 * CALL
        if space.length(stretch) < before - _WORTH and (yield from space.is_clear(stretch, rule)):
            path = np.concatenate([path[along < cuts[0]], stretch, path[along > cuts[1]]])
    return (yield from _pruned(space, path, rule))


def rounded(space: Space, path: Array, rule: Rule) -> Work[Array]:
    """Return `path` with each corner replaced by the widest clear curve, so that the arm need not stop."""
    pieces = [path[:1]]
    for before, corner, after in zip(path, path[1:], path[2:], strict=False):
        pieces.append(corner[None])
        for share in (0.5, 0.25, 0.1, 0.04):
            ends = corner + (before - corner) * share, corner + (after - corner) * share
            curve = (_CURVE[:, :, None] * np.array([ends[0], corner, ends[1]])).sum(axis=1)
            yield CALL
            if (yield from space.is_clear(curve, rule)):
                pieces[-1] = curve
                break
    return np.concatenate([*pieces, path[-1:]])
