"""The twin's node: each live sample to `joint_states` at once, and its health to `diagnostics`."""

import logging
import time

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from sensor_msgs.msg import JointState

from aim_teleop_ros.ros import process
from aim_teleop_ros.ros.middleware import diagnostics, spinning
from aim_teleop_ros.ros.twin_model import TwinModel
from aim_teleop_ros.twin import ArmState, Settings, Subscriber
from aim_teleop_ros.twin.health import Health
from aim_teleop_ros.twin.intake import log
from aim_teleop_ros.twin.settings import DECLARATIONS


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
        settings = self._settings()
        self._subscriber = Subscriber(settings, self._publish_state)
        self._model = TwinModel(self, self._subscriber.intake, settings.joint_names)
        config = self._subscriber.config
        self._health = Health(self._subscriber.intake, config.topic, time.monotonic())
        self._states = self.create_publisher(JointState, config.joint_states_topic, 1)
        self._diagnostics = diagnostics.Diagnostics(self, config.device_id)
        self._warned_of_conflict = False
        spinning.steady_timer(self, diagnostics.PERIOD, self._publish_diagnostics)
        spinning.steady_timer(self, diagnostics.PERIOD, self._model.update)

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
        if self._model.is_outdated:
            return
        message = JointState(name=list(state.positions), position=list(state.positions.values()))
        # JointState has a velocity for every joint or for none.
        if len(state.velocities) == len(state.positions):
            message.velocity = list(state.velocities.values())
        message.header.stamp = self.get_clock().now().to_msg()
        self._states.publish(message)

    def _publish_diagnostics(self) -> None:
        name = spinning.frame_prefix(self) + self.get_name()
        entries = [
            diagnostics.Entry(
                bytes([each.level]), each.message, each.values, f"{name}: {each.name}"
            )
            for each in self._health.report(self._subscriber.status, time.monotonic())
        ]
        self._diagnostics.publish(*entries)
        topic = self._states.topic_name
        if not self._warned_of_conflict and self.count_publishers(topic) > 1:
            self._warned_of_conflict = True
            log.warning("another node also publishes %s; give this twin its own namespace:=", topic)


def main() -> None:
    spinning.init()
    node = IotTwin()
    node.start()
    spinning.spin(node)
