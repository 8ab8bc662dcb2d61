"""Polling the receiver for the goals, the fixture locks and the recorder's state."""

import math
from typing import NamedTuple

from aim_teleop_ros.link.answers import Lock, SceneReport
from aim_teleop_ros.link.checklist import Item, Page
from aim_teleop_ros.link.episodes import Episodes
from aim_teleop_ros.link.session import Session

_PERIOD, _IDLE_PERIOD = 0.125, 1.0  # s between two requests; the latter with nothing to follow


class Checklist(NamedTuple):
    goals: tuple[Item, ...]
    next: int | None  # the goal to work on; None once all are met
    score: str


class SceneWatch:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.checklist: Checklist | None = None
        self.locks: dict[str, Lock] | None = None  # by arm; None until the receiver has answered
        self.episodes: Episodes | None = None
        self._pages: list[Page] = []  # of the round that is being fetched
        self._asked = -math.inf
        self._is_settled = False  # the last round met no goal and undid none

    def update(self, now: float, inserting: bool) -> None:
        """Read any new answer, and request the next page when it is due. Call this in every cycle."""
        session = self._session
        if not session.is_connected(now):
            self.checklist, self.locks, self.episodes, self._pages = None, None, None, []
            return
        if session.scene:
            self._take(session.scene)
            session.scene = None
        is_busy = inserting or self.checklist or self.episodes or self._pages
        if now - self._asked >= (_PERIOD if is_busy else _IDLE_PERIOD):
            self._asked = now
            session.ask_about("scene", page=len(self._pages))

    def _take(self, answer: SceneReport) -> None:
        self.locks, self.episodes, page = answer.locks, answer.episodes, answer.task
        if page is None or (self._pages and page.pages != self._pages[0].pages):
            self.checklist, self._pages = self.checklist if page else None, []
        elif page.page == len(self._pages):
            self._pages.append(page)
            if len(self._pages) >= page.pages:
                goals = tuple(goal for each in self._pages for goal in each.goals)
                self.checklist, self._pages = Checklist(goals, self._next(goals), page.score), []

    def _next(self, goals: tuple[Item, ...]) -> int | None:
        """Return the index of the goal whose part is being moved, or else of the first unmet goal."""
        unmet, before = [at for at, goal in enumerate(goals) if not goal.met], self.checklist
        # Seating a part also changes the other goals' messages, which may show a round later.
        was_settled = self._is_settled
        self._is_settled = bool(before and [g.met for g in before.goals] == [g.met for g in goals])
        if not (before and self._is_settled and was_settled):
            return next(iter(unmet), None)
        changed = [at for at in unmet if goals[at] != before.goals[at]]
        return changed[0] if len(changed) == 1 else before.next
