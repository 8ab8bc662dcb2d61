"""The data that a display needs to tell the operator why the robot is or is not moving."""

import math
from typing import NamedTuple

from aim_teleop_ros.geometry import Pose, Vector
from aim_teleop_ros.geometry.angles import Convention, to_rpy
from aim_teleop_ros.link.modes import Mode
from aim_teleop_ros.link.session import Session
from aim_teleop_ros.link.terms import NO_ROBOT, Progress, Refused, State, TorsoState
from aim_teleop_ros.senders.client import NOTICE_LASTS, ClientView
from aim_teleop_ros.senders.hand import Hand
from aim_teleop_ros.senders.hands import SIDES, Hands

_DOING: dict[str, str] = {
    Progress.PLANNING: "is planning a path",
    Progress.MOVING: "is on its way",
    Progress.NO_PATH: "has found no path, and holds",
}
_TORSO_WORDS: dict[str, str] = {
    TorsoState.NOT_DRIVEN: "still",
    TorsoState.LIMITED: "at a limit",
    TorsoState.NOT_FOLLOWING: "not following",
}


class Headline(NamedTuple):
    tone: str  # "good", "calm", "warn" or "stop"
    title: str
    detail: str


class ArmReadout(NamedTuple):
    id: str
    name: str
    active: bool
    mode: str
    xyz: Vector  # mm, in the world
    rpy: Vector  # degrees
    grip: float
    limit: str  # why the arm falls short of its target; empty if it does not


class TorsoReadout(NamedTuple):
    mode: str
    words: str
    is_held_up: bool


class Readout(NamedTuple):
    headline: Headline
    link: str
    state: str
    clutch: bool
    precision: bool
    scripted: bool
    arms: tuple[ArmReadout, ...]
    notice: str
    warning: str  # the receiver's own, such as that its loop is slow
    linked: bool = False
    torso: TorsoReadout | None = None  # None if the robot has no torso group


def in_figures(pose: Pose, convention: Convention) -> tuple[Vector, Vector]:
    """Return a pose as millimetres, and as roll, pitch and yaw in degrees, to one decimal."""
    x, y, z = (round(1e3 * each, 1) + 0.0 for each in pose.p)
    roll, pitch, yaw = (round(math.degrees(a), 1) + 0.0 for a in to_rpy(pose.wxyz, convention))
    return (x, y, z), (roll, pitch, yaw)


def torso_readout(mode: str, state: str) -> TorsoReadout:
    """Return the display of a torso with that `TorsoMode` and `TorsoState`."""
    is_held_up = state in (TorsoState.LIMITED, TorsoState.NOT_FOLLOWING)
    return TorsoReadout(mode, _TORSO_WORDS.get(state, state), is_held_up)


def travel_headline(hands: Hands) -> Headline | None:
    """Return a headline while an arm is in a planned motion or has found no path; otherwise None."""
    told = {arm: hand.progress for arm, hand in hands.items() if hand.progress in _DOING}
    sides = SIDES if len(hands) > 1 else {}
    detail = ". ".join(f"{sides.get(arm, 'The')} arm {_DOING[each]}" for arm, each in told.items())
    if hands.pair and told:
        detail = f"The linked pair {_DOING[next(iter(told.values()))]}"
    if Progress.NO_PATH in told.values():
        return Headline("warn", "No path", detail)
    return Headline("good", "Travel", detail) if told else None


def _headline(view: ClientView, session: Session, problem: str, engage: str) -> Headline:
    state, owner = view.state, session.answer.owner
    if state == State.ESTOPPED:
        return Headline("stop", "STOPPED", "Emergency stop. C clears it")
    if view.is_stopping:
        return Headline("stop", "STOPPING", "The stop is NOT confirmed yet; still sending it")
    if problem:
        return Headline("warn", "WAITING" if state else "NO LINK", problem[0].upper() + problem[1:])
    if state in NO_ROBOT:
        return Headline("warn", "HOLDING", "The robot's state is missing or in doubt")
    if view.scripted:
        whose = "The script drives" if view.runs_script else "The loop's own script drives"
        return Headline("good", "SCRIPT", f"{whose}. T takes the arms back")
    if state == State.TRACKING and not owner:
        return Headline("warn", "IN USE", "Another sender is driving")
    if not view.clutch:
        return Headline("calm", "HOLDING", engage)
    if travel := travel_headline(view.hands):
        return travel._replace(title=travel.title.upper())
    if any(hand.is_braking for hand in view.hands.values()):
        return Headline("calm", "BRAKING", "Starting from where the tool comes to rest")
    if state != State.TRACKING:
        return Headline("calm", "ENGAGING", "Starting from where the tools are")
    if any(hand.clamped for hand in view.hands.values()):
        return Headline("warn", "LIMITED", "Following as far as the arm can")
    return Headline(
        "good", "DRIVING", f"The {'linked hands' if view.linked else 'arms'} follow you"
    )


def _limit(hand: Hand) -> str:
    is_in_notice = hand.is_braking and hand.has_failed  # The notice says why, and for longer.
    return hand.why_clamped if hand.clamped and not is_in_notice else ""


def read_out(view: ClientView, session: Session, convention: Convention, engage: str) -> Readout:
    """Return the data for a display. `engage` tells the operator how to engage this device's clutch."""
    arms = tuple(
        ArmReadout(
            arm,
            SIDES.get(arm, arm) if len(view.hands) > 1 else "Arm",
            arm == view.arm or view.linked,
            Mode.TRAVEL if hand.travel else hand.mode,
            *in_figures(hand.tool, convention),
            round(hand.tool_grip, 2),
            _limit(hand),
        )
        for arm, hand in view.hands.items()
    )
    in_headline = (Refused.NOT_OWNER, Refused.RELEASE_CLUTCH)
    is_refused = view.ready and session.refusal not in ("", *in_headline)
    refusal = f"Refused: {session.answer.refused}" if is_refused else ""
    is_news = view.now - session.last_command.replied_at < NOTICE_LASTS
    is_news &= not view.clutch or session.last_command is session.episodes
    torso = session.answer.torso
    return Readout(
        _headline(view, session, session.why_not_ready(view.now), engage),
        f"{session.address} {'connected' if view.state else 'silent'}",
        view.state or "unknown",
        view.clutch,
        view.is_precise,
        view.scripted,
        arms,
        (session.command_notice if is_news else view.notice) or refusal,
        session.answer.message if view.state else "",
        view.linked,
        torso_readout(torso.mode, torso.state) if torso else None,
    )
