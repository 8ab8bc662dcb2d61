"""The texts and figures on the page. The page shows every text as plain text, never as markup."""

import math
from collections.abc import Mapping
from typing import Any

from msgspec.structs import asdict

from aim_teleop_ros.console.anatomy import Anatomy
from aim_teleop_ros.console.cell import TABLES, Cell, Diagnosis, numbers
from aim_teleop_ros.console.link_card import LinkCard
from aim_teleop_ros.console.progress import Progress
from aim_teleop_ros.console.wording import ON_THE_PAGE, Halts, Wording
from aim_teleop_ros.geometry import Pose, quaternion, vector
from aim_teleop_ros.geometry.angles import Convention
from aim_teleop_ros.geometry.messages import from_pose_message
from aim_teleop_ros.link.episodes import Episodes
from aim_teleop_ros.link.modes import HAND_MODES, RULES, Mode
from aim_teleop_ros.link.terms import NO_ROBOT, Cause, Reason, State
from aim_teleop_ros.parameters import INGRESS
from aim_teleop_ros.scene.model import TABLE
from aim_teleop_ros.senders.client import NOTICE_LASTS, ClientView, TeleopClient
from aim_teleop_ros.senders.hands import arm_name
from aim_teleop_ros.senders.pair import midpoint
from aim_teleop_ros.senders.readout import Headline, in_figures, torso_readout, travel_headline

STALE = 2.0  # s
_RULES = {mode: rules._asdict() | {"input": rules.input.name} for mode, rules in RULES.items()}
_NO_STEP: dict[str, Any] = {"step": "", "control": "", "moves": [], "aim": None, "part": ""}


def _why_giving_way(client: TeleopClient) -> str:
    """Return why an earlier stack has the robot, if one has. Only the receiver reports this."""
    answer = client.session.answer
    return answer.message if client.view.state and Reason.EARLIER_STACK in answer.reasons else ""


def _notice(client: TeleopClient, now: float) -> str:
    session = client.session
    is_recent = now - session.last_command.replied_at < NOTICE_LASTS
    return "\n".join(filter(None, (client.view.notice, session.command_notice * is_recent)))


def _episodes(state: Episodes) -> dict[str, Any]:
    return {**asdict(state), "words": state.words, "gone": state.is_gone}


def _mode(view: ClientView, arm: Any) -> str:
    """Return the arm's mode. An arm that holds has none, so the mode in which it will engage is shown."""
    hand = view.hands.get(arm.id)
    return str(arm.mode if arm.following or hand is None else hand.mode)


def _pair(status: Any) -> dict[str, Any]:
    """Return the linked hands as an arm at their midpoint, for the page's handles."""
    target, tool = (
        numbers(midpoint({arm.id: from_pose_message(getattr(arm, name)) for arm in status.arms}))
        for name in ("target", "measured")
    )
    squeeze = f"{'stretch' if status.squeeze <= -0.5 else 'squeeze'} {abs(status.squeeze):.0f} N"
    shown = {"id": "both", "mode": Mode.FREE, "rules": _RULES[Mode.FREE]}
    return shown | {"target": target, "tool": tool, "squeeze": squeeze * status.linked}


def _torso(status: Any) -> dict[str, Any] | None:
    if not (status and status.torso_mode):
        return None
    return torso_readout(status.torso_mode, status.torso_state)._asdict()


def _twin_headline(twin: Mapping[str, Any] | None) -> Headline:
    if not (twin and twin["live"]):
        return Headline("warn", "Waiting for the arm", "The twin is view only")
    if warnings := twin["warnings"]:
        return Headline("warn", "Mirroring the arm", ". ".join(warnings))
    return Headline("good", "Mirroring the arm", "The twin is view only")


