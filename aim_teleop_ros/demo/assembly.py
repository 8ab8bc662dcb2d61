"""A scripted operator who assembles the gearbox. It sees tf through ee_state, and only sends packets."""

import math

from aim_teleop_ros.demo import gearbox
from aim_teleop_ros.geometry import Pose, quaternion, vector
from aim_teleop_ros.geometry.pose import shifted
from aim_teleop_ros.link.terms import Mode, State
from aim_teleop_ros.senders.scripting.context import ScriptContext, ScriptFailure, Steps, StepsTo
from aim_teleop_ros.senders.scripting.scripts import no_script

# Heights of the tool point over the table, in metres.
GRASP, RELEASE, CARRY = 0.014, 0.0235, 0.07
HOLDING_GRIP = 0.5
_FOLLOWED = 0.02  # m, with room for pressing on a pin; the gears themselves are judged at the end
# Of the tool's x, with the joints well inside their limits.
HEADING = {"L": math.radians(-57), "R": math.radians(57)}
# Which arm takes which gear to which pin. The left's far pin is first, so that it never reaches over a gear.
PLAN = (("R", "gear_1", "pin_1"), ("L", "gear_2", "pin_3"), ("L", "gear_3", "pin_2"))
_TAKEN = 0.03  # m; a pin with a gear this near has no room for another


def _yaw(parts: dict[str, Pose], gear: str) -> float:
    """How far the gear is turned from the carrier."""
    return quaternion.twist((parts[gearbox.CARRIER].inverse() @ parts[gear]).wxyz, vector.Z)


