"""Admitting only paired devices to the headset's server. Other devices get the pairing form."""

import time

from starlette.requests import HTTPConnection, Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from aim_teleop_ros.console.guard import with_policy
from aim_teleop_ros.console.headset.pairing import Pairing, Throttled

_OPEN_TO_ALL = ("/pair.html", "/pair.js", "/headset.css", "/icon.svg")
_LONGEST_CODE = 64  # bytes


class Gate:
    def __init__(self, app: ASGIApp, pairing: Pairing, authority: bytes, port: int) -> None:
        self._app, self._pairing, self._authority = app, pairing, authority
        self._cookie = f"__Host-aim-teleop-{port}"  # A browser shares cookies between ports.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        asked, path = HTTPConnection(scope), scope["path"]
        is_paired = self._pairing.knows(asked.cookies.get(self._cookie, ""))
        is_own_page = asked.headers.get("origin") == f"https://{asked.headers.get('host')}"
        if scope["type"] == "websocket":
            if is_paired and is_own_page:
                await self._app(scope, receive, send)
            else:
                await send({"type": "websocket.close"})
            return
        answer = self._app
        if path == "/pair" and scope["method"] == "POST" and is_own_page:
            answer = await self._pair(Request(scope, receive))
        elif path == "/authority.crt":
            answer = Response(self._authority, media_type="application/x-x509-ca-cert")
        elif path == "/" and not is_paired:
            scope = {**scope, "path": "/pair.html"}
        elif not (is_paired or path in _OPEN_TO_ALL):
            answer = PlainTextResponse("This device is not paired; open / and give the code.", 403)
        await answer(scope, receive, with_policy(send))

    async def _pair(self, request: Request) -> Response:
        length = request.headers.get("content-length", "")
        if not (length.isdecimal() and int(length) <= _LONGEST_CODE):
            return PlainTextResponse("That is not a code; it has 8 digits.", 400)
        try:
            token = self._pairing.redeem((await request.body()).decode("latin-1"), time.monotonic())
        except Throttled as error:
            words = f"Too many wrong codes have been tried; wait {error.seconds} s."
            return PlainTextResponse(words, 429, {"retry-after": str(error.seconds)})
        if not token:
            words = "That code is wrong, or has been used. The launch prints the newest one last."
            return PlainTextResponse(words, 403)
        response = Response(status_code=204)
        response.set_cookie(self._cookie, token, secure=True, httponly=True, samesite="strict")
        return response
