"""Taking an arm to one waypoint, and checking that the measured tool has reached all of it."""

import math
from typing import Annotated

from msgspec import Meta

from aim_teleop_ros.formats import Format, Point
from aim_teleop_ros.geometry import IDENTITY, Pose, angles, quaternion, vector
from aim_teleop_ros.geometry.arrival import ARRIVED, Tolerance, shortfall
from aim_teleop_ros.geometry.pose import shifted
from aim_teleop_ros.link.modes import CAPTURE_RADIUS, RULES, Input, Mode
from aim_teleop_ros.link.session import ASK_PERIOD, Session
from aim_teleop_ros.link.terms import Cause
from aim_teleop_ros.senders.hand import MAX_OFFSET, along_and_across
from aim_teleop_ros.senders.scripting.context import ScriptContext, ScriptFailure, Steps, StepsTo

_COMMANDED = 0.002  # m from a waypoint, within which the command has got there
_PATIENCE = 5.0  # s
_PRECISE = 0.05  # m/s; a travel has no speed of its own, but `precision` holds it to this
Metres = Annotated[float, Meta(ge=0.0001, le=1, description="metres, from 0.0001 to 1")]
Degrees = Annotated[float, Meta(ge=0.1, le=180, description="degrees, from 0.1 to 180")]
_Angle = Annotated[float, Meta(ge=-360, le=360, description="degrees, from -360 to 360")]


class Waypoint(Format, frozen=True):
    arm: Annotated[str, Meta(pattern="^[LRlr]$", description="L or R")] = "L"
    frame: Annotated[str, Meta(min_length=1, description="a frame's name")] = "world"
    xyz: Point | None = None
    by: Point | None = None
    home: bool = False
    rpy_deg: tuple[_Angle, _Angle, _Angle] | None = None
    mode: Mode = Mode.FREE
    speed: Annotated[float, Meta(ge=0.001, le=0.5, description="m/s, from 0.001 to 0.5")] = 0.1
    grip: Annotated[float, Meta(ge=0, le=1, description="0 (closed) to 1 (open)")] | None = None
    wait: Annotated[float, Meta(ge=0, le=3600, description="seconds, up to 3600")] = 0.0
    tolerance: Metres | None = None
    tolerance_deg: Degrees | None = None


def _limits_in_words(mode: Mode) -> str:
    rules = RULES[mode]
    moves = f"moves only {'along' if rules.along else 'across'} the tool's z axis"
    limits = [moves if rules.along or rules.across else "holds the tool point"]
    limits *= min(rules.along, rules.across) < 1.0
    turns = "turns only about the tool's z axis" if rules.spins else "holds the orientation"
    return f"{mode} {' and '.join([*limits, turns])}"


def home_of(session: Session, arm: str) -> Pose:
    """Return the tool's home pose in the world, as the receiver reports it."""
    return session.frame_from_world.inverse() @ session.arm(arm).home.pose


def visit(
    context: ScriptContext, waypoint: Waypoint, convention: angles.Convention, stays: bool = False
) -> Steps:
    """Move to `waypoint`, whose angles follow `convention`, and then set its grip and wait.

    If `stays`, the tool is checked again afterwards, since closing fingers can push it aside. Raises
    `ScriptFailure` if the tool did not reach the waypoint, or did not stay there.
    """
    arm, asks_travel = waypoint.arm.upper(), RULES[waypoint.mode].input is Input.DESTINATION
    hand, mode = context.hands[arm], Mode.FREE if asks_travel else waypoint.mode
    if mode != hand.mode:
        hand.pose, hand.mode = context.commanded(arm), mode
        yield from context.hold(0.15)
    goal = yield from _goal(context, waypoint, convention)
    tolerance = Tolerance.of(waypoint.tolerance) if waypoint.tolerance else ARRIVED
    if waypoint.tolerance_deg:
        tolerance = tolerance._replace(angle=math.radians(waypoint.tolerance_deg))
    can_lock = RULES[mode].locks_to_fixture
    is_on_axis = can_lock and (bool(waypoint.by) or (yield from _is_locked(context, arm)))
    approach = _Approach(context, arm, goal, is_on_axis, bool(waypoint.rpy_deg or waypoint.home))
    approach.check_mode(tolerance)

    if (asks_travel or waypoint.home) and mode == Mode.FREE:
        yield from context.travel(arm, goal, tolerance, precision=int(waypoint.speed <= _PRECISE))
    else:
        yield from approach.move(waypoint.speed)
    yield from approach.confirm(waypoint.tolerance or _COMMANDED, tolerance)
    if (grip := waypoint.grip) is not None:
        hand.set_grip(grip)
        yield from context.until(lambda: abs(context.session.arm(arm).grip - grip) <= 0.02, 3.0)
        yield from context.hold(0.2)
    yield from context.hold(waypoint.wait)
    if stays:
        yield from context.confirm(arm, tolerance, approach.wanted)


