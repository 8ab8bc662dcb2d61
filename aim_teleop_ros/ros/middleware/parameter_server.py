"""A node's share of `Parameters`, as ROS parameters."""

from collections.abc import Callable, Sequence
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node

from aim_teleop_ros.errors import TeleopError, expected
from aim_teleop_ros.parameters import EMPTY_LIST, Parameters, declarations
from aim_teleop_ros.ros.middleware import rclpy_internals


class ParameterServer:
    """Declares on each node the parameters that are its own, and keeps `current` up to date.

    `nodes` maps the name of a stage, such as "pose_filter", to its node.
    """

    def __init__(self, nodes: dict[str, Node]) -> None:
        self._declared = {each.name: each for each in declarations()}
        values: dict[str, Any] = {}
        for stage, node in nodes.items():
            for name, given in rclpy_internals.parameters_given(node).items():
                if name in self._declared:
                    values[name] = given
                elif not node.has_parameter(name) and not name.startswith("qos_overrides"):
                    raise TeleopError(
                        f"{name} is not a parameter of {stage}; {expected(name, self._declared)}"
                    )
        self.current = Parameters().changed(values)
        self.check: Callable[[Parameters], object] = lambda _: None  # It may refuse a change.
        for stage, node in nodes.items():
            for each in self._declared.values():
                if stage in each.nodes:
                    # Dynamic typing lets `ros2 param set` give 1 for 1.0; the schema checks the rest.
                    descriptor = ParameterDescriptor(
                        description=each.doc,
                        additional_constraints=each.values,
                        dynamic_typing=True,
                    )
                    value = getattr(self.current, each.name)
                    value = list(value) or EMPTY_LIST if isinstance(value, tuple) else value
                    node.declare_parameter(each.name, value, descriptor, ignore_override=True)
            node.add_on_set_parameters_callback(self._set)

    def _set(self, changes: Sequence[Any]) -> SetParametersResult:
        values = {each.name: each.value for each in changes if each.name in self._declared}
        try:
            for name in values:
                if not self._declared[name].live:
                    raise TeleopError(f"{name} is fixed while running; give it at launch")
            changed = self.current.changed(values, "refused")
            self.check(changed)
            self.current = changed
        except TeleopError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)
