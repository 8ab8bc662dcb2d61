"""Connects to any MQTT5 broker over TCP, with optional TLS and a password."""

from awscrt import mqtt5

from aim_teleop_ros import files
from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.twin.settings import Endpoint, Settings, parse_endpoint
from aim_teleop_ros.twin.tls import tls_context, trusted_certificates

_PORT, _TLS_PORT = 1883, 8883


class PlainBroker:
    subscribe_advice = "let this user read that topic in the broker's access list"
    silence_advice = "that the broker's access list lets this user read the topic"

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._password: str | None = None
        asked = settings.tls == "true" or (settings.tls == "auto" and bool(settings.ca_file))
        default_port = _TLS_PORT if asked else _PORT
        self._endpoint = parse_endpoint(settings.endpoint or "localhost", default_port)
        self._tls = asked or (settings.tls == "auto" and self._endpoint.port == _TLS_PORT)
        self._certificates = trusted_certificates(settings.ca_file) if self._tls else None

    def check_credentials(self) -> str:
        username, path = self._settings.username, self._settings.password_file
        if path and not username:
            raise TeleopError("password_file is given without a user; set username too")
        if path:
            self._password = files.read_secret(path)
            if not self._password:
                raise TeleopError(f"{path}: is empty; expected the password, on one line")
        return f"user {username}" if username else "none given"

    def find_endpoint(self) -> Endpoint:
        return self._endpoint

    def new_client(self, options: mqtt5.ClientOptions) -> mqtt5.Client:
        options.connect_options.username = self._settings.username or None
        options.connect_options.password = self._password
        options.tls_ctx = tls_context(self._certificates) if self._tls else None
        # Otherwise the SDK appends its version to the user name. Older SDKs ignore this option.
        options.disable_metrics = True
        return mqtt5.Client(options)

    def on_refusal(self, reason: str, during_handshake: bool) -> str:
        return f"refused the connection ({reason}); check username and password_file"
