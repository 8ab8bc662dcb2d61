"""The twin as one object: from a source of telemetry to a buffer of the newest state."""

import time
from typing import Self

from aim_teleop_ros.twin.buffer import LatestBuffer
from aim_teleop_ros.twin.calibration import load_calibration
from aim_teleop_ros.twin.intake import ArmState, Intake
from aim_teleop_ros.twin.link import Link, LinkStatus
from aim_teleop_ros.twin.settings import Settings
from aim_teleop_ros.twin.synthetic import SyntheticLink


class Subscriber:
    """Keeps the arm's newest live state in `buffer`, on threads of its own, until stopped.

    It logs to the `logging` logger "aim_teleop_ros.twin". A fault in the settings, the files, the
    credentials or endpoint discovery raises `TeleopError`; a broker that is away is waited for.
    """

    def __init__(self, settings: Settings) -> None:
        self.config = settings.load_config()
        self.buffer: LatestBuffer[ArmState] = LatestBuffer()
        self.intake = Intake(load_calibration(settings.calibration, settings.joint_names))
        self._settings = settings
        self._link: Link | None = None

    @property
    def status(self) -> LinkStatus:
        link = self._link
        return link.status if link else LinkStatus()

    def start(self) -> None:
        if self._link is None:
            link = self._new_link()
            link.start()
            self._link = link

    def stop(self) -> None:
        link, self._link = self._link, None
        if link is not None:
            link.stop()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _new_link(self) -> Link:
        if self._settings.source == "synthetic":
            return SyntheticLink(self.intake.calibration, self._receive)
        from aim_teleop_ros.twin.mqtt import MqttLink, choose_broker

        broker = choose_broker(self._settings, self.config)
        broker.check_credentials()
        return MqttLink(broker, broker.find_endpoint(), self.config.topic, self._receive)

    def _receive(self, payload: bytes, retained: bool) -> None:
        now = time.monotonic()
        if state := self.intake.receive(payload, now, retained):
            self.buffer.update(state, now)
