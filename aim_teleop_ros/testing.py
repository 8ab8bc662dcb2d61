"""Starting the stack in your launch_testing test, and waiting for a state or a pose."""

import socket
import time
from collections.abc import Callable, Sequence
from typing import Any

from launch.actions import IncludeLaunchDescription
from launch.substitutions import PathJoinSubstitution
from launch_ros.substitutions import FindPackageShare

from aim_teleop_ros.errors import TeleopError, expected
from aim_teleop_ros.geometry import Pose
from aim_teleop_ros.link.ports import lacks_key
from aim_teleop_ros.link.terms import State
from aim_teleop_ros.senders import Sender
from aim_teleop_ros.senders.connection import Connection, address_of

__all__ = ["Stack"]


def _free_port() -> int:
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        return int(udp.getsockname()[1])


class Stack:
    """A running stack for a test. Put its `action` in the test's launch description.

    `arguments` are those of teleop.launch.py. By default the stack has no console, and a free `port`.
    Every wait calls its `meanwhile` 50 times a second.
    """

    def __init__(self, **arguments: Any) -> None:
        port = int(arguments.get("port") or _free_port())
        values = {"console": False, "state_port": port, **arguments, "port": port}
        words = {n: str(v).lower() if isinstance(v, bool) else str(v) for n, v in values.items()}
        self.port = port
        bind, self._key_file = words.get("bind", ""), words.get("key_file", "")
        self._ip = address_of("" if lacks_key(bind, self._key_file) else bind)
        file = PathJoinSubstitution([FindPackageShare("aim_teleop"), "launch", "teleop.launch.py"])
        self.action = IncludeLaunchDescription(file, launch_arguments=list(words.items()))

    def sender(self) -> Sender:
        """Return a new `Sender` that is connected to this stack."""
        return Sender(self._ip, self.port, key_file=self._key_file)

    def wait_for_state(
        self, state: str, timeout: float = 60.0, *, meanwhile: Callable[[], object] = lambda: None
    ) -> None:
        """Wait for the receiver to report `state`, such as "idle" or "tracking", calling `meanwhile`.

        Raises `AssertionError` after `timeout` seconds, and `TeleopError` if there is no such state.
        """
        if state not in tuple(State):
            raise TeleopError(f"state is {state!r}; {expected(state, tuple(State))}")
        what = f"the state {state}"
        self._wait(lambda link: link.state(time.monotonic()) == state, what, timeout, meanwhile)

    def tool(self, arm: str = "L", timeout: float = 60.0) -> Pose:
        """Return the measured tool pose of `arm` in `world`. Raises `AssertionError` after `timeout` s."""
        return self._wait(lambda link: arm in link.measured, f"arm {arm}", timeout).measured[arm]

    def wait_for_pose(
        self,
        pose: Pose | Sequence[float],
        arm: str = "L",
        *,
        distance: float = 0.002,
        angle: float = 0.02,
        timeout: float = 30.0,
        meanwhile: Callable[[], object] = lambda: None,
    ) -> None:
        """Wait for the measured tool of `arm` to reach `pose` in `world`, calling `meanwhile`.

        The tool must be within `distance` metres and `angle` radians. If `pose` is only x, y and z, the
        orientation is ignored. Raises `AssertionError` after `timeout` seconds.
        """

        def is_there(link: Connection) -> bool:
            if (tool := link.measured.get(arm)) is None:
                return False
            goal = pose if isinstance(pose, Pose) else tool._replace(p=(pose[0], pose[1], pose[2]))
            return tool.distance_to(goal) <= distance and tool.angle_to(goal) <= angle

        self._wait(is_there, f"arm {arm} to be at {pose}", timeout, meanwhile)

    def _wait(
        self,
        holds: Callable[[Connection], bool],
        what: str,
        timeout: float,
        meanwhile: Callable[[], object] = lambda: None,
    ) -> Connection:
        deadline = time.monotonic() + timeout
        with Connection(self._ip, self.port, "world", self._key_file) as link:
            while not holds(link):
                if (now := time.monotonic()) > deadline:
                    raise AssertionError(f"waited {timeout:g} s for {what}: {_standing(link, now)}")
                meanwhile()
                time.sleep(0.02)
                link.poll(time.monotonic())
        return link


def _standing(link: Connection, now: float) -> str:
    if why := link.why_not_ready(now):
        return why
    arms = (
        f"arm {arm} is at {tuple(round(each, 4) for each in tool.p)} {link.arm(arm).why}"
        for arm, tool in link.measured.items()
    )
    said = f"the state is {link.state(now)} {link.answer.message}"
    return "; ".join(map(str.strip, (said, *arms)))
