"""Keeping the twin's published model true when `units:=auto` finds degrees.

The launch makes the model before any sample comes. For raw angles its zeros are half a turn
from those of degrees, so either the model is replaced or the degrees are shifted.
"""

from typing import Any

from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter

from aim_teleop_ros.ros.middleware import spinning
from aim_teleop_ros.twin import load_calibration, twin_urdf
from aim_teleop_ros.twin.intake import Intake, log
from aim_teleop_ros.twin.units import DEGREES

REPLACEABLE, FIXED = "replaceable", "fixed"
_PUBLISHER, _DESCRIPTION = "robot_state_publisher", "robot_description"


class TwinModel:
    def __init__(self, node: Node, intake: Intake, joint_names: str) -> None:
        # Set by the launch file. Isaac Sim's model is fixed, and a node on its own has none.
        model = spinning.setting(
            node, "model", "", "Whether the twin's model is replaceable or fixed"
        )
        self._node, self._intake = node, intake
        self._raw = twin_urdf(intake.calibration)
        self._centered = twin_urdf(load_calibration("centered", joint_names))
        self._get = node.create_client(GetParameters, f"{_PUBLISHER}/get_parameters")
        self._set = node.create_client(SetParameters, f"{_PUBLISHER}/set_parameters")
        self._is_raw = model == REPLACEABLE and intake.calibration.kind == "raw"
        intake.shifts_degrees = model == FIXED

    @property
    def is_outdated(self) -> bool:
        """Whether the stream's angles would give it a wrong shape."""
        return self._is_raw and self._intake.unit.name == DEGREES

    def update(self) -> None:
        """Ask for the model to be replaced if it is outdated.

        Call this periodically, as answers can be lost.
        """
        if self.is_outdated and self._get.service_is_ready():
            request = GetParameters.Request(names=[_DESCRIPTION])
            self._get.call_async(request).add_done_callback(self._on_description)

    def _on_description(self, answer: Any) -> None:
        if not self.is_outdated:
            return
        held = [each.string_value for each in answer.result().values]
        named = (_PUBLISHER, self._node.get_namespace())
        # Another robot's publisher of the same name must never be given our model.
        if self._node.get_node_names_and_namespaces().count(named) > 1 or held not in (
            [self._raw],
            [self._centered],
        ):
            self._keep(f"another {_PUBLISHER} shares this namespace")
            return
        parameter = Parameter(_DESCRIPTION, value=self._centered).to_parameter_msg()
        request = SetParameters.Request(parameters=[parameter])
        self._set.call_async(request).add_done_callback(self._on_set)

    def _on_set(self, answer: Any) -> None:
        (result,) = answer.result().results
        if not result.successful:
            self._keep(result.reason)
        self._is_raw = False

    def _keep(self, why: str) -> None:
        log.warning("pi is added to degrees, to suit the model, since %s; set units:=degrees", why)
        self._intake.shifts_degrees, self._is_raw = True, False
