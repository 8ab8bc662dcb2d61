"""Keeping other web sites away from the console. Loopback is not enough, since a browser can reach it."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, since `ssh -L` may change it. Another name may be one that DNS has rebound to loopback.
_LOCAL = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?", re.IGNORECASE)
_POLICY = {
    "content-security-policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
}


def with_policy(send: Send) -> Send:
    """Wrap `send` to add headers that stop other sites from framing a page or loading its files."""

    async def sent(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message).update(_POLICY)
        await send(message)

    return sent


class Guard:
    """Serves only local host names, and takes a WebSocket only from the console's own page."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if scope["type"] == "websocket":
            if _LOCAL.fullmatch(host) and headers.get("origin") == f"http://{host}":
                await self._app(scope, receive, send)
            else:
                await send({"type": "websocket.close"})
        elif _LOCAL.fullmatch(host):
            await self._app(scope, receive, with_policy(send))
        else:
            refusal = "The console answers only as localhost; from elsewhere, use ssh -L.\n"
            await PlainTextResponse(refusal, 403)(scope, receive, send)
