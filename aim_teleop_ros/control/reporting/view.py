"""The robot as a sender sees it: which names it may use, and what ee_state tells it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from aim_teleop_ros.control.reporting.status import Status
from aim_teleop_ros.control.state.frames import Frames
from aim_teleop_ros.control.state.joint_feed import JointFeed
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.link import wire
from aim_teleop_ros.link.answers import (
    ArmReport,
    Drives,
    EeState,
    Lock,
    SceneReport,
    TorsoReport,
    WirePose,
)
from aim_teleop_ros.link.checklist import Page, cut
from aim_teleop_ros.link.engagement import Interruptions
from aim_teleop_ros.link.episodes import Episodes
from aim_teleop_ros.link.fields import Refusal
from aim_teleop_ros.link.targets import ArmTarget
from aim_teleop_ros.link.terms import Interruption, State, TorsoState
from aim_teleop_ros.parameters import Parameters


class Supervision(Protocol):
    """The part of the supervisor that the receiver reads, in this process or from another."""

    @property
    def state(self) -> str: ...

    @property
    def interruptions(self) -> Interruptions: ...

    @property
    def feed(self) -> JointFeed: ...


class View:
    """Implements the receiver's `RobotView` from the control loop's status and frames."""

    def __init__(
        self,
        frames: Frames,
        parameters: Parameters,
        status: Callable[[], Status],
        supervision: Supervision,
        drives: Callable[[], Drives | None] = lambda: None,
    ) -> None:
        self.drives = drives
        # Whoever tracks the scene sets these three, from any thread.
        self.checklist: Sequence[Page] = ()
        self.scene_resets = 0
        self.episodes: Episodes | None = None
        self._frames, self._status, self.supervision = frames, status, supervision
        self._aliases = parameters.aliases
        self._arms = frames.robot.arms
        self._usual = frames.usual
        self._torso_from_home = {arm_id: self._torso_from_tool(arm_id, {}) for arm_id in self._arms}
        self._torso_at_home = frames.robot.urdf.pose_of("torso", frames.robot.home)
        for arm_id, arm in self._arms.items():
            if self._aliases.get(arm.tool) in frames.robot.urdf.links:
                try:
                    self.ee_frame(arm_id, "")
                except Refusal as refusal:
                    raise TeleopError(f"frame_aliases: {refusal}") from None

    def _torso_from_tool(self, arm_id: str, joints: Mapping[str, float]) -> Pose:
        """Return the tool's pose with those joints, and all others at home."""
        urdf, positions = self._frames.robot.urdf, {**self._frames.robot.home, **joints}
        world_from_tool = urdf.pose_of(self._arms[arm_id].tool, positions)
        return urdf.pose_of("torso", positions).inverse() @ world_from_tool

    def is_stopped(self) -> bool:
        return self.supervision.state == State.ESTOPPED

    def interruptions(self) -> Interruptions:
        """Return the supervisor's interruptions, plus the scene resets that were announced."""
        found = self.supervision.interruptions
        if not self.scene_resets:
            return found
        resets = found.counts.get(Interruption.RESET, 0) + self.scene_resets
        counts = found.counts | {Interruption.RESET: resets}
        return Interruptions(counts, found.needs_deliberate_engage)

    def state_age(self, now: float) -> float:
        return self.supervision.feed.age(now)

    def gap_to_tool(self, frame: str, arm: ArmTarget) -> tuple[float, float]:
        if (status := self._status().arms.get(arm.id)) is None:
            return 0.0, 0.0  # The robot has never been commanded, so there was no outage.
        if arm.joints:
            joints = dict(zip(self._arms[arm.id].joints, arm.joints, strict=True))
            target = self._frames.world_from("torso") @ self._torso_from_tool(arm.id, joints)
        else:
            ee_from_tool = self._frames.ee_from_tool(arm.id, arm.ee_frame)
            frames = self._frames.as_engaged(self._status().torso_at_engage)
            target = frames.world_from(frame) @ arm.pose @ ee_from_tool
        return target.distance_to(status.commanded), target.angle_to(status.commanded)

    def joints(self) -> dict[str, Sequence[str]]:
        return {arm_id: arm.joints for arm_id, arm in self._arms.items()}

    def world_from(self, name: str, is_owner: bool) -> Pose:
        """Return the world pose of any frame, even one that the arms move. Raises `Refusal`.

        For the owner, any other frame that the driven torso carries is as it stood at the engage.
        """
        name, frames = self._aliases.get(name, name), self._frames
        if is_owner and not frames.moved_by_arm(name):
            frames = frames.as_engaged(self._status().torso_at_engage)
        return frames.world_from(name)

    def scene(self, page: int) -> SceneReport:
        locks = {
            arm.id: Lock(cut(arm.fixture, 40), round(arm.fixture_offset, 5), arm.follows_joint)
            for arm in self._status().arms.values()
            if arm.fixture
        }
        pages = self.checklist
        return SceneReport(locks, pages[page % len(pages)] if pages else None, self.episodes)

    def frame(self, name: str) -> str:
        name = self._aliases.get(name, name)
        if self._frames.moved_by_arm(name):
            raise Refusal(
                "arm_frame", f"the arms move {name}; expected one of {', '.join(self._usual)}"
            )
        return name

    def ee_frame(self, arm_id: str, name: str) -> str:
        if not name and arm_id in self._arms:
            name = self._arms[arm_id].tool
        name = self._aliases.get(name, name)
        self._frames.ee_from_tool(arm_id, name)
        return name

    def torso_joints(self) -> tuple[Sequence[str], Sequence[float]]:
        names, feed = self._frames.robot.torso_joints, self.supervision.feed
        return names, [round(feed.positions[name], 6) for name in names if feed.complete]

    def describe(self, frame: str | None, is_owner: bool = False) -> EeState:
        status, arms = self._status(), list[ArmReport]()
        answer = EeState(status.state, frame=frame or "", frames=self._usual, arms=arms)
        answer.resets, answer.linked = self.scene_resets, status.linked
        if status.torso_mode:
            answer.torso = TorsoReport(status.torso_mode, status.torso_state)
        if status.remarks:
            answer.message = status.message
            answer.reasons = tuple(dict.fromkeys(each.reason for each in status.remarks))
        if frame is None:
            return answer
        frames = self._frames.as_engaged(status.torso_at_engage if is_owner else ())
        frame_from_world = frames.world_from(self.frame(frame)).inverse()
        comes_home = status.torso_state in (TorsoState.STILL, TorsoState.MOVING, TorsoState.LIMITED)
        world_from_torso = self._torso_at_home if comes_home else self._frames.world_from("torso")
        frame_from_torso = frame_from_world @ world_from_torso
        answer.world = WirePose(**wire.pose_fields(frame_from_world, 6))
        for arm in status.arms.values():
            tool_from_ee = self._frames.ee_from_tool(arm.id, self.ee_frame(arm.id, "")).inverse()
            home = frame_from_torso @ self._torso_from_home[arm.id] @ tool_from_ee
            measured = frame_from_world @ arm.measured @ tool_from_ee
            report = ArmReport(
                **wire.pose_fields(frame_from_world @ arm.commanded @ tool_from_ee, 7),
                id=arm.id,
                ee_frame=self._arms[arm.id].tool,
                grip=round(arm.grip, 6),
                clamped=arm.clamped,
                home=WirePose(**wire.pose_fields(home, 4)),
                measured=WirePose(**wire.pose_fields(measured, 5)),
                travel=arm.travel,
                goal_id=arm.goal_id,
                why=arm.message if arm.clamped else "",
            )
            arms.append(report)
        return answer
