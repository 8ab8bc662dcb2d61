"""The client's end of openpi's websocket protocol: metadata first, then one reply to each request."""

import contextlib
import os
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any, TypeVar

import msgpack
import numpy as np

from aim_teleop_ros.errors import TeleopError, printable
from aim_teleop_ros.senders.policy.features import PolicyError, Stated, in_metadata

T = TypeVar("T")
_LARGEST = 1 << 22  # bytes of a reply
_MOST_KEYPOINTS = 256  # for each camera


def _pack_array(value: Any) -> Any:
    data, dtype = value.tobytes(), value.dtype.str
    return {b"__ndarray__": True, b"data": data, b"dtype": dtype, b"shape": value.shape}


def _unpack_array(fields: dict[Any, Any]) -> Any:
    if b"__ndarray__" in fields:
        return np.frombuffer(fields[b"data"], fields[b"dtype"]).reshape(fields[b"shape"])
    return fields[b"data"] if b"__npgeneric__" in fields else fields


def pack(message: Mapping[str, Any]) -> bytes:
    return bytes(msgpack.packb(message, default=_pack_array))


def unpack(data: bytes) -> Any:
    return msgpack.unpackb(data, object_hook=_unpack_array)


def check_address(url: str) -> None:
    if not url.startswith(("ws://", "wss://")):
        raise TeleopError(f"{url} is not a policy's address; expected ws://HOST:PORT")


def _keypoints(stated: object) -> dict[str, list[list[float]]]:
    """Return a reply's visible keypoints. Another server may use that key otherwise, which is no fault."""
    found = {}
    for camera, rows in stated.items() if isinstance(stated, dict) else ():
        if isinstance(rows, np.ndarray) and rows.dtype.kind == "f" and rows.shape[1:] == (3,):
            visible = rows[((rows > 0) & (rows <= 1)).all(axis=1)][:_MOST_KEYPOINTS]
            found[str(camera)] = visible.astype(float).round(3).tolist()
    return found


class Server(contextlib.AbstractContextManager["Server"]):
    """A connection to a policy's server.

    Each call works on a thread, and its future's only error is a `PolicyError`. The caller limits
    how long it waits for a future, because a frozen server can block a send as well as a receive.

    Attributes:
        keypoints: What the policy last looked at, if it says. Each camera has rows of x and y, as
            shares of its picture, and a confidence from 0 to 1.
    """

    def __init__(self, url: str) -> None:
        self._url = url
        self._socket: Any = None
        self._opened = contextlib.ExitStack()
        self._is_closed = False
        self.keypoints: dict[str, list[list[float]]] = {}

    def connect(self, seconds: float) -> "Future[Stated]":
        """Open the connection within `seconds`. The future's result is the server's features."""
        return self._started(lambda: self._open(seconds))

    def ask(self, observation: Mapping[str, Any]) -> "Future[np.ndarray]":
        """Send `observation`. The future's result is the actions, with one row for each step."""

        def work() -> np.ndarray:
            reply = self._exchange(observation)
            if not isinstance(reply, dict) or "actions" not in reply:
                raise ValueError("its reply has no actions")
            self.keypoints = _keypoints(reply.get("keypoints"))
            return np.atleast_2d(np.asarray(reply["actions"], float))

        return self._started(work)

    def _open(self, seconds: float) -> Stated:
        from websockets.sync.client import connect

        key = os.environ.get("AIM_TELEOP_POLICY_KEY")
        headers = {"Authorization": f"Api-Key {key}"} if key else None
        opening = connect(
            self._url,
            additional_headers=headers,
            compression=None,
            max_size=_LARGEST,
            open_timeout=seconds + 1,
            ping_interval=None,  # A server that is thinking may not answer one.
            proxy=None,
        )
        self._socket = self._opened.enter_context(opening)
        if self._is_closed:
            self._opened.close()
        return in_metadata(self._receive())

    def _exchange(self, observation: Mapping[str, Any]) -> Any:
        self._socket.send(pack(observation))
        return self._receive()

    def silence(self, seconds: float, can_be_set: bool) -> PolicyError:
        """Return the error for a wait that has run out. `can_be_set` tells whether the user set it."""
        cure = ", or raise --policy-wait (in a launch, policy_wait:=)" * can_be_set
        return self._failure(f"no answer in {seconds:g} s", cure)

    def _failure(self, why: object, cure: str = "") -> PolicyError:
        return PolicyError(
            f"the policy at {self._url} has failed ({printable(str(why))}); check its server{cure}"
        )

    def _receive(self) -> Any:
        if isinstance(data := self._socket.recv(), str):
            # A server sends text only to report its own exception, often over a missing key.
            cure = ", and that its keys are in the features' request"
            raise self._failure(f"it says {data.strip().rpartition(chr(10))[2][:200]!r}", cure)
        return unpack(data)

    def _started(self, work: Callable[[], T]) -> "Future[T]":
        future: Future[T] = Future()

        def run() -> None:
            try:
                future.set_result(work())
            except Exception as error:  # Decoding an unknown server's bytes can raise anything.
                is_explained = isinstance(error, PolicyError)
                future.set_exception(error if is_explained else self._failure(error))

        threading.Thread(target=run, daemon=True).start()
        return future

    def __exit__(self, *_: object) -> None:
        self._is_closed = True
        if self._socket:  # A server that hangs would hold up the close, and a stop with it.
            threading.Thread(target=self._opened.close, daemon=True).start()