class Reporter:
    def __init__(
        self,
        cell: Cell,
        client: TeleopClient | None,
        convention: Convention,
        wording: Wording = ON_THE_PAGE,
    ) -> None:
        self._wording = wording
        if client:
            client.move_hint = wording.move_hint
        self._cell, self._client, self._convention = cell, client, convention
        self._was_driven = False  # when the last sender fell silent
        self._reported = -math.inf
        self._anatomy = Anatomy(cell.robot, cell.scene) if cell.robot else None
        self._halts = Halts(self._anatomy, wording) if self._anatomy else None
        self._link_card = LinkCard(wording.engage_again)
        self._has_run_script = False
        self._progress = Progress(cell, cell.robot, convention) if cell.robot else None

    def report(self, poses: Mapping[str, Pose], now: float) -> dict[str, Any]:
        cell, client = self._cell, self._client
        # With no page open, a release may have been missed.
        self._was_driven &= now - self._reported < 0.25
        self._reported = now
        fresh = {name: each for name, each in cell.diagnoses.items() if now - each.heard < STALE}
        twin = self._twin(fresh) if cell.has_twin else None
        anatomy, halts, progress = self._anatomy, self._halts, self._progress
        if not (client and anatomy and halts and progress):
            return {"headline": _twin_headline(twin)._asdict(), "arms": [], "twin": twin}
        view = client.view
        status = cell.status if now - cell.status_heard < STALE else None
        arms = [each for each in status.arms if each.id in progress.tools] if status else []
        modes = {arm.id: _mode(view, arm) for arm in arms}
        tone, title, detail = self._headline(client, status)
        is_ours = self._drives(status)
        is_anothers = bool(status and status.state == State.TRACKING and not is_ours)
        is_linked = len(arms) > 1 and bool(status and status.linked if is_anothers else view.linked)
        progress.look(poses, sorted(arms, key=lambda a: a.id != view.arm), modes, is_linked, now)
        link = self._link_card.shown(status, fresh.get(INGRESS), is_ours, now)
        self._has_run_script |= view.scripted
        precision = bool(view.precision or (status and status.precision))
        return {
            "headline": Headline(tone, title, anatomy.plain(detail))._asdict(),
            "state": status.state if status else view.state,
            "notice": anatomy.plain(_notice(client, now)),
            "halts": halts.words(arms),
            "culprits": self._culprits(poses),
            "task": progress.task and progress.task | (_NO_STEP if is_anothers else {}),
            "cameras": list(cell.cameras),
            "keypoints": cell.policy.keypoints if cell.policy and view.runs_script else {},
            "episodes": cell.episodes and _episodes(cell.episodes),
            "warning": self._warning(client, status),
            "clutch": view.clutch,
            "precision": view.is_precise if is_ours else precision,
            "scripted": view.scripted,
            "can_hand_back": self._has_run_script and not (view.scripted or is_anothers),
            "angles": self._convention,
            "modes": HAND_MODES,
            "arms": [self._arm(view, arm, poses) | progress.arms.get(arm.id, {}) for arm in arms],
            "pair": _pair(status) if is_linked else None,
            "torso": _torso(status),
            "eye": [round(each, 2) for each in cell.eye(poses)],
            "link": link,
            "twin": twin,
        }

    def _warning(self, client: TeleopClient, status: Any) -> str:
        """Return the status's remarks that the headline does not cover, such as that the loop is slow."""
        if why := _why_giving_way(client):
            return why
        if status is None or status.state in NO_ROBOT:
            return ""
        return ". ".join(each.text for each in status.remarks)

    def _drives(self, status: Any) -> bool:
        return bool(self._client and status and status.owner == self._client.session.id)

    def _headline(self, client: TeleopClient, status: Any) -> Headline:
        view = client.view
        if view.is_stopping and view.state != State.ESTOPPED:
            return Headline("stop", "Stopping", "The stop is not confirmed yet; still sending it")
        if status is None:
            return Headline("warn", "No status", "Waiting to hear from the control process")
        state = status.state
        if state != State.TIMED_OUT:
            self._was_driven = state == State.TRACKING
        if state == State.ESTOPPED:
            return Headline("stop", "Emergency stop", self._wording.stopped)
        if _why_giving_way(client):
            return Headline("warn", "Not in command", "This page can stop the robot, but not drive")
        if state in NO_ROBOT:
            has_fault = any(each.reason == Reason.SERVO_FAULT for each in status.remarks)
            return Headline("warn", "Paused" if has_fault else "No robot", status.message)
        if view.clutch and not view.scripted and (travel := travel_headline(view.hands)):
            return travel
        if state == State.TRACKING:
            who, detail = "another sender", "You can drive once it lets go"
            if view.scripted:
                who, detail = "the script", "It ends if this page loses the focus"
            elif self._drives(status):
                who, detail = "you", "Let go, and the arms hold"
            if limited := any(arm.clamped for arm in status.arms):
                detail = "An arm is at a limit, and goes as far as it can"
            return Headline("warn" if limited else "good", f"Following {who}", detail)
        if self._was_driven:
            return Headline("warn", "Holding", "The sender went silent while it was driving")
        if not view.ready:
            return Headline("warn", "Holding", "The receiver does not answer this console yet")
        awaits = any(each.reason == Reason.AWAITS_ENGAGE for each in status.remarks)
        if state == State.RELEASED and (awaits or not self._drives(status)):
            words = self._wording.engage_again.capitalize() if awaits else self._wording.released
            return Headline("calm", "Holding", words)
        return Headline("calm", "Ready", self._wording.ready)

    def _arm(self, view: ClientView, arm: Any, poses: Mapping[str, Pose]) -> dict[str, Any]:
        measured = from_pose_message(arm.measured)
        xyz, rpy = in_figures(measured, self._convention)
        axis = self._cell.axis_of(arm.fixture, poses)
        return {
            "id": arm.id,
            "name": arm_name(arm.id, len(self._cell.status.arms)),
            "active": arm.id == view.arm,
            "mode": _mode(view, arm),
            "rules": _RULES.get(_mode(view, arm), _RULES[Mode.FREE]),
            "following": arm.following,
            "travel": arm.travel,
            "xyz": xyz,
            "rpy": rpy,
            "grip": round(arm.grip, 2),
            "error": f"{1e3 * arm.position_error:.1f} mm, {math.degrees(arm.orientation_error):.1f}°",
            "limited": bool(arm.clamped),
            "presses": Cause.CONTACT in arm.clamped,
            "fixture": arm.fixture,
            "offset": f"{1e3 * arm.fixture_offset:.1f} mm" if arm.fixture else "",
            "axis": numbers(axis) if axis else None,
            "target": numbers(from_pose_message(arm.target)),
            "tool": numbers(measured),
        }

    def _culprits(self, poses: Mapping[str, Pose]) -> dict[str, Any]:
        """Return the bodies that hold an arm up, and the axis of each joint that does."""
        robot, names = self._cell.robot, self._halts.named if self._halts else []
        joints = [robot.urdf.joints[n] for n in names if n in robot.urdf.joints] if robot else []
        axes = (poses[j.child] @ Pose(wxyz=quaternion.between(vector.Z, j.axis)) for j in joints)
        bodies = [*names, *(joint.child for joint in joints), *[TABLES] * (TABLE in names)]
        return {"bodies": bodies, "joints": list(map(numbers, axes))}

    def _twin(self, diagnoses: Mapping[str, Diagnosis]) -> dict[str, Any]:
        mark = "iot_twin: "
        ours = {name.partition(mark)[2]: each for name, each in diagnoses.items() if mark in name}
        telemetry, connection = ours.pop("telemetry", None), ours.pop("connection", None)
        live = bool(telemetry and telemetry.level < 2)
        worst = connection if connection and connection.level else telemetry
        joints = self._cell.twin_joints
        warnings = [f"{name} is {each.message}" for name, each in ours.items() if each.level]
        return {
            "live": live,
            "message": worst.message if worst else "The twin's node is not running",
            "joints": [(name, f"{math.degrees(value):.1f}°") for name, value in joints.items()],
            "warnings": warnings if live else [],
        }
