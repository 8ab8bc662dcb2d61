"""Reviews one Python file, and reads the comments that silence findings in it."""

import ast
import contextlib
import io
import re
import tokenize
import warnings
from pathlib import Path

from aim_teleop_ros.errors import TeleopError, expected
from aim_teleop_ros.files import read_text
from aim_teleop_ros.review.findings import Finding, Report
from aim_teleop_ros.review.rules import SOURCE_RULES
from aim_teleop_ros.review.source import callbacks, clocks, kinematics, numerics, rotations
from aim_teleop_ros.review.source.syntax import Hit, Module

MAX_BYTES = 4 << 20
_CHECKS = (
    clocks.wall_clock_interval,
    clocks.catch_up_loop,
    callbacks.blocking_callback,
    callbacks.unbounded_queue,
    rotations.quaternion_order,
    rotations.euler_convention,
    kinematics.clamped_discarded,
    kinematics.degrees_as_radians,
    numerics.unclamped_acos,
    numerics.unguarded_normalise,
    numerics.float_equality,
)
_SILENCE = re.compile(r"#\s*review:\s*ignore\b\s*(?:\[([^\]]*)\])?[\s:-]*(.*)", re.IGNORECASE)
_MAX_REPAIRS = 20


def review_source(path: Path, angles: str, report: Report) -> None:
    try:
        source = read_text(path, MAX_BYTES)
        tree = _parse(path, source.split("\n"), report)
        module = Module(tree, angles)
        hits = [hit for check in _CHECKS for hit in check(module)]
    except TeleopError as error:
        report.notes.append(str(error))
        return
    except (RecursionError, MemoryError):
        report.notes.append(f"{path}: nested too deeply to review; split its longest expression")
        return
    report.files += 1
    lines = source.split("\n")
    silences = _silences(path, source, report)
    for hit in {(hit.node.lineno, hit.rule): hit for hit in hits[::-1]}.values():
        rule, line = SOURCE_RULES[hit.rule], hit.node.lineno
        reasons = (silences.get((each, hit.rule)) for each in _span(module, hit))
        reason, code = next(filter(None, reasons), ""), lines[line - 1].strip()[:200]
        severity = hit.severity or rule.severity
        finding = Finding(rule, severity, str(path), hit.failure, line, code, reason=reason)
        report.findings.append(finding)


def _span(module: Module, hit: Hit) -> range:
    """Return the lines of the statement that holds `hit`, without the body of an `if` or a loop."""
    statement = module.statement(hit.node)
    body = getattr(statement, "body", None)
    last = body[0].lineno - 1 if body else statement.end_lineno or 0
    return range(statement.lineno, max(last, hit.node.lineno) + 1)


def _parse(path: Path, lines: list[str], report: Report) -> ast.Module:
    """Parse `lines`, leaving out each definition that has a syntax error."""
    lines, first, left_out = list(lines), "", set[int]()
    for _ in range(_MAX_REPAIRS):
        try:
            with warnings.catch_warnings(action="ignore"):  # such as invalid escape sequences
                tree = ast.parse("\n".join(lines))
        except SyntaxError as error:
            first = first or f"{path}:{error.lineno}: syntax error: {error.msg}"
            block = _block_around(lines, min(error.lineno or 1, len(lines)) - 1)
            indent = _indent(lines[block.start])
            lines[block.start : block.stop] = [indent + "pass"] + [""] * (len(block) - 1)
            left_out.update(block)
            continue
        if first:
            report.notes.append(f"{first}; {len(left_out)} line(s) there were not reviewed")
        return tree
    raise TeleopError(f"{first}; the file was not reviewed, so check that it is Python 3")


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _block_around(lines: list[str], index: int) -> range:
    """Return the lines of the function around line `index`, or else of its top-level statement."""

    def begins(line: str, depth: int) -> bool:
        return line.strip()[:1] not in "#)]}" and len(_indent(line)) <= depth

    start, depth = 0, 1 << 20
    for start in range(index, -1, -1):
        if begins(lines[start], depth):
            depth = len(_indent(lines[start])) - 1
            if depth < 0 or lines[start].lstrip().startswith(("def ", "async def ")):
                break
    depth = len(_indent(lines[start]))
    stop = next((n for n in range(index + 1, len(lines)) if begins(lines[n], depth)), len(lines))
    while start and lines[start - 1].lstrip().startswith("@"):
        start -= 1
    return range(start, stop)


def _silences(path: Path, source: str, report: Report) -> dict[tuple[int, str], str]:
    """Return the reason for each silenced (line, rule). A comment on its own line covers the next."""
    if not _SILENCE.search(source):
        return {}
    comments = {}
    with contextlib.suppress(tokenize.TokenError, SyntaxError):  # `_parse` notes these.
        for token in tokenize.generate_tokens(io.StringIO(source).readline):
            if token.type == tokenize.COMMENT:
                comments[token.start[0]] = token
    alone = {line for line, token in comments.items() if token.line.lstrip().startswith("#")}
    silences = {}
    for line, token in comments.items():
        if not (found := _SILENCE.search(token.string)):
            continue
        names, reason = re.findall(r"[\w-]+", found[1] or ""), found[2].strip()
        if unknown := next((name for name in names if name not in SOURCE_RULES), None):
            hint = expected(unknown, SOURCE_RULES)
            report.notes.append(f"{path}:{line}: {unknown} is not a rule; {hint}")
        elif not names or not reason:
            hint = "expected `# review: ignore[RULE] the reason`"
            report.notes.append(f"{path}:{line}: this silences nothing; {hint}")
        while line in alone:
            line += 1
        silences.update({(line, name): reason for name in names})
    return silences
