"""Which capsules must be kept apart, and how far apart they are."""

import itertools
from collections.abc import Sequence

import numpy as np

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import Pose, Vector, vector
from aim_teleop_ros.geometry.shapes import Shape
from aim_teleop_ros.robot import clearance_kernel as kernel
from aim_teleop_ros.robot import convex
from aim_teleop_ros.robot.clearance_kernel import AT_END, AT_START, CAPSULE, PAIR, WHOLE, measure
from aim_teleop_ros.robot.compiled import direct
from aim_teleop_ros.robot.kinematics import Kinematics
from aim_teleop_ros.robot.kinematics_kernel import Array
from aim_teleop_ros.robot.model import Robot

CLEARANCE = 0.010  # m
MOST_HELD = 4  # capsules around a held part
_measure = direct(measure)


def fill_solid(solid: Array, shape: Shape, facings: Array = None) -> None:
    """Fill the record `solid` from `shape`. A hull is bounded by its largest faces, or by `facings`."""
    solid["pose"] = shape.link_from_shape.p + shape.link_from_shape.wxyz
    spare = 0.01 * shape.size[0] if shape.kind in ("cylinder", "sphere") else 0.0
    solid["low"], solid["high"] = np.add(convex.bounds([shape]), [[-spare], [spare]])
    if shape.kind == "box":
        solid["kind"], solid["size"] = kernel.BOX, np.divide(shape.size, 2)
    elif shape.kind == "cylinder":
        solid["kind"], solid["size"] = kernel.CYLINDER, (shape.size[0], shape.size[1] / 2, 0.0)
    elif shape.kind == "sphere":
        solid["kind"], solid["size"] = kernel.SPHERE, shape.size[0]
    else:
        corners = convex.own_corners(shape)
        if facings is None:
            planes = convex.enclosing_planes(corners, kernel.MAX_PLANES)
        else:
            planes = np.column_stack([facings, (facings @ corners.T).max(axis=1)])
        solid["kind"], solid["plane_count"] = kernel.PLANES, len(planes)
        solid["planes"][: len(planes)] = planes


