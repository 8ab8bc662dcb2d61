"""Runs the whole twin, from a source of telemetry to a buffer that holds the newest state."""

from collections.abc import Callable
from typing import Self

from aim_teleop_ros.twin.buffer import LatestBuffer
from aim_teleop_ros.twin.calibration import load_calibration
from aim_teleop_ros.twin.inbox import Inbox
from aim_teleop_ros.twin.intake import ArmState, Intake
from aim_teleop_ros.twin.link import Link, LinkStatus, OnPayload
from aim_teleop_ros.twin.settings import Settings
from aim_teleop_ros.twin.synthetic import SyntheticLink


class Subscriber:
    """Keeps the arm's newest `ArmState` in `buffer`, using threads of its own.

    `settings` chooses the source and the calibration. `on_state` is called with each new state, on
    one of those threads. Messages go to the logger "aim_teleop_ros.twin". Raises TeleopError if the
    configuration or the calibration file is invalid.
    """

    def __init__(
        self, settings: Settings, on_state: Callable[[ArmState], object] | None = None
    ) -> None:
        self.config = settings.load_config()
        self.buffer: LatestBuffer[ArmState] = LatestBuffer()
        calibration = load_calibration(settings.calibration, settings.joint_names)
        self.intake = Intake(calibration, settings.units)
        self._settings, self._on_state = settings, on_state
        self._running: tuple[Link, Inbox] | None = None

    @property
    def status(self) -> LinkStatus:
        """The state of the connection, with a description of any problem in its `text`."""
        running = self._running
        return running[0].status if running else LinkStatus()

    def start(self) -> None:
        """Start receiving. Bad credentials or endpoints raise TeleopError; an absent broker is retried."""
        if self._running is None:
            inbox = Inbox(self.intake, self._deliver)
            self._running = (self._new_link(inbox.put), inbox)
            for part in self._running:
                part.start()

    def stop(self) -> None:
        """Disconnect and end the threads. This does nothing if the subscriber is not running."""
        running, self._running = self._running, None
        for part in running or ():
            part.stop()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _new_link(self, on_payload: OnPayload) -> Link:
        if self._settings.source == "synthetic":
            return SyntheticLink(self.intake.calibration, on_payload, self._settings.units)
        from aim_teleop_ros.twin.mqtt import MqttLink, choose_broker

        broker = choose_broker(self._settings, self.config)
        broker.check_credentials()
        return MqttLink(broker, broker.find_endpoint(), self.config.topic, on_payload)

    def _deliver(self, state: ArmState, received: float) -> None:
        self.buffer.update(state, received)
        if self._on_state:
            self._on_state(state)
