"""The state of the episode recorder, as the receiver and the pages report it."""

import math

from msgspec import Struct, structs

from aim_teleop_ros.link.terms import Alarm

_SILENCE = 2.0  # s without its state, which comes four times a second, before a recorder is gone


class Episodes(Struct, frozen=True, omit_defaults=True):
    recording: bool
    kept: int
    can_undo: bool
    notice: str  # an event that the operator did not request, such as an automatic discard
    number: int = 0  # of the episode that is being recorded, as in its folder's name
    undo_number: int = 0  # of the discarded episode that an undo would keep
    alarm: str = ""  # a fault that needs the operator's attention now
    alarm_reason: str = ""  # the `Alarm` code of that fault
    good: int = 0  # of the kept episodes, those that an export takes by default
    task: str = ""  # as it was given, if it was; it is too long to be passed on in `ee_state`

    @property
    def is_gone(self) -> bool:
        return self.alarm_reason == Alarm.RECORDER_GONE

    @property
    def words(self) -> str:
        counts = f"{self.kept} kept, {self.good} good"
        doing = f"Recording episode {self.number}" if self.recording else counts
        return ". ".join(filter(None, (doing, self.notice)))


class RecorderWatch:
    """Holds the recorder's latest state, and reports it as gone once it falls silent."""

    def __init__(self) -> None:
        self._state: Episodes | None = None
        self._heard = -math.inf

    def hear(self, state: Episodes | None, now: float) -> None:
        if state:
            self._state, self._heard = state, now

    def state(self, now: float) -> Episodes | None:
        """Return the recorder's state, or None if no recorder has ever been heard."""
        if (state := self._state) is None or now - self._heard < _SILENCE:
            return state
        lost = f". Episode {state.number} is incomplete" * state.recording
        alarm = f"The recorder is gone or frozen, so nothing is being recorded{lost}"
        gone = Episodes(False, state.kept, False, "", 0, 0, alarm, Alarm.RECORDER_GONE)
        return structs.replace(gone, good=state.good, task=state.task)
