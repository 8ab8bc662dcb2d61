"""The order in which a scene's goals must be met."""

from collections.abc import Sequence

from aim_teleop_ros.console.guiding.surfaces import Surfaces
from aim_teleop_ros.scene.model import Scene
from aim_teleop_ros.scene.task import Standing


class Agenda:
    """The status of a scene's goals at one moment. A goal is identified by its index in the file."""

    def __init__(self, scene: Scene, surfaces: Surfaces, standings: Sequence[Standing]) -> None:
        self.scene, self.surfaces, self.standings = scene, surfaces, standings
        self._cast = {goal.part: s.part for goal, s in zip(scene.goals, standings, strict=True)}
        # A drawer that is yet to be shut must not hold up what goes into it.
        self._unmet = {each.part for each in standings if not each.verdict.met} - {*scene.joints}

    def due(self) -> list[int]:
        """Return the indices of the unmet goals that do not depend on another unmet goal."""
        unmet = (i for i, each in enumerate(self.standings) if not each.verdict.met)
        return [index for index in unmet if not self.awaited(index)]

    def goal_of(self, part: str) -> int | None:
        """Return the part's first goal that is not met, or else its first."""
        own = (i for i, each in enumerate(self.standings) if each.part == part)
        return min(own, key=lambda index: self.standings[index].verdict.met, default=None)

    def bodies(self, index: int) -> list[str]:
        """Return the bodies that the goal puts its part on or into."""
        return [self._cast.get(each, each) for each in self.scene.goals[index].condition.bodies]

    def mates(self, index: int) -> list[str]:
        mates = self.scene.goals[index].mates
        return [self._cast.get(each, each) for each in mates.parts] if mates else []

    def awaited(self, index: int) -> list[str]:
        """Return the parts that must be in place first: by its `after`, as its mates, or beneath it."""
        beneath = list(dict.fromkeys(self.bodies(index)))
        for name in beneath:  # The list grows, down to the bottom of the stack.
            goals = (i for i, each in enumerate(self.standings) if each.part == name)
            beneath += {body for i in goals for body in self.bodies(i)} - {*beneath}
        earlier = (self.standings[each] for each in self.scene.goals[index].after)
        supports = (
            each for each in dict.fromkeys(self.mates(index) + beneath) if each in self._unmet
        )
        return [*(each.part for each in earlier if not each.verdict.met), *supports]

    def is_meshed(self, name: str) -> bool:
        met = (i for i, each in enumerate(self.standings) if each.verdict.met)
        return any(name in self.mates(index) for index in met)
