"""The twin's node: each live sample to `joint_states` at once, and its health to `diagnostics`."""

import logging
import time

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from sensor_msgs.msg import JointState

from aim_teleop_ros.nodes import process, spinning
from aim_teleop_ros.twin import ArmState, Settings, Subscriber
from aim_teleop_ros.twin.health import Health
from aim_teleop_ros.twin.intake import log
from aim_teleop_ros.twin.settings import DECLARATIONS

DIAGNOSTICS_PERIOD = 0.5  # s


class _ToRosLog(logging.Handler):
    def __init__(self, node: Node) -> None:
        super().__init__()
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy ties a severity to the line that logs it.
        if record.levelno >= logging.ERROR:
            self._logger.error(self.format(record))
        elif record.levelno >= logging.WARNING:
            self._logger.warning(self.format(record))
        else:
            self._logger.info(self.format(record))


class IotTwin(Node):
    def __init__(self) -> None:
        super().__init__("iot_twin")
        log.addHandler(_ToRosLog(self))
        log.setLevel(logging.INFO)
        log.propagate = False
        self._subscriber = Subscriber(self._settings(), self._publish_state)
        config = self._subscriber.config
        self._health = Health(self._subscriber.intake, config.topic, time.monotonic())
        self._states = self.create_publisher(JointState, config.joint_states_topic, 1)
        self._diagnostics = self.create_publisher(DiagnosticArray, "diagnostics", 10)
        self._warned_of_rival = False
        spinning.steady_timer(self, DIAGNOSTICS_PERIOD, self._publish_diagnostics)

    def _settings(self) -> Settings:
        values = {}
        for each in DECLARATIONS:
            # Any type, since `-p tls:=true` and `-p username:=1001` do not arrive as text.
            descriptor = ParameterDescriptor(
                description=each.description, read_only=True, dynamic_typing=True
            )
            values[each.name] = str(
                self.declare_parameter(each.name, each.default, descriptor).value
            )
        return Settings(**values)

    def start(self) -> None:
        self._subscriber.start()
        process.at_exit(self._subscriber.stop)

    def _publish_state(self, state: ArmState) -> None:
        message = JointState(name=list(state.positions), position=list(state.positions.values()))
        # JointState has a velocity for every joint or for none.
        if len(state.velocities) == len(state.positions):
            message.velocity = list(state.velocities.values())
        message.header.stamp = self.get_clock().now().to_msg()
        self._states.publish(message)

    def _publish_diagnostics(self) -> None:
        message = DiagnosticArray()
        message.header.stamp = self.get_clock().now().to_msg()
        message.status = [
            DiagnosticStatus(
                level=bytes([report.level]),
                name=f"{spinning.frame_prefix(self)}{self.get_name()}: {report.name}",
                message=report.message,
                hardware_id=self._subscriber.config.device_id,
                values=[KeyValue(key=key, value=value) for key, value in report.values.items()],
            )
            for report in self._health.report(self._subscriber.status, time.monotonic())
        ]
        self._diagnostics.publish(message)
        topic = self._states.topic_name
        if not self._warned_of_rival and self.count_publishers(topic) > 1:
            self._warned_of_rival = True
            log.warning("another node also publishes %s; give this twin its own namespace:=", topic)


def main() -> None:
    spinning.init()
    node = IotTwin()
    node.start()
    spinning.spin(node)
