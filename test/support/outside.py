"""Programs outside the product, written against its topics and its wire format alone."""

import json
import select
import socket
import time

from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState

from support.background import Background
from support.isolation import free_port
from support.processes import launch
from support.waiting import wait_for

R1_HOME = {
    **{f"torso_joint{i}": q for i, q in enumerate((0.5, -0.8, 0.5, 0.0), 1)},
    **{f"left_arm_joint{i}": q for i, q in enumerate((-0.4, 1.9, -1.2, 0.1, 1.0, 0.2), 1)},
    **{f"right_arm_joint{i}": q for i, q in enumerate((0.4, 1.9, -1.2, -0.1, -1.0, -0.2), 1)},
    **{f"{side}_gripper_axis1": 0.04 for side in ("left", "right")},
}


def stack_arguments(**arguments):
    return {
        "sim": "none",
        "console": "false",
        "port": free_port(),
        "state_port": free_port(),
        **arguments,
    }


def launch_stack(**arguments):
    """teleop.launch.py on ports of its own, which are in the result's `arguments`."""
    arguments = stack_arguments(**arguments)
    process = launch("teleop.launch.py", **arguments)
    process.arguments = arguments
    return process


class EchoRobot:
    """An ideal R1. `report` turns its positions into the messages to publish."""

    def __init__(self, probe, namespace="", best_effort=False, follows=True):
        self.positions, self.commands = dict(R1_HOME), []
        self.report = lambda positions: [positions]
        self.stamp = lambda: probe.get_clock().now().to_msg()
        self._follows = follows
        reliability = ReliabilityPolicy.BEST_EFFORT if best_effort else ReliabilityPolicy.RELIABLE
        qos = QoSProfile(depth=10, reliability=reliability)
        self._publisher = probe.create_publisher(JointState, f"{namespace}/joint_states", qos)
        probe.create_subscription(JointState, f"{namespace}/joint_command", self._obey, 10)
        probe.create_timer(0.02, self._publish)

    def _obey(self, command):
        self.commands.append(command)
        if self._follows:
            self.positions = self.positions | dict(zip(command.name, command.position, strict=True))

    def _publish(self):
        for part in self.report(self.positions):
            state = JointState(name=list(part), position=list(part.values()))
            state.header.stamp = self.stamp()
            self._publisher.publish(state)

    def wait_until_still(self):
        """Until 30 commands in a row have been the same."""
        first = len(self.commands)
        wait_for(
            lambda: (
                len(self.commands) > first + 30
                and self.commands[-30].position == self.commands[-1].position
            ),
            what="the commands to come to rest",
        )


class RawSender(Background):
    """Repeats `fields` at 50 Hz while they are not None."""

    def __init__(self, port):
        self.port, self.fields, self._seq = port, None, 0
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.settimeout(1.0)
        self.close = self._socket.close

    def send(self, message, port=None):
        data = message if isinstance(message, bytes) else json.dumps(message).encode()
        self._socket.sendto(data, ("127.0.0.1", port or self.port))

    def cycle(self):
        if (fields := self.fields) is not None:
            self._seq += 1
            header = {"v": 1, "type": "ee_targets", "seq": self._seq, "t": time.monotonic()}
            self.send(header | fields)
        time.sleep(0.02)

    def ask(self, port=None, **fields):
        """ee_state, or an empty dict if there is no answer."""
        time.sleep(0.03)  # to stay under the receiver's limit
        while select.select([self._socket], [], [], 0)[0]:
            self._socket.recv(4096)  # an answer that came too late
        self.send({"type": "ee_state_request", **fields}, port)
        try:
            return json.loads(self._socket.recv(4096))
        except TimeoutError:
            return {}

    def wait_for_state(self, state, timeout=90.0):
        wait_for(
            lambda: self.ask().get("state") == state, timeout, lambda: f"{state}, not {self.ask()}"
        )
