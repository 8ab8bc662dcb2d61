"""Keeping other web sites away from the console. Loopback is not enough, since a browser can reach it."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, since `ssh -L` may change it. Another name may be one that DNS has rebound to loopback.
_LOCAL = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?", re.IGNORECASE)
EPISODES = "/episodes"  # the path of the one page that the console shows in a frame
_POLICY = {
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
}


def with_policy(send: Send, framers: str = "none") -> Send:
    """Wrap `send` to add headers that stop other sites from framing a page or loading its files."""
    sources = f"default-src 'self'; base-uri 'none'; frame-ancestors '{framers}'"

    async def sent(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message).update(_POLICY | {"content-security-policy": sources})
        await send(message)

    return sent


class Guard:
    """Serves only local host names, and takes a WebSocket or a change only from the server's own pages."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        only_reads = scope.get("method") in ("GET", "HEAD")
        if _LOCAL.fullmatch(host) and (only_reads or headers.get("origin") == f"http://{host}"):
            framers = "self" if scope["path"] == f"{EPISODES}/" else "none"
            await self._app(scope, receive, with_policy(send, framers))
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            refusal = "This server answers only its own pages, as localhost; from elsewhere, use ssh -L.\n"
            await PlainTextResponse(refusal, 403)(scope, receive, send)
