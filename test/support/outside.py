"""Programs outside the product, written against its topics and its wire format alone."""

import json
import select
import socket
import time

from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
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
    """One that is None is left to its default."""
    ours = {"sim": "none", "console": "false", "port": free_port(), "state_port": free_port()}
    return {name: value for name, value in (ours | arguments).items() if value is not None}


def launch_stack(env=None, **arguments):
    """teleop.launch.py on ports of its own, which are in the result's `arguments`."""
    arguments = stack_arguments(**arguments)
    process = launch("teleop.launch.py", env, **arguments)
    process.arguments = arguments
    return process


def set_torso_mode(probe, mode):
    request = SetParameters.Request(parameters=[Parameter("torso", value=mode).to_parameter_msg()])
    assert probe.call(SetParameters, "/arm_ik/set_parameters", request).results[0].successful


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
    """Repeats `fields` `rate` times a second while they are not None."""

    def __init__(self, port, rate=50.0):
        self.port, self.fields, self._seq = port, None, 0
        self._period, self._due = 1.0 / rate, 0.0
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
        now = time.monotonic()
        self._due = max(self._due, now - self._period) + self._period
        time.sleep(max(0.0, self._due - now))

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
        # A stop is confirmed with "estopped" before a tick latches it, and `ask` may read that answer.
        answers = range(2 if state == "estopped" else 1)
        wait_for(
            lambda: all(self.ask().get("state") == state for _ in answers),
            timeout,
            lambda: f"{state}, not {self.ask()}",
        )

    def message(self):
        """Return the whole `message`. Beside the poses it may be shortened, by how long those are."""
        return self.ask(about="joints").get("message", "")

    def wait_for_message(self, words):
        wait_for(lambda: words in self.message(), what=lambda: f"{words}: {self.ask()}")

    def engage(self, up=0.0):
        """Release, engage, and ask for the left tool `up` metres above its home."""
        self.fields = {"clutch": 0}
        self.wait_for_state("released", 30.0)
        home = wait_for(lambda: self.ask(frame="world"))["arms"][0]["home"]
        x, y, z = home["p"]
        arm = {"id": "L", "p": [x, y, z + up], "q": home["q"]}
        self.fields = {"clutch": 1, "frame": "world", "arms": [arm]}
        self.wait_for_state("tracking", 30.0)

    def lift(self, up):
        """Engage, and wait until the receiver measures the left tool there."""
        self.engage(up)

        def has_arrived():
            arm = wait_for(lambda: self.ask(frame="world"))["arms"][0]
            return abs(arm.get("measured", arm)["p"][2] - arm["home"]["p"][2] - up) < 0.001

        wait_for(has_arrived, 30.0, lambda: f"a lift of {up} m: {self.ask()}")

    def stop(self):
        self.send({"v": 1, "type": "ee_targets", "estop": 1})

    def clear(self):
        """With the clutch released, as often as it takes for the last stop to be withdrawn."""

        def is_cleared():
            for edge in (0, 1):
                self.fields = {"clutch": 0, "clear_estop": edge}
                state = self.ask().get("state")
            return state not in ("estopped", None)

        wait_for(is_cleared, what="the stop to clear")
        self.fields = None
