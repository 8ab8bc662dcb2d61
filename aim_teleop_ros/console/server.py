"""The console's web server: static files, meshes, and one WebSocket for each open page."""

import asyncio
import contextlib
import math
import socket
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import msgspec
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.types import ASGIApp
from starlette.websockets import WebSocket, WebSocketDisconnect

from aim_teleop_ros.console import web
from aim_teleop_ros.console.cell import Cell, numbers
from aim_teleop_ros.console.guard import Guard
from aim_teleop_ros.console.mesh_table import MeshTable
from aim_teleop_ros.console.report import STALE, Reporter
from aim_teleop_ros.console.turns import PageControls

SEND_RATE, FRAME_RATE = 60.0, 25.0  # Hz
_LINGER = 2.0  # s of work after the last page has gone: for the release, a stop, or a reload


class Feed(Protocol):
    """The source of a `Cell`'s data. It puts no load on control while it is closed."""

    def open(self) -> None: ...

    def read(self, now: float) -> None: ...

    def close(self) -> None: ...


class Site(NamedTuple):
    """The access guard, the static files and the TLS certificate of one server."""

    guard: Callable[[ASGIApp], ASGIApp] = Guard
    packages: tuple[str, ...] = ()  # whose folders named static come before the console's own
    certificate: Path | None = None  # with its key, for TLS
    routes: tuple[BaseRoute, ...] = ()  # of further pages


class Console:
    """Serves the pages, and sends them the cell's state. With no `controls`, they can only watch."""

    def __init__(
        self, cell: Cell, feed: Feed, reporter: Reporter, controls: PageControls | None, site: Site
    ) -> None:
        self._cell, self._feed, self._reporter, self._controls = cell, feed, reporter, controls
        self._pages: dict[WebSocket, asyncio.Event] = {}  # set when there is a new frame for it
        self._watched = asyncio.Event()
        self._scene, self._twin_drawn = cell.drawing(), cell.twin
        self._frame: dict[str, Any] = {}
        self._meshes = MeshTable(shape for shapes in cell.bodies.values() for shape in shapes)
        routes = [
            WebSocketRoute("/live", self._serve_page),
            WebSocketRoute("/{other:path}", WebSocket.close),
            Route("/meshes/{name}", self._serve_mesh),
            Route("/cameras/{name}", self._serve_picture),
            *site.routes,
            *web.static_routes(site.packages),
        ]
        self._app, self._certificate = site.guard(Starlette(routes=routes)), site.certificate

    async def serve(self, listener: socket.socket) -> None:
        """Serve pages on `listener` until the process ends."""
        await asyncio.gather(web.serve(self._app, listener, self._certificate), self._work())

    async def _work(self) -> None:
        while True:
            await self._watched.wait()
            self._feed.open()
            seen = due = time.monotonic()
            drawn = -math.inf
            while (now := time.monotonic()) - seen < _LINGER or self._pages:
                seen = now if self._pages else seen
                if self._controls:
                    self._controls.step(now)
                if self._pages and now - drawn >= 0.8 / FRAME_RATE:
                    drawn = now
                    self._draw(now)
                rate = SEND_RATE if self._controls and self._controls.in_use else FRAME_RATE
                due = max(due + 1.0 / rate, now)  # Cycles that are missed are skipped.
                await asyncio.sleep(max(0.001, due - time.monotonic()))
            self._watched.clear()
            self._feed.close()

    def _draw(self, now: float) -> None:
        cell = self._cell
        self._feed.read(now)
        if cell.twin is not self._twin_drawn:
            self._scene, self._twin_drawn = cell.drawing(), cell.twin
        poses = cell.poses()
        drawn = {name: numbers(poses[name]) for name in self._scene["bodies"] if name in poses}
        self._frame = self._reporter.report(poses, now) | {"poses": drawn}
        for fresh in self._pages.values():
            fresh.set()

    def _serve_mesh(self, request: Request) -> Response:
        """Return a mesh. Starlette runs this in a thread, so that simplifying one cannot delay a stop."""
        packed = self._meshes.packed(request.path_params["name"])
        return Response(packed, 200 if packed else 404, media_type="application/octet-stream")

    async def _serve_picture(self, request: Request) -> Response:
        shot = self._cell.cameras.get(request.path_params["name"])
        if shot and time.monotonic() - shot.heard < STALE:
            return Response(shot.data, media_type="image/jpeg")
        return Response(None, 204)

    async def _serve_page(self, page: WebSocket) -> None:
        await page.accept()
        self._pages[page] = fresh = asyncio.Event()
        self._watched.set()
        showing = asyncio.create_task(self._show(page, fresh))
        try:
            while (message := await page.receive())["type"] == "websocket.receive":
                if self._controls:
                    self._controls.hear(page, message.get("text") or "", time.monotonic())
        finally:
            showing.cancel()
            del self._pages[page]
            if self._controls:
                self._controls.forget(page)

    async def _show(self, page: WebSocket, fresh: asyncio.Event) -> None:
        """Send `page` what has changed in each frame. A slow page skips frames, and never queues them."""
        shown: dict[str, Any] = {}
        told = -math.inf
        with contextlib.suppress(WebSocketDisconnect, RuntimeError):  # It has just been closed.
            while await fresh.wait():
                fresh.clear()
                frame = {"scene": self._scene, **self._frame, "locked": False}
                if self._controls:
                    frame = self._controls.shown_to(page, frame)
                news = {key: new for key, new in frame.items() if shown.get(key, ...) != new}
                if news or time.monotonic() - told > 0.5:  # so that it can tell a dead link
                    shown, told = frame, time.monotonic()
                    await page.send_text(msgspec.json.encode(news).decode())
