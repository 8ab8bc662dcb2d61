"""A scripted tour of the protocol. Each step prints its docstring, and checks the robot's response."""

import math
import statistics
from collections.abc import Callable, Mapping

from aim_teleop_ros.demo.ground_truth import JointGroundTruth
from aim_teleop_ros.geometry import Pose, quaternion, vector
from aim_teleop_ros.geometry.pose import shifted
from aim_teleop_ros.link.modes import Mode
from aim_teleop_ros.link.terms import Anchoring, State
from aim_teleop_ros.senders.scripting.context import ScriptContext, ScriptFailure, Steps

TOLERANCE = (0.001, math.radians(0.5))  # m and rad
UP = (0.0, 0.0, 0.03)


class Tour:
    """Runs the tour. Without `truth`, each step only checks that the robot reached its command."""

    def __init__(self, context: ScriptContext, truth: JointGroundTruth | None = None) -> None:
        self._context, self._truth = context, truth
        self._start = {arm: hand.pose for arm, hand in context.hands.items()}
        self._arm = next(iter(self._start))
        self._home = self._start[self._arm]
        self._raised = shifted(self._home, UP)
        self.moving_errors: list[float] = []  # m from hand to tool, while both arms circle
        self.final_errors: list[tuple[float, float]] = []  # m and rad, for each arm at rest

    def steps(self) -> Steps:
        context = self._context
        yield from context.engage()
        yield from self._expect_state(State.TRACKING, "the receiver to report tracking")
        for step in (
            self._one_arm,
            self._ordering,
            self._both_arms,
            self._clutch,
            self._precision,
            self._reset,
            self._timeout,
            self._insert,
            self._rotate,
            self._grip,
        ):
            context.say(f"{step.__name__.strip('_').replace('_', ' '):>10}: {step.__doc__}")
            yield from step()
        self.final_errors = [self._error(arm_id, start) for arm_id, start in self._start.items()]

    def report(self, latencies: list[float]) -> list[str]:
        """Return lines that give the finished tour's errors, and the `latencies` in seconds."""
        rms = math.sqrt(statistics.fmean(error**2 for error in self.moving_errors))
        position, orientation = map(max, zip(*self.final_errors, strict=True))
        lines = [
            f"tracking error on the circle: {1e3 * rms:.1f} mm rms, {1e3 * max(self.moving_errors):.1f} mm"
            " at most (hand to simulated tool: the lag of the filter and of the drives)",
            f"tracking error at rest:       {1e3 * position:.3f} mm, {math.degrees(orientation):.3f} degrees",
        ]
        if latencies:
            slow = sorted(latencies)[int(0.99 * (len(latencies) - 1))]
            lines.append(
                f"latency:                      {1e3 * statistics.median(latencies):.2f} ms median,"
                f" {1e3 * slow:.2f} ms p99 (datagram read to /joint_command published)"
            )
        return lines

    def _expect(self, condition: Callable[[], object], what: str, silent: bool = False) -> Steps:
        if self._truth is None:
            yield from self._context.until(lambda: False, 0.8, silent)
            for arm_id in self._start:
                yield from self._context.confirm(arm_id, silent=silent)
        elif not (yield from self._context.until(condition, silent=silent)):
            refused = self._context.session.answer.refused
            detail = f"state {self._context.state}" + (f", refused {refused}" if refused else "")
            raise ScriptFailure(f"timed out waiting for {what} ({detail})")

    def _expect_state(self, state: State, what: str, silent: bool = False) -> Steps:
        return self._expect(lambda: self._context.state == state, what, silent)

    def _error(self, arm_id: str, goal: Pose, net: bool = False) -> tuple[float, float]:
        """Return the tool's error from `goal` in metres and radians. `net` subtracts the static sag."""
        if self._truth is None:
            return (0.0, 0.0)
        tool = self._truth.tool(arm_id)
        tool = self._context.less_standing_error(arm_id, tool, goal) if net else tool
        angle = tool.angle_to(goal) if self._truth.can_turn(arm_id) else 0.0
        return tool.distance_to(goal), angle

    def _near(self, goals: Mapping[str, Pose], slack: float = 1.0) -> bool:
        errors = [self._error(arm_id, goal, net=True) for arm_id, goal in goals.items()]
        return all(e[0] <= TOLERANCE[0] * slack and e[1] <= TOLERANCE[1] * slack for e in errors)

    def _arrive(self, goal: Pose) -> Steps:
        """Wait until the first arm is at `goal`, and any other arm is at its starting pose."""
        goals = self._start | {self._arm: goal}
        # The command is checked too, because a lagging robot may not have started to move.
        yield from self._expect(
            lambda: (
                self._context.commanded(self._arm).distance_to(goal) <= TOLERANCE[0]
                and self._near(goals)
            ),
            "the tools to come within 1 mm and 0.5 degrees",
        )

    def _stay(self, at: Pose, steps: Steps) -> Steps:
        for fields in steps:
            if not self._near({self._arm: at}, slack=2.0):
                raise ScriptFailure(f"arm {self._arm} moved when it should have held still")
            yield fields

    def _hand_to(self, goal: Pose, seconds: float = 0.3) -> Steps:
        yield from self._context.move({self._arm: goal}, seconds)

    def _one_arm(self) -> Steps:
        """one tool rises 3 cm and the other stays"""
        yield from self._hand_to(self._raised)
        yield from self._arrive(self._raised)

    def _ordering(self) -> Steps:
        """old packets with a different pose arrive late, and nothing moves"""
        context, raised = self._context, self._raised

        def interleaved() -> Steps:
            for _ in context.shares(0.5):
                yield context.packet()
                context.hands[self._arm].pose = self._home
                late = context.packet(seq=1)
                context.hands[self._arm].pose = raised
                yield late

        yield from self._stay(raised, interleaved())
        yield from self._hand_to(self._home)

    def _both_arms(self) -> Steps:
        """both tools draw a 6 cm circle, turning a little, and return"""
        context = self._context
        for share in context.shares(2.5):
            angle = math.pi * (1.0 - math.cos(math.pi * share))
            by = (0.0, 0.03 * math.sin(angle), 0.03 * (1.0 - math.cos(angle)))
            for arm_id, start in self._start.items():
                context.hands[arm_id].pose = shifted(start, by, (0.0, 0.0, 0.15 * math.sin(angle)))
                self.moving_errors.append(self._error(arm_id, context.hands[arm_id].pose)[0])
            yield context.packet()
        yield from self._arrive(self._home)

    def _clutch(self) -> Steps:
        """the tool holds while the released hand rises 3 cm, and catches up gently after engaging"""
        self._context.fields["clutch"] = 0
        yield from self._stay(self._home, self._hand_to(self._raised, 0.5))
        self._context.fields["clutch"] = 1
        yield from self._arrive(self._raised)

    def _precision(self) -> Steps:
        """the hand drops 3 cm at once, and the tool takes 0.6 s or more"""
        context = self._context
        context.fields["precision"], began = 1, context.now
        yield from self._hand_to(self._home, 0.05)
        yield from self._arrive(self._home)
        if context.now - began < 0.55:
            raise ScriptFailure("the tool went faster than 0.05 m/s in precision")
        context.fields["precision"] = 0

    def _reset(self) -> Steps:
        """the hand moves 20 cm and resets its anchor; the tool holds, then follows from there"""
        context, aside = self._context, shifted(self._home, (0.0, 0.2, 0.0))
        context.fields.update(clutch=0, anchor=Anchoring.ON_RESET)
        yield from self._stay(self._home, self._hand_to(aside, 0.1))
        yield from self._stay(self._home, context.hold(0.1, reset=1))
        yield from self._stay(self._home, context.engage())
        yield from self._stay(self._home, context.until(lambda: context.state != State.ROBOT_STALE))
        yield from self._stay(self._home, context.hold(0.7))
        yield from self._hand_to(shifted(aside, UP))
        goals = {self._arm: self._raised}
        yield from self._expect(lambda: self._near(goals, 3.0), "the tool to rise 3 cm")
        context.fields["anchor"] = Anchoring.ABSOLUTE
        context.hands[self._arm].pose = self._raised
        yield from self._arrive(self._raised)

    def _timeout(self) -> Steps:
        """the tool holds while the sender is silent, and does not jump when it resumes 3 cm lower"""
        silence = self._expect_state(State.TIMED_OUT, "the link to time out", silent=True)
        yield from self._stay(self._raised, silence)
        self._context.hands[self._arm].pose = self._home
        yield from self._arrive(self._home)

    def _in_mode(self, mode: Mode, goal: Pose, wander: vector.Vector) -> Steps:
        """Move to `goal` in `mode` while the hand also drifts by `wander`, and then move back."""
        context, arm = self._context, self._arm
        context.hands[arm].mode = mode
        yield from context.hold(0.1)
        yield from self._hand_to(shifted(goal, wander), 0.4)
        # A timeout restarts the mode and discards the remaining motion, so that is sent again.
        for _ in range(3 if self._truth else 0):
            if (yield from context.until(lambda: self._near({arm: goal}), 3.0)):
                break
            lacking, axis = context.commanded(arm).inverse() @ goal, goal.z_axis
            travel, spin = lacking.p[2], quaternion.twist(lacking.wxyz, vector.Z)
            by, turn = vector.scale(axis, travel), vector.scale(axis, spin)
            yield from self._hand_to(shifted(context.hands[arm].pose, by, turn), 0.4)
        yield from self._arrive(goal)
        context.hands[arm].mode, context.hands[arm].pose = Mode.FREE, self._home
        yield from self._arrive(self._home)

    def _insert(self) -> Steps:
        """the hand backs off 2 cm along the tool and wanders 5 mm; the tool keeps to its axis"""
        sideways = vector.subtract(self._home.apply((0.005, 0.0, 0.0)), self._home.p)
        yield from self._in_mode(Mode.INSERT, self._home @ Pose((0.0, 0.0, -0.02)), sideways)

    def _rotate(self) -> Steps:
        """the hand spins 17 degrees and drifts 3 cm; the tool spins on the spot"""
        spun = shifted(self._home, turn=vector.scale(self._home.z_axis, 0.3))
        yield from self._in_mode(Mode.ROTATE, spun, UP)

    def _grip(self) -> Steps:
        """the gripper half closes, ignores a change of 0.015, and opens"""
        context, arm, truth = self._context, self._arm, self._truth
        if truth and truth.grip(arm) is None:
            return

        def is_at(grip: float, within: float) -> bool:
            return truth is None or abs((truth.grip(arm) or 0.0) - grip) <= within

        context.hands[arm].set_grip(0.5)
        yield from self._expect(lambda: is_at(0.5, 0.003), "the gripper to half close")
        context.hands[arm].set_grip(0.515)
        yield from context.hold(0.5)
        if not is_at(0.5, 0.008):
            raise ScriptFailure("the gripper followed a change inside its deadband")
        context.hands[arm].set_grip(1.0)
        yield from self._expect(lambda: is_at(1.0, 0.02), "the gripper to open")
