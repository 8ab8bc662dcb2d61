"""Where the parts are, asked of the receiver within its budget of answers."""

import itertools
import math

from aim_teleop_ros.demo.assembly.gearbox import SCENES, Gearbox, recognise
from aim_teleop_ros.scene.state import SceneState
from aim_teleop_ros.senders.scripting.context import ScriptContext, StepsTo

_GLANCE = 0.09  # s between looks at the parts that are not being watched


def find_gearbox(context: ScriptContext) -> StepsTo[Gearbox | None]:
    """The one that is on tf. Once any of it is seen, there is a moment for the rest to be."""
    asked, session = context.now, context.session

    def seen() -> list[str]:
        for name in SCENES:
            if session.world_from(name, since=asked) is None:
                session.ask(context.now, name)
        return [name for name in SCENES if session.world_from(name, since=asked)]

    if (yield from context.until(seen, 1.5)):
        yield from context.until(lambda: seen()[:1] != ["carrier"], 0.5)
    return recognise(seen())


class Eyes:
    def __init__(self, context: ScriptContext, names: list[str]) -> None:
        self._context, self._names = context, names
        self._in_turn, self._glanced = itertools.cycle(names), -math.inf
        self.watched: set[str] = set()  # these are asked for as often as may be

    def poll(self) -> None:
        """Call it in every cycle."""
        now, session = self._context.now, self._context.session
        for name in sorted(self.watched):
            session.ask(now, name)
        if now - self._glanced >= _GLANCE:
            self._glanced = now
            session.ask(now, next(self._in_turn))

    def look(self, *names: str) -> StepsTo[SceneState]:
        """Every part, with those named seen afresh."""
        for name in names:
            yield from self._context.find(name)
        return self.parts

    @property
    def parts(self) -> SceneState:
        """As they were last seen."""
        poses = {name: self._context.session.world_from(name, -math.inf) for name in self._names}
        return SceneState({name: pose for name, pose in poses.items() if pose})
