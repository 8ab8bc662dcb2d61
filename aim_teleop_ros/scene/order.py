"""Tracks which goals have been reached in the order that their `after` keys require."""

from collections.abc import Sequence

from aim_teleop_ros.scene.goals import Goal
from aim_teleop_ros.scene.task import Standing


class GoalOrder:
    """A goal counts only if its part comes into place once the goals before it count.

    A goal is a step if a later one needs the same part elsewhere, as shutting a drawer follows opening
    it. A step goes on counting after its part has moved on.
    """

    def __init__(self, goals: Sequence[Goal]) -> None:
        self._goals = goals
        earlier: list[set[int]] = []
        for goal in goals:
            earlier.append(set(goal.after).union(*(earlier[index] for index in goal.after)))
        pairs = ((goal, index) for goal, own in zip(goals, earlier, strict=True) for index in own)
        self.steps = {index for goal, index in pairs if goals[index].part == goal.part}
        self._counted, self._in_place = set[int](), set[int]()

    def update(self, standings: Sequence[Standing]) -> list[Standing]:
        """Take in the goals' status from the parts' poses alone, and return it with the order applied."""
        results = []
        for index, (goal, standing) in enumerate(zip(self._goals, standings, strict=True)):
            awaited = [standings[each].name for each in goal.after if each not in self._counted]
            if not standing.verdict.met:
                self._in_place.discard(index)
                self._counted -= {index} - self.steps
            elif index not in self._in_place:
                self._in_place.add(index)
                self._counted |= set() if awaited else {index}
            results.append(self._ordered(index, standing, awaited, standings))
        return results

    def adopt(self, are_met: Sequence[bool]) -> None:
        """Agree with a judge that has watched for longer, and has found that those goals `are_met`."""
        lacking = {index for index in self.steps if not are_met[index]}
        self._counted = (self._counted - lacking) | {
            n for n, is_met in enumerate(are_met) if is_met
        }
        self._in_place -= {index for index in lacking if not self._goals[index].after}

    def _ordered(
        self, index: int, standing: Standing, awaited: list[str], standings: Sequence[Standing]
    ) -> Standing:
        verdict = standing.verdict
        if index in self._counted:
            words = f"{standing.part} has been {self._goals[index].summary}"
            done = standing._replace(verdict=verdict._replace(met=True, words=words), advice="")
            return done if index in self.steps else standing
        if awaited:
            words = f"{verdict.words}, but {awaited[0]} must come first"
            advice = f"first meet the goal {awaited[0]}"
        elif verdict.met:
            before = standings[self._goals[index].after[-1]].name
            words = f"{verdict.words}, but it got there before {before}"
            advice = "move it away, and then back"
        else:
            return standing
        verdict = verdict._replace(met=False, words=words) if verdict.met else verdict
        return standing._replace(verdict=verdict, advice=advice)
