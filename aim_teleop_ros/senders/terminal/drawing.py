"""Drawing the terminal panel, which fits in 80 columns and 24 rows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich import box
from rich.console import Console, Group, RenderableType
from rich.panel import Panel as Frame
from rich.rule import Rule
from rich.table import Table
from rich.text import Text

from aim_teleop_ros.errors import printable
from aim_teleop_ros.link.answers import Lock
from aim_teleop_ros.link.modes import RULES, Mode
from aim_teleop_ros.senders.readout import ArmReadout, Readout
from aim_teleop_ros.senders.terminal.scene_watch import Checklist

Legend = Sequence[tuple[str, str]]  # a control, and what it does

_LAST_KEYS: Legend = (("N", "fresh scene"), ("Esc", "STOP; C clears"), ("Ctrl-C", "quit"))
_COLOURS = {"good": "green", "calm": "blue", "warn": "yellow", "stop": "red"}
_WIDTH = 80
_MOST_GOALS = 6


class Picture(NamedTuple):
    readout: Readout
    device: str  # the device's status line; empty for the keyboard
    question: str
    checklist: Checklist | None = None
    locks: dict[str, Lock] | None = None
    remarks: tuple[str, ...] = ()
    alarm: str = ""  # of the episode recorder


class Controls(NamedTuple):
    device: Legend
    has_keys: bool


def _keys(two_arms: bool) -> Legend:
    fresh, stop, leave = _LAST_KEYS
    other, home = ("Tab", "other arm"), ("H B", "home, both home")
    if not two_arms:
        other, home = ("", ""), ("H", "home")
    return (
        *(("W S", "forward, back"), ("Space", "clutch"), home),
        *(("A D", "left, right"), other, ("V", "point down")),
        *(("E Q", "up, down"), ("P", "precision (or Shift)"), ("T", "script")),
        *(("J L", "yaw"), ("M", "next mode"), fresh),
        *(("I K", "pitch"), ("Z X", "open, close"), stop),
        *(("U O", "roll"), ("Bksp", "reset the target"), leave),
    )


def text(words: str, style: str = "") -> Text:
    """Return `words` without control characters, since some come from the network."""
    return Text(printable(words), style)


def _switch(name: str, on: bool, words: tuple[str, str] = ("off", "on")) -> Text:
    return Text.assemble((f"{name} ", "dim"), (words[on], "bold green" if on else ""))


def _body_state(readout: Readout, has_keys: bool) -> Text:
    """Return the state of the hands' link and of the torso. Their keys do not fit in the legend."""
    parts = []
    if len(readout.arms) > 1:
        hands = Text(" LINKED ", "bold reverse magenta") if readout.linked else Text("unlinked")
        parts.append(Text.assemble(("hands ", "dim"), hands, (" (=)" * has_keys, "dim")))
    if torso := readout.torso:
        state = text(f"{torso.mode}, {torso.words}", "bold yellow" if torso.is_held_up else "")
        keys = " (1 2 up, down; 3 4 turn)" * has_keys
        parts.append(Text.assemble(("torso ", "dim"), state, (keys, "dim")))
    return Text("   ").join(parts)


def _arms(arms: Sequence[ArmReadout], plain: bool) -> Table:
    table = Table(box=None, header_style="dim", expand=True, pad_edge=False, padding=(0, 1, 0, 0))
    table.add_column("", width=8)
    table.add_column("mode", width=6)
    for name in ("x mm", "y mm", "z mm", "roll", "pitch", "yaw"):
        table.add_column(name, justify="right", min_width=6, no_wrap=True)
    table.add_column("  grip", width=12, no_wrap=True)
    pointer, full, empty = ">#." if plain else "▸━╌"
    for arm in arms:
        filled = round(5 * min(1.0, max(0.0, arm.grip)))
        table.add_row(
            text(f"{pointer if arm.active else ' '} {arm.name}"),
            Text(arm.mode, "" if arm.mode == Mode.FREE else "magenta"),
            *(f"{value:.1f}" for value in (*arm.xyz, *arm.rpy)),
            f"  {full * filled}{empty * (5 - filled)} {arm.grip:4.0%}",
            style="bold cyan" if arm.active else "",
        )
    return table


def _legend(legend: Legend) -> Table:
    table = Table.grid(padding=(0, 1), expand=True)
    for _ in range(3):
        table.add_column(style="bold", justify="right", no_wrap=True)
        table.add_column(style="dim", no_wrap=True)
    for at in range(0, len(legend), 3):
        table.add_row(*(word for pair in legend[at : at + 3] for word in pair))
    return table


def _locks(picture: Picture, with_offset: bool) -> Iterator[str]:
    if picture.locks is None or not picture.readout.clutch:
        return
    for arm in picture.readout.arms:
        if lock := picture.locks.get(arm.id):
            offset = f", {1e3 * lock.offset:.1f} mm from its axis" if with_offset else ""
            yield f"{arm.name}: locked to {lock.fixture}{offset}"
        elif RULES[arm.mode].locks_to_fixture:
            yield f"{arm.name}: no fixture within 2 cm, so it slides along its own axis"


