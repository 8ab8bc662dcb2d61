"""Maintains one MQTT5 subscription, and explains why it fails."""

import secrets
import threading
import time
from concurrent.futures import Future
from typing import Any, Protocol

from awscrt import io, mqtt5

from aim_teleop_ros.twin.config import Config
from aim_teleop_ros.twin.intake import log
from aim_teleop_ros.twin.link import LinkStatus, OnPayload
from aim_teleop_ros.twin.settings import Endpoint, Settings

PROBE_AFTER = 2.0  # s of silence
ACK_TIMEOUT = 4  # s
_WATCH_PERIOD = 0.25  # s
_REPEAT_PROBLEM = 30.0  # s
_STOP_TIMEOUT = 0.5  # s
_NETWORK_ADVICE = "check endpoint and the network, and that the broker is running"
_TLS_ADVICE = (
    "check that the port speaks TLS, and that ca_file holds the authority for this host name"
)
# Each key is a part of the AWS runtime's error code.
_FAILURES = {
    "CONNECTION_REFUSED": f"does not answer (connection refused); {_NETWORK_ADVICE}",
    "TIMEOUT": f"does not answer (timed out); {_NETWORK_ADVICE}",
    "DNS": "is not a known host; check endpoint and the network",
    "TLS": f"failed the TLS handshake; {_TLS_ADVICE}",
    "CLOSED": "hung up; check the port, and that the broker speaks MQTT5 with this tls setting",
    "HANGUP": "hung up; check the port, and that the broker speaks MQTT5 with this tls setting",
}


class Broker(Protocol):
    """The operations that differ between AWS IoT Core and other brokers."""

    subscribe_advice: str
    silence_advice: str  # completes "check ..."

    def check_credentials(self) -> str: ...

    def find_endpoint(self) -> Endpoint: ...

    def new_client(self, options: mqtt5.ClientOptions) -> mqtt5.Client: ...

    def on_refusal(self, reason: str, during_handshake: bool) -> str:
        """Prepare for the next attempt, and return a description of the refusal and its fix."""


def choose_broker(settings: Settings, config: Config) -> Broker:
    if settings.source == "aws":
        from aim_teleop_ros.twin.aws import AwsBroker

        return AwsBroker(settings, config)
    from aim_teleop_ros.twin.plain_broker import PlainBroker

    return PlainBroker(settings)


def _name(code: Any) -> str:
    return str(getattr(code, "name", code)).lower().replace("_", " ")


