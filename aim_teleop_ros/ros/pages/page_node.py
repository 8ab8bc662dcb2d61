"""The parameters, subscriptions and UDP connection that the console and headset nodes share."""

import os
from collections.abc import Mapping
from typing import Any

from rclpy.node import Node

from aim_teleop_ros.console.cell import Cell
from aim_teleop_ros.parameters import Parameters
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.ros import process
from aim_teleop_ros.ros.middleware import spinning
from aim_teleop_ros.ros.pages.console_feed import RosFeed
from aim_teleop_ros.scene.loading import fixtures_of, load_scene
from aim_teleop_ros.senders.connection import Connection, address_of

_DEFAULTS = {
    "robot": "r1",  # empty for a twin alone
    "scene": "",
    "bind": "127.0.0.1",
    "port": 5005,
    "key_file": "",
    "fixtures": "",
    "cameras": "",  # their names, with spaces between
    "twin_namespace": "",
    "twin_topic": "",  # its joint states; empty if there is no twin
}


def start_node(name: str, defaults: Mapping[str, Any]) -> tuple[Node, dict[str, Any]]:
    """Start the node, and return it with the values of the shared parameters and of `defaults`."""
    spinning.init()
    node = spinning.spin_in_background(Node(name))
    declared = {**_DEFAULTS, **defaults}.items()
    return node, {each: spinning.setting(node, each, value, "") for each, value in declared}


def watch(node: Node, values: Mapping[str, Any]) -> tuple[Cell, RosFeed]:
    robot = load_robot(values["robot"]) if values["robot"] else None
    scene = load_scene(values["scene"], robot)
    fixtures = fixtures_of(Parameters(scene=values["scene"], fixtures=values["fixtures"]), scene)
    cell = Cell(robot, bool(values["twin_topic"]), fixtures, scene)
    cell.cameras = dict.fromkeys(values["cameras"].split())
    twin = os.path.join(values["twin_namespace"], "")
    return cell, RosFeed(spinning.polled_node(node), cell, twin, values["twin_topic"])


def connect(values: Mapping[str, Any]) -> Connection:
    """Connect to the stack of the same launch. The clutch is released when the process ends."""
    ip, key_file = address_of(values["bind"]), values["key_file"] or None
    connection = Connection(ip, values["port"], "world", key_file)
    process.at_exit(connection.close)
    return connection