def _messages(picture: Picture, with_offset: bool = True) -> list[Text]:
    readout = picture.readout
    first = picture.question or readout.notice
    said = [
        (first, "bold reverse red" if picture.question else "italic"),
        (picture.alarm, "bold red"),
        (readout.warning, "bold yellow"),
        *((f"{arm.name}: {arm.limit}", "yellow") for arm in readout.arms if arm.limit),
        *((each, "magenta") for each in _locks(picture, with_offset)),
        *((each, "dim") for each in picture.remarks),
    ]
    return [text(words, style) for words, style in said if words]


def _progress(checklist: Checklist) -> str:
    met = f"{sum(goal.met for goal in checklist.goals)} of {len(checklist.goals)} done"
    return f"{met}; {checklist.score}" if checklist.score else met


def _goals(checklist: Checklist, plain: bool) -> Table:
    """Return the goals in two columns. Of a long list, only those around the next goal are shown."""
    done, doing, waiting = "x>-" if plain else "✓▸·"
    count = len(checklist.goals)
    first = max(0, min((checklist.next or 0) - 1, count - _MOST_GOALS))
    cells = []
    for at, goal in list(enumerate(checklist.goals))[first : first + _MOST_GOALS]:
        mark, style = (doing, "bold") if at == checklist.next else (waiting, "")
        mark, style = (done, "green") if goal.met else (mark, style)
        cells.append(text(f"{mark} {goal.name}", style))
    table, rows = Table.grid(padding=(0, 1), expand=True), (len(cells) + 1) // 2
    for _ in range(min(2, len(cells))):
        table.add_column(ratio=1, no_wrap=True, overflow="crop" if plain else "ellipsis")
    for row in range(rows):
        table.add_row(*cells[row::rows])
    return table


def _next_step(checklist: Checklist) -> list[Text]:
    if checklist.next is None:
        return [Text("Every goal is met", "bold green"), Text()]
    goal = checklist.goals[checklist.next]
    return [text(goal.message), text(f"Next: {goal.advice or goal.name}", "bold")]


def _body(
    picture: Picture, legend: Legend, plain: bool, lists_goals: bool, has_keys: bool
) -> Group:
    readout, checklist = picture.readout, picture.checklist
    tone, headline, detail = readout.headline
    top = Table.grid(padding=(0, 2))
    top.add_row(Text(f" {headline:^8} ", f"bold reverse {_COLOURS[tone]}"), text(detail, "bold"))
    switches = [
        _switch("clutch", readout.clutch, ("released", "engaged")),
        _switch("precision", readout.precision),
        _switch("script", readout.scripted),
        Text.assemble(("receiver ", "dim"), text(readout.state)),
    ]
    line = "-" if plain else "─"
    rule, messages = Rule(characters=line, style="dim"), _messages(picture)
    parts: list[RenderableType] = [top, Text("   ").join(switches)]
    if picture.device:
        parts.append(text(picture.device))
    # Always two lines at least, so that what is below does not jump about.
    parts.append(Rule(_body_state(readout, has_keys), characters=line, style="dim", align="left"))
    parts += [_arms(readout.arms, plain), *messages, *[""] * (2 - len(messages))]
    if checklist:
        heading = text(f"Task: {_progress(checklist)}", "bold")
        parts.append(Rule(heading, characters=line, style="dim", align="left"))
        parts += [_goals(checklist, plain)] if lists_goals else []
        parts += _next_step(checklist)
    return Group(*parts, rule, _legend(legend))


def draw(picture: Picture, title: str, controls: Controls, console: Console) -> RenderableType:
    """Return the panel. If it is too tall, the legend of keys is dropped first, and then the goals."""
    readout, plain = picture.readout, console.options.ascii_only
    every = _keys(len(readout.arms) != 1) if controls.has_keys else ()
    fewest = _LAST_KEYS if controls.has_keys else ()
    choices = [(every, True), (fewest, True), (fewest, False)]
    if not controls.device:  # The keys are all that the operator has.
        choices.insert(1, (every, False))
    for keys, lists_goals in choices:
        frame = Frame(
            _body(picture, [*controls.device, *keys], plain, lists_goals, controls.has_keys),
            box.ROUNDED,
            title=Text(title, "bold"),
            title_align="left",
            subtitle=text(f"link {readout.link}"),
            subtitle_align="right",
            border_style=_COLOURS[readout.headline.tone],
            width=min(_WIDTH, console.width),
        )
        if len(console.render_lines(frame)) <= console.height:
            break
    return frame


def as_line(picture: Picture) -> str:
    """Return the panel as one line for a log, without the figures that change with every motion."""
    headline, checklist = picture.readout.headline, picture.checklist
    said = [headline.detail, picture.device, *(each.plain for each in _messages(picture, False))]
    said += ["hands linked"] * picture.readout.linked
    if (torso := picture.readout.torso) and torso.is_held_up:
        said.append(f"torso {torso.words}")
    if checklist:
        coming = "" if checklist.next is None else f"; next, {checklist.goals[checklist.next].name}"
        said.append(_progress(checklist) + coming)
    return f"{headline.title}: {' | '.join(filter(None, said))}"
