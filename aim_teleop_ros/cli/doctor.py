"""Check a set-up step by step, and name the first step that fails, with its cure.

With no subject, every subject is checked. The exit code is 0 if all is well, and 1 if not.
twin: config, credentials, endpoint, connection, subscription and data. It needs no ROS.
"""

import argparse
import logging
import math
from collections.abc import Callable, Generator, Sequence
from contextlib import closing

from aim_teleop_ros.errors import TeleopError, expected
from aim_teleop_ros.twin.settings import DECLARATIONS, Settings

EXAMPLES = """\
  aim-teleop doctor --config my_config.json
  aim-teleop doctor twin --source mqtt --endpoint localhost:1883
  aim-teleop doctor twin source:=mqtt endpoint:=localhost:1883     as given to `aim-teleop twin`"""

# The steps' names, and a generator that yields a finding for each or raises TeleopError.
Checks = tuple[Sequence[str], Generator[str, None, None]]


def _twin(args: argparse.Namespace) -> Checks:
    from aim_teleop_ros.twin.checks import STEPS, check_twin

    logging.getLogger("aim_teleop_ros.twin").addHandler(logging.NullHandler())  # Findings say it.
    settings = Settings(**{each.name: getattr(args, each.name) for each in DECLARATIONS})
    return STEPS, check_twin(settings, args.timeout)


SUBJECTS: dict[str, Callable[[argparse.Namespace], Checks]] = {"twin": _twin}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "words", nargs="*", metavar="SUBJECT | name:=value", help=f"subjects: {', '.join(SUBJECTS)}"
    )
    parser.add_argument(
        "--timeout", type=float, default=5.0, help="seconds to wait for data (default: 5)"
    )
    twin = parser.add_argument_group("twin")
    for each in DECLARATIONS:
        twin.add_argument(
            f"--{each.name.replace('_', '-')}",
            default=each.default,
            choices=each.choices or None,
            help=each.description + (f" (default: {each.default})" if each.default else ""),
        )


def run(args: argparse.Namespace) -> int:
    if not 0 < args.timeout < math.inf:
        raise TeleopError(f"--timeout is {args.timeout:g}; expected seconds above 0")
    settings, subjects = [each.name for each in DECLARATIONS], []
    for word in args.words:
        name, assigned, value = word.partition(":=")
        valid = settings if assigned else list(SUBJECTS)
        if name not in valid:
            kind = "setting" if assigned else "subject"
            raise TeleopError(f"{name} is not a {kind} of the doctor's; {expected(name, valid)}")
        if assigned:
            setattr(args, name, value)
        else:
            subjects.append(name)
    results = [_report(subject, *SUBJECTS[subject](args)) for subject in subjects or SUBJECTS]
    return 0 if all(results) else 1


def _report(subject: str, steps: Sequence[str], findings: Generator[str, None, None]) -> bool:
    print(subject)
    with closing(findings):
        for step in steps:
            try:
                print(f"  ok    {step}: {next(findings)}", flush=True)
            except TeleopError as error:
                print(f"  FAIL  {step}: {error}", flush=True)
                return False
    return True
