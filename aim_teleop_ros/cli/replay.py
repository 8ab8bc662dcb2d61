"""Feed a bag's recorded targets through the stack again. Recorded commands are never published.

With --offline, run the converter on the recorded ticks instead, with no ROS, and report how far
its commands are from those recorded, and how far each trails the hand.
"""

import argparse
import dataclasses
import json
import math
import sys
from typing import Any

from aim_teleop_ros.bags.pacing import parse_rate
from aim_teleop_ros.bags.reading import Bag
from aim_teleop_ros.bags.recorded import check_has_targets, is_tuning
from aim_teleop_ros.cli import ros
from aim_teleop_ros.cli.progress import progress
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.link.terms import Filter
from aim_teleop_ros.parameter_file import read_parameter_file
from aim_teleop_ros.parameters import Parameters

EXAMPLES = """\
  aim-teleop replay runs/first                    in the built-in simulator
  aim-teleop replay runs/first sim:=isaac --rate 0.5
  aim-teleop replay runs/first tolerance:=0.05    the tools may end 5 cm from where they did
  aim-teleop replay runs/first --offline
  aim-teleop replay runs/first --offline filter:=adaptive"""
_FILTER_PARAMETERS = {
    Filter.LOWPASS: {"position_time_constant", "orientation_time_constant"},
    Filter.ADAPTIVE: {"adaptive_cutoff", "adaptive_linear_beta", "adaptive_angular_beta"},
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bag", metavar="BAG", help="a recording's folder, or a .mcap or .db3 file")
    parser.add_argument(
        "arguments",
        nargs="*",
        metavar="name:=value",
        help="launch arguments; with --offline, parameters to change",
    )
    parser.add_argument("--rate", help="0.1 to 10 times the recorded speed (default: 1)")
    parser.add_argument("--params-file", metavar="FILE", help="parameters to change")
    parser.add_argument("--offline", action="store_true", help="recompute the commands and compare")
    parser.add_argument("--json", action="store_true", help="with --offline: print JSON")
    parser.add_argument(
        "--tolerance",
        type=float,
        metavar="RAD",
        help="with --offline: exit 1 if a command differs by more",
    )


def run(args: argparse.Namespace) -> int:
    if malformed := [each for each in args.arguments if ":=" not in each.strip(":=")]:
        raise TeleopError(f"malformed argument {malformed[0]!r}; expected name:=value")
    bag = Bag(args.bag)
    if args.offline:
        return _offline(bag, args)
    if args.json or args.tolerance is not None:
        raise TeleopError(
            "--json and --tolerance are for --offline; add it, or leave them out "
            "(a live replay takes tolerance:=METRES)"
        )
    arguments = [f"bag:={bag.path}", *args.arguments]
    if args.rate is not None:
        arguments.append(f"rate:={parse_rate(args.rate, '--rate ')}")
    if args.params_file:
        arguments.append(f"params_file:={args.params_file}")
    check_has_targets(bag)
    return ros.launch("replay.launch.py", arguments)


def _overrides(args: argparse.Namespace) -> dict[str, Any]:
    given = dict(each.split(":=", 1) for each in args.arguments)
    file = given.pop("params_file", args.params_file)
    checked = Parameters().changed(given, "name:=value")
    if fixed := [name for name in given if not is_tuning(name)]:
        raise TeleopError(
            f"{fixed[0]} cannot be changed offline; change a filter, a speed or the timeout, or "
            "replay without --offline"
        )
    # A stack's own parameter file may well name ports too.
    values = read_parameter_file(file) if file else {}
    values = {name: value for name, value in values.items() if is_tuning(name)}
    # Tuning a filter by name would change nothing if the recorded sender had asked for the other one.
    tuned = {kind for kind, names in _FILTER_PARAMETERS.items() if given.keys() & names}
    if len(tuned) == 1:
        values["filter"] = tuned.pop().value
    return values | {name: getattr(checked, name) for name in given}


def _offline(bag: Bag, args: argparse.Namespace) -> int:
    from aim_teleop_ros.bags.offline import replay_offline

    if args.rate is not None:
        raise TeleopError("--rate is for a live replay; --offline runs as fast as it can")
    if args.tolerance is not None and not 0.0 <= args.tolerance < math.inf:
        raise TeleopError(
            f"--tolerance {args.tolerance} is not valid; expected radians, such as 1e-6"
        )
    overrides = _overrides(args)
    with progress() as show:
        result = replay_offline(bag, overrides, lambda share: show(args.bag, share))
    if args.json:
        data = {"version": 1, "changed": overrides, **dataclasses.asdict(result)}
        print(json.dumps(data, indent=2))
    else:
        changed = ", ".join(f"{name}:={value}" for name, value in overrides.items())
        joint = result.worst_joint
        where = f" ({joint} at {result.worst_time:.2f} s)" if joint else ""
        print(
            f"Replayed {result.ticks} ticks ({result.duration:.1f} s) with "
            f"{changed or 'the recorded parameters'}.\n"
            f"  largest difference of a joint command  {result.max_difference:.3g} rad{where}\n"
            f"  rms difference                         {result.rms_difference:.3g} rad\n"
            f"  largest difference at a tool           {result.max_tool_difference * 1e3:.3g} mm\n"
            f"  rms joint acceleration                 {result.replayed_rms_acceleration:.3g} rad/s^2 "
            f"(recorded: {result.recorded_rms_acceleration:.3g})"
        )
        if result.unmatched_ticks:
            print(f"  ticks with a command in one run only   {result.unmatched_ticks}")
        for lag in result.lags:
            print(
                f"Lag from the hand, arm {lag.arm}\n"
                f"  to the command, replayed               {lag.to_replayed_command}\n"
                f"  to the command, recorded               {lag.to_command}\n"
                f"  to the measured tool, recorded         {lag.to_tool}"
            )
        for note in result.notes:
            print(f"note: {note}")
    if args.tolerance is None or not (failure := result.failure(args.tolerance)):
        return 0
    print(f"failed: {failure}", file=sys.stderr)
    return 1
