"""The `aim-teleop` command. Each verb is a module here with `configure(parser)` and `run(args)`.

A verb's docstring is its help, and its `EXAMPLES` the help's end. Only the verb that is asked
for is imported, so that none pays for another's dependencies.
"""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence

from aim_teleop_ros import __version__
from aim_teleop_ros.errors import TeleopError

VERBS = {
    "up": "start teleoperation (teleop.launch.py)",
    "twin": "mirror a real SO-101 (twin.launch.py)",
    "demo": "drive the simulated robot with a script, and print what was measured",
    "send": "drive the robot from a script or an input device",
    "estop": "latch the emergency stop",
    "clear-estop": "clear the emergency stop",
    "keygen": "write a key for signing packets",
    "profile": "draft a robot profile from a URDF",
    "tune": "measure a running robot's drives, and write the parameters for them",
    "replay": "feed a bag's targets through the stack again",
    "upgrade": "rewrite an older release's bag with today's message types",
    "review": "find robotics faults in bags and Python source",
    "episodes": "browse, edit, export or multiply a collection of demonstrations",
    "train": "train a policy on an exported dataset's pictures",
    "serve": "serve a trained policy to other programs",
    "evaluate": "measure how often a policy succeeds",
    "doctor": "check the twin's or a simulator's set-up",
}


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="aim-teleop", epilog="`aim-teleop VERB --help` gives a verb's options and examples."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    verbs = parser.add_subparsers(title="verbs", metavar="VERB", dest="verb", required=True)
    for verb, summary in VERBS.items():
        verbs.add_parser(verb, help=summary, formatter_class=argparse.RawDescriptionHelpFormatter)
    verb = parser.parse_args(arguments[:1] or ["--help"]).verb

    module = importlib.import_module(f"{__name__}.{verb.replace('-', '_')}")
    parser = verbs.choices[verb]
    parser.description, parser.epilog = module.__doc__, f"examples:\n{module.EXAMPLES}"
    parser.set_defaults(run=module.run)
    module.configure(parser)
    # Intermixed, words may follow an option. argparse cannot do that beside sub-verbs or a `--`.
    plain = verb in ("send", "episodes") or "--" in arguments
    return (parser.parse_args if plain else parser.parse_intermixed_args)(arguments[1:])


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin.
    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal may lack the script of a user's text.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        args = _parse(arguments)
        code = int(args.run(args))
        sys.stdout.flush()
        return code
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at exit
        return 141
    except TeleopError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
