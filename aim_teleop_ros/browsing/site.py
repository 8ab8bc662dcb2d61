"""The episode page's routes. Bags are read, drawn and exported by workers, and never by the server."""

import asyncio
import contextlib
import itertools
import math
import re
import signal
import time
from pathlib import Path
from typing import Any

import msgspec
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response, StreamingResponse
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.websockets import WebSocket

from aim_teleop_ros.browsing import requests
from aim_teleop_ros.browsing.listing import listing
from aim_teleop_ros.browsing.summaries import Summaries
from aim_teleop_ros.browsing.worker import Worker
from aim_teleop_ros.console import web
from aim_teleop_ros.console.guard import EPISODES, Guard
from aim_teleop_ros.episodes import editing
from aim_teleop_ros.episodes.collection import Collection
from aim_teleop_ros.errors import TeleopError, printable

_JSON, _BYTES = "application/json", "application/octet-stream"
_MOST_BYTES = 8 << 20  # in a request, which is enough to name 200,000 episodes
_LINGER = 10.0  # s for which episodes are still summarised after a page has last asked for the list


def _json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type=_JSON)


def _refusal(_: Request, error: Exception) -> Response:
    return _json({"error": printable(str(error))}, 409)


class EpisodePage:
    """Serves the collection in `folder`, which need not exist yet. It costs nothing until it is opened."""

    def __init__(self, folder: str | Path) -> None:
        self._folder = Path(folder).expanduser().resolve()
        self._collection: Collection | None = None
        self._player, self._reader, self._exporter = Worker(5), Worker(15), Worker(10)
        self._sweep: asyncio.Task[None] | None = None
        self._swept = ""  # the revision of the collection whose episodes all have summaries
        self._sweep_steps = 0  # It rises whenever summarising has changed what the list shows.
        self._sweep_error = ""
        self._visible: list[int] = []
        self._asked = -math.inf
        self._export: dict[str, Any] = {}  # the state of the latest export
        self._exporting: asyncio.Task[None] | None = None
        routes = [
            Route("/list", self._list),
            Route("/change", self._change, methods=["POST"]),
            Route("/export", self._export_state),
            Route("/scene", self._scene),
            Route("/regions", self._regions),
            Route("/meshes/{name}", self._mesh),
            Route("/{number:int}/{key}/thumbnail", self._thumbnail),
            Route("/{number:int}/{key}/timeline", self._timeline),
            Route("/{number:int}/{key}/{index:int}", self._frame),
            Mount("/", StaticFiles(packages=[(__package__, "static")], html=True)),
        ]
        app = Starlette(routes=routes, exception_handlers={TeleopError: _refusal})
        self.route = Mount(EPISODES, app)

    def close(self) -> None:
        for worker in (self._player, self._reader, self._exporter):
            worker.close()

    def collection(self) -> Collection:
        self._collection = self._collection or Collection(self._folder, keeps_notes=False)
        return self._collection

    async def _call(self, worker: Worker, function: str, *arguments: Any) -> Any:
        """Call a function of this package in `worker`, with the folder as its first argument."""
        self.collection()
        return await worker.call(f"{__package__}.{function}", self._folder, *arguments)

    async def _list(self, request: Request) -> Response:
        """Return the list, or nothing if it is as it was at the revision `since`."""
        collection, query = self.collection(), request.query_params
        on_disk = await asyncio.to_thread(collection.revision)
        self._asked = time.monotonic()
        self._visible = list(map(int, re.findall(r"[0-9]{1,9}", query.get("visible", ""))))
        afterwards = BackgroundTask(self._start_summarising, on_disk)  # The list comes first.
        if (revision := f"{on_disk}-{self._sweep_steps}") == query.get("since"):
            return Response(None, 204, background=afterwards)
        pieces = listing(collection, revision, self._sweep_error)
        first = await asyncio.to_thread(next, pieces)
        body = itertools.chain([first], pieces)
        return StreamingResponse(body, media_type=_JSON, background=afterwards)

    async def _start_summarising(self, revision: str) -> None:
        if self._swept != revision and (self._sweep is None or self._sweep.done()):
            self._sweep = asyncio.create_task(self._summarise(revision))

    async def _summarise(self, revision: str) -> None:
        start: int | None = 0
        while start is not None and time.monotonic() - self._asked < _LINGER:
            try:
                start, made = await self._call(
                    self._reader, "summarising:summarise_some", self._visible, start
                )
            except TeleopError as error:
                self._sweep_error = f"There are no figures: {error}"
                self._sweep_steps += 1
                await asyncio.sleep(_LINGER)  # The next request for the list then tries again.
                return
            self._sweep_steps, self._sweep_error = self._sweep_steps + made, ""
        self._swept = revision if start is None else ""

    async def _change(self, request: Request) -> Response:
        if int(request.headers.get("content-length", _MOST_BYTES + 1)) > _MOST_BYTES:
            return _json(
                {"error": f"a request must state a length of at most {_MOST_BYTES >> 20} MiB"}, 413
            )
        try:
            asked = requests.decode(await request.body())
        except ValueError as error:
            return _json({"error": printable(f"the request is not valid: {error}")}, 400)
        collection, numbers, run = self.collection(), asked.numbers, asyncio.to_thread
        match asked:
            case requests.Drop():
                await run(editing.set_dropped, collection, numbers, asked.dropped)
            case requests.Relabel():
                await run(editing.label, collection, numbers, asked.task, asked.result)
            case requests.Tag():
                await run(editing.tag, collection, numbers, asked.tags, asked.remove)
            case requests.Purge():
                await run(editing.purge, collection, numbers)
            case requests.Trim(start=None, end=None):
                await run(editing.trim, collection, dict.fromkeys(numbers))
            case requests.Trim(start=start, end=end):
                trims = {
                    n: await self._call(self._player, "playing:trim", n, start, end)
                    for n in numbers
                }
                await run(editing.trim, collection, trims)
            case requests.Tighten():
                trims = await self._call(self._reader, "summarising:idle_trims", numbers)
                await run(editing.trim, collection, trims)
            case requests.Export():
                if self._export.get("running"):
                    raise TeleopError("an export is running; wait for it to end")
                self._export = {"running": True}
                self._exporting = asyncio.create_task(self._run_export(asked))
        return Response(None, 204)

    async def _run_export(self, asked: requests.Export) -> None:
        try:
            self._export = {
                "lines": await self._call(self._exporter, "exporting:export_shown", asked)
            }
        except TeleopError as error:
            self._export = {"error": printable(str(error))}
        self._exporter.end()

    async def _export_state(self, _: Request) -> Response:
        return _json(self._export | {"progress": self._exporter.progress})

    async def _scene(self, _: Request) -> Response:
        return Response(await self._call(self._player, "playing:scene"), media_type=_JSON)

    async def _regions(self, _: Request) -> Response:
        return Response(await self._call(self._reader, "coverage:regions"), media_type=_JSON)

    async def _mesh(self, request: Request) -> Response:
        packed = await self._call(self._player, "playing:mesh", request.path_params["name"])
        return Response(packed, 200 if packed else 404, media_type=_BYTES)

    def _thumbnail(self, request: Request) -> Response:
        picture = Summaries(self._folder).read(request.path_params["number"], "jpg")
        return Response(picture, 200 if picture else 404, media_type="image/jpeg")

    async def _timeline(self, request: Request) -> Response:
        described = await self._call(
            self._player, "playing:timeline", *request.path_params.values()
        )
        return Response(described, media_type=_JSON)

    async def _frame(self, request: Request) -> Response:
        parts = await self._call(self._player, "playing:frame", *request.path_params.values())
        sizes = {"x-sizes": " ".join(str(len(each)) for each in parts)}
        return Response(b"".join(parts), headers=sizes, media_type=_BYTES)

    async def warm_up(self) -> None:
        """Start the worker that plays episodes, which takes longer than a browser takes to open."""
        with contextlib.suppress(TeleopError):  # The page is told when it asks.
            await self._call(self._player, "playing:scene")


def browse(folder: str, port: int) -> None:
    """Serve the page on loopback until the process is interrupted."""
    if not 0 < port < 65536:
        raise TeleopError(f"--port is {port}; expected 1 to 65535")
    with contextlib.closing(EpisodePage(folder)) as page:
        next(listing(page.collection(), ""))  # A damaged collection is refused here, in one line.
        routes = [
            WebSocketRoute("/{any:path}", WebSocket.close),
            Route("/", RedirectResponse(f"{EPISODES}/")),
            page.route,
            *web.static_routes(),
        ]
        listener = web.listen(port, argument="--port")
        print(printable(f"the episodes of {folder} are at http://localhost:{port}"), flush=True)

        async def serve() -> None:
            await asyncio.gather(
                web.serve(Guard(Starlette(routes=routes)), listener), page.warm_up()
            )

        # Ctrl-C ends the process at once, and the workers with it. Any edit is whole or absent.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        asyncio.run(serve())
