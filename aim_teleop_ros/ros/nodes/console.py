"""The `console` node: it serves the browser console, and drives over UDP like any other sender."""

import asyncio
import os

from rclpy.node import Node

from aim_teleop_ros.console.cell import Cell
from aim_teleop_ros.console.server import Console, listen
from aim_teleop_ros.demo.assembly import scene_script
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.ros import process
from aim_teleop_ros.ros.common import spinning
from aim_teleop_ros.ros.common.console_feed import RosFeed
from aim_teleop_ros.scene.loading import fixtures_of, load_scene
from aim_teleop_ros.senders.connection import Connection
from aim_teleop_ros.senders.scripting.scripts import read_waypoints

_DEFAULTS = {
    "console_port": 8080,
    "robot": "r1",  # empty for a twin alone
    "scene": "",
    "bind": "127.0.0.1",
    "port": 5005,
    "key_file": "",
    "fixtures": "",
    "script": "",
    "angles": "ros",
    "twin_namespace": "",
    "twin_topic": "",  # its joint states; empty if there is no twin
}


def main() -> None:
    spinning.init()
    # Nothing spins this node, so it must offer no service.
    node = Node("console", start_parameter_services=False)
    values = {name: node.declare_parameter(name, value).value for name, value in _DEFAULTS.items()}
    try:
        listener = listen(values["console_port"])
    except TeleopError as error:
        node.get_logger().warning(f"no console: {error}")
        return
    robot = load_robot(values["robot"]) if values["robot"] else None
    scene = load_scene(values["scene"], robot)
    fixtures = fixtures_of(Parameters(scene=values["scene"], fixtures=values["fixtures"]), scene)
    cell = Cell(robot, bool(values["twin_topic"]), fixtures, scene)
    feed = RosFeed(node, cell, os.path.join(values["twin_namespace"], ""), values["twin_topic"])
    connection = None
    if robot:
        ip = "127.0.0.1" if values["bind"] in ("0.0.0.0", "") else values["bind"]
        connection = Connection(ip, values["port"], "world", values["key_file"] or None)
        process.at_exit(connection.close)
    path, convention = values["script"], values["angles"]
    script = read_waypoints(path, convention) if path else scene_script
    console = Console(cell, feed, connection, script, convention)
    node.get_logger().info(f"the console is at http://localhost:{values['console_port']}")
    asyncio.run(console.serve(listener))
