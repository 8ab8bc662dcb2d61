"""Service calls that are polled, so that the ROS thread never waits for an answer."""

import math
from collections.abc import Callable
from typing import Any

from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python

PATIENCE = 2.0  # s for an answer


class PolledCall:
    """A call of one service. The request is sent again if its answer is lost."""

    def __init__(self, node: Node, kind: Any, service: str) -> None:
        self.client = node.create_client(kind, service)
        self._future: Any = None
        self._asked = -math.inf

    def answer(self, request: Any, now: float) -> Any:
        """Return the response, or None until it has come. It is kept until `forget` is called."""
        if self._future and self._future.done():
            return self._future.result()
        if now - self._asked > PATIENCE and self.client.service_is_ready():
            self.forget()
            self._future, self._asked = self.client.call_async(request), now
        return None

    def forget(self) -> None:
        if self._future and not self._future.done():
            self.client.remove_pending_request(self._future)
        self._future, self._asked = None, -math.inf


class RemoteParameters:
    """Reads those parameters of the node `name` for whose names `is_wanted` is true."""

    def __init__(self, node: Node, name: str, is_wanted: Callable[[str], bool]) -> None:
        self._list = PolledCall(node, ListParameters, f"{name}/list_parameters")
        self._get = PolledCall(node, GetParameters, f"{name}/get_parameters")
        self._is_wanted = is_wanted

    def values(self, now: float) -> dict[str, Any] | None:
        """Return the values by name, or None until they have come."""
        # rclcpp gives no values at all if it is asked for one that it lacks, so they are listed first.
        if (listing := self._list.answer(ListParameters.Request(), now)) is None:
            return None
        names = list(filter(self._is_wanted, listing.result.names))
        if (answer := self._get.answer(GetParameters.Request(names=names), now)) is None:
            return None
        return dict(zip(names, map(parameter_value_to_python, answer.values), strict=False))

    def forget(self) -> None:
        self._list.forget()
        self._get.forget()
