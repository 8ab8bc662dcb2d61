"""Running senders' scene resets on whichever simulator offers a reset service."""

import queue
import threading
import time
from collections.abc import Callable
from typing import Any, NoReturn

from rclpy.client import Client
from rclpy.node import Node
from std_msgs.msg import UInt32

from aim_teleop.srv import ResetScene
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.link.commands import Job
from aim_teleop_ros.link.requests import SceneReset
from aim_teleop_ros.link.terms import NO_ROBOT, Failure

RESETS_TOPIC = "sim/scene_resets"
_STANDARD = "simulation_interfaces/srv/ResetSimulation"
_STANDARD_NAMES = ("/reset_simulation", "/isaacsim/ResetSimulation")  # The last is Isaac Sim 5.0's.
_DISCOVERY, _PATIENCE = 1.0, 15.0  # s
_NOTICING = 1.0  # s within which control notices that the robot has paused or jumped
_NOT_SERVED = (
    "no simulator here serves a reset; in Isaac Sim, enable the extension isaacsim.ros2.sim_control"
)


class ResetFailed(TeleopError):
    def __init__(self, reason: Failure, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class SceneResetter:
    """Calls the simulator's reset service through `node`, on a thread of its own.

    `seed` returns the present layout's seed, and `state` returns the stack's state. A reset is reported
    as done only once control has resumed.
    """

    def __init__(self, node: Node, seed: Callable[[], int], state: Callable[[], str]) -> None:
        self._node, self._seed, self._state = node, seed, state
        self._built_in = node.create_client(ResetScene, "sim/reset_scene")
        self._standard: dict[str, Client] = {}
        self._resets = node.create_publisher(UInt32, RESETS_TOPIC, 10)
        self._waiting: queue.SimpleQueue[Job[SceneReset]] = queue.SimpleQueue()
        threading.Thread(target=self._serve, daemon=True).start()

    def start(self, job: Job[SceneReset]) -> None:
        self._waiting.put(job)

    def _serve(self) -> NoReturn:
        while True:
            job = self._waiting.get()
            try:
                outcome = self.reset(job.command.seed, job.is_still_allowed)
                self._wait_for_robot()
                job.finish(outcome)
            except ResetFailed as error:
                job.fail(error.reason, str(error))

    def _wait_for_robot(self) -> None:
        """Wait for control to restart from the reset robot, because that restart cancels any engage."""
        for is_absent, patience in ((True, _NOTICING), (False, _PATIENCE)):
            deadline = time.monotonic() + patience
            while (self._state() in NO_ROBOT) != is_absent:
                if time.monotonic() > deadline:
                    return
                time.sleep(0.02)

    def reset(self, wanted: int | None, is_allowed: Callable[[], bool] = lambda: True) -> str:
        """Reset to the layout of the seed `wanted`, or to the present one, and say what happened.

        This blocks, so do not call it on the node's thread. Raises `ResetFailed`.
        """
        client, seed = self._find_service(), self._seed()
        if not is_allowed():
            problem = "there was an interruption, or another sender engaged, meanwhile"
            raise ResetFailed(Failure.OLD_EPOCH, problem)
        if client is self._built_in:
            seed = seed if wanted is None else wanted
            self._call(client, ResetScene.Request(seed=seed))
            return f"the robot is at home, and the parts at their start (seed {seed})"
        result = self._call(client, client.srv_type.Request()).result
        if result.result != result.RESULT_OK:
            problem = result.error_message or result.result
            raise ResetFailed(Failure.REJECTED, f"the simulator failed: {problem}")
        self._resets.publish(UInt32(data=seed))  # The built-in one does this itself.
        unseeded = "" if wanted in (None, seed) else "; it cannot take another seed"
        return f"the simulator is back at its start{unseeded}"

    def _find_service(self) -> Client:
        deadline = time.monotonic() + _DISCOVERY
        while not self._built_in.service_is_ready():
            for name, types in self._node.get_service_names_and_types():
                if name in _STANDARD_NAMES and _STANDARD in types:
                    client = self._standard_client(name)
                    if client.service_is_ready():
                        return client
            if time.monotonic() > deadline:
                raise ResetFailed(Failure.NOT_SERVED, _NOT_SERVED)
            time.sleep(0.05)
        return self._built_in

    def _standard_client(self, name: str) -> Client:
        if name not in self._standard:
            try:  # It is slow to load, and a stock Jazzy lacks it.
                from simulation_interfaces.srv import ResetSimulation
            except ImportError:
                problem = "simulation_interfaces is missing; install that ROS 2 package"
                raise ResetFailed(Failure.NOT_SERVED, problem) from None
            self._standard[name] = self._node.create_client(ResetSimulation, name)
            self._standard[name].wait_for_service(_DISCOVERY)
        return self._standard[name]

    def _call(self, client: Client, request: Any) -> Any:
        future, deadline = client.call_async(request), time.monotonic() + _PATIENCE
        while not future.done():
            if time.monotonic() > deadline:
                client.remove_pending_request(future)
                problem = f"the simulator has not answered in {_PATIENCE:.0f} s; it may yet reset"
                raise ResetFailed(Failure.NO_ANSWER, problem)
            time.sleep(0.02)
        return future.result()
