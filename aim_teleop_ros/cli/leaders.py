"""The leader arms for `send leader`, which are read from serial ports or from the twin's telemetry."""

import argparse
import contextlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from aim_teleop_ros.errors import TeleopError, expected

if TYPE_CHECKING:
    from aim_teleop_ros.senders.devices.leader import Source


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "ports", nargs="*", metavar="PORT", help="the leaders' serial ports, left then right"
    )
    parser.add_argument(
        "--calibration",
        action="append",
        default=[],
        metavar="FILE",
        help="LeRobot's file, once for each port (default: the ranges stored in the servos)",
    )
    parser.add_argument(
        "--twin",
        action="append",
        nargs="+",
        default=[],
        metavar="NAME:=VALUE",
        help="read a leader from telemetry, given twin.launch.py's arguments, instead of or after a port",
    )
    parser.add_argument(
        "--arm", choices=("L", "R"), default="L", help="the arm that one leader drives (default: L)"
    )


def _from_port(stack: contextlib.ExitStack, port: str, calibration: str) -> "Source":
    from aim_teleop_ros.senders.devices.leader import Source
    from aim_teleop_ros.senders.devices.servos import Servos
    from aim_teleop_ros.twin import load_calibration

    given = load_calibration(_not_raw(calibration)) if calibration else None
    servos = stack.enter_context(Servos(port, given))
    return Source(servos.buffer, lambda: servos.problem)


def _from_telemetry(stack: contextlib.ExitStack, words: Sequence[str]) -> "Source":
    from aim_teleop_ros.senders.devices.leader import Source
    from aim_teleop_ros.twin import Settings, Subscriber
    from aim_teleop_ros.twin.settings import DECLARATIONS

    names = [each.name for each in DECLARATIONS if each.name != "joint_names"]
    values = {"calibration": "centered"}
    for name, is_pair, value in (word.partition(":=") for word in words):
        if not is_pair or name not in names:
            hint = expected(name, names)
            raise TeleopError(f"--twin has {name!r}; give name:=value, where {hint}")
        values[name] = value
    _not_raw(values["calibration"])
    twin = stack.enter_context(Subscriber(Settings(**values)))
    return Source(twin.buffer, lambda: twin.status.text if twin.status.problem else "")


def _not_raw(calibration: str) -> str:
    if calibration.lower() == "raw":
        raise TeleopError("raw angles fit no robot; give a LeRobot calibration file, or centered")
    return calibration


@contextlib.contextmanager
def opened(args: argparse.Namespace) -> Iterator[dict[str, "Source"]]:
    """Open the leaders that `args` name, and yield them by the id of the arm that each drives."""
    count = len(args.ports) + len(args.twin)
    if count not in (1, 2):
        raise TeleopError(f"{count} leaders are named; give one or two, as ports or by --twin")
    if args.calibration and len(args.calibration) != len(args.ports):
        raise TeleopError("give --calibration once for each port, or not at all")
    with contextlib.ExitStack() as stack:
        files = args.calibration or [""] * len(args.ports)
        sources = [_from_port(stack, *each) for each in zip(args.ports, files, strict=True)]
        sources += [_from_telemetry(stack, words) for words in args.twin]
        yield dict(zip("LR" if count == 2 else args.arm, sources, strict=True))
