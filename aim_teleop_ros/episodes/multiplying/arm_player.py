"""Playing one segment with one arm: the travel to it, its motion, and the checks on the way."""

import itertools
import math
from collections.abc import Callable
from functools import partial

from aim_teleop_ros.episodes.multiplying.adapting import Adaptation
from aim_teleop_ros.episodes.multiplying.inserting import Centring, work_in
from aim_teleop_ros.episodes.multiplying.segments import Frame, Kind, Segment
from aim_teleop_ros.geometry import IDENTITY, Pose, vector
from aim_teleop_ros.geometry.pose import blended, shifted
from aim_teleop_ros.link.modes import RULES, Mode
from aim_teleop_ros.lockstep import CYCLE, LockStep
from aim_teleop_ros.scene.cameras import RATE
from aim_teleop_ros.senders.scripting.context import ScriptFailure, Steps

_ANY_PACE = (0.004, 0.02)  # m and rad in a frame, which any copy may cover
_ARRIVED, _ARRIVING = 0.001, 0.4  # m of the command from its target, and s, before the fingers move
_NO_TRAVEL = (0.008, 0.15)  # m and rad that a held part is moved with no planned path
_GRIPPING = 1.0  # s in which the fingers must get hold of a part
_SLIPPED = 0.5  # s without a hold on a part that is being carried
_SETTLING = 1.5  # s in which a part that has been let go must drop into its place


