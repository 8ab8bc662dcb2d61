"""The server's end of openpi's websocket protocol, for a model."""

import contextlib
import hmac
from http import HTTPStatus

from websockets import ConnectionClosed, Request, Response
from websockets.frames import CloseCode
from websockets.sync.server import Server, ServerConnection, serve

from aim_teleop_ros.errors import TeleopError
from aim_teleop_ros.senders.policy.features import stored_form
from aim_teleop_ros.senders.policy.server import pack, unpack
from aim_teleop_ros.visuomotor.model import Model

_BESIDE_PICTURES = 1 << 24  # bytes of a request, which may hold cameras that the model does not use


def listening(model: Model, host: str, port: int, key: str = "") -> Server:
    """Return a server that has its port. It refuses web pages, and clients without any `key`."""

    def admit(client: ServerConnection, request: Request) -> Response | None:
        if request.path == "/healthz":
            return client.respond(HTTPStatus.OK, "OK\n")
        given = "".join(request.headers.get_all("Authorization")).encode(errors="replace")
        if key and not hmac.compare_digest(given, f"Api-Key {key}".encode(errors="replace")):
            return client.respond(HTTPStatus.UNAUTHORIZED, "set AIM_TELEOP_POLICY_KEY\n")
        return None

    def attend(client: ServerConnection) -> None:
        with contextlib.suppress(ConnectionClosed):
            client.send(pack(stored_form(model.features)))
            for request in client:
                try:
                    reply = pack(model.answer(unpack(request)))  # type: ignore[arg-type]
                except Exception as error:  # Decoding a client's bytes can raise anything.
                    client.send(f"the request is not valid: {error}")
                    client.close(CloseCode.INTERNAL_ERROR)
                    return
                client.send(reply)

    largest = _BESIDE_PICTURES + sum(3 * w * h for w, h in model.features.sizes.values())
    try:
        return serve(
            attend,
            host,
            port,
            process_request=admit,
            compression=None,
            max_size=largest,
            origins=[None],
        )
    except (OSError, OverflowError, TypeError) as error:
        raise TeleopError(
            f"cannot listen on {host}:{port} ({getattr(error, 'strerror', error)}); choose another "
            "--port or --bind"
        ) from None
