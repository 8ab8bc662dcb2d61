"""The scripts that an operator can switch to, and those made of waypoints from a YAML file."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from aim_teleop_ros import files
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.formats import Format, Point, Version
from aim_teleop_ros.geometry import IDENTITY, Pose, angles, quaternion, vector
from aim_teleop_ros.geometry.pose import shifted
from aim_teleop_ros.link.session import Session, pose_of
from aim_teleop_ros.link.terms import Cause, Mode
from aim_teleop_ros.senders.hand import LEASH
from aim_teleop_ros.senders.scripting.context import FOLLOWED, ScriptContext, ScriptFailure, Steps

Script = Callable[[ScriptContext], Steps]

_ARRIVED = 0.002  # m
_PRECISE = 0.05  # m/s; a travel has no speed of its own, but `precision` holds it to this
_Tolerance = Annotated[float, Meta(ge=0.0001, le=1, description="metres, from 0.0001 to 1")]
_Degrees = Annotated[float, Meta(ge=-360, le=360, description="degrees, from -360 to 360")]


class NoScript(TeleopError):
    """There is nothing to switch to."""


def home_of(session: Session, arm: str) -> Pose:
    """Return the tool's home pose in the world, as the receiver reports it."""
    return session.frame_from_world.inverse() @ pose_of(session.arm(arm)["home"])


def no_script(_: ScriptContext) -> Steps:
    raise NoScript("There is no script: this scene has none, and no waypoint file was given")


class Waypoint(Format, frozen=True):
    arm: Annotated[str, Meta(pattern="^[LRlr]$", description="L or R")] = "L"
    frame: Annotated[str, Meta(min_length=1, description="a frame's name")] = "world"
    xyz: Point | None = None
    by: Point | None = None
    home: bool = False
    rpy_deg: tuple[_Degrees, _Degrees, _Degrees] | None = None
    mode: Mode = Mode.FREE
    speed: Annotated[float, Meta(ge=0.001, le=0.5, description="m/s, from 0.001 to 0.5")] = 0.1
    grip: Annotated[float, Meta(ge=0, le=1, description="0 (closed) to 1 (open)")] | None = None
    wait: Annotated[float, Meta(ge=0, le=3600, description="seconds, up to 3600")] = 0.0
    tolerance: _Tolerance | None = None


class _File(Format, frozen=True):
    waypoints: Annotated[tuple[Waypoint, ...], Meta(description="a list of waypoints")]
    version: Version = 1
    repeat: bool = False
    tolerance: _Tolerance | None = None


def read_waypoints(path: str | Path, convention: angles.Convention = "ros") -> Script:
    """The script in a waypoint file, all of which is checked before anything moves."""
    file = files.load(path, _File)
    if not file.waypoints:
        raise TeleopError(f"{path}: waypoints is empty; expected one such as {{by: [0, 0, 0.05]}}")
    for index, each in enumerate(file.waypoints):
        if (each.xyz is not None) + (each.by is not None) + each.home > 1:
            raise TeleopError(f"{path}: waypoints[{index}] may have only one of xyz, by and home")

    def script(context: ScriptContext) -> Steps:
        for index, each in enumerate(file.waypoints):
            if each.arm.upper() not in context.hands:
                raise ScriptFailure(f"waypoints[{index}].arm is {each.arm}, which this robot lacks")
        for frame in {each.frame for each in file.waypoints} - {"world"}:
            yield from context.find(frame)
        yield from context.engage()
        while True:
            for index, each in enumerate(file.waypoints):
                context.say(f"Waypoint {index + 1} of {len(file.waypoints)}")
                each = replace(each, tolerance=each.tolerance or file.tolerance)
                yield from _visit(context, each, f"waypoints[{index}]", convention)
            if not file.repeat:
                return

    return script


def _named(name: str, steps: Steps) -> Steps:
    try:
        yield from steps
    except ScriptFailure as error:
        raise ScriptFailure(f"{name}: {error}") from None


def _visit(
    context: ScriptContext, waypoint: Waypoint, name: str, convention: angles.Convention
) -> Steps:
    arm, asks_travel = waypoint.arm.upper(), waypoint.mode == Mode.TRAVEL
    mode = Mode.FREE if asks_travel else waypoint.mode
    if mode != context.hands[arm].mode:
        context.hands[arm].pose, context.hands[arm].mode = context.commanded(arm), mode
        yield from context.hold(0.15)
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

    def short_of(pose: Pose) -> float:
        """Metres, of the motion that the mode follows."""
        tool = context.commanded(arm)
        gap = vector.subtract(pose.p, tool.p)
        along = abs(vector.dot(gap, tool.z_axis))
        return {Mode.FREE: vector.norm(gap), Mode.INSERT: along, Mode.ROTATE: 0.0}[mode]

    def failure() -> ScriptFailure:
        causes = ", ".join(context.session.arm(arm).get("clamped") or [context.state])
        return ScriptFailure(f"{name} is {1e3 * short_of(goal):.0f} mm from the tool ({causes})")

    if (asks_travel or waypoint.home) and mode == Mode.FREE:
        yield from _named(
            name, context.travel(arm, goal, precision=int(waypoint.speed <= _PRECISE))
        )
    else:
        for fields in context.move_at(arm, goal, waypoint.speed, 0.8 if mode == Mode.FREE else 0.3):
            limits = set(context.session.arm(arm).get("clamped") or ()) - {Cause.LATE_STATE}
            if limits and short_of(context.hands[arm].pose) > 2 * LEASH.linear:
                raise failure()
            yield fields
    within = waypoint.tolerance or _ARRIVED
    if not (yield from context.until(lambda: short_of(goal) < within, 5.0)):
        raise failure()
    yield from context.hold(0.4)  # for the filter's last millimetre, and the arm behind it
    yield from _named(name, context.confirm(arm, waypoint.tolerance or FOLLOWED[0]))
    if (grip := waypoint.grip) is not None:
        context.hands[arm].set_grip(grip)
        yield from context.until(lambda: abs(context.session.arm(arm)["grip"] - grip) <= 0.02, 3.0)
        yield from context.hold(0.2)
    yield from context.hold(waypoint.wait)
