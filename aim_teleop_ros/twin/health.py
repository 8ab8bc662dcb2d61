"""Produces the twin's diagnostics as plain data, and logs each change in them."""

import math
from collections import deque
from dataclasses import dataclass

from aim_teleop_ros.twin.continuity import STALE_AFTER
from aim_teleop_ros.twin.intake import Intake, log
from aim_teleop_ros.twin.link import LinkStatus
from aim_teleop_ros.twin.units import DEGREES

OK, WARN, ERROR, STALE = range(4)  # as in diagnostic_msgs
HOT = 50.0  # degrees Celsius
_COOLED = HOT - 3.0  # so that a servo hovering at the threshold is logged once
_RATE_LOG_PERIOD = 30.0  # s
_FIRST_RATE_LOG = 5.0  # s
_RATE_WINDOW = 10  # calls of `report`


@dataclass(frozen=True, slots=True)
class Report:
    name: str
    level: int
    message: str
    values: dict[str, str]


class Health:
    """Builds the twin's diagnostics. Call `report` a few times a second, from one thread."""

    def __init__(self, intake: Intake, topic: str, now: float) -> None:
        self._intake, self._topic = intake, topic
        self._history = deque([(now, intake.counts["accepted"])], maxlen=_RATE_WINDOW)
        self._rate_due = now + _FIRST_RATE_LOG
        self._said: set[str] = set()

    def report(self, link: LinkStatus, now: float) -> list[Report]:
        level = OK if link.subscribed else ERROR if link.problem else WARN
        connection = Report("connection", level, link.text, {"topic": self._topic})
        servos = [self._servo(joint, now) for joint in self._intake.servos]
        return [connection, self._telemetry(link, now), *servos]

    def _telemetry(self, link: LinkStatus, now: float) -> Report:
        counts, unit = dict(self._intake.counts), self._intake.unit
        then, accepted = self._history[0]
        self._history.append((now, counts["accepted"]))
        rate = (counts["accepted"] - accepted) / (now - then) if now > then else 0.0
        age = max(0.0, now - self._intake.accepted_at)
        reason, refused_at = self._intake.last_refusal
        refusal = f"; dropped a message: {reason}" if now - refused_at <= 2 * STALE_AFTER else ""
        if age <= STALE_AFTER:
            level = WARN if refusal or unit.doubt else OK
            message = f"live at {rate:.1f} Hz, in {unit.name}{refusal}"
            if doubt := unit.doubt:
                message += f"; {doubt}"
                self._warn_once("unit", doubt)
            elif "unit known" not in self._said:
                self._said.add("unit known")
                log.info("reading positions as %s", unit.name)
            if "stale" in self._said:
                self._said.remove("stale")
                log.info("telemetry is live again")
        elif math.isinf(age):
            level, message = STALE, f"no telemetry yet on {self._topic}{refusal}"
        else:
            level, message = STALE, f"telemetry is stale: no live sample for {age:.1f} s{refusal}"
            self._warn_once("stale", message)
        if now >= self._rate_due and link.subscribed:
            self._rate_due = now + _RATE_LOG_PERIOD
            if level == STALE:
                log.warning("%s; `aim-teleop doctor` looks for the cause", message)
            else:
                log.info("receiving at %.1f Hz; %d messages so far", rate, counts["accepted"])
        values = {"age": f"{age:.3f}", "rate": f"{rate:.1f}"}
        values["units"] = unit.name if counts["accepted"] else "unknown"
        return Report("telemetry", level, message, values | {k: str(n) for k, n in counts.items()})

    def _servo(self, joint: str, now: float) -> Report:
        name, last = self._intake.calibration.joints[joint].name, self._intake.servos[joint]
        if last is None:
            return Report(name, STALE, "no reading yet", {})
        reading, angle, then = last
        measured = {
            "temperature": reading.temperature,
            "load": reading.load,
            "current": reading.current,
            "age": round(max(0.0, now - then), 3),
        }
        values = {key: f"{value:g}" for key, value in measured.items() if value is not None}
        if now - then > STALE_AFTER:
            return Report(name, STALE, f"stale: no reading for {now - then:.1f} s", values)
        self._check_limits(joint, angle)
        if reading.temperature is not None and reading.temperature > HOT:
            message = f"hot: {reading.temperature:g} C is above {HOT:g} C; let the servo rest"
            self._warn_once(f"hot {joint}", f"{name} is {message}")
            return Report(name, WARN, message, values)
        if reading.temperature is not None and reading.temperature < _COOLED:
            self._said.discard(f"hot {joint}")
        return Report(name, OK, "ok", values)

    def _check_limits(self, joint: str, angle: float) -> None:
        calibration = self._intake.calibration
        scale = calibration.joints[joint]
        if scale.fits_makers_model(angle):
            return
        advice = {
            "raw": "tf and robot_description allow for raw angles; for such a model, set "
            "calibration:=centered",
            "centered": "set calibration:= to this arm's LeRobot calibration file",
            "lerobot": "check that calibration:= names this arm's file, and that it is current",
        }[calibration.kind]
        if self._intake.unit.name == DEGREES:
            advice = (
                "tf and robot_description allow for that; for such a model, set units:=degrees"
                if scale.shift and self._intake.shifts_degrees
                else "check that the publisher's 0 degrees is the middle of each joint's range"
            )
        self._warn_once(
            "limits",
            f"{scale.name} is at {angle:.2f} rad, outside the maker's limits of {scale.lower:.2f} to "
            f"{scale.upper:.2f}, so a model built from the maker's URDF is pinned at its stops; {advice}",
        )

    def _warn_once(self, key: str, text: str) -> None:
        if key not in self._said:
            self._said.add(key)
            log.warning("%s", text)
