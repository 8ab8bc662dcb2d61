"""Drive the robot from a script or an input device. Senders need no ROS."""

import argparse
import contextlib
import importlib.util
import signal
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from aim_teleop_ros.cli import leaders
from aim_teleop_ros.cli.options import add_link_options, add_policy_options, connect, policy_options
from aim_teleop_ros.demo.assembly import scene_script
from aim_teleop_ros.demo.tour import Tour
from aim_teleop_ros.link.terms import Anchoring
from aim_teleop_ros.runtime import libraries
from aim_teleop_ros.senders import Sender
from aim_teleop_ros.senders.client import TeleopClient
from aim_teleop_ros.senders.pacing import ready_context, run_script
from aim_teleop_ros.senders.scripting.packet_file import play, read_packets
from aim_teleop_ros.senders.scripting.scripts import Script, names_policy, read_waypoints

if TYPE_CHECKING:
    from aim_teleop_ros.senders.terminal.app import PanelDevice

EXAMPLES = """\
  aim-teleop send keyboard                Space engages; W A S D E Q move; Esc stops
  aim-teleop send gamepad --ip 192.0.2.7 --key-file teleop.key
  aim-teleop send visionpro 192.0.2.9 --scale 0.5
  aim-teleop send spacemouse
  aim-teleop send leader /dev/ttyACM0     an SO-101 leader; give two ports for two arms
  aim-teleop send leader --twin source:=mqtt calibration:=leader.json
  aim-teleop send policy model            a folder that `aim-teleop train` made
  aim-teleop send policy ws://localhost:8000 --task "put it in the bin"
  aim-teleop send script waypoints.yaml   the waypoints in a file
  aim-teleop send script                  a tour of the protocol, saying what should be seen
  aim-teleop send script packets.jsonl    the packets in a file, one a line"""


def _rate(text: str) -> float:
    if not 5.0 <= float(text) <= 250.0:
        raise argparse.ArgumentTypeError(f"{text} is not from 5 to 250 packets a second")
    return float(text)


def _scale(text: str) -> float:
    if not 0.05 <= float(text) <= 3.0:
        raise argparse.ArgumentTypeError(f"{text} is not from 0.05 to 3")
    return float(text)


def configure(parser: argparse.ArgumentParser) -> None:
    shared = argparse.ArgumentParser(add_help=False)
    add_link_options(shared)
    shared.add_argument("--rate", type=_rate, default=60.0, help="packets a second (default: 60)")
    shared.add_argument("--frame", default="torso", help="frame of the poses sent (default: torso)")
    shared.add_argument(
        "--angles",
        choices=("ros", "aim"),
        default="ros",
        help="roll, pitch and yaw by the right-hand rule (ros, the default) or the left (aim)",
    )
    live = argparse.ArgumentParser(add_help=False, parents=[shared])
    live.add_argument(
        "--script",
        metavar="FILE",
        help="the waypoints, the model's folder or the policy's ws:// address that T switches to "
        "(default: the scene's script); or `loop`, with which T only "
        "releases the clutch and flips inputs.scripted",
    )
    add_policy_options(live)
    devices = parser.add_subparsers(metavar="DEVICE", required=True)

    def add(name: str, send: Callable[..., int], summary: str) -> argparse.ArgumentParser:
        options = shared if name == "script" else live
        device = devices.add_parser(name, parents=[options], help=summary)
        device.set_defaults(send=send)
        return device

    add("keyboard", _send_keyboard, "this terminal's keys")
    add("gamepad", _send_gamepad, "a gamepad, and the keys")
    visionpro = add("visionpro", _send_visionpro, "an Apple Vision Pro's hands, and the keys")
    visionpro.add_argument("headset", help="the address that Tracking Streamer shows, IP[:PORT]")
    add("spacemouse", _send_spacemouse, "a SpaceMouse, and the keys")
    leaders.add_options(leader := add("leader", _send_leader, "SO-101 leader arms, and the keys"))
    scale = "the tool's travel for each metre of the device's (default: 1)"
    for device in (visionpro, leader):
        device.add_argument("--scale", type=_scale, default=1.0, help=scale)
    policy = add("policy", _send_policy, "a policy, and the keys")
    policy.add_argument("policy", help="a model's folder, or a server's address, ws://HOST:PORT")
    script = add("script", _send_script, "a built-in tour, or a file")
    script.add_argument("file", nargs="?", help="waypoints (.yaml), or packets (JSON Lines)")


