"""Makes one arm follow one sender from engage to release, closing any jump in its pose gently."""

from contextlib import suppress

from msgspec.structs import replace

from aim_teleop_ros.control.reporting.status import Feedback
from aim_teleop_ros.control.state.frames import Frames
from aim_teleop_ros.control.state.holding import Holding
from aim_teleop_ros.control.targeting import fixture_lock
from aim_teleop_ros.control.targeting.anchoring import Anchor
from aim_teleop_ros.control.targeting.fixture_lock import Lock
from aim_teleop_ros.control.targeting.joint_fixture import JointFixture
from aim_teleop_ros.control.targeting.smoothing import GripSmoother, PoseSmoother
from aim_teleop_ros.control.targeting.virtual_fixture import VirtualFixture
from aim_teleop_ros.geometry import IDENTITY, Pose, vector
from aim_teleop_ros.geometry.pose import shifted, turn_between
from aim_teleop_ros.link.fields import Refusal
from aim_teleop_ros.link.modes import RULES, Input
from aim_teleop_ros.link.targets import ArmTarget, Targets
from aim_teleop_ros.link.terms import Anchoring
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.scene.fixtures import Fixture
from aim_teleop_ros.scene.model import Outline

JUMP = (0.10, 0.5)  # m and rad; a pose that moves further than this,
JUMP_SPEED = (3.0, 15.0)  # m/s and rad/s; and faster than this, has jumped
TOO_FAR = 0.75  # m from the tool, on engaging
ABSENCE = 0.5  # s without an entry, after which an arm engages afresh


def anchor_at_tool(
    anchor: Anchor, entry: ArmTarget, frame: str, frames: Frames, tool: Pose
) -> None:
    """Set `anchor` so that the pose in `entry` maps to `tool`, which is in the world."""
    ee = tool @ frames.ee_from_tool(entry.id, entry.ee_frame).inverse()
    anchor.set(frame, entry.pose, frames.world_from(frame).inverse() @ ee)