def _goal(
    context: ScriptContext, waypoint: Waypoint, convention: angles.Convention
) -> StepsTo[Pose]:
    arm = waypoint.arm.upper()
    frame = IDENTITY if waypoint.frame == "world" else (yield from context.find(waypoint.frame))
    goal = home_of(context.session, arm) if waypoint.home else context.hands[arm].pose
    if waypoint.xyz:
        goal = Pose(frame.apply(waypoint.xyz), goal.wxyz)
    if waypoint.by:
        goal = shifted(goal, quaternion.rotate(frame.wxyz, waypoint.by))
    if waypoint.rpy_deg:
        roll, pitch, yaw = map(math.radians, waypoint.rpy_deg)
        turn = angles.from_rpy(roll, pitch, yaw, convention)
        goal = Pose(goal.p, quaternion.multiply(frame.wxyz, turn))
    return goal


def _is_locked(context: ScriptContext, arm: str) -> StepsTo[bool]:
    """Ask the receiver whether `insert` has locked the arm to a fixture."""
    session = context.session
    session.scene = None
    for _ in range(round(_PATIENCE / ASK_PERIOD)):
        session.ask_about("scene")
        yield from context.until(lambda: session.scene, ASK_PERIOD)
        if session.scene:
            return arm in (session.scene.locks or ())
    raise ScriptFailure("the receiver does not say whether the tool is locked to a fixture")


class _Approach:
    """One arm's straight motion to `goal`, a tool pose in the world, in its hand's current mode.

    If `is_on_axis`, a goal near the tool's axis counts as lying on it. That applies to a relative move
    in `insert`, and when the tool is locked to a fixture. Orientation is judged only if
    `has_orientation`.
    """

    def __init__(
        self, context: ScriptContext, arm: str, goal: Pose, is_on_axis: bool, has_orientation: bool
    ) -> None:
        self._context, self._arm, self._hand = context, arm, context.hands[arm]
        self._goal, self._is_on_axis, self._has_orientation = goal, is_on_axis, has_orientation

    def wanted(self) -> Pose:
        """Return the pose that the tool must reach."""
        goal, tool = self._goal, self._context.commanded(self._arm)
        if self._is_on_axis:
            aside = vector.across(vector.subtract(goal.p, tool.p), tool.z_axis)
            is_captured = vector.norm(aside) <= CAPTURE_RADIUS
            goal = shifted(self._followed(goal), vector.ZERO if is_captured else aside)
        return goal if self._has_orientation else Pose(goal.p, tool.wxyz)

    def _followed(self, pose: Pose) -> Pose:
        """Return the pose nearest to `pose` that the mode can take the tool to."""
        tool, rules = self._context.commanded(self._arm), RULES[self._hand.mode]
        by = vector.subtract(pose.p, tool.p)
        by = along_and_across(by, tool.z_axis, rules.along == 1.0, rules.across == 1.0)
        spun = quaternion.multiply(quaternion.between(pose.z_axis, tool.z_axis), pose.wxyz)
        wxyz = pose.wxyz if rules.tilts else spun if rules.spins else tool.wxyz
        return Pose(vector.add(tool.p, by), wxyz)

    def check_mode(self, tolerance: Tolerance) -> None:
        """Fail before anything moves, if the mode cannot take the tool to the goal."""
        wanted, reach = self.wanted(), tolerance.distance
        if (share := RULES[self._hand.mode].across) < 1.0:  # It follows a share of sideways motion.
            reach /= 1.0 - share
        if short := shortfall(self._followed(wanted), wanted, tolerance._replace(distance=reach)):
            limit = _limits_in_words(self._hand.mode)
            raise ScriptFailure(
                f"arm {self._arm} would end {short} from it, because {limit}; use mode: free"
            )

    def _command_gap(self, pose: Pose) -> float:
        return self._followed(pose).distance_to(self._context.commanded(self._arm))

    def move(self, speed: float) -> Steps:
        """Move the hand to the goal, and fail as soon as a limit holds the tool far behind it."""
        turning = 0.8 if RULES[self._hand.mode].tilts else 0.3
        for fields in self._context.move_at(self._arm, self._goal, speed, turning):
            limits = {*self._context.session.arm(self._arm).clamped} - {Cause.LATE_STATE}
            if limits and self._command_gap(self._hand.pose) > 2 * MAX_OFFSET.linear:
                raise self._context.failure(self._arm, self.wanted(), ARRIVED)
            yield fields

    def confirm(self, command_within: float, tolerance: Tolerance) -> Steps:
        """Wait for the command, and then the measured tool, to reach the goal."""
        context, arm = self._context, self._arm
        wait = context.until(lambda: self._command_gap(self._goal) < command_within, _PATIENCE)
        if not (yield from wait):
            raise context.failure(arm, self.wanted(), tolerance._replace(distance=0.0))
        yield from context.hold(0.4)  # for the filter's last millimetre, and the arm behind it
        yield from context.confirm(arm, tolerance, self.wanted)
