"""What every page's server needs: a listening socket, the shared static files, and uvicorn."""

import contextlib
import errno
import importlib.util
import socket
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import uvicorn
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from aim_teleop_ros.errors import TeleopError


def listen(port: int, host: str = "127.0.0.1", argument: str = "console_port:=") -> socket.socket:
    """Return a listening socket. Raises `TeleopError`, which names the `argument` that sets the port."""
    listener = socket.socket()
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or a small reply waits 40 ms.
    try:
        listener.bind((host, port))
        listener.listen()
    except OSError as error:
        listener.close()
        is_taken = error.errno == errno.EADDRINUSE
        problem = "is in use" if is_taken else f"is refused ({error.strerror})"
        raise TeleopError(f"TCP port {port} {problem}; choose another with {argument}") from None
    return listener


def _three_js() -> Path:
    """Return the folder of NiceGUI's three.js, without importing NiceGUI, which takes seconds."""
    package = importlib.util.find_spec("nicegui")
    folder = Path(package.origin or "").parent / "elements/scene/dist" if package else None
    if folder is None or not (folder / "index.js").is_file():
        raise TeleopError("three.js is not found; run: pip install 'nicegui>=3,<5'")
    return folder


def static_routes(packages: Sequence[str] = ()) -> list[Mount]:
    """Return the routes to three.js, and to the folders named static in `packages` and in the console."""
    folders: list[Any] = [(each, "static") for each in (*packages, __package__)]
    return [
        Mount("/three", StaticFiles(directory=_three_js())),
        Mount("/", StaticFiles(packages=folders, html=True)),
    ]


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leave signals to the process's own handlers, which do not wait for pages to close."""
        yield


async def serve(app: ASGIApp, listener: socket.socket, certificate: Path | None = None) -> None:
    """Serve `app` until the process ends. With a `certificate` and its key, TLS is used."""
    config = uvicorn.Config(
        app,
        lifespan="off",
        log_level="error",
        proxy_headers=False,
        ssl_certfile=certificate,
        ws_max_size=4096,
        ws_per_message_deflate=False,
    )
    await _Server(config).serve([listener])
