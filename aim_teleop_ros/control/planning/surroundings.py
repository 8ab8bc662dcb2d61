"""The solids that planned paths avoid: the table, the obstacles, and the parts where they now are."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from aim_teleop_ros.control.planning.load import Load, find_load
from aim_teleop_ros.control.planning.work import Work
from aim_teleop_ros.control.state.frames import Frames
from aim_teleop_ros.control.targeting.fixture_lock import capture
from aim_teleop_ros.geometry import Pose, vector
from aim_teleop_ros.link.fields import Refusal
from aim_teleop_ros.robot import convex
from aim_teleop_ros.robot.clearance import Clearance, fill_solid
from aim_teleop_ros.robot.clearance_kernel import SOLID
from aim_teleop_ros.scene.fixtures import Fixture
from aim_teleop_ros.scene.model import Outline

_NOWHERE = 1e6  # m; the place of a part that cannot be found
_LOOKUP, _PLACING = 150.0, 10.0  # the costs of finding a part, and of moving one of its solids
_SIDES = itertools.product((-1.0, 0.0, 1.0), repeat=3)
_FACINGS = np.array([vector.unit((x, y, z)) for x, y, z in _SIDES if x or y or z])


class Surroundings:
    def __init__(
        self,
        clearance: Clearance,
        parts: Sequence[Outline],
        fixtures: Sequence[Fixture],
        frames: Frames,
    ) -> None:
        self.parts, self.frames, self.fixtures = tuple(parts), frames, tuple(fixtures)
        self._indices = {part.name: index for index, part in enumerate(parts)}
        self._bare_fixtures = [each for each in fixtures if each.frame not in self._indices]
        self.first_of_parts = len(clearance.solids)
        shapes = [shape for part in parts for shape in part.solids]
        self.solids = np.concatenate([clearance.solids, np.zeros(len(shapes), SOLID)])
        self.names = clearance.solid_names + [part.name for part in parts for _ in part.solids]
        self.poses: list[Pose | None] = [None] * len(parts)
        edges = itertools.accumulate((len(p.solids) for p in parts), initial=self.first_of_parts)
        self.spans = [slice(*pair) for pair in itertools.pairwise(edges)]  # in `solids`
        self._balls: list[list[tuple[Pose, float]]] = []  # that hold each solid, in its part
        for part, span in zip(parts, self.spans, strict=True):
            self._balls.append([])
            for solid, shape in zip(self.solids[span], part.solids, strict=True):
                # A hull's own faces need scipy, which is slow to import. Only a mesh's pieces
                # need them, since a looser bound would close the mesh's hollows.
                fill_solid(solid, shape, None if shape.file else _FACINGS)
                corners = convex.corners([shape])
                centre = (corners.min(axis=0) + corners.max(axis=0)) / 2.0
                radius = 1.01 * np.linalg.norm(corners - centre, axis=1).max()
                self._balls[-1].append((Pose(tuple(centre.tolist())), float(radius)))
            self.solids[span]["low"] = self.solids[span]["high"] = _NOWHERE
        self.moves = 0  # rises whenever a part is found to have moved by much
        self._noted = list(self.poses)
        self._turns = itertools.cycle(range(len(parts)))

    def look(self) -> Work[None]:
        """Look up the pose of every part."""
        for index in range(len(self.parts)):
            yield self._find(index)

    def glance(self) -> float:
        """Look up the pose of the next part in turn, and return the planning cost."""
        return self._find(next(self._turns)) if self.parts else 0.0

    def part_of(self, solid: int) -> int:
        """Return the index of the part that has that solid."""
        return next(index for index, span in enumerate(self.spans) if solid < span.stop)

    def find_held(self, held: Sequence[str]) -> int | None:
        """Return the index of the part that is `held`, a loose one before a fixed one, if any is."""
        found = (i for i, part in enumerate(self.parts) if part.name in held and self.poses[i])
        return min(found, key=lambda index: self.parts[index].fixed, default=None)

    def pose_of(self, name: str) -> Pose | None:
        """Return the pose at which the part `name` was last seen."""
        return self.poses[self._indices[name]]

    def load(self, index: int, frame_from_part: Pose) -> Load:
        """Return what moves with the held part `index`, in the frame in which that part is at that pose."""
        return find_load(self.parts, self.poses, index, frame_from_part)

    def bare_fixture(self, tool: Pose, held: Sequence[str]) -> Work[Pose | None]:
        """Return the pose of the fixture that `insert` would lock to, among those on no known part."""
        near = []
        for fixture in self._bare_fixtures:
            if fixture.frame not in held and (lock := capture([fixture], self.frames, tool)):
                near.append(lock.world_from_fixture)
            yield _LOOKUP
        return min(near, key=tool.distance_to, default=None)

    def _find(self, index: int) -> float:
        part, solids = self.parts[index], self.solids[self.spans[index]]
        try:
            pose = self.frames.world_from(part.name)
        except Refusal:
            return _LOOKUP  # It is likelier to be where it was last seen than to be gone.
        if pose == self.poses[index] or not math.isfinite(sum(pose.p) + sum(pose.wxyz)):
            return _LOOKUP
        self.poses[index], noted = pose, self._noted[index]
        if noted is None or noted.distance_to(pose) > 0.01 or noted.angle_to(pose) > 0.2:
            self._noted[index] = pose
            self.moves += 1
        placed = (pose @ shape.link_from_shape for shape in part.solids)
        solids["pose"] = [each.p + each.wxyz for each in placed]
        balls = np.array([(*pose.apply(ball.p), radius) for ball, radius in self._balls[index]])
        solids["low"], solids["high"] = balls[:, :3] - balls[:, 3:], balls[:, :3] + balls[:, 3:]
        return _LOOKUP + _PLACING * len(solids)
