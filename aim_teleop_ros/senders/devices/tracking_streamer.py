"""A client for the Tracking Streamer app on an Apple Vision Pro. Poses come out with z up."""

import contextlib
import math
import socket
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.geometry import Pose, quaternion, vector

PORT = 12345
_METHOD = "/handtracking.HandTrackingService/StreamHandUpdates"
_HELLO, _NOT_TRACKING = 888.0, 777.0  # in Head.m00
_CLIENT_VERSION = 25000.0  # The app sends only empty updates to versions below 20500.
_THUMB_TIP, _INDEX_TIP = 4, 9
_RETRY = 1.0  # s
_Z_UP_FROM_Y_UP = Pose(wxyz=quaternion.about(vector.X, math.pi / 2))
_CELLS = [f"m{row}{column}" for row in range(4) for column in range(4)]
_MESSAGES = {
    "Matrix4x4": dict.fromkeys(_CELLS, ""),
    "Skeleton": {"jointMatrices": "Matrix4x4"},
    "Hand": {"wristMatrix": "Matrix4x4", "skeleton": "Skeleton"},
    "HandUpdate": {"left_hand": "Hand", "right_hand": "Hand", "Head": "Matrix4x4"},
}


class Sighting(NamedTuple):
    wrist: Pose | None  # None if the app gave no true pose
    pinch: float | None  # m from the thumb's tip to the index finger's


class Update(NamedTuple):
    head: Pose  # Its x is the wearer's right, and its -z where they look.
    hands: dict[str, Sighting]  # "L" and "R"


def _update_class() -> Any:
    """Build the protobuf message class at run time, since generated code is tied to one version."""
    file = descriptor_pb2.FileDescriptorProto(name="hands", package="handtracking", syntax="proto3")
    kinds = descriptor_pb2.FieldDescriptorProto
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, (field, kind) in enumerate(fields.items(), start=1):
            message.field.add(
                name=field,
                number=number,
                type=kinds.TYPE_MESSAGE if kind else kinds.TYPE_FLOAT,
                type_name=f".handtracking.{kind}" if kind else None,
                label=kinds.LABEL_REPEATED if name == "Skeleton" else kinds.LABEL_OPTIONAL,
            )
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("handtracking.HandUpdate"))


_HandUpdate = _update_class()


def _pose(matrix: Any) -> Pose | None:
    """Return the pose in `matrix` with z up, or None if it is not a rigid transform."""
    cells = [getattr(matrix, cell) for cell in _CELLS[:12]]
    x, y, z = ((cells[at], cells[at + 1], cells[at + 2]) for at in (0, 4, 8))
    p = (cells[3], cells[7], cells[11])
    if not (abs(vector.dot(vector.cross(x, y), z) - 1.0) < 0.05 and vector.norm(p) < 1e3):
        return None
    return _Z_UP_FROM_Y_UP @ Pose(p, quaternion.from_matrix((x, y, z)))


def _sighting(hand: Any) -> Sighting:
    wrist, joints = _pose(hand.wristMatrix), hand.skeleton.jointMatrices
    if wrist and vector.norm(wrist.p) < 1e-6:  # A lost hand is put at the origin.
        wrist = None
    if len(joints) <= _INDEX_TIP:
        return Sighting(wrist, None)
    thumb, index = ((j.m03, j.m13, j.m23) for j in (joints[_THUMB_TIP], joints[_INDEX_TIP]))
    pinch = math.dist(thumb, index)
    return Sighting(wrist, pinch if pinch < 0.5 and (any(thumb) or any(index)) else None)


def decode(data: bytes) -> Update | None:
    """Return the update in `data`, or None if the reply is not tracking data."""
    message = _HandUpdate.FromString(data)
    if abs(message.Head.m00 - _NOT_TRACKING) < 0.5 or not (head := _pose(message.Head)):
        return None
    return Update(head, {"L": _sighting(message.left_hand), "R": _sighting(message.right_hand)})


class Headset:
    """Keeps a connection open inside its `with` block, and calls `on_update` from its own thread."""

    def __init__(self, address: str, on_update: Callable[[Update, float], object]) -> None:
        host, _, port = address.strip().partition(":")
        if not host or (port and not (port.isdecimal() and 0 < int(port) < 65536)):
            raise TeleopError(
                f"the headset's address is {address!r}; expected the one that the app shows, "
                "such as 192.0.2.7"
            )
        self._host, self._port, self._on_update = host, int(port or PORT), on_update
        self.address = f"{host}:{self._port}"
        self.problem = f"Connecting to the headset at {self.address}"
        self._done = threading.Event()
        self._channel: Any = None
        self._thread = threading.Thread(target=self._run, daemon=True)

    def _stream(self) -> None:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as route:
            route.connect((self._host, self._port))  # This sends nothing.
            ours, theirs = route.getsockname()[0], route.getpeername()[0]
        request = _HandUpdate()
        head = request.Head
        head.m00, head.m30 = _HELLO, _CLIENT_VERSION
        head.m01, head.m02, head.m03, head.m10 = map(float, ours.split("."))
        options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        with grpc.insecure_channel(f"ipv4:{theirs}:{self._port}", options) as self._channel:
            if self._done.is_set():
                return
            for data in self._channel.unary_stream(_METHOD)(request.SerializeToString()):
                self.problem = "The headset answers, but sends no tracking; press Start in the app"
                with contextlib.suppress(DecodeError):
                    if update := decode(data):
                        self._on_update(update, time.monotonic())

    def reconnect(self) -> None:
        """Drop the connection, which never ends by itself if the headset has left the network."""
        if self._channel:
            self._channel.close()

    def _run(self) -> None:
        while not self._done.is_set():
            with contextlib.suppress(grpc.RpcError, OSError, ValueError):  # the last: it was closed
                self._stream()
            self.problem = f"No headset at {self.address}; is Tracking Streamer on? Still trying"
            self._done.wait(_RETRY)

    def __enter__(self) -> "Headset":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self.reconnect()
        self._thread.join(1.0)