def _policy(name: str, args: argparse.Namespace) -> Script:
    with libraries.for_extra("learn"):
        import websockets  # noqa: F401

        from aim_teleop_ros.senders.policy.playing import policy_script
        from aim_teleop_ros.visuomotor.running import Policy
    connection, options = Policy.named(name).connection, policy_options(args)
    if importlib.util.find_spec("rclpy") is None:
        return policy_script(connection, args.task, options=options)
    from aim_teleop_ros.ros.cameras.pictures import Pictures

    return policy_script(connection, args.task, Pictures(), options)


def _sender(args: argparse.Namespace, anchor: Anchoring = Anchoring.ABSOLUTE) -> Sender:
    script: Script | None = None
    if names_policy(args.script or ""):
        script = _policy(args.script, args)
    elif args.script != "loop":
        script = read_waypoints(args.script, args.angles) if args.script else scene_script
    return Sender(rate=args.rate, client=TeleopClient(connect(args), script, anchor))


def _operate(
    args: argparse.Namespace, sender: Sender, device: "PanelDevice | None" = None, how: str = ""
) -> int:
    from aim_teleop_ros.senders.terminal.app import TerminalApp

    return TerminalApp(sender, device, args.angles, args.rate, how).run()


def _send_keyboard(args: argparse.Namespace) -> int:
    with _sender(args) as sender:
        return _operate(args, sender)


def _send_gamepad(args: argparse.Namespace) -> int:
    from aim_teleop_ros.senders.devices.gamepad import Gamepad

    with _sender(args) as sender:
        return _operate(args, sender, Gamepad(sender, args.angles))


def _send_visionpro(args: argparse.Namespace) -> int:
    from aim_teleop_ros.senders.devices.tracking_streamer import Headset
    from aim_teleop_ros.senders.devices.visionpro import VisionPro

    with _sender(args, Anchoring.ON_ENGAGE) as sender:
        device = VisionPro(sender, args.scale)
        with Headset(args.headset, device.see) as device.headset:
            return _operate(args, sender, device)


def _send_spacemouse(args: argparse.Namespace) -> int:
    from aim_teleop_ros.senders.devices.spacemouse import SpaceMouse

    with _sender(args) as sender, contextlib.closing(SpaceMouse(sender)) as device:
        return _operate(args, sender, device)


def _send_leader(args: argparse.Namespace) -> int:
    from aim_teleop_ros.senders.devices.leader import Leader

    with leaders.opened(args) as sources, _sender(args) as sender:
        return _operate(args, sender, Leader(sender, sources, args.scale))


def _send_policy(args: argparse.Namespace) -> int:
    """Run a policy. In a terminal it waits for T and a person can take over; otherwise it starts at once."""
    script = _policy(args.policy, args)
    if not (sys.stdin and sys.stdin.isatty()):
        return _run_alone(args, script)
    with Sender(rate=args.rate, client=TeleopClient(connect(args), script)) as sender:
        return _operate(args, sender, how="Press T to run the policy, or Space to drive")


def _script_in(args: argparse.Namespace) -> Script:
    if not args.file:
        return lambda context: Tour(context).steps()
    if Path(args.file).suffix.lower() in (".yaml", ".yml"):
        return read_waypoints(args.file, args.angles)
    return partial(play, read_packets(args.file))


def _send_script(args: argparse.Namespace) -> int:
    return _run_alone(args, _script_in(args))


def _run_alone(args: argparse.Namespace, script: Script) -> int:
    with connect(args) as connection:
        context = ready_context(connection)
        run_script(script(context), context, connection, args.rate)
    return 0


def run(args: argparse.Namespace) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the clutch is released
    return int(args.send(args))
