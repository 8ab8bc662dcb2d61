"""Formats an evaluation as one self-contained HTML page with no scripts."""

import base64
from collections.abc import Iterator, Sequence
from html import escape

import numpy as np

from aim_teleop_ros.episodes.evaluation import Trial, summary, wilson
from aim_teleop_ros.robot.profile import Table

_HEAD = """\
<!doctype html><html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Policy evaluation</title><style>
:root { color-scheme: light dark; --good: #1a8a4a; --bad: #d92d20 }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 980px; margin: 2em auto; padding: 0 1em }
h1, p, figcaption { overflow-wrap: anywhere } figure { margin: 1em 0 } video { max-width: 100% }
figure:target { outline: 2px solid var(--bad); outline-offset: 6px }
svg { width: 100%; max-height: 75vh } svg text { font-size: 14px; fill: currentColor }
.table, .whole { fill: #8882; stroke: #8888 } .grid { stroke: #8884 }
.good { fill: var(--good); opacity: .7 } .bad { stroke: var(--bad); stroke-width: 3 }
</style></head><body>"""
_WIDTH = 900  # of a drawing, in its own units
_MARGIN, _GRID = 0.05, 0.05  # m around the parts, and between the map's lines
_VARIES = 0.001  # m by which a part's start must differ between layouts


def _interval(trials: Sequence[Trial]) -> str:
    good = sum(not each.why_not for each in trials)
    low, rate, high = (_WIDTH * x for x in sorted([*wilson(good, len(trials)), good / len(trials)]))
    return (
        f'<svg viewBox="-2 0 {_WIDTH + 4} 44" role="img" aria-label="The confidence interval">'
        f'<rect class="whole" y="4" width="{_WIDTH}" height="16"/>'
        f'<rect class="good" x="{low:.0f}" y="4" width="{high - low:.0f}" height="16"/>'
        f'<path d="M{rate:.0f} 0v24" stroke="currentColor" stroke-width="3"/><text y="40">0%</text>'
        f'<text x="{_WIDTH}" y="40" text-anchor="end">100%</text></svg>'
    )


def _map(trials: Sequence[Trial], table: Table | None) -> Iterator[str]:
    """Draw the table as the robot sees it, with each part's start in each try."""
    # The world's y runs to the left of the drawing, and its x runs up.
    starts = {name: -np.array([t.start[name][1::-1] for t in trials]) for name in trials[0].start}
    shown = {
        name: xy for name, xy in starts.items() if np.ptp(xy, axis=0).max() > _VARIES
    } or starts
    every = np.concatenate([*shown.values()])
    low, high = every.min(axis=0) - _MARGIN, every.max(axis=0) + _MARGIN
    scale = _WIDTH / (high - low).max()
    width, height = (high - low) * scale
    yield f'<svg viewBox="0 0 {width:.0f} {height:.0f}" role="img" aria-label="The parts\' starts">'
    if table:
        (left, top), (right, bottom) = np.clip(
            (-np.sort([table.y, table.x]).T[::-1] - low) * scale, 0, (width, height)
        )
        yield f'<path class="table" d="M{left:.0f} {top:.0f}H{right:.0f}V{bottom:.0f}H{left:.0f}z"/>'
    for axis, line in enumerate(("M{:.0f} 0v{:.0f}", "M0 {:.0f}h{:.0f}")):
        for at in np.arange(-low[axis] % _GRID, high[axis] - low[axis], _GRID) * scale:
            yield f'<path class="grid" d="{line.format(at, (height, width)[axis])}"/>'
    for name, places in shown.items():
        places = (places - low) * scale
        for trial, (x, y) in sorted(
            zip(trials, places, strict=True), key=lambda p: bool(p[0].why_not)
        ):
            title = f"<title>seed {trial.seed}: {escape(trial.why_not or 'succeeded')}</title>"
            if trial.why_not:
                cross = f'<path class="bad" d="M{x - 6:.0f} {y - 6:.0f}l12 12m0 -12l-12 12"/>'
                yield f'<a href="#seed-{trial.seed}">{title}{cross}</a>'
            else:
                yield f'<circle class="good" cx="{x:.0f}" cy="{y:.0f}" r="5">{title}</circle>'
        x, y = places[:, 0].mean(), places[:, 1].min() - 14
        yield f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="middle">{escape(name)}</text>'
    yield "</svg>"


def _failure(trial: Trial) -> str:
    video = f"data:video/mp4;base64,{base64.b64encode(trial.clip).decode()}"
    return (
        f'<figure id="seed-{trial.seed}"><figcaption><b>Seed {trial.seed}</b>, after '
        f"{trial.seconds:.0f} s: {escape(trial.why_not)}</figcaption>"
        f'<video controls muted preload="metadata" src="{video}"></video></figure>'
    )


def page(title: str, setting: str, trials: Sequence[Trial], table: Table | None) -> str:
    """Return the page. `setting` is a sentence that says where the policy was tried."""
    failures = [_failure(each) for each in trials if each.why_not]
    pieces = (
        _HEAD,
        f"<h1>{escape(title)}</h1><p>{escape(setting)}</p><h2>{summary(trials)}</h2>",
        _interval(trials),
        "<h2>Where the parts started</h2><p>This is the table from above, with the world's x axis "
        f"up and a line every {100 * _GRID:.0f} cm. A dot is a success. A cross is a failure, and "
        "leads to its clip.</p>",
        *_map(trials, table),
        f"<h2>Failures</h2>{''.join(failures) or '<p>There were none.</p>'}</body></html>\n",
    )
    return "".join(pieces)
