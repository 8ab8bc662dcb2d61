"""Formats a report as one self-contained HTML page with no scripts."""

from collections.abc import Iterable
from html import escape

from aim_teleop_ros.review.drawing import figures
from aim_teleop_ros.review.findings import Finding, Report
from aim_teleop_ros.review.rules import Severity
from aim_teleop_ros.review.series import TRACKING

SECTIONS = (TRACKING, "Joint speeds", "Timing", "State")
_HEAD = """\
<!doctype html><html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Robotics review</title><style>
:root { color-scheme: light dark; --faint: #8884; --tone: #888 }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1180px; margin: 2em auto; padding: 0 1em }
.critical { --tone: #d92d20 } .warning { --tone: #c77700 } .suggestion { --tone: #2e7dd1 }
h2[class], b[class] { color: var(--tone) }
article { border-left: 4px solid var(--tone); background: #8881; padding: .6em 1em; margin: .7em 0 }
article, li, figcaption, h2 { overflow-wrap: anywhere }
article b + code { color: var(--tone); margin-left: 1em }
dl { display: grid; grid-template-columns: 6em 1fr; margin: .4em 0 0 } dt { opacity: .7 } dd { margin: 0 }
section { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(440px, 100%), 1fr)) }
section { gap: 1em 2em }
figure { margin: 0 } figcaption { font-weight: 600; font-size: 14px }
svg text { font-size: 11px; fill: currentColor; opacity: .75 }
.grid { stroke: var(--faint) } .mark { fill: var(--tone) }
.line { fill: none; stroke-width: 1.3; stroke-linejoin: round; stroke-linecap: round }
.line:hover { stroke-width: 3 } .wanted { stroke-dasharray: 2 5; stroke-width: 2.4 }
path.bound { stroke: currentColor; stroke-dasharray: 8 4; stroke-linecap: butt }
i.bound { background: linear-gradient(90deg, currentColor 40%, #0000 0 60%, currentColor 0) }
table { border-collapse: collapse } th, td { text-align: left; padding: .25em 2em .25em 0 }
tr + tr { border-top: 1px solid var(--faint) } td:first-child { overflow-wrap: anywhere }
.legend { font-size: 12px; margin: 0 } .legend span { white-space: nowrap; margin-right: .7em }
.legend i { display: inline-block; width: 14px; height: 3px; margin: 0 4px 3px 0 }
</style></head><body>"""


def _article(finding: Finding) -> str:
    rows = {label: escape(text) for label, text in finding.details.items()}
    if finding.code:
        rows["Code"] = f"<code>{rows['Code']}</code>"
    body = "".join(f"<dt>{label}</dt><dd>{text}</dd>" for label, text in rows.items())
    return (
        f'<article class="{"" if finding.reason else finding.severity}">'
        f"<b>{escape(finding.place)}</b><code>{finding.rule.name}</code><dl>{body}</dl></article>"
    )


def _wrapped(tag: str, items: Iterable[object]) -> str:
    return "".join(f"<{tag}>{escape(str(item))}</{tag}>" for item in items)


def _lags(report: Report) -> str:
    cells = ((each.place, each.lag.to_command, each.lag.to_tool) for each in report.lags)
    rows = "".join(f"<tr>{_wrapped('td', row)}</tr>" for row in cells)
    heads = "<tr><th></th><th>To the command</th><th>To the measured tool</th></tr>"
    return f"<h2>Lag from the hand</h2><table>{heads}{rows}</table>"


def _plots(report: Report, bag: str) -> list[str]:
    charts = report.charts[bag]
    lines = (line for each in charts for line in (*each.lines.values(), *each.wanted.values()))
    duration = max([0.1, *(time for line in lines for time, _ in line.points()[-1:])])
    colours: dict[str, str] = {}
    # The most severe findings are drawn last, so that no others hide them.
    marks = [f for each in reversed(Severity) for f in report.standing(each) if f.path == bag]
    key = ", ".join(f'<b class="{each}">&#9660;</b> {each.title()}' for each in Severity)
    parts = [f"<h2>Plots of {escape(bag)}</h2>"]
    parts.append(f"<p>Targets and commands are dotted. Findings are marked: {key}.</p>")
    for section in SECTIONS:
        drawn = [figures(c, duration, marks, colours) for c in charts if c.section == section]
        empty = "<p>The bag holds nothing to plot here.</p>"
        parts.append(f"<h3>{section}</h3><section>{''.join(drawn) or empty}</section>")
    return parts


def as_html(report: Report) -> str:
    """Return the report as an HTML page that contains only ASCII characters."""
    parts = [f"<h1>Robotics review</h1><p>{report.summary}</p>"]
    for severity in Severity:
        if findings := report.standing(severity):
            parts.append(f'<h2 class="{severity}">{severity.title()} ({len(findings)})</h2>')
            parts += map(_article, findings)
    if report.lags:
        parts.append(_lags(report))
    if report.silenced:
        parts += [f"<h2>Silenced ({len(report.silenced)})</h2>", *map(_article, report.silenced)]
    if report.notes:
        parts.append(f"<h2>Notes</h2><ul>{_wrapped('li', report.notes)}</ul>")
    for bag in report.charts:
        parts += _plots(report, bag)
    page = "\n".join([_HEAD, *parts, "</body></html>"])
    return page.encode("ascii", "xmlcharrefreplace").decode()
