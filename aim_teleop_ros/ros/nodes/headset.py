"""The `headset` node: it serves the WebXR page, and drives over UDP like any other sender."""

import asyncio
import datetime
from functools import partial

from aim_teleop_ros.console import headset
from aim_teleop_ros.console.headset.certificate import certificate_for
from aim_teleop_ros.console.headset.controls import HeadsetControls
from aim_teleop_ros.console.headset.gate import Gate
from aim_teleop_ros.console.headset.invitation import addresses_of, invitation
from aim_teleop_ros.console.headset.pairing import Pairing
from aim_teleop_ros.console.report import Reporter
from aim_teleop_ros.console.server import Console, Site
from aim_teleop_ros.console.web import listen
from aim_teleop_ros.console.wording import IN_THE_HEADSET
from aim_teleop_ros.resources import cache_folder
from aim_teleop_ros.ros.pages.page_node import connect, start_node, watch
from aim_teleop_ros.senders import Sender
from aim_teleop_ros.senders.client import TeleopClient


def main() -> None:
    node, values = start_node("headset", {"headset_port": 8443, "page_bind": ""})
    port, host = values["headset_port"], values["page_bind"] or values["bind"]
    listener, addresses = listen(port, host, "headset_port:="), addresses_of(host)
    certificate = certificate_for(addresses, cache_folder(), datetime.datetime.now(datetime.UTC))
    cell, feed = watch(node, values)
    client = TeleopClient(connect(values), quiet=True)
    node.get_logger().info(f"the headset's certificate has the SHA-256 {certificate.fingerprint}")
    # Not by the logger, which would tell the code to all that listen to /rosout.
    pairing = Pairing(lambda code: print(invitation(addresses, port, code), flush=True))
    gate = partial(Gate, pairing=pairing, authority=certificate.authority, port=port)
    site = Site(gate, (headset.__name__,), certificate.file)
    reporter = Reporter(cell, client, "ros", IN_THE_HEADSET)
    console = Console(cell, feed, reporter, HeadsetControls(Sender(client=client)), site)
    asyncio.run(console.serve(listener))
