"""Formats a report as text for a terminal, or as JSON."""

import dataclasses
import json
import sys
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from aim_teleop_ros.review.findings import Finding, Report
from aim_teleop_ros.review.rules import CRITICAL, SUGGESTION, WARNING, Severity

_STYLES = {CRITICAL: "bold red", WARNING: "bold yellow", SUGGESTION: "bold cyan"}


def _printable(text: str) -> str:
    """Remove control characters from `text`, which may come from untrusted files."""
    text = "".join(each if each.isprintable() else " " for each in text)
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def print_report(report: Report) -> None:
    console = Console(highlight=False)

    def line(*parts: tuple[str, str]) -> None:
        text = Text.assemble(*((_printable(words), style) for words, style in parts))
        console.print(text, soft_wrap=True)

    for severity in Severity:
        if findings := report.standing(severity):
            line((f"{severity.title()} ({len(findings)})", _STYLES[severity]))
        for finding in findings:
            line((f"  {finding.place}", "bold"), (f"  [{finding.rule.name}]", _STYLES[severity]))
            table = Table.grid(padding=(0, 2))
            for label, text in finding.details.items():
                if console.is_terminal:
                    table.add_row(Text(label, "dim"), Text(_printable(text), overflow="fold"))
                else:
                    line((f"    {label:<11}{text}", ""))
            if console.is_terminal:
                console.print(Padding(table, (0, 0, 0, 4), expand=False))
            console.print()
    if report.lags:
        line(("Lag from the hand", "bold"))
        for each in report.lags:
            line((f"  {each.place}", "bold"))
            line((f"    to the command        {each.lag.to_command}", ""))
            line((f"    to the measured tool  {each.lag.to_tool}", ""))
        console.print()
    silenced = [f"{each.place}  [{each.rule.name}]  {each.reason}" for each in report.silenced]
    for heading, texts in (("Silenced", silenced), ("Notes", report.notes)):
        if texts:
            line((f"{heading} ({len(texts)})", "bold"))
            for text in texts:
                line((f"  {text}", ""))
            console.print()
    line((report.summary, "bold"))


def _as_data(finding: Finding) -> dict[str, Any]:
    return {
        "severity": finding.severity,
        "rule": finding.rule.name,
        "area": finding.rule.area,
        "place": finding.place,
        "path": finding.path,
        "line": finding.line,
        "topic": finding.topic,
        "time": None if finding.time is None else round(finding.time, 3),
        "count": finding.count,
        "principle": finding.rule.principle,
        "failure": finding.failure,
        "fix": finding.rule.fix,
    }


def as_json(report: Report) -> str:
    data = {
        "version": 1,
        "reviewed": {"source_files": report.files, "bags": report.bags},
        "counts": {each: len(report.standing(each)) for each in Severity},
        "findings": [_as_data(f) for each in Severity for f in report.standing(each)],
        "silenced": [{**_as_data(each), "reason": each.reason} for each in report.silenced],
        "lags": [
            {"path": each.path, "namespace": each.namespace, **dataclasses.asdict(each.lag)}
            for each in report.lags
        ],
        "notes": report.notes,
    }
    return json.dumps(data, indent=2)
