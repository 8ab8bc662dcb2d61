"""Constraining a tool that holds a drawer, a lid or a knob to the line or arc of that part's joint."""

import math

from aim_teleop_ros.control.state.frames import Frames
from aim_teleop_ros.control.targeting.fixture_lock import Lock
from aim_teleop_ros.control.targeting.virtual_fixture import Spin
from aim_teleop_ros.geometry import Pose, Vector, quaternion, vector
from aim_teleop_ros.link.fields import Refusal
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.scene.fixtures import Fixture
from aim_teleop_ros.scene.joints import PartJoint

KNOB = 0.02  # m from a hinge, within which the hand's twist turns the part, and not its position
_OVERTRAVEL = 0.0005  # m of the tool's motion beyond a limit, so that a drawer does shut
_MOST_LEAD = (0.014, 0.07)  # m and rad; IK goes straight to its goal, and would cut the arc


class _Progress:
    """Measures the motion of a hand or a tool from `start`, as a change of the joint's position.

    `axis` is the joint's, and `spoke` goes straight from it to where the tool began. Both are in the world.
    """

    def __init__(self, joint: PartJoint, axis: Vector, spoke: Vector, start: Pose) -> None:
        self._slides, self._axis, self._spoke, self._start = joint.slides, axis, spoke, start
        self._spin, self._swing = Spin(start.wxyz), 0.0

    def at(self, pose: Pose) -> float:
        moved = vector.subtract(pose.p, self._start.p)
        if self._slides:
            return vector.dot(moved, self._axis)
        if vector.norm(self._spoke) < KNOB:
            return self._spin.at(pose.wxyz, self._axis)
        spoke = vector.across(vector.add(self._spoke, moved), self._axis)
        if vector.norm(spoke) > KNOB / 2.0:  # At the hinge, the hand has no bearing.
            sine = vector.dot(vector.cross(self._spoke, spoke), self._axis)
            angle = math.atan2(sine, vector.dot(self._spoke, spoke))
            self._swing += math.remainder(angle - self._swing, math.tau)
        return self._swing


class JointFixture:
    """Moves the tool rigidly with the part `name`, by as much of the hand's motion as its joint allows.

    Poses are in the world, and `hand` is where the sender's pose would put the tool. Raises `Refusal`
    if the part cannot be found.
    """

    def __init__(self, name: str, joint: PartJoint, frames: Frames, tool: Pose, hand: Pose) -> None:
        self._joint, self._part = joint, frames.world_from(name)
        self._part_from_tool = self._part.inverse() @ tool
        self._axis = quaternion.rotate(self._part.wxyz, joint.axis)
        self._lever = vector.norm(joint.velocity_at(self._part, tool.p))
        spoke = vector.across(vector.subtract(tool.p, self._part.apply(joint.point)), self._axis)
        self._hand, self._tool = (
            _Progress(joint, self._axis, spoke, each) for each in (hand, tool)
        )
        self._gap = 0.0
        self._range = self._free_range(frames)
        self.lock = Lock(Fixture(f"{name}/joint", name, joint.point, joint.axis), tool)

    def _free_range(self, frames: Frames) -> tuple[float, float]:
        """Return how far the joint can move either way. If that is unknown, the force bound stops it."""
        joint = self._joint
        try:
            position = joint.position(frames.world_from(joint.parent), self._part)
        except Refusal:
            return -math.inf, math.inf
        low, high = joint.limits or (-math.inf, math.inf)
        spare = _OVERTRAVEL / max(self._lever, KNOB)
        return min(0.0, low - position - spare), max(0.0, high - position + spare)

    def step(
        self, tool: Pose, hand: Pose, catch_up: bool, parameters: Parameters, dt: float
    ) -> Pose:
        """Return the tool's goal. With `catch_up`, motion that it has not yet followed becomes a gap."""
        joint, wanted, reached = self._joint, self._hand.at(hand), self._tool.at(tool)
        if catch_up:
            self._gap = reached - wanted
        speed = parameters.catch_up_linear_speed / max(self._lever, 1e-6)
        closing = dt * (speed if joint.slides else min(speed, parameters.catch_up_angular_speed))
        self._gap -= min(closing, max(-closing, self._gap))
        change = min(self._range[1], max(self._range[0], wanted + self._gap))
        if not joint.slides:
            lead = min(_MOST_LEAD[0] / max(self._lever, KNOB), _MOST_LEAD[1])
            change = min(reached + lead, max(reached - lead, change))
        goal = self._part @ joint.motion(change) @ self._part_from_tool
        way = (
            self._axis if self._lever < KNOB else vector.unit(joint.velocity_at(self._part, goal.p))
        )
        self.lock = Lock(self.lock.fixture, Pose(goal.p, quaternion.between(vector.Z, way)))
        return goal
