"""Carrying out senders' requests for a fresh scene, with whichever simulator serves a reset."""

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
from aim_teleop_ros.link.fresh_scene import Reset
from aim_teleop_ros.link.terms import NO_ROBOT

RESETS_TOPIC = "sim/scene_resets"
_STANDARD = "simulation_interfaces/srv/ResetSimulation"
_STANDARD_NAMES = ("/reset_simulation", "/isaacsim/ResetSimulation")  # The last is Isaac Sim 5.0's.
_DISCOVERY, _PATIENCE = 1.0, 15.0  # s
_NOTICING = 1.0  # s within which control notices that the robot has paused or jumped
_NOT_SERVED = (
    "no simulator here serves a reset; in Isaac Sim, enable the extension isaacsim.ros2.sim_control"
)


class SceneResetter:
    """Calls the simulator's reset, and waits for it on a thread of its own.

    Args:
        node: The node whose clients it uses.
        seed: Returns the seed of the present layout.
        state: Returns the stack's state. With it, a reset is done only once the robot is back.
    """

    def __init__(
        self, node: Node, seed: Callable[[], int], state: Callable[[], str] | None = None
    ) -> None:
        self._node, self._seed, self._state = node, seed, state
        self._built_in = node.create_client(ResetScene, "sim/reset_scene")
        self._standard: dict[str, Client] = {}
        self._resets = node.create_publisher(UInt32, RESETS_TOPIC, 10)
        self._waiting: queue.SimpleQueue[Reset] = queue.SimpleQueue()
        threading.Thread(target=self._serve, daemon=True).start()

    def start(self, reset: Reset) -> None:
        self._waiting.put(reset)

    def _serve(self) -> NoReturn:
        while True:
            reset = self._waiting.get()
            try:
                outcome = self.carry_out(reset)
                self._wait_for_robot()
                reset.finish(outcome)
            except TeleopError as error:
                reset.fail(str(error))

    def _wait_for_robot(self) -> None:
        """Wait until control has started again from the reset robot, since that voids any engage."""
        for is_absent, patience in ((True, _NOTICING), (False, _PATIENCE)):
            deadline = time.monotonic() + patience
            while self._state and (self._state() in NO_ROBOT) != is_absent:
                if time.monotonic() > deadline:
                    return
                time.sleep(0.02)

    def carry_out(self, reset: Reset) -> str:
        """On the caller's thread, which must not be the node's. Raises `TeleopError`."""
        client, seed = self._find_service(), self._seed()
        if not reset.is_still_allowed():
            raise TeleopError("there was an interruption, or another sender engaged, meanwhile")
        if client is self._built_in:
            seed = seed if reset.seed is None else reset.seed
            self._call(client, ResetScene.Request(seed=seed))
            return f"the robot is at home, and the parts at their start (seed {seed})"
        result = self._call(client, client.srv_type.Request()).result
        if result.result != result.RESULT_OK:
            raise TeleopError(f"the simulator failed: {result.error_message or result.result}")
        self._resets.publish(UInt32(data=seed))  # The built-in one does this itself.
        unseeded = "" if reset.seed in (None, seed) else "; it cannot take another seed"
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
                raise TeleopError(_NOT_SERVED)
            time.sleep(0.05)
        return self._built_in

    def _standard_client(self, name: str) -> Client:
        if name not in self._standard:
            try:  # It is slow to load, and a stock Jazzy lacks it.
                from simulation_interfaces.srv import ResetSimulation
            except ImportError:
                raise TeleopError(
                    "the stack lacks simulation_interfaces; install ros-jazzy-simulation-interfaces"
                ) from None
            self._standard[name] = self._node.create_client(ResetSimulation, name)
            self._standard[name].wait_for_service(_DISCOVERY)
        return self._standard[name]

    def _call(self, client: Client, request: Any) -> Any:
        future, deadline = client.call_async(request), time.monotonic() + _PATIENCE
        while not future.done():
            if time.monotonic() > deadline:
                client.remove_pending_request(future)
                raise TeleopError(
                    f"the simulator has not answered in {_PATIENCE:.0f} s; it may yet reset"
                )
            time.sleep(0.02)
        return future.result()
