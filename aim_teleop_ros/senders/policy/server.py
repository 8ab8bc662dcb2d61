"""A server that speaks openpi's websocket protocol: its metadata first, then one reply to each request."""

import contextlib
import os
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Annotated, Any, Self, TypeVar

import msgpack
import msgspec
import numpy as np

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.senders.policy.vectors import Kind

T = TypeVar("T")
PATIENCE = 10.0  # s for any answer
_LARGEST = 1 << 22  # bytes of a reply
_Name = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z](_?[A-Za-z0-9]){0,63}_?\Z")]
_Names = Annotated[tuple[_Name, ...], msgspec.Meta(max_length=50)]


class Wants(msgspec.Struct, frozen=True):
    """What a server's metadata may say. It needs none of it, and may say more."""

    action: Kind = "joints"
    fps: Annotated[float, msgspec.Meta(ge=1, le=200)] = 20.0
    actions_to_run: Annotated[int, msgspec.Meta(ge=1)] | None = (
        None  # by default, half of each reply
    )
    cameras: _Names = ()
    parts: _Names = ()


def _pack_array(value: Any) -> Any:
    fields = {"data": value.tobytes(), "dtype": value.dtype.str, "shape": value.shape}
    return {b"__ndarray__": True, **{key.encode(): each for key, each in fields.items()}}


def _unpack_array(fields: dict[Any, Any]) -> Any:
    if b"__ndarray__" in fields:
        return np.frombuffer(fields[b"data"], fields[b"dtype"]).reshape(fields[b"shape"])
    return fields[b"data"] if b"__npgeneric__" in fields else fields


def pack(message: Mapping[str, Any]) -> bytes:
    return bytes(msgpack.packb(message, default=_pack_array))


def unpack(data: bytes) -> Any:
    return msgpack.unpackb(data, object_hook=_unpack_array)


def is_url(text: str) -> bool:
    return text.startswith(("ws://", "wss://"))


class Server:
    """Unless it `blocks`, each call works on a thread. A future's only error is a `TeleopError`."""

    def __init__(self, url: str, blocks: bool = False) -> None:
        if not is_url(url):
            raise TeleopError(f"{url} is no policy's address; expected ws://HOST:PORT")
        self._url, self._blocks = url, blocks
        self._socket: Any = None
        self._open = contextlib.ExitStack()
        self._is_closed = self.has_failed = False

    def connect(self) -> "Future[Wants]":
        def work() -> Wants:
            from websockets.sync.client import connect

            key = os.environ.get("AIM_TELEOP_POLICY_KEY")
            headers = {"Authorization": f"Api-Key {key}"} if key else None
            opening = connect(
                self._url,
                additional_headers=headers,
                compression=None,
                max_size=_LARGEST,
                open_timeout=PATIENCE,
                ping_interval=None,  # A server that is thinking may not answer one.
                proxy=None,
            )
            self._socket = self._open.enter_context(opening)
            if self._is_closed:
                self._open.close()
            return msgspec.convert(self._receive(), Wants)

        return self._started(work)

    def ask(self, observation: Mapping[str, Any]) -> "Future[np.ndarray]":
        """For the actions, a row for each step."""

        def work() -> np.ndarray:
            self._socket.send(pack(observation))
            reply = self._receive()
            if not isinstance(reply, dict) or "actions" not in reply:
                raise ValueError("its reply has no actions")
            return np.atleast_2d(np.asarray(reply["actions"], float))

        return self._started(work)

    def _receive(self) -> Any:
        if isinstance(data := self._socket.recv(None if self._blocks else PATIENCE), str):
            raise ValueError(f"it says {data.strip().rpartition(chr(10))[2][:200]!r}")
        return unpack(data)

    def _started(self, work: Callable[[], T]) -> "Future[T]":
        future: Future[T] = Future()

        def run() -> None:
            try:
                future.set_result(work())
            except Exception as error:  # whatever a stranger's bytes make a decoder raise
                self.has_failed = True
                why = f"no answer in {PATIENCE:g} s" if isinstance(error, TimeoutError) else error
                problem = f"the policy at {self._url} has failed ({why}); see to its server"
                future.set_exception(TeleopError(problem))

        run() if self._blocks else threading.Thread(target=run, daemon=True).start()
        return future

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._is_closed = True
        if self._socket:  # A server that hangs would hold up the close, and a stop with it.
            threading.Thread(target=self._open.close, daemon=True).start()
