"""The live panel in an operator's terminal. It fits 80 x 24."""

import contextlib
import threading
from collections.abc import Sequence
from typing import NamedTuple

from rich import box
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.panel import Panel as Frame
from rich.rule import Rule
from rich.table import Table
from rich.text import Text

from aim_teleop_ros.link.terms import Mode
from aim_teleop_ros.senders.hands import SIDES
from aim_teleop_ros.senders.readout import ArmReadout, Readout

Legend = Sequence[tuple[str, str]]  # a control, and what it does

KEYS: Legend = (
    *(("W S", "forward, back"), ("Space", "clutch"), ("H", "go home")),
    *(("A D", "left, right"), ("Tab", "other arm"), ("V", "point down")),
    *(("E Q", "up, down"), ("P", "precision (or Shift)"), ("T", "script")),
    *(("J L", "yaw"), ("M", "next mode"), ("Bksp", "reset")),
    *(("I K", "pitch"), ("Z X", "open, close"), ("Esc", "STOP; C clears")),
    *(("U O", "roll"), ("B", "both arms home"), ("Ctrl-C", "quit")),
)
_COLOURS = {"good": "green", "calm": "blue", "warn": "yellow", "stop": "red"}
_WIDTH = 80


class Picture(NamedTuple):
    readout: Readout
    device: str  # how it is doing; empty for the keyboard
    question: str


def _text(words: str, style: str = "") -> Text:
    """Some of these words come from the network, and must not be able to work the terminal."""
    return Text("".join(c if c.isprintable() else "?" for c in words), style)


def _switch(name: str, on: bool, words: tuple[str, str] = ("off", "on")) -> Text:
    return Text.assemble((f"{name} ", "dim"), (words[on], "bold green" if on else ""))


def _arms(arms: Sequence[ArmReadout], plain: bool) -> Table:
    table = Table(box=None, header_style="dim", expand=True, pad_edge=False, padding=(0, 1, 0, 0))
    table.add_column("  arm", width=8)
    table.add_column("mode", width=6)
    for name in ("x mm", "y mm", "z mm", "roll", "pitch", "yaw"):
        table.add_column(name, justify="right", min_width=6, no_wrap=True)
    table.add_column("  grip", width=12, no_wrap=True)
    pointer, full, empty = ">#." if plain else "▸━╌"
    for arm in arms:
        filled = round(5 * min(1.0, max(0.0, arm.grip)))
        table.add_row(
            _text(f"{pointer if arm.active else ' '} {SIDES.get(arm.id, arm.id)}"),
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


def draw(picture: Picture, title: str, legend: Legend, console: Console) -> RenderableType:
    readout, plain = picture.readout, console.options.ascii_only
    tone, headline, detail = readout.headline
    colour = _COLOURS[tone]
    top = Table.grid(padding=(0, 2))
    top.add_row(Text(f" {headline:^8} ", f"bold reverse {colour}"), _text(detail, "bold"))
    switches = Text("   ").join(
        [
            _switch("clutch", readout.clutch, ("released", "engaged")),
            _switch("precision", readout.precision),
            _switch("script", readout.scripted),
            Text.assemble(("receiver ", "dim"), _text(readout.state)),
        ]
    )
    messages = [
        _text(f"{SIDES.get(arm.id, arm.id)} {limit}", "yellow")
        for arm in readout.arms
        for limit in arm.limits
    ]
    if readout.warning:
        messages.insert(0, _text(readout.warning, "bold yellow"))
    if picture.question or readout.notice:
        style = "bold reverse red" if picture.question else "italic"
        messages.insert(0, _text(picture.question or readout.notice, style))
    rule = Rule(style="dim")
    parts: list[RenderableType] = [top, "", switches]
    if picture.device:
        parts.append(_text(picture.device))
    # Always two lines at least, so that the legend does not jump about.
    parts += [rule, _arms(readout.arms, plain), *messages, *[""] * (2 - len(messages))]
    return Frame(
        Group(*parts, rule, _legend(legend)),
        box.ROUNDED,
        title=Text(title, "bold"),
        title_align="left",
        subtitle=_text(f"link {readout.link}"),
        subtitle_align="right",
        border_style=colour,
        width=min(_WIDTH, console.width),
    )


class Panel:
    """Draws on a thread of its own, so that a slow terminal never holds up a packet.

    If standard output is no terminal, it prints a line whenever there is something new to say.
    """

    def __init__(self, title: str, legend: Legend) -> None:
        self.picture: Picture | None = None
        self._title, self._legend = title, legend
        self._console = Console(highlight=False)
        self._done = threading.Event()

    def _pictures(self, live: Live | None) -> None:
        shown: object = None
        while not self._done.wait(0.08):
            if (picture := self.picture) is None:
                continue
            if live and shown != (shown := (picture, self._console.size)):
                live.update(draw(picture, self._title, self._legend, self._console), refresh=True)
            elif not live and shown != (shown := _as_line(picture)):
                self._console.print(_text(str(shown)), soft_wrap=True)

    def _run(self) -> None:
        with contextlib.suppress(OSError, SystemExit):  # The terminal or the pipe is gone.
            if self._console.is_terminal and not self._console.is_dumb_terminal:
                with Live(console=self._console, screen=True, auto_refresh=False) as live:
                    self._pictures(live)
            else:
                self._pictures(None)

    def __enter__(self) -> "Panel":
        self._done.clear()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join(2.0)


def _as_line(picture: Picture) -> str:
    readout = picture.readout
    limits = [f"{arm.id} {limit}" for arm in readout.arms for limit in arm.limits]
    said = [readout.headline.detail, picture.device, readout.warning, *limits]
    said.append(picture.question or readout.notice)
    return f"{readout.headline.title}: {' | '.join(filter(None, said))}"
