"""Clear the emergency stop. The arms then wait for the clutch to be released and engaged again."""

import argparse
import itertools

from aim_teleop_ros.cli.options import add_link_options, connect
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.link.terms import State
from aim_teleop_ros.senders.pacing import cycles

EXAMPLES = "  aim-teleop clear-estop"

configure = add_link_options


def run(args: argparse.Namespace) -> int:
    with connect(args) as connection:
        for cycle, now in enumerate(itertools.islice(cycles(20.0), 60)):
            connection.poll(now)
            if not connection.answer.state:
                continue
            if connection.answer.state != State.ESTOPPED:
                cleared = "cleared; release the clutch and engage it again"
                print(cleared if connection.seq else "not stopped")
                return 0
            connection.send({"clutch": 0, "clear_estop": cycle % 2}, now)
    if not connection.answer.state:
        raise TeleopError(f"no answer from {connection.address}; check --ip, --port and --key-file")
    raise TeleopError("still stopped: a sender asserts estop; have it send 0, or end it")
