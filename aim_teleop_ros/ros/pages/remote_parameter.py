"""Setting a live text parameter of another node in the console's own namespace."""

import asyncio
from collections.abc import Callable

from rcl_interfaces.srv import SetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter

_PATIENCE = 3.0  # s
_POLL = 0.05  # s


class RemoteParameter:
    """Another thread must spin `node`. Use this from the console's event loop, which it never blocks."""

    def __init__(self, node: Node, owner: str, name: str) -> None:
        self._client, self._name = (
            node.create_client(SetParameters, f"{owner}/set_parameters"),
            name,
        )

    def set(self, value: str, on_failure: Callable[[str], object]) -> None:
        """Ask for `value`. If that fails, `on_failure` is called on the event loop with the reason."""
        silent = f"{self._client.service_name} does not answer"
        if not self._client.service_is_ready():
            on_failure(silent)
            return
        parameter = Parameter(self._name, value=str(value)).to_parameter_msg()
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
