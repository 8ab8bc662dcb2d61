"""The middle stage of control, which turns the accepted targets into the targets that IK is given."""

from collections import defaultdict

from msgspec.structs import replace

from aim_teleop_ros.control.ik.limiter_kernel import MAX_DT
from aim_teleop_ros.control.reporting.status import Feedback
from aim_teleop_ros.control.state.frames import Frames
from aim_teleop_ros.control.state.holding import Holding
from aim_teleop_ros.control.targeting.anchoring import Anchor
from aim_teleop_ros.control.targeting.follower import Follower, anchor_at_tool
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.link.fields import Refusal
from aim_teleop_ros.link.modes import RULES, Input
from aim_teleop_ros.link.recent import Recent
from aim_teleop_ros.link.targets import ArmTarget, Targets
from aim_teleop_ros.link.terms import Anchoring
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.robot.model import WORLD
from aim_teleop_ros.scene.fixtures import Fixture

LONG_TICK = 0.25  # s; what the hand did during a longer one is caught up with gently


def as_targets(accepted: Targets, tools: tuple[ArmTarget, ...]) -> Targets:
    """Return the packet `accepted` with the filter's output `tools` in place of its arms."""
    return replace(accepted, frame=WORLD, anchor=Anchoring.ABSOLUTE.value, arms=tools)


class PoseFilter:
    """Anchors, constrains and smooths both hands. It locates both before either arm follows."""

    def __init__(self, frames: Frames, fixtures: tuple[Fixture, ...], holding: Holding) -> None:
        self._frames, self._fixtures, self._holding = frames, fixtures, holding
        self._arm_ids = tuple(frames.robot.arms)
        self._anchors: Recent[dict[str, Anchor]] = Recent(lambda: defaultdict(Anchor))
        self._followers: dict[str, Follower] = {}
        self._last = Targets(0.0)

    def step(
        self,
        targets: Targets,
        feedback: Feedback | None,
        parameters: Parameters,
        now: float,
        dt: float,
    ) -> tuple[ArmTarget, ...]:
        """Return a target in the world for each arm that follows, `dt` seconds after the last step.

        `feedback` is None until the robot is known.
        """
        # A reset may restart IK, which moves the tool. So it is taken up only once IK has acted.
        if feedback is None or feedback.reset_count != targets.reset_count:
            self._followers.clear()
            return ()
        hands = self._locate_hands(targets, feedback, parameters, now, dt) if targets.sender else {}
        followers, dt = self._followers, min(dt, MAX_DT)
        return tuple(
            [followers[arm].follow(hand, feedback, parameters, dt) for arm, hand in hands.items()]
        )

    def _locate_hands(
        self, targets: Targets, feedback: Feedback, parameters: Parameters, now: float, dt: float
    ) -> dict[str, Pose]:
        """Return where the sender puts the tool of each arm that follows, in the world."""
        live = now - targets.received <= parameters.timeout
        anchors = self._anchors[targets.owner]
        fresh = targets.seq != self._last.seq or targets.received != self._last.received
        self._take_edges(targets, anchors)
        entries = {entry.id: entry for entry in targets.arms} if live else {}
        found: dict[str, Pose] = {}
        hands = {}
        for arm_id in self._arm_ids:
            entry, waits = entries.get(arm_id), feedback.waits_for_state(arm_id)
            try:
                if entry:
                    self._note(anchors[arm_id], entry, targets, feedback, parameters)
                if not (live and targets.clutch and (waits or feedback.may_follow(arm_id))):
                    self._followers.pop(arm_id, None)
                elif follower := self._follower(arm_id, entry, targets, fresh, feedback):
                    if waits or dt > LONG_TICK:
                        follower.interrupt()
                    if not waits:
                        hands[arm_id] = follower.locate_hand(feedback, found)
            except Refusal:  # The sender's frame has gone stale, and the receiver says so.
                self._followers.pop(arm_id, None)
        return hands

    def _take_edges(self, targets: Targets, anchors: dict[str, Anchor]) -> None:
        last, self._last = self._last, targets
        reset = targets.reset_count != last.reset_count
        handover = bool(last.sender) and targets.owner != last.owner
        edges = (
            targets.engage_count != last.engage_count or targets.clutch_count != last.clutch_count
        )
        if reset or handover or edges:
            self._followers.clear()
            for arm_id in self._arm_ids:
                anchor = anchors[arm_id]
                anchor.due |= reset
                if handover:
                    anchor.grip_locked, anchor.first_grip = True, None

    def _note(
        self,
        anchor: Anchor,
        entry: ArmTarget,
        targets: Targets,
        feedback: Feedback,
        parameters: Parameters,
    ) -> None:
        """Anchor the arm and unlock its grip, which `entry` does even with the clutch released."""
        if anchor.due and RULES[entry.mode].input is Input.HAND:
            if targets.anchor != Anchoring.ABSOLUTE:
                frames = self._frames.as_engaged(feedback.torso_at_engage)
                anchor_at_tool(anchor, entry, targets.frame, frames, feedback.tool(entry.id))
            anchor.due = False
        if anchor.grip_locked and entry.grip is not None:
            anchor.may_open(entry.grip, parameters.grip_deadband)

    def _follower(
        self,
        arm_id: str,
        entry: ArmTarget | None,
        targets: Targets,
        fresh: bool,
        feedback: Feedback,
    ) -> Follower | None:
        follower = self._followers.get(arm_id)
        if follower and fresh:
            follower.hear(entry, targets)
            if targets.linked and follower.is_left_out(targets, feedback):
                del self._followers[arm_id]
                return None
        elif entry and not follower:
            anchor = self._anchors[targets.owner][arm_id]
            follower = self._followers[arm_id] = Follower(
                entry, targets, anchor, self._frames, feedback, self._fixtures, self._holding
            )
        return follower
