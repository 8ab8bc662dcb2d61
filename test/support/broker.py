"""A real Mosquitto on loopback, and an arm that publishes to it."""

import getpass
import json
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

from support.certificates import loopback_certificate
from support.isolation import free_port
from support.programs import program
from support.waiting import wait_for

TOPIC = "dt/lerobot/arm-001/telemetry"
JOINTS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")


def telemetry(ticks=2048, timestamp=None, **joints):
    """A payload with every joint at `ticks`, but for `joints`, which replace whole entries."""
    servo = {"position": ticks, "velocity": 0, "load": 12, "temp": 31, "current": 120}
    stamp = {} if timestamp is None else {"timestamp": timestamp}
    message = {"device_id": "arm-001", **stamp, "joints": dict.fromkeys(JOINTS, servo) | joints}
    return json.dumps(message).encode()


def _packet(kind, body):
    length, encoded = len(body), bytearray()
    while length >= 128:
        length, low = divmod(length, 128)
        encoded.append(low | 128)
    return bytes([kind, *encoded, length]) + body


def _text(text):
    return len(text.encode()).to_bytes(2, "big") + text.encode()


class Broker:
    """`port` is plain, `websocket_port` is for a front, and `tls_port` wants `password` if given.

    The arm speaks MQTT 3.1.1 on a bare socket, so that it shares nothing with the product.
    """

    def __init__(self, password=None, deny_subscriptions=False):
        self._program = program("mosquitto")
        self.password, self.deny_subscriptions = password, deny_subscriptions
        self.port, self.websocket_port, self.tls_port = free_port(), free_port(), free_port()
        self.endpoint = f"127.0.0.1:{self.port}"
        self._folder = Path(tempfile.mkdtemp(prefix="mosquitto"))
        self.certificate, self.key = loopback_certificate(self._folder)
        self._process = self._arm = None

    def _configuration(self):
        open_to_all = ["allow_anonymous true"]
        if self.deny_subscriptions:  # An acl_file would grant the subscription and send nothing.
            rules = self._folder / "rules.json"
            access = {"publishClientSend": True, "publishClientReceive": True, "subscribe": False}
            rules.write_text(json.dumps({"defaultACLAccess": access}))
            plugin = next(Path("/usr/lib").glob("*/mosquitto_dynamic_security.so"))
            open_to_all += [f"plugin {plugin}", f"plugin_opt_config_file {rules}"]
        guarded = ["allow_anonymous true"]
        if self.password:
            passwords = self._folder / "passwords"
            command = ["mosquitto_passwd", "-c", "-b", passwords, "arm", self.password]
            subprocess.run(command, check=True)
            guarded = ["allow_anonymous false", f"password_file {passwords}"]
        return [
            f"user {getpass.getuser()}",
            "set_tcp_nodelay true",
            f"per_listener_settings {str(bool(self.password)).lower()}",
            *(f"listener {self.port} 127.0.0.1", *open_to_all),
            *(
                f"listener {self.websocket_port} 127.0.0.1",
                "protocol websockets",
                "socket_domain ipv4",
            ),
            *(f"listener {self.tls_port} 127.0.0.1", *guarded),
            *(f"certfile {self.certificate}", f"keyfile {self.key}"),
        ]

    @property
    def log(self):
        return (self._folder / "log").read_text()

    def start(self):
        path = self._folder / "mosquitto.conf"
        path.write_text("\n".join(self._configuration()) + "\n")
        with open(self._folder / "log", "w") as log:
            self._process = subprocess.Popen([self._program, "-c", path], stdout=log, stderr=log)
        wait_for(lambda: " running" in self.log or self._process.poll() is not None)
        assert self._process.poll() is None, self.log
        self._arm = socket.create_connection(("127.0.0.1", self.port), timeout=30)
        self._arm.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._arm.sendall(_packet(0x10, _text("MQTT") + b"\x04\x02\0\0" + _text("arm")))
        assert self._arm.recv(4) == b"\x20\x02\0\0"

    def stop(self):
        if self._arm:
            self._arm.close()
        self._process.send_signal(signal.SIGKILL)
        self._process.wait()

    def publish(self, payload, topic=TOPIC, retain=False):
        self._arm.sendall(_packet(0x30 | retain, _text(topic) + payload))

    def flush(self):
        """Return once the broker has dealt with all that was published."""
        self._arm.sendall(b"\xc0\0")
        assert self._arm.recv(2) == b"\xd0\0"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)
