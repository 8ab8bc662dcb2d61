"""Watches a follower's temperatures, supply voltage, loads and status flags."""

from collections.abc import Mapping
from typing import NamedTuple

from aim_teleop_ros.servos.registers import Flag, Live, Stored

# A servo now and then reports a wrong temperature or voltage in an intact reply.
_CONFIRMED = 0.1  # s
_CLEARED = 0.5  # s for which a condition must be gone
_WARM, _HOT = 10, 5  # degrees below the temperature at which a servo cuts its own torque
_SAGGING = 0.8  # of the voltage at the start
_STALLED = 100  # ticks a second
_HEAVY, _HEAVY_FOR = 0.75, 3.0  # of a servo's overload threshold, and s
# A new goal clears these flags and restores full torque, so they pause the arm before one is written.
CUTS_TORQUE = Flag.OVERLOAD | Flag.CURRENT
_FLAGS = {
    Flag.VOLTAGE: "reports a voltage fault; check that the supply suits these servos",
    Flag.ENCODER: "reports an encoder fault; support the arm, and switch it off and on",
    Flag.TEMPERATURE: "has overheated; support the arm, and switch it off to cool",
    Flag.CURRENT: "drew too much current; free the arm, or lighten its load",
    Flag.OVERLOAD: "is overloaded, and has cut its torque; free the arm, or lighten its load",
}


class _Condition(NamedTuple):
    since: float
    seen: float
    words: str  # empty until it has lasted long enough


class Health:
    """Turns readings into a `fault`, which must pause the arm, and a `warning`. Each may be empty.

    The thresholds come from the limits that are `stored` in each servo, so that the arm pauses before a
    servo protects itself by letting go.
    """

    def __init__(self, stored: Mapping[str, Stored]) -> None:
        self._stored = stored
        self._faults: dict[tuple[str, object], _Condition] = {}
        self._warnings: dict[tuple[str, object], _Condition] = {}
        self._usual_voltage = 0
        self._now = 0.0
        self.fault = self.warning = ""

    @property
    def is_clear(self) -> bool:
        """Whether there is no fault, nor a sign of one that has yet to be confirmed."""
        return not self._faults

    def is_overloaded(self, joint: str) -> bool:
        condition = self._faults.get((joint, "load"))
        return bool(condition and condition.words)

    def update(self, servos: Mapping[str, Live], now: float) -> None:
        self._now = now
        voltage = sorted(each.voltage for each in servos.values())[len(servos) // 2]
        self._usual_voltage = self._usual_voltage or voltage
        if voltage < _SAGGING * self._usual_voltage:
            words = f"the supply has fallen to {voltage / 10:.1f} V; use a stronger one"
            self._note(self._warnings, ("", "voltage"), words)
        for joint, live in servos.items():
            self._watch(joint, live, self._stored[joint])
        self.fault, self.warning = self._first(self._faults), self._first(self._warnings)

    def _watch(self, joint: str, live: Live, stored: Stored) -> None:
        faults, warnings = self._faults, self._warnings
        if not stored.min_voltage <= live.voltage <= stored.max_voltage:
            allowed = f"{stored.min_voltage / 10:.1f} to {stored.max_voltage / 10:.1f} V"
            words = f"{joint} has {live.voltage / 10:.1f} V, but needs {allowed}; check the supply"
            self._note(faults, (joint, "voltage"), words)
        margin, hot = stored.max_temperature - live.temperature, faults.get((joint, "heat"))
        if margin <= _HOT or (margin <= _WARM and hot and hot.words):
            words = (
                f"{joint} is at {live.temperature} C; support the arm, and switch it off to cool"
            )
            self._note(faults, (joint, "heat"), words)
        elif margin <= _WARM:
            limit = stored.max_temperature - _HOT
            words = f"{joint} is at {live.temperature} C; rest the arm, as it pauses at {limit} C"
            self._note(warnings, (joint, "heat"), words)
        # The gripper's torque limit keeps it below its own threshold.
        share = live.load / (10 * stored.overload_percent or 1)
        if share >= _HEAVY and live.speed < _STALLED and joint != "gripper":
            words = f"{joint} {{}} {live.load / 10:.0f}% load; free the arm, or lighten its load"
            self._note(warnings, (joint, "load"), words.format("is under"), _HEAVY_FOR)
            if share >= 1.0:
                half_time = stored.overload_time / 200
                self._note(faults, (joint, "load"), words.format("has stalled at"), half_time)
        for flag, words in _FLAGS.items() if live.flags else ():
            if live.flags & flag:
                self._note(
                    faults,
                    (joint, flag),
                    f"{joint} {words}",
                    0.0 if flag & CUTS_TORQUE else _CONFIRMED,
                )

    def _note(
        self,
        conditions: dict[tuple[str, object], _Condition],
        key: tuple[str, object],
        words: str,
        must_last: float = _CONFIRMED,
    ) -> None:
        """Record that a condition holds. It keeps its first words, so that the message stays steady."""
        since, _, told = conditions.get(key) or (self._now, 0.0, "")
        is_confirmed = self._now - since >= must_last
        conditions[key] = _Condition(since, self._now, told or words * is_confirmed)

    def _first(self, conditions: dict[tuple[str, object], _Condition]) -> str:
        """Forget the `conditions` that have ended, and return the words of the oldest that is left."""
        for key, each in list(conditions.items()):
            if self._now - each.seen > (_CLEARED if each.words else 0.0):
                del conditions[key]
        return next((each.words for each in conditions.values() if each.words), "")
