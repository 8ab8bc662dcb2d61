"""Latch the emergency stop, whoever owns the arms. It exits 0 once the receiver has confirmed it."""

import argparse
import itertools

from aim_teleop_ros.cli.options import add_link_options, connect
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.link.terms import State
from aim_teleop_ros.senders.pacing import cycles

EXAMPLES = """\
  aim-teleop estop
  aim-teleop estop --ip 192.0.2.7 --key-file teleop.key"""

configure = add_link_options


def run(args: argparse.Namespace) -> int:
    with connect(args) as connection:
        for now in itertools.islice(cycles(20.0), 60):
            connection.read(now)
            if connection.answer.state == State.ESTOPPED:
                print("stopped; `aim-teleop clear-estop` clears it")
                return 0
            connection.send_stop()
    raise TeleopError(
        f"NOT confirmed: no answer from {connection.address}; check --ip, --port and --key-file"
    )
