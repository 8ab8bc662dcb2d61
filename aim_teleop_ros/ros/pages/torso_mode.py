"""Setting the live parameter `torso` of the `arm_ik` node in the console's own namespace."""

import asyncio
from collections.abc import Callable

from rcl_interfaces.srv import SetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter

from aim_teleop_ros.link.terms import TorsoMode
from aim_teleop_ros.parameters import IK

_PATIENCE = 3.0  # s
_POLL = 0.05  # s


class TorsoModeClient:
    """Another thread must spin `node`. Use this from the console's event loop, which it never blocks."""

    def __init__(self, node: Node) -> None:
        self._client = node.create_client(SetParameters, f"{IK}/set_parameters")

    def set(self, mode: TorsoMode, on_failure: Callable[[str], object]) -> None:
        """Ask for `mode`. If that fails, `on_failure` is called on the event loop with the reason."""
        silent = f"{self._client.service_name} does not answer"
        if not self._client.service_is_ready():
            on_failure(silent)
            return
        parameter = Parameter("torso", value=mode.value).to_parameter_msg()
        future = self._client.call_async(SetParameters.Request(parameters=[parameter]))
        loop = asyncio.get_running_loop()
        deadline = loop.time() + _PATIENCE

        def check() -> None:
            if future.done():
                if not (result := future.result().results[0]).successful:
                    on_failure(result.reason)
            elif loop.time() < deadline:
                loop.call_later(_POLL, check)
            else:
                self._client.remove_pending_request(future)
                on_failure(silent)

        check()
