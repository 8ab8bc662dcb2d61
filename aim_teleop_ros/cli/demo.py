"""Start the stack, drive it with a scripted operator over UDP, and judge it on the robot's joint states.

The tour goes through one arm, both arms, ordering, clutch, precision, reset, timeout, each mode and
the grip deadband. `assembly` builds the scene's gearbox. The exit code is 0 only on success.
"""

import argparse
import signal
import sys

from aim_teleop_ros.cli import ros
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.runtime import libraries

EXAMPLES = """\
  aim-teleop demo                     the tour, in the built-in simulator
  aim-teleop demo assembly seed:=3    seat three gears, with the parts shifted
  aim-teleop demo assembly scene:=gearbox_full    all six parts, and then crank it
  aim-teleop demo assembly torso:=auto            the same, with the torso free to help
  aim-teleop demo learn               from one demonstration to a policy; episodes:=FOLDER keeps it all
  aim-teleop demo learn images:=true  the same, for a policy that acts from the cameras
  aim-teleop demo sim:=none           validate whatever serves the joint topics, such as your Isaac scene
  aim-teleop demo record:=run1        keep a bag of it"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "words",
        nargs="*",
        metavar="[tour|assembly|learn] name:=value",
        help="the demo, and launch arguments",
    )


def _learn(given: dict[str, str]) -> int:
    if others := given.keys() - {"episodes", "images"}:
        raise TeleopError(
            f"demo learn takes no {min(others)}:=; expected only images:=true and episodes:=FOLDER"
        )
    if (images := given.get("images", "false").lower()) not in ("true", "false", "1", "0"):
        raise TeleopError(f"images:={given['images']} is not valid; expected true or false")
    if images in ("true", "1"):
        with libraries.for_extra("train"):
            from aim_teleop_ros.cli.learn_images import learn
    else:
        with libraries.for_extra("learn"):
            from aim_teleop_ros.cli.learn import learn
    return 0 if learn(given.get("episodes", "")) else 1


def run(args: argparse.Namespace) -> int:
    names = [word for word in args.words if ":=" not in word] or ["tour"]
    given = dict(word.split(":=", 1) for word in args.words if ":=" in word)
    if names == ["learn"]:
        return _learn(given)
    if names not in (["tour"], ["assembly"]):
        raise TeleopError(
            f"{' '.join(names)} is not a demo; expected tour, assembly, learn, or name:=value"
        )
    ros.require_ros()
    from aim_teleop_ros.ros.live_demo import run_demo
    from aim_teleop_ros.ros.process import leave

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        leave(0 if run_demo(names[0], ros.launch_command("teleop.launch.py", []), given) else 1)
    except TeleopError as error:
        print(f"error: {error}", file=sys.stderr)
        leave(2)
    except KeyboardInterrupt:
        leave(130)