class MqttLink:
    """An MQTT subscription. Its `_on` methods run on the AWS runtime's loop, and must not block.

    A half-open connection reports nothing until a keep-alive is missed. So a silent link is probed
    by subscribing again, which also recovers from a denial once the policy is put right.
    """

    def __init__(
        self, broker: Broker, endpoint: Endpoint, topic: str, on_payload: OnPayload
    ) -> None:
        self.status = LinkStatus(f"connecting to {endpoint}")
        # A second connection with the same id would evict the first.
        self.client_id = f"isaac-sim-dt-{int(time.time())}-{secrets.token_hex(4)}"
        self._broker, self._endpoint, self._topic = broker, endpoint, topic
        self._on_payload = on_payload
        self._heard = self._logged = time.monotonic()
        self._retained: bytes | None = None
        self._suback: Future[Any] | None = None
        self._stopping, self._stopped, self._unanswered = (threading.Event() for _ in range(3))
        self._watcher = threading.Thread(target=self._watch, name="mqtt watch", daemon=True)
        self._client = broker.new_client(self._options())

    def start(self) -> None:
        log.info("%s as %s", self.status.text, self.client_id)
        self._client.start()
        self._watcher.start()

    def stop(self) -> None:
        self._stopping.set()
        self._watcher.join()
        self._stop_client()
        self._client = None  # This breaks a reference cycle through C that Python cannot collect.
        self.status = LinkStatus("stopped")

    def _stop_client(self) -> None:
        self._stopped.clear()
        self._client.stop()
        self._stopped.wait(_STOP_TIMEOUT)

    def _options(self) -> mqtt5.ClientOptions:
        socket = io.SocketOptions()
        socket.connect_timeout_ms = 3000
        connect = mqtt5.ConnectPacket(client_id=self.client_id, keep_alive_interval_sec=30)
        return mqtt5.ClientOptions(
            host_name=self._endpoint.host,
            port=self._endpoint.port,
            socket_options=socket,
            connect_options=connect,
            offline_queue_behavior=mqtt5.ClientOperationQueueBehaviorType.FAIL_ALL_ON_DISCONNECT,
            min_reconnect_delay_ms=250,
            max_reconnect_delay_ms=2000,
            min_connected_time_to_reset_reconnect_delay_ms=5000,
            ping_timeout_ms=5000,
            connack_timeout_ms=5000,
            ack_timeout_sec=ACK_TIMEOUT,
            on_publish_callback_fn=self._on_publish,
            on_lifecycle_event_connection_success_fn=self._on_connection,
            on_lifecycle_event_connection_failure_fn=self._on_failure,
            on_lifecycle_event_disconnection_fn=self._on_disconnection,
            on_lifecycle_event_stopped_fn=lambda _: self._stopped.set(),
        )

    def _watch(self) -> None:
        while not self._stopping.wait(_WATCH_PERIOD):
            waiting = self._suback is not None and not self._suback.done()
            is_silent = time.monotonic() - self._heard > PROBE_AFTER
            if self._unanswered.is_set():
                self._stop_client()
                self._unanswered.clear()
                self._client.start()
            elif self.status.connected and is_silent and not waiting:
                self._subscribe()

    def _set(self, status: LinkStatus) -> None:
        if self._stopping.is_set():
            return
        now = time.monotonic()
        if status != self.status or (status.problem and now - self._logged > _REPEAT_PROBLEM):
            self._logged = now
            (log.error if status.problem else log.info)("%s", status.text)
        self.status = status

    def _fail(self, what: str, connected: bool = False) -> None:
        self._set(LinkStatus(f"{self._endpoint} {what}", connected, problem=True))

    def _subscribe(self) -> None:
        self._heard = time.monotonic()
        if client := self._client:
            subscription = mqtt5.Subscription(self._topic, mqtt5.QoS.AT_MOST_ONCE)
            self._suback = suback = client.subscribe(mqtt5.SubscribePacket([subscription]))
            suback.add_done_callback(self._on_suback)

    def _on_connection(self, _: mqtt5.LifecycleConnectSuccessData) -> None:
        self._set(LinkStatus(f"connected to {self._endpoint}", connected=True))
        self._subscribe()

    def _on_suback(self, suback: Future[Any]) -> None:
        if error := suback.exception():
            # Any other error is a disconnection, which has a callback of its own.
            if "TIMEOUT" in getattr(error, "name", ""):
                self._fail("has stopped answering; reconnecting")
                self._unanswered.set()
            return
        (code,) = suback.result().reason_codes
        if code is not None and code < mqtt5.SubackReasonCode.UNSPECIFIED_ERROR:
            self._set(LinkStatus(f"subscribed to {self._topic} at {self._endpoint}", True, True))
        else:
            advice = self._broker.subscribe_advice
            self._fail(f"denied the subscription to {self._topic} ({_name(code)}); {advice}", True)

    def _on_publish(self, data: mqtt5.PublishReceivedData) -> None:
        packet = data.publish_packet
        payload = packet.payload or b""
        self._heard = time.monotonic()
        if packet.retain:
            if payload == self._retained:  # The broker resends it on every subscription.
                return
            self._retained = payload
        self._on_payload(payload, packet.retain)

    def _on_failure(self, data: mqtt5.LifecycleConnectFailureData) -> None:
        error = getattr(data.exception, "name", str(data.exception))
        if data.connack_packet is not None and data.connack_packet.reason_code:
            code, codes = data.connack_packet.reason_code, mqtt5.ConnectReasonCode
            if code in (codes.NOT_AUTHORIZED, codes.BAD_USERNAME_OR_PASSWORD):
                self._fail(self._broker.on_refusal(_name(code), during_handshake=False))
            else:
                self._fail(f"refused the connection ({_name(code)}); see the broker's log")
        elif "WEBSOCKET_UPGRADE" in error:
            self._fail(self._broker.on_refusal(error, during_handshake=True))
        elif not self._unanswered.is_set():
            other = f"cannot be reached ({error}); {_NETWORK_ADVICE}"
            self._fail(next((text for key, text in _FAILURES.items() if key in error), other))

    def _on_disconnection(self, data: mqtt5.LifecycleDisconnectData) -> None:
        if self._unanswered.is_set():
            return
        packet = data.disconnect_packet
        reason = _name(packet.reason_code) if packet else getattr(data.exception, "name", "closed")
        is_denied = packet and packet.reason_code == mqtt5.DisconnectReasonCode.NOT_AUTHORIZED
        advice = f"; {self._broker.subscribe_advice}" if is_denied else ""
        self._fail(f"disconnected ({reason}){advice}; reconnecting")
