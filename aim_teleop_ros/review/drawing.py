"""Draws a chart as inline SVG."""

import math
from collections.abc import Callable, Sequence
from html import escape

from aim_teleop_ros.review.findings import Finding
from aim_teleop_ros.review.series import Chart, Series

_WIDTH, _HEIGHT, _RIGHT, _TOP, _BOTTOM = 560, 210, 12, 12, 24
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8a63d2", "#8c564b")
_FEW = 3  # a chart with this few lines draws them even if they are flat
_FLAT = 0.01  # of a chart's height
Scale = Callable[[float], float]


def _ticks(low: float, high: float) -> list[float]:
    """Return four to eight round numbers between `low` and `high`."""
    power = 10 ** math.floor(math.log10((high - low) / 4))
    step = next(power * each for each in (1, 2, 5, 10) if (high - low) / (power * each) <= 8)
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _path(series: Series, x: Scale, y: Scale, stepped: bool) -> str:
    """Return SVG path data for `series`, with a break at each gap in the data."""
    parts, before = [], -math.inf
    for time, value in series.points():
        if time - before > max(1.0, 4 * series.width):
            parts.append(f"M{x(time):.1f} {y(value):.1f}h.1")
        elif stepped:
            parts.append(f"H{x(time):.1f}V{y(value):.1f}")
        else:
            parts.append(f"L{x(time):.1f} {y(value):.1f}")
        before = time
    return "".join(parts)


def _values(chart: Chart, name: str) -> list[float]:
    both = (lines[name] for lines in (chart.lines, chart.wanted) if name in lines)
    return [value for series in both for _, value in series.points()]


def _flat(chart: Chart, names: list[str]) -> dict[str, float]:
    """Return the level of each line that is too flat to be worth drawing, such as a parked joint."""
    if len(names) <= _FEW or chart.levels:
        return {}
    ends = {name: (min(each), max(each)) for name in names if (each := _values(chart, name))}
    every = [end for pair in ends.values() for end in pair] or [0.0]
    least = max(1e-3, _FLAT * (max(every) - min(every)))
    return {name: (low + high) / 2 for name, (low, high) in ends.items() if high - low <= least}


def _groups(names: list[str]) -> list[list[str]]:
    """Split `names` into groups of at most one line per colour, keeping common prefixes together."""
    families: dict[str, list[str]] = {}
    for name in sorted(names):
        families.setdefault(name.partition("_")[0], []).append(name)
    groups: list[list[str]] = []
    for family in families.values():
        for at in range(0, len(family), len(_COLOURS)):
            some = family[at : at + len(_COLOURS)]
            if groups and len(groups[-1]) + len(some) <= len(_COLOURS):
                groups[-1] += some
            else:
                groups.append(some)
    return groups


def _coloured(names: list[str], usual: dict[str, str]) -> dict[str, str]:
    """Give each name a different colour. `usual` remembers each name's colour between charts."""
    owners = {usual[name]: name for name in names if name in usual}
    kept = {name: colour for colour, name in owners.items()}
    free = (colour for colour in _COLOURS if colour not in owners)
    colours = {name: kept.get(name) or next(free) for name in names}
    usual |= colours | usual
    return colours


def figures(
    chart: Chart, duration: float, findings: Sequence[Finding], usual: dict[str, str]
) -> str:
    """Return `chart` as one or more HTML figures, with `findings` marked at their times."""
    names = list({**chart.lines, **chart.wanted})
    flat = _flat(chart, names)
    title = escape(chart.title + (f" ({chart.unit})" if chart.unit else ""))
    bodies = [
        _plot(chart, title, _coloured(group, usual), duration, findings)
        for group in _groups([name for name in names if name not in flat])
    ] or [""]
    if flat:
        levels = (f"{escape(name)} at {round(flat[name], 2) + 0.0:g}" for name in sorted(flat))
        summary = f"<summary>Flat, and so not drawn: {len(flat)} of {len(names)}</summary>"
        bodies[-1] += f'<details class="legend">{summary}{", ".join(levels)}</details>'
    return "".join(f"<figure><figcaption>{title}</figcaption>{body}</figure>" for body in bodies)


def _plot(
    chart: Chart, title: str, colours: dict[str, str], duration: float, findings: Sequence[Finding]
) -> str:
    values = [value for name in colours for value in _values(chart, name)]
    values += [value for series in chart.bounds.values() for _, value in series.points()]
    values += range(len(chart.levels))
    low, high = max(min(values, default=0.0), -1e12), min(max(values, default=0.0), 1e12)
    margin = 0.5 if chart.levels else max(0.05 * (high - low), 1e-3 * max(1.0, abs(high)))
    low, high = min(low, high) - margin, max(low, high) + margin
    left = 118 if chart.levels else 48
    bottom = _HEIGHT - _BOTTOM

    def x(time: float) -> float:
        return left + (_WIDTH - left - _RIGHT) * time / duration

    def y(value: float) -> float:
        return bottom - (bottom - _TOP) * min(1.0, max(0.0, (value - low) / (high - low)))

    rows: list[tuple[float, str]] = [*enumerate(chart.levels)]
    parts = [
        f'<path class="grid" d="M{left} {y(value):.1f}H{_WIDTH - _RIGHT}"/>'
        f'<text x="{left - 6}" y="{y(value) + 4:.1f}" text-anchor="end">{escape(label)}</text>'
        for value, label in rows or [(value, f"{value:.4g}") for value in _ticks(low, high)]
    ]
    parts += [
        f'<path class="grid" d="M{x(time):.1f} {_TOP}V{bottom}"/>'
        f'<text x="{x(time):.1f}" y="{bottom + 16}" text-anchor="middle">{time:g} s</text>'
        for time in _ticks(0.0, duration)
    ]
    legend = []
    for name, colour in colours.items():
        legend.append(f'<span><i style="background:{colour}"></i>{escape(name)}</span>')
        for kind, lines in (("line", chart.lines), ("line wanted", chart.wanted)):
            if name in lines:
                path = _path(lines[name], x, y, bool(chart.levels))
                title = f"<title>{escape(name)}</title>"
                parts.append(f'<path class="{kind}" stroke="{colour}" d="{path}">{title}</path>')
    for name, series in chart.bounds.items():
        legend.append(f'<span><i class="bound"></i>{escape(name)}</span>')
        parts.append(f'<path class="line bound" d="{_path(series, x, y, False)}"/>')
    parts += [
        f'<path class="mark {each.severity}" d="M{x(each.time or 0.0):.1f} {_TOP}l-5 -9h10z">'
        f"<title>{each.rule.name}: {escape(each.failure)}</title></path>"
        for each in findings
    ]
    return (
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{title}">'
        f'{"".join(parts)}</svg><p class="legend">{" ".join(legend)}</p>'
    )
