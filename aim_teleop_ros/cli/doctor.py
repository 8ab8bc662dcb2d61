"""Check a set-up step by step, and say what fails and how to fix it.

With no subject it checks the simulator if one is running, and otherwise the twin.
The exit code is 0 if all is well, and 1 if not.
sim: a running simulator against the profile: names, limits, rate, clock, QoS and torso. It moves nothing.
twin: config, credentials, endpoint, connection, subscription and data. It needs no ROS.
"""

import argparse
import functools
import logging
import math
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import Any

from aim_teleop_ros.cli import ros
from aim_teleop_ros.errors import TeleopError, expected
from aim_teleop_ros.twin.settings import DECLARATIONS, Settings

EXAMPLES = """\
  aim-teleop doctor sim --robot my_robot.yaml
  aim-teleop doctor --config my_config.json
  aim-teleop doctor twin --source mqtt --endpoint localhost:1883
  aim-teleop doctor twin source:=mqtt endpoint:=localhost:1883     as given to `aim-teleop twin`"""

# The steps' names, and a generator that yields a finding for each. A TeleopError that it yields is a
# failure that the later steps can outlive; one that it raises ends them.
Findings = Generator[str | TeleopError, None, None]
Checks = tuple[Sequence[str], Findings]


def _twin(args: argparse.Namespace) -> Checks:
    from aim_teleop_ros.twin.checks import STEPS, check_twin

    logging.getLogger("aim_teleop_ros.twin").addHandler(logging.NullHandler())  # Findings say it.
    settings = Settings(**{each.name: getattr(args, each.name) for each in DECLARATIONS})
    return STEPS, check_twin(settings, args.timeout)


@functools.cache
def _observer(namespace: str) -> Any:
    ros.require_ros()
    from aim_teleop_ros.ros.nodes.sim_observer import SimObserver

    return SimObserver(namespace.strip("/"))


def _sim(args: argparse.Namespace) -> Checks:
    from aim_teleop_ros.robot import load_robot
    from aim_teleop_ros.sim.checks import STEPS, check_simulator

    robot = load_robot(args.robot)
    return STEPS, check_simulator(robot, _observer(args.namespace).observe(args.timeout))


SUBJECTS: dict[str, Callable[[argparse.Namespace], Checks]] = {"sim": _sim, "twin": _twin}
_SIM_DEFAULTS = {"robot": "r1", "namespace": ""}


def _likely_subject(args: argparse.Namespace) -> str:
    if any(getattr(args, each.name) != each.default for each in DECLARATIONS):
        return "twin"
    if any(getattr(args, name) != default for name, default in _SIM_DEFAULTS.items()):
        return "sim"
    return "sim" if ros.has_ros() and _observer("").finds_a_simulator() else "twin"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "words", nargs="*", metavar="SUBJECT | name:=value", help=f"subjects: {', '.join(SUBJECTS)}"
    )
    parser.add_argument(
        "--timeout", type=float, default=5.0, help="seconds to wait for data (default: 5)"
    )
    sim = parser.add_argument_group("sim")
    sim.add_argument("--robot", help="a shipped profile's name, or a path (default: r1)")
    sim.add_argument("--namespace", help="the namespace of the simulator's topics")
    parser.set_defaults(**_SIM_DEFAULTS)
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
    settings, subjects = [*_SIM_DEFAULTS, *(each.name for each in DECLARATIONS)], []
    for word in args.words:
        name, assigned, value = word.partition(":=")
        valid = settings if assigned else list(SUBJECTS)
        if name not in valid:
            kind = "setting" if assigned else "subject"
            raise TeleopError(f"{name} is not a {kind} that doctor knows; {expected(name, valid)}")
        if assigned:
            setattr(args, name, value)
        else:
            subjects.append(name)
    subjects = subjects or [_likely_subject(args)]
    results = [_report(subject, *SUBJECTS[subject](args)) for subject in subjects]
    return 0 if all(results) else 1


def _report(subject: str, steps: Sequence[str], findings: Findings) -> bool:
    print(subject)
    sound = True
    with closing(findings):
        for step in steps:
            try:
                finding = next(findings)
            except TeleopError as error:
                print(f"  FAIL  {step}: {error}", flush=True)
                return False
            is_ok = isinstance(finding, str)
            sound &= is_ok
            print(f"  {'ok  ' if is_ok else 'FAIL'}  {step}: {finding}", flush=True)
    return sound
