"""Runs both arms at once, each on the parts at its own side, until every goal is met."""

from collections import Counter

from aim_teleop_ros.demo.assembly.crank import crank
from aim_teleop_ros.demo.assembly.gearbox import SUN, Gearbox
from aim_teleop_ros.demo.assembly.hand import ScriptedHand
from aim_teleop_ros.demo.assembly.handling import Handling
from aim_teleop_ros.demo.assembly.insertion import RetryableError
from aim_teleop_ros.demo.assembly.jobs import Job, jobs
from aim_teleop_ros.demo.assembly.lanes import OTHER, SIDES, Lanes
from aim_teleop_ros.demo.assembly.observer import PartObserver, find_gearbox
from aim_teleop_ros.link.modes import Mode
from aim_teleop_ros.scene import task
from aim_teleop_ros.senders.scripting.context import ScriptContext, ScriptFailure, Steps
from aim_teleop_ros.senders.scripting.scripts import no_script

TRIES = 5  # the most attempts for each part
RATIO, _RATIO_WITHIN = -1 / 3, 0.02  # of the ring to the sun
_THINK = 0.15  # s between an idle arm's checks for a new job


class Assembly:
    """Assembles `gearbox` from whatever state it is in. Without `guided`, `insert` mode is not used."""

    def __init__(self, context: ScriptContext, gearbox: Gearbox, guided: bool = True) -> None:
        self._context, self._gearbox = context, gearbox
        self._observer, lanes = PartObserver(context, gearbox.names), Lanes()
        mode = Mode.INSERT if guided else Mode.FREE
        hands = (ScriptedHand(arm, gearbox, self._observer, lanes) for arm in SIDES)
        self._arms = {hand.arm: Handling(hand, mode) for hand in hands}
        self._busy_with = dict.fromkeys(SIDES, "")
        self._seats = dict.fromkeys(SIDES, 0)  # the stage of the part that each arm is seating
        self._realigns_planets = False
        self.tries = Counter[str]()
        self.ratio: float | None = None  # the gear ratio that `crank` measured

    def steps(self) -> Steps:
        """Assemble and crank. Raises ScriptFailure if a part cannot be seated, or the ratio is wrong."""
        yield from self.assemble()
        if self._gearbox.is_whole:
            yield from self.crank()

    def assemble(self) -> Steps:
        yield from self._context.engage()
        yield from self._observer.look(*self._gearbox.names)
        yield from self._at_once(*map(self._get_ready, SIDES))
        while self._jobs():
            yield from self._at_once(*map(self._work, SIDES))
            yield from self._observer.look(*self._gearbox.names)

    def crank(self) -> Steps:
        standings = task.judge(self._gearbox.scene, self._observer.parts)
        sun, ring, reducer = (each.part for each in standings[3:])
        arm = min(SIDES, key=lambda each: abs(self._arms[each].hand.aim.p[1]))
        self._context.say(f"arm {arm} turns {reducer}")

        def turn() -> Steps:
            self.ratio = yield from crank(self._arms[arm], sun, ring, reducer)
            yield from self._arms[arm].hand.stand_back()

        def keep_away() -> Steps:
            while self.ratio is None:
                yield from self._arms[OTHER[arm]].hand.give_way()

        yield from self._at_once(turn(), keep_away())
        if self.ratio is None or not abs(self.ratio / RATIO - 1.0) <= _RATIO_WITHIN:
            raise ScriptFailure(f"{ring} turns at {self.ratio:.3f} of {sun}, and not at -1/3")
        yield from self._observer.look(*self._gearbox.names)
        if left := self._jobs():
            raise ScriptFailure(f"after cranking, {left[0].why}")

    def _at_once(self, *tasks: Steps) -> Steps:
        """Step all `tasks` together. Each sets its own hand, and one packet per cycle carries them all."""
        running, ended = list(tasks), object()
        while running := [each for each in running if next(each, ended) is not ended]:
            self._observer.poll()
            yield self._context.packet()

    def _jobs(self) -> list[Job]:
        parts = self._observer.parts
        for arm, name in self._busy_with.items():
            # A held part is treated as far away, since it is neither seated nor in the way.
            if name and self._arms[arm].hand.load and name in parts:
                parts |= {name: parts[name]._replace(p=(0.6, SIDES[arm], parts[name].p[2]))}
        return jobs(self._gearbox, parts, self._realigns_planets)

    def _get_ready(self, arm: str) -> Steps:
        handling, hand = self._arms[arm], self._arms[arm].hand
        standings = task.judge(self._gearbox.scene, self._observer.parts)
        for (_, role), (_, name, verdict, _) in zip(self._gearbox.goals, standings, strict=True):
            if not hand.load and not verdict.met and handling.has_in_hand(name, role):
                hand.set_load(name, hand.tool)
                self._busy_with[arm] = name
        if not hand.load:
            yield from hand.set_grip(1.0)
        yield from hand.get_ready()

    def _next(self, arm: str) -> Job | None:
        """Return the arm's next job: the held part, unless a part on this side must be seated first.

        Seated parts shift while another is twisted into them, so they are judged only afterwards.
        """
        hand, parts = self._arms[arm].hand, self._observer.parts
        own = [
            job
            for job in self._jobs()
            if job.part != self._busy_with[OTHER[arm]]
            and job.role.stage >= self._seats[OTHER[arm]]
            and (job.part == hand.load or (parts[job.part].p[1] > 0.0) == (arm == "L"))
        ]
        return min(own, key=lambda job: (job.role.stage, job.part != hand.load), default=None)

    def _work(self, arm: str) -> Steps:
        context, hand = self._context, self._arms[arm].hand
        while self._jobs() or self._busy_with[arm]:
            job = self._next(arm)
            if job and hand.load and job.part != hand.load:
                yield from self._arms[arm].set_aside(hand.load)
                yield from self._be_done(arm)
            elif job and (job.is_due or job.is_in_the_way or not hand.load):
                yield from self._attempt(arm, job)
            else:
                yield from hand.stand_back()
                yield from hand.give_way()
                yield from context.hold(_THINK)
        yield from hand.stand_back() if self._busy_with[OTHER[arm]] else ()

    def _be_done(self, arm: str) -> Steps:
        moved = self._gearbox.names if self._seats[arm] else [self._busy_with[arm]]
        yield from self._observer.look(*moved)
        self._busy_with[arm], self._seats[arm] = "", 0

    def _attempt(self, arm: str, job: Job) -> Steps:
        """Pick up the job's part or, if it is already held, seat it or set it aside."""
        handling, hand, name = self._arms[arm], self._arms[arm].hand, job.part
        try:
            if not hand.load:
                if self.tries[name] == TRIES:
                    raise ScriptFailure(f"after {TRIES} tries, {job.why}")
                self.tries[name] += job.is_due or job.is_in_the_way
                self._context.say(f"arm {arm} takes {name}" + " off" * job.is_in_the_way)
                self._busy_with[arm] = name
                yield from handling.pick(job)
                if not job.is_in_the_way:
                    return
            self._seats[arm] = job.role.stage
            yield from handling.set_aside(name) if job.is_in_the_way else handling.seat(job)
        except RetryableError as error:
            self._context.say(f"{error}; trying again")
            self._realigns_planets |= job.role is SUN
            yield from handling.set_aside(name) if hand.load else handling.let_go()
        yield from self._be_done(arm)


def demonstration(context: ScriptContext, scene: str) -> Steps:
    return Assembly(context, Gearbox(scene)).steps()


def scene_script(context: ScriptContext) -> Steps:
    """Assemble the gearbox, if the scene has one and the robot has two arms."""
    gearbox = (yield from find_gearbox(context)) if len(context.hands) == len(SIDES) else None
    yield from Assembly(context, gearbox).steps() if gearbox else no_script(context)
