"""The known parts near one arm: which it holds, which it presses on, and how fast it may approach."""

import math
from collections.abc import Sequence

import numpy as np

from aim_teleop_ros.control.drives import nearby_kernel as kernel
from aim_teleop_ros.control.drives.model import DriveModel
from aim_teleop_ros.control.ik.limiter import Limiter
from aim_teleop_ros.control.planning.surroundings import Surroundings
from aim_teleop_ros.robot import Robot
from aim_teleop_ros.robot.clearance import MOST_HELD
from aim_teleop_ros.robot.clearance_kernel import CAPSULE
from aim_teleop_ros.robot.compiled import direct
from aim_teleop_ros.robot.kinematics import pose_of_row
from aim_teleop_ros.robot.kinematics_kernel import Array
from aim_teleop_ros.robot.masses import lumps
from aim_teleop_ros.scene.model import Outline

_find_near, _approach_rate = direct(kernel.find_near), direct(kernel.approach_rate)
_fit_forces = direct(kernel.fit_forces)
# A link may stand out from its capsules, so these are generous.
_TOUCHING = 0.012  # m from a capsule, within which a part may be what the arm presses on
_NAMED = 0.06  # m within which the nearest part is named, if none is that near
_REACTION = 0.05  # s from a touch until the bound acts, besides any delay
_STILL = 0.05  # rad/s, below which a held part's pose is up to date
_MOST_MISFIT = 0.7
_UNFELT = 2.0  # times what its few joints feel, that an elbow may press, since friction wedges it
_SPEED_GAIN = 0.3  # m/s by which a link may speed up before the next tick
_ACCELERATION = 30.0  # m/s^2 at which it may go on speeding up
GENTLE_TOUCH, FIRM_TOUCH = (30.0, 0.002, 0.02), (80.0, 0.02, 0.08)  # as `kernel.Touch`


