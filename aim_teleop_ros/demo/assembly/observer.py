"""Polls the receiver for the parts' poses, within the receiver's rate limit for replies."""

import itertools
import math

from aim_teleop_ros.demo.assembly.gearbox import SCENES, Gearbox, recognise
from aim_teleop_ros.scene.state import SceneState
from aim_teleop_ros.senders.scripting.context import ScriptContext, StepsTo

_POLL_PERIOD = 0.09  # s between requests for the parts that are not in `watched`


def find_gearbox(context: ScriptContext) -> StepsTo[Gearbox | None]:
    """Return the gearbox whose parts are on tf, or None. Late parts are given 0.5 s to appear."""
    asked, session = context.now, context.session

    def seen() -> list[str]:
        for name in SCENES:
            if session.world_from(name, since=asked) is None:
                session.ask(context.now, name)
        return [name for name in SCENES if session.world_from(name, since=asked)]

    if (yield from context.until(seen, 1.5)):
        yield from context.until(lambda: seen()[:1] != ["carrier"], 0.5)
    return recognise(seen())


class PartObserver:
    def __init__(self, context: ScriptContext, names: list[str]) -> None:
        self.context, self._names = context, names
        self._in_turn, self._polled = itertools.cycle(names), -math.inf
        self.watched: set[str] = set()  # the parts that are polled as often as possible

    def poll(self) -> None:
        """Request the poses that are due. Call this in every cycle."""
        now, session = self.context.now, self.context.session
        for name in sorted(self.watched):
            session.ask(now, name)
        if now - self._polled >= _POLL_PERIOD:
            self._polled = now
            session.ask(now, next(self._in_turn))

    def look(self, *names: str) -> StepsTo[SceneState]:
        """Wait for fresh poses of the parts in `names`, and return the poses of all the parts."""
        for name in names:
            yield from self.context.find(name)
        return self.parts

    @property
    def parts(self) -> SceneState:
        """The most recent pose of each part that has been seen."""
        poses = {name: self.context.session.world_from(name, -math.inf) for name in self._names}
        return SceneState({name: pose for name, pose in poses.items() if pose})
