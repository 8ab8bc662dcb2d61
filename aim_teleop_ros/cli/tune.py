"""Measure a running robot's lag and sag, and write the parameters that make up for them.

It moves each arm a few centimetres through the running stack, and says so first. At a terminal it
then waits for Enter, and otherwise for 3 s. Ctrl-C, or anyone's stop, ends it with nothing written.
"""

import argparse
import os
import signal
import sys
import time
from pathlib import Path

from aim_teleop_ros.cli.options import add_link_options, connect
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.senders.pacing import ready_context, run_script
from aim_teleop_ros.tuning import motions, result
from aim_teleop_ros.tuning.fit import fit_drives

EXAMPLES = """\
  aim-teleop tune -o drives.yaml
  aim-teleop up sim:=none params_file:=drives.yaml"""

_RATE = 60.0  # packets a second
_WARNING = 3.0  # s


def configure(parser: argparse.ArgumentParser) -> None:
    add_link_options(parser)
    parser.add_argument(
        "-o", "--output", required=True, metavar="FILE", help="the new parameter file"
    )


def _announce(arms: list[str]) -> None:
    print(
        f"This will move arm {' and then arm '.join(arms)}, for {motions.SECONDS_PER_ARM:.0f} s each: "
        f"briskly {100 * motions.RISE:.0f} cm up and {100 * motions.ASIDE:.0f} cm to each side, with a "
        f"turn of {57.3 * motions.SPIN:.0f} degrees, and back. The grippers stay as they are.\n"
        "The arms should hold nothing, and touch nothing.",
        flush=True,
    )
    if not sys.stdin.isatty():
        print(f"Starting in {_WARNING:.0f} s; Ctrl-C cancels", flush=True)
        time.sleep(_WARNING)
        return
    print("Press Enter to start, or Ctrl-C to cancel", flush=True)
    if sys.stdin.readline().lower() not in ("\n", "y\n", "yes\n"):
        raise TeleopError("cancelled; nothing has moved")


def run(args: argparse.Namespace) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the clutch is released
    file = Path(args.output).expanduser()
    if os.path.lexists(file) or not (file.parent.is_dir() and os.access(file.parent, os.W_OK)):
        raise TeleopError(f"{file} exists, or its folder cannot be written; name a new file")
    with connect(args) as connection:
        context = ready_context(connection)
        run_script(motions.Motions(context).check_receiver(), context, connection, _RATE)
    _announce(sorted(context.hands))
    with connect(args) as connection:  # afresh, as the arms may have been moved meanwhile
        script = motions.Motions(context := ready_context(connection))
        run_script(script.steps(), context, connection, _RATE)
    drives = fit_drives(script.samples)
    print(*result.summary(drives), sep="\n")
    try:
        with file.open("x") as opened:
            opened.write(result.parameter_file(drives))
    except OSError as error:
        raise TeleopError(f"{file}: {error.strerror}; name a new file") from None
    print(f"Wrote {file}. Start the stack again with params_file:={file}")
    return 0
