"""One tool's straight motion to a goal, and the checks that it can arrive and has arrived."""

from aim_teleop_ros.geometry import Pose, quaternion, vector
from aim_teleop_ros.geometry.arrival import ARRIVED, Tolerance, shortfall
from aim_teleop_ros.geometry.pose import shifted
from aim_teleop_ros.link.modes import CAPTURE_RADIUS, RULES, Mode
from aim_teleop_ros.link.terms import Cause
from aim_teleop_ros.senders.hand import MAX_OFFSET, along_and_across
from aim_teleop_ros.senders.scripting.context import ScriptContext, ScriptFailure, Steps

_PATIENCE = 5.0  # s


def _limits_in_words(mode: Mode) -> str:
    rules = RULES[mode]
    moves = f"moves only {'along' if rules.along else 'across'} the tool's z axis"
    limits = [moves if rules.along or rules.across else "holds the tool point"]
    limits *= min(rules.along, rules.across) < 1.0
    turns = "turns only about the tool's z axis" if rules.spins else "holds the orientation"
    return f"{mode} {' and '.join([*limits, turns])}"


class Approach:
    """One arm's straight motion to `goal`, a tool pose in the world, in its hand's current mode.

    If `is_on_joint`, the tool follows the joint of a part that it holds, wherever that leads.
    If `is_on_axis`, a goal near the tool's axis counts as lying on it. That applies to a relative move
    in `insert`, and when the tool is locked to a fixture. Orientation is judged only if
    `has_orientation`.
    """

    def __init__(
        self,
        context: ScriptContext,
        arm: str,
        goal: Pose,
        is_on_axis: bool,
        is_on_joint: bool,
        has_orientation: bool,
    ) -> None:
        self._context, self._arm, self._hand = context, arm, context.hands[arm]
        self._goal, self._is_on_axis, self._has_orientation = goal, is_on_axis, has_orientation
        self._rules = RULES[Mode.FREE if is_on_joint else self._hand.mode]

    def wanted(self) -> Pose:
        """Return the pose that the tool must reach."""
        goal, tool = self._goal, self._context.commanded(self._arm)
        if self._is_on_axis:
            aside = vector.across(vector.subtract(goal.p, tool.p), tool.z_axis)
            is_captured = vector.norm(aside) <= CAPTURE_RADIUS
            goal = shifted(self._followed(goal), vector.ZERO if is_captured else aside)
        return goal if self._has_orientation else Pose(goal.p, tool.wxyz)

    def _followed(self, pose: Pose) -> Pose:
        """Return the pose nearest to `pose` that the mode can take the tool to."""
        tool, rules = self._context.commanded(self._arm), self._rules
        by = vector.subtract(pose.p, tool.p)
        by = along_and_across(by, tool.z_axis, rules.along == 1.0, rules.across == 1.0)
        spun = quaternion.multiply(quaternion.between(pose.z_axis, tool.z_axis), pose.wxyz)
        wxyz = pose.wxyz if rules.tilts else spun if rules.spins else tool.wxyz
        return Pose(vector.add(tool.p, by), wxyz)

    def check_mode(self, tolerance: Tolerance) -> None:
        """Fail before anything moves, if the mode cannot take the tool to the goal."""
        wanted, reach = self.wanted(), tolerance.distance
        if (share := self._rules.across) < 1.0:  # It follows a share of sideways motion.
            reach /= 1.0 - share
        if short := shortfall(self._followed(wanted), wanted, tolerance._replace(distance=reach)):
            limit = _limits_in_words(self._hand.mode)
            raise ScriptFailure(
                f"arm {self._arm} would end {short} from it, because {limit}; use mode: free"
            )

    def _command_gap(self, pose: Pose) -> float:
        return self._followed(pose).distance_to(self._context.commanded(self._arm))

    def check_progress(self) -> None:
        """Fail if a limit holds the tool far behind its hand."""
        limits = {*self._context.session.arm(self._arm).clamped} - {Cause.LATE_STATE}
        if limits and self._command_gap(self._hand.pose) > 2 * MAX_OFFSET.linear:
            raise self._context.failure(self._arm, self.wanted(), ARRIVED)

    def confirm(self, command_within: float, tolerance: Tolerance) -> Steps:
        """Wait for the command, and then the measured tool, to reach the goal."""
        context, arm = self._context, self._arm
        wait = context.until(lambda: self._command_gap(self._goal) < command_within, _PATIENCE)
        if not (yield from wait):
            raise context.failure(arm, self.wanted(), tolerance._replace(distance=0.0))
        yield from context.hold(0.4)  # for the filter's last millimetre, and the arm behind it
        yield from context.confirm(arm, tolerance, self.wanted)