class Nearby:
    """Finds the parts near one arm. In each tick, call `find_fixed` or `find_all` before anything else."""

    def __init__(
        self,
        robot: Robot,
        limiter: Limiter,
        arm_id: str,
        surroundings: Surroundings,
        model: DriveModel | None,
    ) -> None:
        self._limiter, self._around, self._joints = limiter, surroundings, limiter.joints[arm_id]
        clearance = limiter.clearance
        number = list(limiter.joints).index(arm_id)
        own, self._arm = np.flatnonzero(clearance.capsules["arm"] == number), limiter.arms[number:]
        self._links, self._last = [clearance.links[i] for i in own], self._joints.stop - 1
        self._capsules = np.concatenate([clearance.capsules[own], np.zeros(MOST_HELD, CAPSULE)])
        self._capsules[len(own) :]["body"] = self._last
        self._all_near = np.zeros(kernel.MOST_NEAR, kernel.NEAR)
        self._near = self._all_near[:0]
        self._is_fixed = np.zeros(len(surroundings.solids), bool)
        for part, span in zip(surroundings.parts, surroundings.spans, strict=True):
            self._is_fixed[span] = part.fixed
        self._not_held = np.ones(len(surroundings.solids), bool)
        self._levers = limiter.kinematics.bodies["lever"][self._joints].copy()
        self.held: Outline | None = None  # the part that the fingers hold or are jammed by

        names = robot.arms[arm_id].joints
        self._lumps, self._yielding = lumps(robot, limiter.kinematics), np.eye(len(names))
        if model and model.stiffness:
            stiffness = [model.stiffness[robot.arm_joints.index(name)] for name in names]
            self._yielding /= np.multiply(stiffness, model.lag + model.delay + _REACTION)
        self.find_all((), False)  # The kernels compile now, rather than in a tick.
        self._rate(self._near, GENTLE_TOUCH)
        self._fit(np.zeros(len(names)))

    def _slowing_distance(self, ahead: float = 0.0) -> float:
        """Return the metres beyond which no part slows the arm, now or in the next `ahead` seconds."""
        speed = np.abs(self._limiter.speeds[self._joints]) @ self._levers
        speed += _SPEED_GAIN + _ACCELERATION * ahead
        return float(kernel.MARGIN + speed * (kernel.SLOWING_TIME + ahead))

    def find_fixed(self, ahead: float) -> bool:
        """Find the fixed parts that may slow the arm within `ahead` seconds; return whether any may."""
        own = self._capsules[: len(self._links)]
        self._near = self._find(own, len(own), self._is_fixed, self._slowing_distance(ahead))
        return len(self._near) > 0

    def find_all(self, held: Sequence[str], squeezes: bool) -> None:
        """Find all parts that are near the arm, or near the parts that are `held`.

        `squeezes` says whether the fingers are further open than they are asked to be.
        """
        is_still = np.abs(self._limiter.speeds[self._joints]).max() < _STILL
        if not held:
            self.let_go()
        elif self.held is None or is_still or self._not_held.all():
            self._attach(held)
        within = max(_NAMED, self._slowing_distance())
        self._near = self._find(self._capsules, len(self._links), self._not_held, within)
        if squeezes and self.held is None and self.touches:  # A part has jammed the fingers.
            nearest = self._near["solid"][self._near["distance"].argmin()]
            self.held = self._around.parts[self._around.part_of(nearest)]

    def let_go(self) -> None:
        if self.held:
            self.held, self._not_held[:] = None, True
            self._capsules[len(self._links) :]["radius"] = 0.0

    def _find(self, capsules: Array, own: int, watched: Array, within: float) -> Array:
        around, poses, near = self._around, self._limiter.kinematics.poses, self._all_near
        count = _find_near(
            capsules, own, poses, around.solids, around.first_of_parts, watched, within, near
        )
        return near[:count]

    def _attach(self, held: Sequence[str]) -> None:
        self.let_go()
        around, index = self._around, self._around.find_held(held)
        if index is None or (pose := around.poses[index]) is None:
            return
        self.held = around.parts[index]
        if self.held.joint:  # It moves with the hand, which must not slow down for it.
            self._not_held[around.spans[index]] = False
        elif not self.held.fixed:
            last = pose_of_row(self._limiter.kinematics.poses[self._last])
            load = around.load(index, last.inverse() @ pose)
            for capsule, each in zip(
                self._capsules[len(self._links) :], load.capsules, strict=False
            ):
                capsule["start"], capsule["end"], capsule["radius"] = each
            for carried in load.parts:
                self._not_held[around.spans[carried]] = False

    def approach_rate(self, touch: kernel.Touch, only_fixed: bool) -> float:
        """Return the share of its displacement that the arm may cover in a second."""
        near = self._near
        if only_fixed and len(near):
            near = near[self._is_fixed[near["solid"]]]
        return self._rate(near, touch) if len(near) else math.inf

    def _rate(self, near: Array, touch: kernel.Touch) -> float:
        limiter, kinematics = self._limiter, self._limiter.kinematics
        return _approach_rate(
            self._arm,
            kinematics.bodies,
            kinematics.poses,
            self._lumps,
            self._capsules,
            near,
            limiter.displacement,
            self._yielding,
            touch,
        )

    @property
    def touches(self) -> bool:
        return bool((self._near["distance"] < _TOUCHING).any())

    @property
    def touches_fixed(self) -> bool:
        return bool(self._is_fixed[self._near["solid"][self._near["distance"] < _TOUCHING]].any())

    def _fit(self, torques: Array) -> Array:
        """Return the near pairs, each with the `force` that explains `torques` best."""
        kinematics, near = self._limiter.kinematics, self._near
        first, capsules = self._joints.start, self._capsules
        _fit_forces(first, kinematics.bodies, kinematics.poses, capsules, near, torques)
        return near

    def link_force(self, torques: Array) -> float:
        """Return the newtons with which `torques` press a link on a part that it touches.

        The hand of an arm with six or more joints is left out, since the wrench at the tool already
        covers it.
        """
        pairs = self._fit(torques)
        pairs = pairs[pairs["distance"] < _TOUCHING]
        bodies = self._capsules["body"][pairs["capsule"]]
        is_inner = bodies < self._last - 1
        fits = (is_inner | (pairs["misfit"] < _MOST_MISFIT)) & (
            (bodies < self._last) | (len(torques) < 6)
        )
        forces = pairs["force"] * np.where(is_inner, _UNFELT, 1.0)
        return float(forces[fits].max(initial=0.0))

    def pressed(self, torques: Array) -> tuple[str, str]:
        """Return the names of what presses and of the part that it presses on, if one is near."""
        pairs = self._fit(torques)
        if not len(pairs):
            return "the tool", ""
        pair = pairs[(pairs["misfit"] + pairs["distance"] / _NAMED).argmin()]
        capsule, part = pair["capsule"], self._around.names[pair["solid"]]
        if capsule >= len(self._links) and self.held:
            return self.held.name, part
        is_hand = self._capsules[capsule]["body"] >= self._last
        return "the tool" if is_hand else self._links[capsule], part
