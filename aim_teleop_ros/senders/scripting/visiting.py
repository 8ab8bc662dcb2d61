"""Taking an arm or the linked pair to one waypoint, and checking that the measured tools reach it."""

import math
from typing import Annotated

from msgspec import Meta

from aim_teleop_ros.formats import Format, Point
from aim_teleop_ros.geometry import IDENTITY, Pose, angles, quaternion
from aim_teleop_ros.geometry.arrival import ARRIVED, Tolerance
from aim_teleop_ros.geometry.pose import shifted
from aim_teleop_ros.link.answers import Lock
from aim_teleop_ros.link.modes import RULES, Input, Mode
from aim_teleop_ros.link.session import ASK_PERIOD, Session
from aim_teleop_ros.senders.scripting.approach import Approach
from aim_teleop_ros.senders.scripting.context import ScriptContext, ScriptFailure, Steps, StepsTo
from aim_teleop_ros.senders.scripting.together import together

_COMMANDED = 0.002  # m from a waypoint, within which the command has got there
_PATIENCE = 5.0  # s
_PRECISE = 0.05  # m/s; a travel has no speed of its own, but `precision` holds it to this
Metres = Annotated[float, Meta(ge=0.0001, le=1, description="metres, from 0.0001 to 1")]
Degrees = Annotated[float, Meta(ge=0.1, le=180, description="degrees, from 0.1 to 180")]
_Angle = Annotated[float, Meta(ge=-360, le=360, description="degrees, from -360 to 360")]


class Waypoint(Format, frozen=True):
    arm: Annotated[str, Meta(pattern="(?i)^(L|R|both)$", description="L, R or both")] = "L"
    together: bool = False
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

    @property
    def arms(self) -> tuple[str, ...]:
        """The ids of the arms that it moves."""
        return ("L", "R") if self.arm.lower() == "both" else (self.arm.upper(),)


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
    arms, asks_travel = waypoint.arms, RULES[waypoint.mode].input is Input.DESTINATION
    arm, mode = arms[0], Mode.FREE if asks_travel else waypoint.mode
    pair = yield from (context.link() if len(arms) > 1 else context.unlink())
    if mode != (hand := context.hands[arm]).mode:
        hand.pose, hand.mode = context.commanded(arm), mode
        yield from context.hold(0.15)
    goal = yield from _goal(context, waypoint, convention)
    goals = pair.tools_at(goal) if pair else {arm: goal}
    tolerance = Tolerance.of(waypoint.tolerance) if waypoint.tolerance else ARRIVED
    if waypoint.tolerance_deg:
        tolerance = tolerance._replace(angle=math.radians(waypoint.tolerance_deg))
    can_lock = RULES[mode].locks_to_fixture
    lock = (yield from _lock(context, arm)) if can_lock else None
    is_on_joint = bool(lock and lock.joint)
    is_on_axis = can_lock and bool(waypoint.by or lock) and not is_on_joint
    turns = bool(waypoint.rpy_deg or waypoint.home)
    approaches = {
        each: Approach(context, each, goals[each], is_on_axis, is_on_joint, turns) for each in arms
    }
    approaches[arm].check_mode(tolerance)

    if (asks_travel or waypoint.home) and mode == Mode.FREE:
        precision = int(waypoint.speed <= _PRECISE)
        yield from context.travel(arm, goals[arm], tolerance, precision=precision)
    else:
        turning = 0.8 if RULES[mode].tilts and not pair else 0.3
        for fields in context.move_at(arm, goal, waypoint.speed, turning):
            for approach in approaches.values():
                approach.check_progress()
            yield fields
    within = waypoint.tolerance or _COMMANDED
    yield from together(context, *(each.confirm(within, tolerance) for each in approaches.values()))
    if waypoint.grip is not None:
        yield from _grip(context, arms, waypoint.grip)
    yield from context.hold(waypoint.wait)
    for each in arms if stays else ():
        yield from context.confirm(each, tolerance, approaches[each].wanted)


def _grip(context: ScriptContext, arms: tuple[str, ...], grip: float) -> Steps:
    for arm in arms:
        context.hands[arm].set_grip(grip)
    report = context.session.arm
    yield from context.until(lambda: all(abs(report(a).grip - grip) <= 0.02 for a in arms), 3.0)
    yield from context.hold(0.2)


def _goal(
    context: ScriptContext, waypoint: Waypoint, convention: angles.Convention
) -> StepsTo[Pose]:
    """Return the world pose that the waypoint gives its tool, or the linked pair."""
    arm = waypoint.arms[0]
    frame = IDENTITY if waypoint.frame == "world" else (yield from context.find(waypoint.frame))
    goal = home_of(context.session, arm) if waypoint.home else context.hands.steered(arm).pose
    if waypoint.xyz:
        goal = Pose(frame.apply(waypoint.xyz), goal.wxyz)
    if waypoint.by:
        goal = shifted(goal, quaternion.rotate(frame.wxyz, waypoint.by))
    if waypoint.rpy_deg:
        roll, pitch, yaw = map(math.radians, waypoint.rpy_deg)
        turn = angles.from_rpy(roll, pitch, yaw, convention)
        goal = Pose(goal.p, quaternion.multiply(frame.wxyz, turn))
    return goal


def _lock(context: ScriptContext, arm: str) -> StepsTo[Lock | None]:
    """Ask the receiver which fixture or joint `insert` has locked the arm to, if any."""
    session = context.session
    session.scene = None
    for _ in range(round(_PATIENCE / ASK_PERIOD)):
        session.ask_about("scene")
        yield from context.until(lambda: session.scene, ASK_PERIOD)
        if session.scene:
            return (session.scene.locks or {}).get(arm)
    raise ScriptFailure("the receiver does not say whether the tool is locked to a fixture")