class ArmPlayer:
    """Plays segments with one arm. Its `clock` is the frame of the demonstration that it has got to.

    In each cycle, the caller sets `limit` to the frame beyond which the arm must not go.
    """

    def __init__(self, run: LockStep, arm: str, pace: float) -> None:
        self._run, self._context, self._arm, self._pace = run, run.context, arm, pace
        self._hand = run.context.hands[arm]
        # Corrections add pauses that a policy would learn, so only meshing parts get them.
        self._has_mates = run.world.scene.has_mates
        self.clock = self.limit = 0.0
        self._first, self._stop = 0, 0.0  # the segment's first frame, and the next at which to wait
        self._seconds: list[float] = []  # from each of its frames to the next
        self._tool_offset = IDENTITY  # from the demonstration's tool, in this segment
        self._part_from_model: dict[str, Pose] = {}
        self._holding, self._held_at = "", 0.0  # the part that it must hold, and when it last did

    def wanted(self) -> float:
        """Return the frame that this arm would get to in this cycle, if it had no other to wait for."""
        clock, left = self.clock, CYCLE
        while clock < self._stop:
            frame = math.floor(clock)
            seconds = self._seconds[frame - self._first]
            if (needed := (frame + 1 - clock) * seconds) > left:
                return clock + left / seconds
            clock, left = frame + 1.0, left - needed
        return clock

    def check_hold(self) -> None:
        """Raise `ScriptFailure` if the arm has lost a part that it should be holding."""
        if not self._holding or self._holds(self._holding):
            self._held_at = self._run.now
        elif self._run.now - self._held_at > _SLIPPED:
            raise ScriptFailure("it slipped out of the fingers")

    def take_over(self, segment: Segment) -> None:
        """Prepare for `segment` when another driver has done those before it, such as its pick."""
        if segment.carried:
            self._hand.set_grip(segment.frames[0].grip)
            self._note_grasp(segment.carried.name, self._tool() @ segment.carried.tool_from_part)
            self._held_at = self._run.now

    def _tool(self) -> Pose:
        world = self._run.world
        return world.robot.urdf.pose_of(world.robot.arms[self._arm].tool, world.positions())

    def _holds(self, part: str) -> bool:
        return part in self._run.judge.grasps[self._arm].held

    def _offset(self, segment: Segment, grasp: Pose) -> Pose:
        """Return the tool's pose in the demonstration's tool, which allows for how a carried part lies."""
        if segment.carried is None:
            return grasp
        name, tool_from_part = segment.carried
        return tool_from_part @ self._model(name).inverse() @ self._tool()

    def _model(self, part: str) -> Pose:
        """Return the pose of a gripped `part`, turned within its symmetry to match the demonstration."""
        return self._run.world.parts()[part] @ self._part_from_model[part]

    def approach(
        self, segment: Segment, way: Adaptation, grasp: Pose, disturbed: Callable[[Steps], Steps]
    ) -> Steps:
        """Go to the start of `segment`. `disturbed` returns the steps of a travel with any disturbance."""
        context, first = self._context, segment.frames[0]
        if segment.carried is None:
            self._hand.set_grip(first.grip)
        self._tool_offset = self._offset(segment, grasp)
        start = way.at(first) @ first.tool @ self._tool_offset
        if segment.carried and not way.stand_off and self._is_at(start):
            # A part that is turned where it stands is in contact, which the planner would back it out of.
            self._hand.mode = Mode.FREE
            yield from context.move_at(self._arm, start, linear=0.1)
            return
        back = vector.Z if segment.carried else vector.scale(start.z_axis, -1.0)
        goal = shifted(start, vector.scale(back, way.stand_off))
        yield from disturbed(context.travel(self._arm, goal))
        # A gear rolls in the fingers, enough to be out of step with its mates.
        carries_gear = self._has_mates and segment.carried
        if carries_gear:
            self._tool_offset = self._offset(segment, grasp)
            start = way.at(first) @ first.tool @ self._tool_offset
        if way.stand_off or carries_gear:
            yield from context.move_at(self._arm, start, linear=0.1)

    def _is_at(self, pose: Pose) -> bool:
        here = self._hand.pose
        return here.distance_to(pose) < _NO_TRAVEL[0] and here.angle_to(pose) < _NO_TRAVEL[1]

    def follow(self, segment: Segment, way: Adaptation) -> Steps:
        """Play `segment` from its start, and check that it meets the goals that it met before."""
        frames, self._first = segment.frames, segment.first
        poses = [way.at(each) @ each.tool @ self._tool_offset for each in frames]
        steps = zip(itertools.pairwise(frames), itertools.pairwise(poses), strict=True)
        self._seconds = [self._duration(*shown, *new) for shown, new in steps]
        centring = Centring()
        for stop, wait in (*self._stops(segment, way), (segment.last, None)):
            self._stop = stop
            while self.clock < stop:
                yield None  # The caller works out `limit`.
                self.clock = max(self.clock, min(self.limit, stop))
                index, between = divmod(self.clock - segment.first, 1.0)
                now, then = int(index), min(int(index) + 1, len(frames) - 1)
                pose = blended(poses[now], poses[then], between)
                mode = frames[math.ceil(index + between)].mode
                if segment.kind is Kind.PLACE and self._holding and RULES[mode].locks_to_fixture:
                    centring.steer(
                        self._model(segment.part), way.end @ frames[now].part, pose.z_axis
                    )
                self._hand.pose, self._hand.mode = centring.corrected(pose, mode), mode
                self._hand.set_grip(
                    frames[now].grip + between * (frames[then].grip - frames[now].grip)
                )
            yield from wait() if wait else ()
        yield None
        if not (yield from self._context.until(lambda: not self._unmet(segment), _SETTLING)):
            raise ScriptFailure(self._unmet(segment))

    def _duration(self, now: Frame, then: Frame, start: Pose, end: Pose) -> float:
        """Return the seconds from one frame to the next. A path that is stretched is not sped up."""
        if now.is_pause:
            return 0.0
        stretch = max(
            1.0,
            start.distance_to(end) / max(now.tool.distance_to(then.tool), _ANY_PACE[0]),
            start.angle_to(end) / max(now.tool.angle_to(then.tool), _ANY_PACE[1]),
        )
        pace = min(1.0, self._pace) if abs(then.grip - now.grip) > 0.01 else self._pace
        return stretch / pace / RATE  # The fingers are at their top speed already.

    def _stops(self, segment: Segment, way: Adaptation) -> list[tuple[int, Callable[[], Steps]]]:
        """Return the frames at which the arm waits for something, in order, each with its wait."""
        stops = [
            (frame, partial(self._confirm_grip, segment, way, frame)) for frame in segment.grips
        ]
        stops += [(frame, partial(self._prepare_release, segment, way)) for frame in segment.opens]
        links = [(segment.linked[0], self._link)] if segment.linked else []
        return sorted([*stops, *links], key=lambda each: each[0])

    def _confirm_grip(self, segment: Segment, way: Adaptation, at: int) -> Steps:
        name, frame = segment.part, segment.frames[at - segment.first]
        if not (yield from self._context.until(lambda: self._holds(name), _GRIPPING)):
            raise ScriptFailure("the fingers did not get hold of it")
        if segment.kind is Kind.JOINT and RULES[frame.mode].locks_to_fixture:
            yield from self._context.until(
                lambda: self._run.converter.ik.holding.held(self._arm), 0.3
            )
        self._note_grasp(name, way.at(frame) @ frame.part)

    def _note_grasp(self, name: str, model: Pose) -> None:
        """Note that the part is held. `model` is where the demonstration's would be."""
        # With a symmetric part, this is the frame that plays the role of the demonstration's.
        part = self._run.world.parts()[name]
        turn = self._run.world.scene.bodies[name].symmetry.nearest(model.inverse() @ part)
        self._part_from_model[name] = part.inverse() @ model @ turn
        self._holding = name

    def _link(self) -> Steps:
        self._context.fields["linked"] = 1
        yield None

    def _prepare_release(self, segment: Segment, way: Adaptation) -> Steps:
        """Let the tool arrive, which trails its target. A gear that has jammed is worked in."""
        context, tool = self._context, partial(self._run.converter.ik.tool, self._arm)
        before = IDENTITY

        def has_stopped() -> bool:
            nonlocal before
            speed, before = tool().distance_to(before) / CYCLE, tool()
            return speed * lag < _ARRIVED

        lag = self._run.converter.parameters.position_time_constant
        yield from context.until(has_stopped, _ARRIVING)
        if self._has_mates and segment.kind is Kind.PLACE:
            yield from work_in(self._run, self._arm, segment.part, way.end.apply(segment.settled.p))
        if segment.kind is Kind.SHARED and not self._holds(segment.part):
            raise ScriptFailure("it slipped out of the fingers")
        context.fields.pop("linked", None)
        self._holding = ""

    def _unmet(self, segment: Segment) -> str:
        """Return why a goal that the segment should have met is not met, or an empty string."""
        verdicts = (self._run.judge.placements[index].verdict for index in segment.goals)
        return next((each.words for each in verdicts if not each.met), "")
