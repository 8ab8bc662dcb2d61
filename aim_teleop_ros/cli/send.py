"""Drive the robot from a script or an input device. Senders need no ROS."""

import argparse
import signal
import sys
import time

from aim_teleop_ros.cli.link_options import add_link_options, connect
from aim_teleop_ros.senders.pacing import run_script
from aim_teleop_ros.senders.packet_file import play, read_packets
from aim_teleop_ros.senders.pilot import Pilot
from aim_teleop_ros.senders.tour import Tour

EXAMPLES = """\
  aim-teleop send script                  a tour of the protocol, saying what should be seen
  aim-teleop send script packets.jsonl    the packets in a file, one a line"""


def _rate(text: str) -> float:
    if not 5.0 <= float(text) <= 250.0:
        raise argparse.ArgumentTypeError(f"{text} is not from 5 to 250 packets a second")
    return float(text)


def configure(parser: argparse.ArgumentParser) -> None:
    shared = argparse.ArgumentParser(add_help=False)
    add_link_options(shared)
    shared.add_argument("--rate", type=_rate, default=60.0, help="packets a second (default: 60)")
    shared.add_argument(
        "--frame", default="torso", help="frame of the poses sent (default: %(default)s)"
    )
    devices = parser.add_subparsers(metavar="DEVICE", required=True)
    script = devices.add_parser(
        "script", parents=[shared], help="canned packets, or those in a file"
    )
    script.add_argument("file", nargs="?", help="a JSON Lines file of ee_targets packets")
    script.set_defaults(send=_send_script)


def _send_script(args: argparse.Namespace) -> int:
    packets = read_packets(args.file) if args.file else None
    with connect(args) as connection:
        connection.wait_until_ready(lambda text: print(text, file=sys.stderr, flush=True))
        pilot = Pilot(connection, time.monotonic(), lambda text: print(text, flush=True))
        run_script(
            play(packets, pilot) if packets else Tour(pilot).steps(), pilot, connection, args.rate
        )
    return 0


def run(args: argparse.Namespace) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the clutch is released
    return int(args.send(args))
