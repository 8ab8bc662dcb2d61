"""For `colcon test`: the installed package starts, moves, stops, mirrors a twin and ends cleanly.

It runs under whichever Python CMake found, so it imports only ROS 2 and the standard library. It
keeps to loopback, free ports and a namespace of its own, and so cannot reach a robot.
"""

import itertools
import json
import os
import socket
import time
import unittest

import launch_testing
import rclpy
from ament_index_python.packages import get_package_share_path
from launch import LaunchDescription
from launch.actions import GroupAction, IncludeLaunchDescription
from launch_ros.actions import PushRosNamespace
from launch_testing.actions import ReadyToTest
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from sensor_msgs.msg import JointState
from tf2_ros import Buffer, TransformListener

from aim_teleop.msg import TeleopStatus

NAMESPACE = f"colcon_test_{os.getpid()}"
PATIENCE = 120.0  # s; a first start compiles the solver


def include(file, **arguments):
    path = get_package_share_path("aim_teleop") / "launch" / file
    given = {"console": "false", **arguments}.items()
    pushed = PushRosNamespace(NAMESPACE)
    return GroupAction([pushed, IncludeLaunchDescription(str(path), launch_arguments=given)])


def generate_test_description():
    with socket.socket(type=socket.SOCK_DGRAM) as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    actions = [
        include("teleop.launch.py", port=str(port), state_port=str(port)),
        include("twin.launch.py", source="synthetic", namespace="twin"),
        ReadyToTest(),
    ]
    return LaunchDescription(actions), {"port": port}


class Running(unittest.TestCase):
    def setUp(self):
        rclpy.init(args=[])
        self.addCleanup(rclpy.shutdown)
        self.node = rclpy.create_node("test", namespace=NAMESPACE)
        self.addCleanup(self.node.destroy_node)

    def collect(self, kind, topic):
        messages = []
        self.node.create_subscription(kind, topic, messages.append, qos_profile_sensor_data)
        return messages

    def wait_for(self, what, condition, meanwhile=lambda: None):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            self.assertLess(time.monotonic(), deadline, f"timed out waiting for {what}")
            meanwhile()
            rclpy.spin_once(self.node, timeout_sec=0.02)

    def test_datagrams_raise_the_simulated_arm_and_then_stop_it(self, port):
        statuses, numbers = self.collect(TeleopStatus, "teleop/status"), itertools.count()
        link = self.enterContext(socket.socket(type=socket.SOCK_DGRAM))

        def sending(**fields):
            packet = {"v": 1, "type": "ee_targets", **fields}
            return lambda: link.sendto(
                json.dumps(packet | {"seq": next(numbers)}).encode(), ("127.0.0.1", port)
            )

        self.wait_for("the robot", lambda: statuses and statuses[-1].state == "idle")
        start = statuses[-1].arms[0].measured
        at, turn = start.position, start.orientation
        arm = {"id": "L", "p": [at.x, at.y, at.z + 0.05], "q": [turn.w, turn.x, turn.y, turn.z]}
        self.wait_for(
            "the left tool to rise by 5 cm",
            lambda: abs(statuses[-1].arms[0].measured.position.z - arm["p"][2]) < 0.002,
            sending(clutch=1, frame="world", arms=[arm]),
        )
        self.wait_for("the stop", lambda: statuses[-1].state == "estopped", sending(estop=1))

    def test_tf_reaches_the_tools(self):
        frames = Buffer()
        self.addCleanup(TransformListener(frames, self.node).unregister)
        ends = (f"{NAMESPACE}/world", f"{NAMESPACE}/left_gripper_tcp")
        self.wait_for(f"tf between {ends}", lambda: frames.can_transform(*ends, Time()))

    def test_the_twins_six_joints_move(self):
        states = self.collect(JointState, "twin/joint_states")
        self.wait_for("the twin", lambda: states and states[0].position != states[-1].position)
        self.assertEqual(len(states[-1].name), 6)


@launch_testing.post_shutdown_test()
class Ended(unittest.TestCase):
    def test_every_process_ends_cleanly(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info)