class Clearance:
    """Watches each arm against the other, the body, the table, `obstacles` and its own distant links.

    A link and its neighbours overlap by design, so within an arm and against the body, capsules
    that are two joints apart or less, or too close at home, are not watched. Against the table,
    only the hub of a shoulder that is mounted within the clearance is left out, since it turns on
    the spot. `obstacles` are convex, and in the world. If it `may_hold`, it has room to `hold` a part.
    """

    def __init__(
        self,
        robot: Robot,
        trust_home: bool = True,
        obstacles: Sequence[Shape] = (),
        may_hold: bool = False,
    ) -> None:
        at_home = Kinematics(robot)
        capsules, table = robot.profile.capsules, robot.profile.table
        numbers = {None: kernel.NO_ARM} | {
            arm_id: number for number, arm_id in enumerate(robot.arms)
        }
        arms = [numbers[robot.arm_moving(capsule.link)] for capsule in capsules]
        # The robot's own `capsules` and `ends` come first, and then those of a held part.
        self.all_capsules = np.zeros(len(capsules) + MOST_HELD * may_hold, CAPSULE)
        self.all_capsules["arm"], self.all_ends = (
            kernel.HELD_PART,
            np.zeros((len(self.all_capsules), 6)),
        )
        self.capsules, self.ends = (
            self.all_capsules[: len(capsules)],
            self.all_ends[: len(capsules)],
        )
        for i, capsule in enumerate(capsules):
            body, offset = at_home.mount(capsule.link)
            ends = offset.apply(capsule.start), offset.apply(capsule.end)
            bulk = capsule.radius - (CLEARANCE - capsule.clearance)
            self.capsules[i] = (body, arms[i], *ends, capsule.radius, bulk, np.inf)
        self.solids = np.zeros(1, kernel.SOLID)
        if table:
            fill_solid(self.solids[0], Shape("box", table.size, Pose(table.centre)))
        self.measured_at = np.full_like(at_home.poses, np.nan)  # the poses at which `pairs` hold
        self.has_table = table is not None
        self.links = [capsule.link for capsule in capsules]
        self.solid_names = ["the table", *["an obstacle"] * len(obstacles)]
        self._held_name = ""

        joints = [{j.name for j in robot.urdf.chains[each.link] if j.moves} for each in capsules]
        pairs = []
        for pair in itertools.combinations(range(len(capsules)), 2):
            second, first = sorted(pair, key=lambda i: arms[i])
            between = joints[first] ^ joints[second]
            neighbours = len(between) <= (2 if arms[first] == arms[second] else 1)
            is_watched = capsules[first].self_collision and capsules[second].self_collision
            if is_watched and not neighbours and not between.isdisjoint(robot.arm_joints):
                pairs.append((first, second, arms[first], arms[second]))
        for first, arm in enumerate(arms):
            if table and arm >= 0:
                is_ball = capsules[first].start == capsules[first].end
                places = (WHOLE,) if is_ball else (WHOLE, AT_START, AT_END)
                pairs += [(first, where, arm, -1) for where in places]
        self.pairs: Array = np.zeros(len(pairs), PAIR)
        for column, name in enumerate(("first", "second", "first_arm", "second_arm")):
            self.pairs[name] = [pair[column] for pair in pairs]

        self.update(at_home)
        other = self.pairs["second_arm"]
        between_arms = (other >= 0) & (other != self.pairs["first_arm"])
        if trust_home:
            is_kept = between_arms | (self.pairs["distance"] >= CLEARANCE)
            for k in np.flatnonzero(~is_kept & (self.pairs["second"] < 0)):
                is_kept[k] = not self._is_mounting(robot, at_home, self.pairs[k])
            self.pairs = self.pairs[is_kept]
        self._own_count = len(self.pairs)
        self.pairs = np.concatenate(
            [self.pairs, np.zeros(MOST_HELD * may_hold * len(capsules), PAIR)]
        )
        self._held_pairs = slice(self._own_count, len(self.pairs))
        self.let_go()
        if obstacles:
            self._watch(obstacles)
            self.update(at_home)
        near = self.pairs[(self.pairs["second"] < 0) & (self.pairs["distance"] < CLEARANCE)]
        self._too_near = [pair for pair in near if not self._is_mounting(robot, at_home, pair)]

    def _is_mounting(self, robot: Robot, at_home: Kinematics, pair: Array) -> bool:
        """Return whether a capsule's nearest point is at its arm's base, where no home can clear it."""
        link, capsule = self.links[pair["first"]], self.capsules[pair["first"]]
        joints = [joint for joint in robot.urdf.chains[link] if joint.name in robot.arm_joints]
        if len(joints) != 2:
            return len(joints) < 2
        point = at_home.pose(joints[1].child).inverse().apply(tuple(pair["first_point"].tolist()))
        return bool(vector.norm(vector.across(point, joints[1].axis)) <= capsule["radius"])

    def check_home(self) -> None:
        """Raise `TeleopError` if, at home, a link is too near the table or an obstacle."""
        if not self._too_near:
            return
        pair = min(self._too_near, key=lambda each: each["distance"])
        link, solid = self.names(pair)
        raise TeleopError(
            f"at home, {link} is {1e3 * (CLEARANCE - pair['distance']):.1f} mm too near {solid}; "
            f"change the profile's home, or move {solid}"
        )

    def _watch(self, obstacles: Sequence[Shape]) -> None:
        solids, pairs = (
            np.zeros(len(obstacles), kernel.SOLID),
            np.zeros(kernel.OBSTACLE_PAIRS, PAIR),
        )
        for solid, shape in zip(solids, obstacles, strict=True):
            fill_solid(solid, shape)
        pairs["second_arm"], self.measured_at[:] = -1, np.nan
        self.solids = np.concatenate([self.solids, solids])
        self.pairs = np.concatenate([self.pairs, pairs])

    def hold(
        self,
        name: str,
        arm: int,
        body: int,
        enclosing: Sequence[tuple[Vector, Vector, float]],
        others: Array,
    ) -> None:
        """Watch a held part against some of the robot's capsules, until `let_go`.

        Args:
            name: The part's name.
            arm: The number of the arm that holds it.
            body: That arm's last body.
            enclosing: The ends and the radius of each capsule around the part, in that body.
            others: The indices of the capsules to keep it clear of.
        """
        self._held_name, self.measured_at[:] = name, np.nan
        pairs = iter(self.pairs[self._held_pairs])
        for index, (start, end, radius) in enumerate(enclosing, len(self.capsules)):
            self.all_capsules[index] = (body, kernel.HELD_PART, start, end, radius, radius, np.inf)
            for other, pair in zip(others, pairs, strict=False):
                pair["first"], pair["first_arm"] = index, arm
                pair["second"], pair["second_arm"] = other, self.capsules[other]["arm"]

    def let_go(self) -> None:
        pairs = self.pairs[self._held_pairs]
        pairs["first_arm"], pairs["second_arm"], pairs["distance"] = -1, -1, np.inf

    def names(self, pair: Array) -> tuple[str, str]:
        """Return the names of the first and the second side of `pair`."""
        first, second = pair["first"], pair["second"]
        return (
            self.links[first] if first < len(self.links) else self._held_name,
            self.links[second] if second >= 0 else self.solid_names[pair["solid"]],
        )

    def own_pairs(self) -> list[tuple[int, int]]:
        """Return the pairs of capsules that are watched whole. The table's index is negative."""
        own = self.pairs[: self._own_count]
        return own[own["second"] >= WHOLE][["first", "second"]].tolist()

    def update(self, kinematics: Kinematics) -> None:
        """Measure every pair, with the bodies where `kinematics` has them."""
        poses = kinematics.poses
        _measure(self.pairs, self.all_capsules, self.solids, poses, self.all_ends, self.measured_at)

    @property
    def least(self) -> float:
        """The smallest distance at the last update, in metres."""
        return float(self.pairs["distance"].min(initial=np.inf))
