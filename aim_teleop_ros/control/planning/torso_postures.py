"""A fixed sample of the torso's postures, from which the planner picks those that bring poses in reach."""

from collections.abc import Mapping

import numpy as np

from aim_teleop_ros.control.ik.limiter import Limiter
from aim_teleop_ros.control.planning.torso_postures_kernel import torso_rooms, walk
from aim_teleop_ros.control.planning.work import CALL, Work
from aim_teleop_ros.geometry import Vector
from aim_teleop_ros.robot.compiled import direct
from aim_teleop_ros.robot.kinematics_kernel import Array

_WALKS, _STEPS, _AT_ONCE = 16, 400, 25  # Each walk starts from home.
_REFINEMENTS, _WALK_COST = 60, CALL + 10.0 * _AT_ONCE
_STRIDE = 0.03  # m
_EASY, _LONGEST = 0.9, 0.998  # shares of an arm's span
_STRAIN = 4.0  # m of the torso's motion that are worth a metre less of stretch beyond what is easy
_TOO_FAR = 1000.0  # the least cost of a posture from which an arm cannot span far enough

_rooms, _walk = direct(torso_rooms), direct(walk)


class TorsoPostures:
    """Samples the postures within the torso's envelope. The `limiter` must be at home."""

    def __init__(self, limiter: Limiter) -> None:
        self._limiter, self._world, self._joints = limiter, limiter.world, limiter.torso_joints
        self._home, self._home_poses = limiter.kinematics.q.copy(), limiter.kinematics.poses.copy()
        slides = limiter.kinematics.bodies["slides"][self._joints]
        self.weights = np.where(slides, 1.0, 0.5)  # m for each unit of a joint
        self._samples = np.zeros((0, len(slides)))
        self._shoulders = np.zeros((0, len(limiter.arms), 3))
        self._at_home = self.rooms(self._home_poses, self._world.solids[:1])
        ways = np.random.default_rng(0).normal(size=(_WALKS * _STEPS, len(slides)))
        lengths = np.resize(np.linspace(0.05, 1.0, 7) * _STRIDE, len(ways))
        self._strides = ways * (lengths / np.linalg.norm(ways, axis=1))[:, None]
        next(self._sample())  # The kernels compile now, rather than in the first travel.

    def rooms(self, poses: Array, solids: Array) -> Array:
        """Return the metres to spare at each of the torso's limits, with the bodies at `poses`."""
        world = self._world
        rooms = np.zeros(world.torso[0]["plane_count"] + 2 * len(world.capsules))
        _rooms(world.torso, world.capsules, solids, poses, rooms)
        return rooms

    def _walk(self, start: Array, strides: Array, is_chained: bool) -> tuple[Array, Array]:
        """Return the postures to which `strides` lead from `start`, and the shoulders' places in each."""
        world, q, samples = self._world, self._home.copy(), strides / self.weights
        q[self._joints], shoulders = start, self._limiter.arms["first"] + 1
        places = np.zeros((len(samples), len(shoulders), 3))
        robot = world.torso, world.capsules, world.solids[:1], world.bodies
        _walk(
            *robot,
            q,
            self._home_poses.copy(),
            self._at_home,
            shoulders,
            is_chained,
            samples,
            places,
        )
        return samples, places

    def _sample(self) -> Work[None]:
        found: list[tuple[Array, Array]] = []
        home = self._home[self._joints]
        for row in range(0, len(self._strides), _AT_ONCE):
            start = found[-1][0][-1] if row % _STEPS else home
            found.append(self._walk(start, self._strides[row : row + _AT_ONCE], True))
            yield _WALK_COST
        self._samples, self._shoulders = map(np.concatenate, zip(*found, strict=True))

    def _costs(
        self, samples: Array, shoulders: Array, wrists: Mapping[int, Vector], rest: Array
    ) -> Array:
        costs = np.linalg.norm((samples - rest) * self.weights, axis=1)
        for number, wrist in wrists.items():
            span = self._limiter.arms[number]["span"]
            stretch = np.linalg.norm(shoulders[:, number] - wrist, axis=1)
            costs += _STRAIN * np.maximum(0.0, stretch - _EASY * span)
            costs += np.where(
                stretch > _LONGEST * span, _TOO_FAR * (1.0 + stretch / span - _LONGEST), 0.0
            )
        return costs

    def ranked(self, wrists: Mapping[int, Vector], rest: Array) -> Work[Array]:
        """Return the postures from which the arms, by number, span to those `wrists`; the best is first.

        A posture is better the nearer it is to `rest`, and the less it strains an arm. The best of the
        fixed sample is improved on by ever shorter strides, which finds the envelope's very edge.
        """
        if not len(self._samples):
            yield from self._sample()
        samples, costs = (
            [self._samples],
            [self._costs(self._samples, self._shoulders, wrists, rest)],
        )
        best = float(costs[0].min()), self._samples[costs[0].argmin()]
        yield 0.1 * len(self._samples)
        for number, scale in enumerate(np.geomspace(0.5, 0.03, _REFINEMENTS)):
            found, places = self._walk(
                best[1], scale * self._strides[number * _AT_ONCE :][:_AT_ONCE], False
            )
            each = self._costs(found, places, wrists, rest)
            if each.min() < best[0]:
                best = float(each.min()), found[each.argmin()]
                samples.append(best[1][None])
                costs.append(each.min(keepdims=True))
            yield _WALK_COST + 3 * CALL
        ordered, order = np.unique(np.concatenate(costs), return_index=True)
        yield 0.06 * len(order)
        return np.concatenate(samples)[order[ordered < _TOO_FAR]]
