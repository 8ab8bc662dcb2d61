"""The services `/teleop/estop` and `/teleop/clear_estop`, which answer only once a tick has acted."""

import concurrent.futures
from concurrent.futures import Future

from rclpy.node import Node
from std_srvs.srv import Trigger

from aim_teleop_ros.control.safety.stop_requests import StopRequests
from aim_teleop_ros.ros.stages.control_loop import ControlLoop

_PATIENCE = 1.0  # s


class StopServices:
    def __init__(self, node: Node, loop: ControlLoop) -> None:
        self._loop, self.requests = loop, StopRequests()
        node.create_service(Trigger, "teleop/estop", self._on_estop)
        node.create_service(Trigger, "teleop/clear_estop", self._on_clear_estop)

    def _ask(self, stop: bool) -> Future[bool]:
        future = self.requests.ask(stop)
        self._loop.post(self._loop.trigger)
        concurrent.futures.wait([future], _PATIENCE)
        return future

    def _on_estop(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.success = self._ask(stop=True).done()
        response.message = (
            "stopped"
            if response.success
            else "NOT confirmed: control did not answer within 1 s; it will stop when it next runs"
        )
        return response

    def _on_clear_estop(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        future = self._ask(stop=False)
        if future.cancel():
            response.message = "not cleared: control did not answer within 1 s; call this again"
        elif future.result():
            response.message = "a sender still asserts estop; have it send 0, or end it"
        else:
            response.success = True
            response.message = "cleared; release the clutch and engage it again"
        return response
