"""Checks the twin for `aim-teleop doctor`, in order from config.json to live data."""

import time
from collections.abc import Callable, Generator

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.twin.calibration import load_calibration
from aim_teleop_ros.twin.config import DEFAULT_PATH
from aim_teleop_ros.twin.intake import Intake
from aim_teleop_ros.twin.link import Link
from aim_teleop_ros.twin.mqtt import MqttLink, choose_broker
from aim_teleop_ros.twin.settings import Settings
from aim_teleop_ros.twin.synthetic import SyntheticLink

STEPS = ("config", "credentials", "endpoint", "connection", "subscription", "data")
# This is in seconds. The TLS library may take up to 30 s to report a failure.
_BROKER_TIMEOUT = 40.0


def check_twin(settings: Settings, timeout: float) -> Generator[str, None, None]:
    """Yield a finding for each of `STEPS`, waiting `timeout` seconds for data.

    The first step that fails raises a TeleopError that says how to fix it.
    """
    config = settings.load_config()
    intake = Intake(load_calibration(settings.calibration, settings.joint_names), settings.units)
    broker = None if settings.source == "synthetic" else choose_broker(settings, config)
    yield f"{settings.config or DEFAULT_PATH} gives the topic {config.topic}"

    def receive(payload: bytes, retained: bool) -> None:
        intake.receive(payload, time.monotonic(), retained)

    link: Link
    if broker is None:
        yield from ("none needed", "none needed")
        link = SyntheticLink(intake.calibration, receive, settings.units)
    else:
        yield broker.check_credentials()
        endpoint = broker.find_endpoint()
        yield str(endpoint)
        link = MqttLink(broker, endpoint, config.topic, receive)
    link.start()
    try:
        _wait(lambda: link.status.connected or link.status.problem, _BROKER_TIMEOUT)
        _require(link.status.connected, link)
        yield "accepted"
        _wait(lambda: link.status.subscribed or link.status.problem, _BROKER_TIMEOUT)
        _require(link.status.subscribed, link)
        yield link.status.text
        # One sample would not show that the timestamps advance, and two may not show their unit.
        _wait(lambda: intake.counts["accepted"] >= 2 and not intake.unit.doubt, timeout)
        _require(link.status.subscribed, link)
        advice = f", {broker.silence_advice}" if broker else ""
        yield _data(intake, f"on {config.topic} in {timeout:g} s", advice)
    finally:
        link.stop()


def _wait(condition: Callable[[], bool], timeout: float) -> None:
    deadline = time.monotonic() + timeout
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)


def _require(holds: bool, link: Link) -> None:
    if not holds:
        status = link.status
        waiting = f"still {status.text}; check endpoint and the network"
        raise TeleopError(status.text if status.problem else waiting)


def _data(intake: Intake, where: str, advice: str) -> str:
    accepted, (refusal, _) = intake.counts["accepted"], intake.last_refusal
    if (accepted >= 2 and not intake.counts["wrong_unit"]) or (accepted and not refusal):
        if doubt := intake.unit.doubt:
            raise TeleopError(f"live, but {doubt}")
        missing = [joint for joint, reading in intake.servos.items() if reading is None]
        joints = f"but without {', '.join(missing)}" if missing else "with all six joints"
        return f"live, in {intake.unit.name}, {joints}"
    if refusal:
        raise TeleopError(
            f"no live stream {where}; check the arm's publisher, whose last message was dropped: {refusal}"
        )
    raise TeleopError(
        f"nothing arrived {where}; check that the arm is publishing, iot.topicPrefix, iot.deviceId{advice}"
    )