class Assembly:
    """It takes up the work wherever it stands. With `guided` off, it does without `insert`."""

    def __init__(self, context: ScriptContext, guided: bool = True) -> None:
        self._context = context
        self._vertical_mode = Mode.INSERT if guided else Mode.FREE
        self._table = 0.0  # its height, as the carrier shows it

    def _down(self, x: float, y: float, height: float, heading: float) -> Pose:
        wxyz = quaternion.multiply(
            quaternion.about(vector.Z, heading), quaternion.about(vector.X, math.pi)
        )
        return Pose((x, y, self._table + height), wxyz)

    def steps(self) -> Steps:
        context = self._context
        yield from context.engage()
        parts = yield from self._look()
        plan = list(PLAN)
        for arm in context.hands:
            held = [
                g
                for g in gearbox.GEARS
                if self._holds(arm, parts[g]) and not gearbox.verdict(parts, g).met
            ]
            for gear in held[:1]:  # A gear that the operator has picked up goes first.
                pin = next(pin for _, each, pin in PLAN if each == gear)
                plan = [(arm, gear, pin), *(job for job in plan if job[1] != gear)]
            if not held:
                yield from self._set_grip(arm, 1.0)
            yield from self._rise(arm)
        for arm, gear, pin in plan:
            parts = yield from self._look()
            if not gearbox.verdict(parts, gear).met:
                context.say(f"arm {arm} takes {gear}")
                if not self._holds(arm, parts[gear]):
                    yield from self._pick(arm, parts[gear], _yaw(parts, gear))
                yield from self._place(arm, gear, pin)
        parts = yield from self._look()
        verdicts = [gearbox.verdict(parts, gear) for gear in gearbox.GEARS]
        if faults := [verdict.words for verdict in verdicts if not verdict.met]:
            raise ScriptFailure("; ".join(faults))

    def _look(self) -> StepsTo[dict[str, Pose]]:
        parts = {}
        for name in gearbox.PARTS:
            parts[name] = yield from self._context.find(name)
        self._table = parts[gearbox.CARRIER].p[2]
        return parts

    def _holds(self, arm: str, gear: Pose) -> bool:
        context = self._context
        return (
            context.session.arm(arm)["grip"] < 0.9
            and gear.distance_to(context.commanded(arm)) < 0.035
        )

    def _go(self, arm: str, goal: Pose, mode: Mode = Mode.FREE, speed: float = 0.25) -> Steps:
        context = self._context
        if mode != context.hands[arm].mode:
            context.hands[arm].mode = mode
            yield from context.hold(0.15)
        yield from context.move_at(arm, goal, speed, 0.9)
        if not (yield from context.until(lambda: context.state == State.TRACKING)):
            raise ScriptFailure(f"the arms are not following (state {context.state})")
        yield from context.until(lambda: context.commanded(arm).distance_to(goal) < 0.004, 3.0)
        yield from context.hold(0.35)  # for the arm itself, which trails its command
        yield from context.confirm(arm, _FOLLOWED)

    def _go_to_height(self, arm: str, height: float) -> Steps:
        context = self._context
        for _ in range(3):  # A timeout restarts the mode, and drops what was yet to be followed.
            drop = self._table + height - context.commanded(arm).p[2]
            if abs(drop) < 0.006:
                return
            yield from self._go(
                arm, shifted(context.hands[arm].pose, (0.0, 0.0, drop)), self._vertical_mode, 0.06
            )

    def _rise(self, arm: str) -> Steps:
        hand = self._context.hands[arm].pose
        if (lacking := self._table + CARRY - hand.p[2]) > 0.005:
            yield from self._go(arm, shifted(hand, (0.0, 0.0, lacking)), speed=0.06)

    def _set_grip(self, arm: str, grip: float) -> Steps:
        context = self._context
        context.hands[arm].set_grip(grip)
        if abs(context.session.arm(arm)["grip"] - grip) > 0.02:
            yield from context.until(lambda: abs(context.session.arm(arm)["grip"] - grip) <= 0.02)
            yield from context.hold(0.3)

    def _pick(self, arm: str, gear: Pose, yaw: float) -> Steps:
        # Half of the spin to come is taken up here, so that the wrist ends as far the other way.
        yield from self._go(arm, self._down(*gear.p[:2], CARRY, HEADING[arm] + yaw / 2))
        yield from self._go_to_height(arm, GRASP)
        yield from self._set_grip(arm, HOLDING_GRIP)
        yield from self._go_to_height(arm, CARRY)

    def _place(self, arm: str, gear: str, pin: str) -> Steps:
        context = self._context
        parts = yield from self._look()
        if not self._holds(arm, parts[gear]):
            raise ScriptFailure(f"{gear} was dropped")
        seatings = [gearbox.seating(parts, other) for other in gearbox.GEARS if other != gear]
        taken = {each.fixture.name for each in seatings if each.offset < _TAKEN}
        pin = next(each for each in (pin, *sorted(job[2] for job in PLAN)) if each not in taken)
        x, y, _ = parts[gearbox.CARRIER].apply(gearbox.pin_point(pin))
        heading = math.atan2(
            *reversed(quaternion.rotate(context.hands[arm].pose.wxyz, vector.X)[:2])
        )
        yield from self._go(arm, self._down(x, y, CARRY, heading))
        heading -= _yaw(parts, gear)
        yield from self._go(arm, self._down(x, y, CARRY, heading), Mode.ROTATE)
        yield from self._go_to_height(arm, RELEASE)
        yield from self._set_grip(arm, 1.0)
        yield from self._go_to_height(arm, CARRY)
        aside = 0.2 if arm == "L" else -0.2
        yield from self._go(arm, self._down(0.58, aside, CARRY + 0.03, HEADING[arm]))


def scene_script(context: ScriptContext) -> Steps:
    """The gearbox's assembly, if that scene is there."""
    asked = context.now

    def has_carrier() -> bool:
        context.session.ask(context.now, gearbox.CARRIER)
        return context.session.world_from(gearbox.CARRIER, since=asked) is not None

    if len(context.hands) < 2 or not (yield from context.until(has_carrier, 1.5)):
        no_script(context)
    yield from Assembly(context).steps()
