"""Dispatches the arguments of `./run`."""

import os
import re
import sys

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.resources import SHARE
from aim_teleop_ros.runtime import toolchain
from aim_teleop_ros.runtime.environment import execute

_DRAWS = re.compile(r"(?i)cameras:=(true|1)|episodes:=|export$|browse$")
_IMAGES = re.compile(r"(?i)images:=(true|1)$")
USAGE = """\
./run [name:=value ...]   start the stack: ros2 launch aim_teleop teleop.launch.py ...
./run demo [assembly]     drive the simulated robot with a script, and print what was measured
./run demo learn          go from one demonstration to a working policy; images:=true for cameras
./run test [pytest args]  run the tests
./run bench [name ...]    run the benchmarks
./run exec CMD ...        run CMD with python, ros2 and aim-teleop ready
./run ros2 ...            short for ./run exec ros2 ...
./run VERB ...            short for ./run exec aim-teleop VERB ... (list: ./run exec aim-teleop -h)

The first use sets everything up in ~/.cache/aim_teleop, or in $AIM_TELEOP_CACHE."""


def _develop(module_and_arguments: list[str], extras: list[str]) -> None:
    toolchain.install_test_programs()
    toolchain.install_xr_emulator()
    os.chdir(SHARE)
    execute(["python", "-m", *module_and_arguments], extras)


def _dispatch(arguments: list[str]) -> None:
    verb, rest = (arguments[0], arguments[1:]) if arguments else ("", [])
    trains = verb == "train" or (verb == "demo" and any(map(_IMAGES.match, rest)))
    scripts = (each.partition("console_script:=")[2] for each in arguments)
    runs_model = verb == "evaluate" or any(os.path.isdir(os.path.expanduser(s)) for s in scripts)
    if trains or runs_model or any(map(_DRAWS.match, arguments)):
        toolchain.install_renderer()
    if verb in ("-h", "--help", "help"):
        print(USAGE)
    elif not verb or ":=" in verb or verb in ("-s", "--show-args"):
        execute(["ros2", "launch", "aim_teleop", "teleop.launch.py", *arguments])
    elif verb == "exec":
        if not rest:
            raise TeleopError("exec needs a command, as in: ./run exec python")
        execute(rest)
    elif verb == "ros2":
        execute(arguments)
    elif verb == "test":
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin.
        workers = 3 if len(os.sched_getaffinity(0)) > 2 else 2  # More would starve the stacks.
        in_parallel = [f"--numprocesses={workers}", "--dist=loadgroup", "--no-loadscope-reorder"]
        _develop(["pytest", *(rest or in_parallel)], ["test", "train"])
    elif verb == "bench":
        _develop(["benchmarks", *rest], ["test", "bench", "train"])
    else:
        execute(["aim-teleop", *arguments], toolchain.training_locks() if trains else ())


def main(arguments: list[str]) -> int:
    try:
        _dispatch(arguments)
    except TeleopError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
