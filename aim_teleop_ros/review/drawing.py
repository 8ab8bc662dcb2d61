"""A chart as inline SVG."""

import math
from collections.abc import Callable, Sequence
from html import escape

from aim_teleop_ros.review.findings import Finding
from aim_teleop_ros.review.series import Chart, Series

_WIDTH, _HEIGHT, _RIGHT, _TOP, _BOTTOM = 560, 210, 12, 12, 24
_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8a63d2", "#7f7f7f"),
    *("#8c564b", "#a6a61c", "#17becf", "#e7298a", "#5254a3", "#66a61e"),
)
Scale = Callable[[float], float]


def _ticks(low: float, high: float) -> list[float]:
    """Four to eight round numbers from `low` to `high`."""
    power = 10 ** math.floor(math.log10((high - low) / 4))
    step = next(power * each for each in (1, 2, 5, 10) if (high - low) / (power * each) <= 8)
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _path(series: Series, x: Scale, y: Scale, stepped: bool) -> str:
    """The line is broken where the data is."""
    parts, before = [], -math.inf
    for time, value in series.points():
        if time - before > max(1.0, 4 * series.width):
            parts.append(f"M{x(time):.1f} {y(value):.1f}h.1")
        else:
            parts.append(
                f"{'H' if stepped else 'L'}{x(time):.1f}{'V' if stepped else ' '}{y(value):.1f}"
            )
        before = time
    return "".join(parts)


def _worth_drawing(chart: Chart) -> list[str]:
    """In a crowded chart, lines that never move, such as a parked robot's wheels, are left out."""
    names = list({**chart.lines, **chart.wanted})

    def moves(series: Series | None) -> bool:
        values = [value for _, value in series.points()] if series else []
        return bool(values) and max(values) - min(values) > 1e-3

    moving = [
        name for name in names if moves(chart.lines.get(name)) or moves(chart.wanted.get(name))
    ]
    return moving if moving and len(names) > 8 else names


def figure(
    chart: Chart, duration: float, findings: Sequence[Finding], colours: dict[str, str]
) -> str:
    """`findings` are marked at their times. `colours` grows, so that a joint keeps its colour."""
    names = _worth_drawing(chart)
    drawn = [
        lines[name] for lines in (chart.lines, chart.wanted) for name in names if name in lines
    ]
    values = [value for series in drawn for _, value in series.points()]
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
    colours = colours if len(names) > 3 else {}
    for name in names:
        colour = colours.setdefault(name, _COLOURS[len(colours) % len(_COLOURS)])
        legend.append(f'<span><i style="background:{colour}"></i>{escape(name)}</span>')
        for kind, lines in (("line", chart.lines), ("line wanted", chart.wanted)):
            if name in lines:
                path = _path(lines[name], x, y, bool(chart.levels))
                title = f"<title>{escape(name)}</title>"
                parts.append(f'<path class="{kind}" stroke="{colour}" d="{path}">{title}</path>')
    parts += [
        f'<path class="mark {each.severity}" d="M{x(each.time or 0.0):.1f} {_TOP}l-5 -9h10z">'
        f"<title>{each.rule.name}: {escape(each.failure)}</title></path>"
        for each in findings
    ]
    title = escape(chart.title + (f" ({chart.unit})" if chart.unit else ""))
    return (
        f'<figure><figcaption>{title}</figcaption><svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" '
        f'aria-label="{title}">{"".join(parts)}</svg><p class="legend">{" ".join(legend)}</p></figure>'
    )
