"""A launched robot for an operator to drive, seen through its measured joints."""

import contextlib
import time

import numpy as np
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState

from aim_teleop.msg import TeleopStatus
from aim_teleop_ros.robot import load_robot
from support.desk import motion
from support.isolation import free_port
from support.makers import Reference
from support.probe import Probe
from support.processes import launch
from support.waiting import wait_for

_NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


class Operated:
    def __init__(self, process, probe, arguments):
        self.process, self.probe = process, probe
        self.port, self.console_port = arguments["port"], arguments["console_port"]
        self._robot = load_robot(
            arguments.get("robot", "so101" if "follower" in arguments else "r1")
        )
        self._reference, self._newest = Reference(self._robot.urdf.text), {}
        for kind, topic in ((JointState, "joint_states"), (TeleopStatus, "teleop/status")):
            probe.create_subscription(
                kind,
                f"{arguments.get('namespace', '')}/{topic}",
                lambda data, kind=kind: self._newest.update({kind: data}),
                _NEWEST,
                raw=True,
            )
        wait_for(lambda: len(self._newest) == 2 and self.status.arms, 120, lambda: process.output)
        self.rest()

    @property
    def status(self):
        return deserialize_message(self._newest[TeleopStatus], TeleopStatus)

    @property
    def joints(self):
        state = deserialize_message(self._newest[JointState], JointState)
        return dict(zip(state.name, state.position, strict=True))

    def tool(self, arm="L"):
        return self._reference.pose(self._robot.arms[arm].tool, self.joints)

    def torso(self):
        return self._reference.pose(
            self._robot.urdf.joints[self._robot.torso_joints[-1]].child, self.joints
        )

    def home(self, arm="L"):
        return self._reference.pose(self._robot.arms[arm].tool, self._robot.home)

    def moved(self, before, arm="L"):
        """Millimetres and degrees, along the world's axes."""
        return np.array(motion(before, self.tool(arm)))

    def reaches(self, *states):
        wait_for(lambda: self.status.state in states, what=lambda: f"{states}: {self.status}")

    def rest(self):
        """Wait until no joint has moved for a while. A pause in the joint states is not rest."""
        last, still, heard = np.zeros(1), 0, b""
        deadline = time.monotonic() + 60.0
        while still < 4:
            assert time.monotonic() < deadline, "the robot does not come to rest"
            time.sleep(0.06)
            if heard == (heard := self._newest[JointState]):
                continue
            now = np.array(list(self.joints.values()))
            still = still + 1 if np.abs(now - last).max() < 2e-4 else 0
            last = now

    def arrives(self, before, expected, arm="L", within=0.5):
        """Wait for the tool to be `expected` from `before`, axis by axis."""
        wait_for(
            lambda: np.abs(self.moved(before, arm) - expected).max() < within,
            20.0,
            lambda: f"{expected}, but it moved {self.moved(before, arm).round(2)}",
        )


@contextlib.contextmanager
def operated(**arguments):
    ports = {name: free_port() for name in ("port", "state_port", "console_port")}
    arguments = {"console": "false", **ports, **arguments}
    with launch("teleop.launch.py", **arguments) as process, Probe() as probe:
        yield Operated(process, probe, arguments)