class Follower:
    """Follows one arm's entries. Its methods raise `Refusal` if the sender's frame can no longer be found."""

    def __init__(
        self,
        entry: ArmTarget,
        packet: Targets,
        anchor: Anchor,
        frames: Frames,
        feedback: Feedback,
        known: tuple[Fixture, ...],
        holding: Holding,
    ) -> None:
        self._known, self._holding, self._interrupted = known, holding, False
        self._id, self._anchor, self._frames = entry.id, anchor, frames
        self._entry, self._packet = entry, packet
        self._grip = GripSmoother(feedback.grip(entry.id))
        self._wanted_grip = entry.grip
        self._smoother = PoseSmoother(IDENTITY)
        self._constraint: VirtualFixture | JointFixture | None = None
        self._jointed: Outline | None = None  # the held part whose joint the mode follows
        self._gap, self._turn_gap = vector.ZERO, vector.ZERO
        self._last: ArmTarget | None = None  # what `follow` last returned for a hand's pose
        self._precision, self._linked = packet.precision, packet.linked
        self._engaging = self._restart = self._catch_up = True

    def hear(self, entry: ArmTarget | None, packet: Targets) -> None:
        """Store a new `packet`, and this arm's `entry` in it if it has one."""
        self._catch_up |= packet.precision != self._precision or self._linked > packet.linked
        self._precision, self._linked = packet.precision, packet.linked
        if entry is None:
            return
        old, before = self._entry, self._packet
        self._entry, self._packet, self._wanted_grip = entry, packet, entry.grip
        interval = packet.received - before.received
        self._engaging |= interval > ABSENCE or RULES[old.mode].input is not Input.HAND
        self._restart |= (
            self._engaging
            or entry.mode != old.mode
            or entry.ee_frame != old.ee_frame
            or packet.frame != before.frame
            or packet.anchor != before.anchor
        )
        self._catch_up |= (
            self._restart
            or entry.pose.distance_to(old.pose) > max(JUMP[0], JUMP_SPEED[0] * interval)
            or entry.pose.angle_to(old.pose) > max(JUMP[1], JUMP_SPEED[1] * interval)
        )

    def is_left_out(self, packet: Targets, feedback: Feedback) -> bool:
        """Return whether the linked pair that `packet` asks for is led without this arm."""
        is_absent = not self._packet.linked or packet.received - self._packet.received > ABSENCE
        grip = self._wanted_grip
        return is_absent and (grip is None or abs(grip - feedback.grip(self._id)) < 0.01)

    def interrupt(self) -> None:
        """Note that the arm could not follow for a while, so that the motion it missed is closed as a gap."""
        self._interrupted = self._catch_up = True

    def locate_hand(self, feedback: Feedback, found: dict[str, Pose]) -> Pose:
        """Return where the sender's pose puts the tool, in the world.

        `found` holds the poses of the frames that have been looked up in this tick.
        """
        is_hand = RULES[self._entry.mode].input is Input.HAND
        can_lock = RULES[self._entry.mode].locks_to_fixture
        jointed = self._holding.held_on_joint(self._id) if can_lock else None
        if jointed is not self._jointed:
            self._jointed, self._restart, self._catch_up = jointed, True, True
        frames = self._frames.as_engaged(feedback.torso_at_engage)
        if is_hand and self._catch_up and self._packet.anchor == Anchoring.ON_ENGAGE:
            start = self._start(feedback)
            anchor_at_tool(self._anchor, self._entry, self._packet.frame, frames, start)
            self._restart = True
        return self._hand(frames, found, is_hand and self._packet.anchor != Anchoring.ABSOLUTE)

    def follow(
        self, hand: Pose, feedback: Feedback, parameters: Parameters, dt: float
    ) -> ArmTarget:
        """Return the tool's target, in the world, after following `hand` for `dt` seconds."""
        entry, catch_up = self._entry, self._catch_up
        if RULES[entry.mode].input is not Input.HAND:  # It is passed on as it was sent.
            grip = self._grip.step(self._allowed_grip(feedback, parameters), parameters, dt)
            pose = feedback.tool(self._id) if entry.joints else hand
            return replace(entry, pose=pose, ee_frame="", grip=grip)
        tool = self._start(feedback) if catch_up or self._constraint else IDENTITY
        if (self._engaging or self._interrupted) and (distance := hand.distance_to(tool)) > TOO_FAR:
            return ArmTarget(self._id, tool, mode=entry.mode, too_far=distance)

        if self._restart:
            self._constraint = self._enter_mode(tool, hand)
        if catch_up:
            self._smoother = PoseSmoother(tool)
        restarted = self._restart
        self._engaging = self._restart = self._catch_up = self._interrupted = False
        if self._constraint:
            if isinstance(self._constraint, VirtualFixture):
                self._follow_fixture(self._constraint)
            goal = self._constraint.step(tool, hand, catch_up and not restarted, parameters, dt)
        else:
            goal = self._close_gap(tool if catch_up else None, hand, parameters, dt)

        pose = self._smoother.step(goal, self._packet.filter, parameters, dt)
        grip = self._grip.step(self._allowed_grip(feedback, parameters), parameters, dt)
        lock = self._constraint.lock if self._constraint else None
        fixture, axis = (lock.fixture.name, lock.world_from_fixture) if lock else ("", IDENTITY)
        on_joint = isinstance(self._constraint, JointFixture)
        self._last = ArmTarget(self._id, pose, "", grip, entry.mode, 0.0, fixture, axis, on_joint)
        return self._last

    def _start(self, feedback: Feedback) -> Pose:
        """Return the pose from which the target catches up with the hand. That is usually the tool's.

        A linked tool may be far from its own target, and the pair would follow a jump of that target. So
        the target continues from where it is, unless the link measures the hands' motion afresh.
        """
        last, is_afresh = self._last, self._engaging or self._interrupted or self._constraint
        if self._linked and last and last.mode == self._entry.mode and not is_afresh:
            return last.pose
        return feedback.tool(self._id)

    def _hand(self, frames: Frames, found: dict[str, Pose], is_anchored: bool) -> Pose:
        frame, anchor, pose = self._packet.frame, self._anchor, self._entry.pose
        if (world_from_frame := found.get(frame)) is None:
            world_from_frame = found[frame] = frames.world_from(frame)
        if is_anchored and anchor.offset:
            if anchor.frame != frame:
                try:
                    anchor.move_to(
                        frame, world_from_frame.inverse() @ frames.world_from(anchor.frame)
                    )
                except Refusal:
                    anchor.move_to(frame, IDENTITY)
            pose = anchor.apply(pose)
        ee_from_tool = self._frames.ee_from_tool(self._id, self._entry.ee_frame)
        pose = world_from_frame @ pose
        return pose if ee_from_tool is IDENTITY else pose @ ee_from_tool

    def _enter_mode(self, tool: Pose, hand: Pose) -> VirtualFixture | JointFixture | None:
        rules, lock = RULES[self._entry.mode], None
        if rules.tilts:
            return None
        if (part := self._jointed) and part.joint:
            with suppress(Refusal):  # A part that has left tf is treated as one with no joint.
                return JointFixture(part.name, part.joint, self._frames, tool, hand)
        if rules.locks_to_fixture and self._known:
            held = self._holding.refresh(self._id)  # The tool would chase a held part's fixture.
            free = (fixture for fixture in self._known if fixture.frame not in held)
            lock = fixture_lock.capture(free, self._frames, tool)
        return VirtualFixture(rules, tool, hand, lock)

    def _follow_fixture(self, constraint: VirtualFixture) -> None:
        # Once its part is picked up, the axis stays where it was, or the tool would chase itself.
        if constraint.lock is None or constraint.lock.fixture.frame in self._holding.held(self._id):
            return
        fixture, before = constraint.lock
        if pose := fixture_lock.locate(fixture, self._frames):
            # Only the hand makes the tool travel along the axis.
            sideways = vector.across(vector.subtract(pose.p, before.p), pose.z_axis)
            constraint.lock = Lock(fixture, pose._replace(p=vector.add(before.p, sideways)))

    def _close_gap(self, tool: Pose | None, hand: Pose, parameters: Parameters, dt: float) -> Pose:
        """Return `hand` offset by what is left of the gap. If `tool` is given, the gap is measured anew."""
        if tool:
            self._gap, self._turn_gap = vector.subtract(tool.p, hand.p), turn_between(hand, tool)
        elif self._gap is vector.ZERO and self._turn_gap is vector.ZERO:
            return hand
        self._gap = vector.shorten(self._gap, parameters.catch_up_linear_speed * dt)
        self._turn_gap = vector.shorten(self._turn_gap, parameters.catch_up_angular_speed * dt)
        return shifted(hand, self._gap, self._turn_gap)

    def _allowed_grip(self, feedback: Feedback, parameters: Parameters) -> float | None:
        grip = self._wanted_grip
        if grip is None or self._packet.anchor == Anchoring.ABSOLUTE:
            return grip
        if self._anchor.may_open(grip, parameters.grip_deadband) or grip <= feedback.grip(self._id):
            return grip
        return None
