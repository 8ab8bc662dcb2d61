"""The corrections that an insertion needs, whose clearance is less than a grasp's repeatability."""

import math

from aim_teleop_ros.geometry import Pose, Vector, vector
from aim_teleop_ros.geometry.pose import shifted, turn_between
from aim_teleop_ros.link.modes import RULES, SIDEWAYS_SHARE, Mode
from aim_teleop_ros.lockstep import CYCLE, LockStep
from aim_teleop_ros.senders.scripting.context import Steps

_GAIN = 3.0  # 1/s
_MOST = (0.003, 0.05)  # m and rad of correction
_ON_TIME = 0.0012  # m by which a part may trail along the axis, and not count as touching
_CAUGHT = 0.0015  # m short of the demonstration's depth, at which an inserted part has caught
_HOME = 0.0001  # m short of that depth, at which the twisting ends
_TWIST, _TWISTS, _TWISTING = math.radians(6), 4, 4.0  # the widest twist, their number, and seconds


class Centring:
    """Steers a held part across and about the tool's axis, to where the demonstration had it.

    `insert` centres the tool, and the part may sit a little off-centre in the fingers.
    """

    def __init__(self) -> None:
        self._aside, self._spin = vector.ZERO, 0.0

    def steer(self, part: Pose, wanted: Pose, axis: Vector) -> None:
        """Take in one cycle's measured pose of the `part`."""
        error = vector.subtract(wanted.p, part.p)
        if vector.dot(error, axis) > _ON_TIME:
            return
        aside = vector.add(self._aside, vector.scale(vector.across(error, axis), _GAIN * CYCLE))
        self._aside = vector.shorten(aside, max(0.0, vector.norm(aside) - _MOST[0]))
        spin = self._spin + _GAIN * CYCLE * vector.dot(turn_between(part, wanted), axis)
        self._spin = min(_MOST[1], max(-_MOST[1], spin))

    def corrected(self, hand: Pose, mode: Mode) -> Pose:
        """Return the pose to send in place of `hand`."""
        if not RULES[mode].locks_to_fixture:
            self._aside = vector.ZERO  # Each entry into `insert` starts from the axis again.
        aside = vector.scale(self._aside, 1.0 / SIDEWAYS_SHARE)
        return shifted(hand, aside, vector.scale(hand.z_axis, self._spin))


def work_in(run: LockStep, arm: str, part: str, place: Vector) -> Steps:
    """Twist an inserted `part` back and forth if it has jammed short of `place`, where it is let go."""
    context, hand = run.context, run.context.hands[arm]
    start, axis = hand.pose, hand.pose.z_axis

    def short() -> float:
        return vector.dot(vector.subtract(place, run.world.parts()[part].p), axis)

    if RULES[hand.mode].tilts or (yield from context.until(lambda: short() < _CAUGHT, 0.5)):
        return
    hand.mode = Mode.INSERT
    yield from context.hold(0.05)
    push = vector.scale(axis, short() + _CAUGHT)
    for share in context.shares(_TWISTING):
        if short() < _HOME:
            break
        angle = _TWIST * share * math.sin(math.tau * _TWISTS * share)
        hand.pose = shifted(start, push, vector.scale(axis, angle))
        yield None
    yield from context.move({arm: shifted(start, push)}, 0.2)
