"""Moves each arm back and forth a little, and records how its drives respond."""

from aim_teleop_ros.geometry import Pose, vector
from aim_teleop_ros.geometry.pose import shifted
from aim_teleop_ros.link.answers import DriveSample
from aim_teleop_ros.link.terms import Filter, State
from aim_teleop_ros.senders.scripting.context import ScriptContext, ScriptFailure, Steps, StepsTo

RISE, ASIDE, SPIN = 0.03, 0.02, 0.12  # m, m and rad
_STROKES = ((0.25, 0.5), (0.2, 0.3), (0.3, 0.6), (0.2, 0.4))  # s of motion, and then of rest
SECONDS_PER_ARM = 1.0 + 2 * sum(map(sum, _STROKES))
_ASK_PERIOD = 0.03  # s; this stays within the receiver's rate limit for replies


class Motions:
    def __init__(self, context: ScriptContext) -> None:
        self._context, self._asked = context, 0.0
        self.samples: dict[str, list[DriveSample]] = {}

    def check_receiver(self) -> Steps:
        """Raise ScriptFailure unless the receiver is commanding the robot. No targets are sent."""
        context = self._context
        if not (yield from self._sampling(context.until(self._has_answer, 3.0, silent=True), "")):
            raise ScriptFailure("the receiver is not commanding the robot; teleop/status says why")

    def _has_answer(self) -> bool:
        return any(self._context.session.drives)

    def steps(self) -> Steps:
        context, session = self._context, self._context.session
        # The adaptive filter passes each packet as a step, which biases the fitted lag by 8 ms.
        session.filter = Filter.LOWPASS
        yield from context.engage()
        yield from context.until(lambda: context.state == State.TRACKING or session.refusal, 3.0)
        if context.state != State.TRACKING or session.refusal:
            why = session.answer.refused or context.state
            raise ScriptFailure(
                f"the arms do not follow ({why}); release any other sender's clutch"
            )
        for arm_id in sorted(context.hands):
            context.say(f"Moving arm {arm_id}")
            yield from self._sampling(self._shake(arm_id), arm_id)

    def _shake(self, arm_id: str) -> Steps:
        context = self._context
        start = context.hands[arm_id].pose
        yield from context.hold(0.5)
        for number, (seconds, rest) in enumerate(_STROKES):
            for goal in (self._away(start, number), start):
                yield from context.move({arm_id: goal}, seconds)
                yield from context.hold(rest)
        yield from context.hold(0.5)

    @staticmethod
    def _away(start: Pose, number: int) -> Pose:
        """Return the far end of stroke `number`. It is above `start`, away from the table and parts."""
        side = 1.0 if number % 2 else -1.0
        by = (ASIDE * side * (number < 2), ASIDE * side * (number >= 2), RISE)
        return shifted(start, by, vector.scale(start.z_axis, SPIN * side))

    def _sampling(self, steps: Steps | StepsTo[bool], arm_id: str) -> StepsTo[bool]:
        session, found = self._context.session, {}
        session.drives.clear()
        for fields in steps:
            while arm_id and session.drives:
                if sample := session.drives.popleft().get(arm_id):
                    found[sample.sent_at] = sample
            if self._context.now - self._asked >= _ASK_PERIOD:
                self._asked = self._context.now
                session.ask_about("drives")
            yield fields
        if arm_id:
            self.samples[arm_id] = [found[time] for time in sorted(found)]
        return self._has_answer()
