"""Loads each review rule's severity, principle and fix from rules.yaml."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from aim_teleop_ros import files


class Severity(StrEnum):
    CRITICAL = "critical"  # The machine does the wrong thing.
    WARNING = "warning"  # It loses performance or robustness.
    SUGGESTION = "suggestion"


CRITICAL, WARNING, SUGGESTION = Severity


@dataclass(frozen=True, slots=True)
class Rule:
    name: str
    area: str
    severity: Severity  # the highest that the rule reports; a mild case may rank lower
    principle: str
    fix: str


def _by_name(areas: dict[str, dict[str, dict[str, str]]]) -> dict[str, Rule]:
    return {
        name: Rule(name, area, Severity(rule["severity"]), rule["principle"], rule["fix"])
        for area, rules in areas.items()
        for name, rule in rules.items()
    }


_TABLE = files.read_data(Path(__file__).with_suffix(".yaml"))
SOURCE_RULES, BAG_RULES = _by_name(_TABLE["source"]), _by_name(_TABLE["bag"])
