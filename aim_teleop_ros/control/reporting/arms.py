"""Builds the `Status` after a tick, including why each arm falls short of its target."""

from collections.abc import Sequence

from aim_teleop_ros.control.arm_ik import ArmIk
from aim_teleop_ros.control.reporting.explaining import in_words
from aim_teleop_ros.control.reporting.status import ArmStatus, Status
from aim_teleop_ros.control.reporting.status import in_words as status_in_words
from aim_teleop_ros.control.safety.supervisor import LONG_OVERDUE
from aim_teleop_ros.control.targeting.fixture_lock import offset_from_axis
from aim_teleop_ros.control.torso.torso import NOT_FOLLOWING
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.geometry.arrival import shortfall
from aim_teleop_ros.link.modes import RULES, Input
from aim_teleop_ros.link.targets import ArmTarget
from aim_teleop_ros.link.terms import Cause, Progress, Remark, State

_STOPPED = 1.5  # s of rest, after which an arm that is short of its goal will get no nearer


def _travel(ik: ArmIk, arm_id: str) -> tuple[Progress, str]:
    """Return the progress of the arm's planned motion by its measured tool, and why it failed, if it did."""
    progress, why = ik.travel.progress(arm_id)
    if progress != Progress.ARRIVED:
        return progress, why and f"{why}; choose another pose, or lead the arm by hand"
    drive, joints, goal = ik.drives[arm_id], ik.supervisor.feed.positions, ik.tool(arm_id)
    short = shortfall(ik.tools_at(joints)[arm_id], goal)
    if not (short and shortfall(ik.tools_at(joints | drive.measured_less_sag())[arm_id], goal)):
        return Progress.ARRIVED, ""
    if drive.still_for < _STOPPED:
        return Progress.MOVING, ""
    return Progress.NO_PATH, f"the tool has stopped {short} short; check what holds the arm back"


def clamped(ik: ArmIk, arm_id: str) -> tuple[Cause, ...]:
    """Return why the arm `arm_id` falls short of its target."""
    return _causes(ik, arm_id, bool(_travel(ik, arm_id)[1]))


def _causes(ik: ArmIk, arm_id: str, has_no_path: bool) -> tuple[Cause, ...]:
    drive, supervisor = ik.drives[arm_id], ik.supervisor
    if drive.blocked:
        return (Cause.BLOCKED,)
    if supervisor.state == State.TRACKING and supervisor.overdue > LONG_OVERDUE:
        return (Cause.LATE_STATE,)
    target = ik.following.get(arm_id)
    causes = (Cause.TOO_FAR,) if target and target.too_far else ik.solver.causes(arm_id)
    if target and has_no_path:
        causes = (Cause.NO_PATH,)
    if drive.contact:
        causes = (Cause.CONTACT, *causes)
    return (*causes, Cause.DISPLACED) if drive.displaced else causes


def status(ik: ArmIk, more: Sequence[Remark] = ()) -> Status:
    state, targets, arms = ik.supervisor.state, ik.supervisor.targets, {}
    if ik.seeded:
        measured = ik.tools_at(ik.supervisor.feed.positions)
        arms = {arm_id: _arm_status(ik, arm_id, tool) for arm_id, tool in measured.items()}
    owned = targets if state in (State.TRACKING, State.RELEASED) else None
    torso = ik.torso
    stuck = NOT_FOLLOWING if torso and torso.has_failed else None
    remarks = tuple(filter(None, (ik.supervisor.remark(), stuck, *more, ik.force_remark)))
    return Status(
        state=state.value,
        message=status_in_words(state, remarks),
        remarks=remarks,
        owner=owned.owner if owned else "",
        precision=bool(owned and owned.precision),
        reset_count=ik.reset_count,
        arms=arms,
        linked=ik.body.link is not None,
        squeeze=ik.squeeze,
        torso_mode=torso.mode if torso else "",
        torso_state=torso.state.value if torso else "",
        torso_at_engage=ik.torso_at_engage,
    )


def _arm_status(ik: ArmIk, arm_id: str, measured: Pose) -> ArmStatus:
    (progress, why), motion = _travel(ik, arm_id), ik.travel.motions.get(arm_id)
    commanded, causes = ik.tool(arm_id), _causes(ik, arm_id, bool(why))
    target = ik.following.get(arm_id) or ArmTarget(arm_id, commanded)
    cures = [why if cause == Cause.NO_PATH else in_words(ik, arm_id, cause) for cause in causes]
    travel = progress.value if RULES[target.mode].input is Input.DESTINATION else ""
    return ArmStatus(
        id=arm_id,
        mode=str(target.mode),
        following=arm_id in ik.following and not target.too_far,
        clamped=tuple(map(str, causes)),
        message="IK found no answer, so the arm brakes"
        if arm_id in ik.solver.failed
        else "; ".join(cures),
        target=commanded if travel and motion and motion.has_arrived else target.pose,
        commanded=commanded,
        measured=measured,
        grip=ik.grip(arm_id),
        seed_count=ik.drives[arm_id].seed_count,
        fixture=target.fixture,
        fixture_offset=offset_from_axis(target.fixture_pose, measured) if target.fixture else 0.0,
        follows_joint=target.follows_joint,
        travel=travel,
        goal_id=ik.travel.goal_ids.get(arm_id) if travel else None,
    )
