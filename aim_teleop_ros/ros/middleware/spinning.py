"""Starting rclpy, and running nodes."""

import os
import sys
import threading
from collections.abc import Sequence
from typing import Any

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from aim_teleop_ros.resources import dds_defaults
from aim_teleop_ros.ros.middleware import rclpy_internals

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def any_reliability(depth: int) -> QoSProfile:
    """Return a best-effort QoS for a subscription, which matches any publisher and slows none."""
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


def are_reliable(publishers: Sequence[Any]) -> bool:
    """Return whether a reliable subscription matches all of these, from the graph's information.

    Best effort would lose a whole picture with any one of its many datagrams.
    """
    return all(each.qos_profile.reliability == ReliabilityPolicy.RELIABLE for each in publishers)


def init() -> None:
    """Start rclpy, and leave signals to `process.start`."""
    os.environ.update(dds_defaults())  # for a process that no launch file started
    # A verb's own name:=value words would otherwise be taken for remappings.
    arguments = sys.argv if "--ros-args" in sys.argv else []
    rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)


def setting(node: Node, name: str, default: Any, description: str, live: bool = False) -> Any:
    """Declare a parameter and return its value. Unless it is `live`, a later change is refused."""
    descriptor = ParameterDescriptor(description=description, read_only=not live)
    return node.declare_parameter(name, default, descriptor).value


def steady_timer(node: Node, period: float, callback: Any) -> Any:
    """Return a timer that keeps running when simulation time stops."""
    return node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def spin(*nodes: Node) -> None:
    """Serve the nodes' callbacks on this thread until the process is signalled."""
    executor = rclpy_internals.events_executor()
    for node in nodes:
        executor.add_node(node)
    while True:
        # Python's signal handlers run only between these calls.
        executor.spin_until_future_complete(rclpy.Future(), timeout_sec=0.2)


def spin_in_background(node: Node) -> Node:
    """Serve the node's callbacks, such as its parameter services, on a new thread. Return the node."""
    threading.Thread(target=spin, args=(node,), daemon=True).start()
    return node


def polled_node(owner: Node) -> Node:
    """Return a node that nothing spins, for those subscriptions of `owner` that are polled.

    It is hidden, because tools such as `ros2 param list` wait for an answer from every visible node.
    """
    name = f"_{owner.get_name()}_polled"
    return Node(name, namespace=owner.get_namespace(), start_parameter_services=False)


def frame_prefix(node: Node) -> str:
    """Return the prefix that the node's namespace gives to published frames, such as "left_cell/"."""
    return os.path.join(node.get_namespace().strip("/"), "")
