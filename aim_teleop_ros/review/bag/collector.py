"""Collects a bag's findings, and merges repeats of a fault into one finding per rule and subject."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from aim_teleop_ros import files
from aim_teleop_ros.errors import TeleopError, expected
from aim_teleop_ros.formats import Format
from aim_teleop_ros.review.findings import Finding
from aim_teleop_ros.review.rules import BAG_RULES, Severity

_SAME_OCCASION = 1.0  # s
_MAX_SUBJECTS = 10  # for each rule and topic; more are counted with the last


class Silence(Format, frozen=True):
    rule: Annotated[str, Meta(description="the name of a rule")]
    reason: Annotated[str, Meta(pattern=r"\S", description="why the finding does not matter")]
    topic: Annotated[str, Meta(description="a topic, such as /joint_command")] = ""
    start: Annotated[float, Meta(description="seconds from the bag's start")] = -math.inf
    end: Annotated[float, Meta(description="seconds from the bag's start")] = math.inf

    def covers(self, rule: str, topic: str, time: float) -> bool:
        on_topic = self.topic.lstrip("/") in ("", topic.lstrip("/"))
        return self.rule == rule and on_topic and self.start <= time <= self.end


class _Silences(Format, frozen=True):
    ignore: tuple[Silence, ...] = ()


def read_silences(bag: Path) -> tuple[Silence, ...]:
    """Read the ignore list in a bag's review.yaml, or in NAME.review.yaml beside NAME.mcap."""
    path = bag / "review.yaml" if bag.is_dir() else bag.with_suffix(".review.yaml")
    if not path.exists():
        return ()
    silences = files.convert(files.read_data(path) or {}, _Silences, str(path)).ignore
    for index, each in enumerate(silences):
        if each.rule not in BAG_RULES:
            problem = f"{each.rule} is not a bag rule; {expected(each.rule, BAG_RULES)}"
            raise TeleopError(f"{path}: ignore[{index}].rule: {problem}")
    return silences


@dataclass(slots=True)
class _Entry:
    size: float
    time: float
    failure: str
    latest: float
    count: int = 1


class FindingCollector:
    def __init__(self, path: str, silences: tuple[Silence, ...]) -> None:
        self._path, self._silences = path, silences
        self._entries: dict[tuple[str, str, Severity, str], dict[str, _Entry]] = {}
        self.withdrawn: set[str] = set()  # rules for which this bag's data is too unreliable

    def add(
        self,
        topic: str,
        rule: str,
        time: float,
        failure: str,
        size: float = 0.0,
        subject: str = "",
        severity: Severity | None = None,
    ) -> None:
        """Record one occurrence. For each `subject`, the occurrence with the greatest `size` is shown."""
        reason = next((s.reason for s in self._silences if s.covers(rule, topic, time)), "")
        key = (rule, topic, severity or BAG_RULES[rule].severity, reason)
        entries = self._entries.setdefault(key, {})
        if subject not in entries and len(entries) < _MAX_SUBJECTS:
            entries[subject] = _Entry(size, time, failure, time)
            return
        entry = entries.get(subject) or next(reversed(entries.values()))
        entry.count += abs(time - entry.latest) > _SAME_OCCASION
        entry.latest = time
        if size > entry.size:
            entry.size, entry.time, entry.failure = size, time, failure

    def findings(self) -> list[Finding]:
        return [
            Finding(
                BAG_RULES[rule],
                severity,
                self._path,
                entry.failure,
                topic=topic,
                time=max(0.0, entry.time),
                count=entry.count,
                reason=reason,
            )
            for (rule, topic, severity, reason), entries in self._entries.items()
            if rule not in self.withdrawn
            for entry in entries.values()
        ]
