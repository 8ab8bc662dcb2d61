"""The three teleoperation nodes in one process, handing values straight to each other.

A hop through rclpy costs more than a whole tick. Their topics are still published, after the
command.
"""

from rclpy.node import Node

from aim_teleop_ros.control.converter import Converter
from aim_teleop_ros.parameters import FILTER, IK, INGRESS, NODES
from aim_teleop_ros.robot import load_robot
from aim_teleop_ros.ros.middleware import spinning
from aim_teleop_ros.ros.middleware.parameter_server import ParameterServer
from aim_teleop_ros.ros.middleware.tf_lookup import TfLookup
from aim_teleop_ros.ros.nodes.arm_ik import ArmIkNode, announce_compiling
from aim_teleop_ros.ros.nodes.ee_targets_ingress import Ingress
from aim_teleop_ros.ros.nodes.pose_filter import FilteredTopics
from aim_teleop_ros.ros.stages.control_loop import ControlLoop


def main() -> None:
    spinning.init()
    nodes, loop = {name: Node(name) for name in NODES}, ControlLoop()
    server = ParameterServer(nodes)
    robot = load_robot(server.current.robot)
    announce_compiling(nodes[IK])
    converter = Converter(server.current, robot=robot, lookup=TfLookup(nodes[FILTER], robot))
    ingress = Ingress(nodes[INGRESS], server.current, converter.view, loop)
    topics = FilteredTopics(nodes[FILTER])
    arm_ik = ArmIkNode(nodes[IK], server, converter, loop)

    def tick(now: float) -> None:
        targets = ingress.latest(now)
        output = arm_ik.tick(now, targets, filtered=False)
        ingress.publish(now)
        if targets:
            topics.publish(targets, output.tools, now)

    loop.run(tick, *nodes.values())
