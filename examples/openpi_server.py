"""The server's end of openpi's websocket protocol, on loopback. It needs numpy, msgpack and websockets."""

import threading
import traceback

import msgpack
import numpy as np
from websockets.sync.server import serve


def _packed(array):
    fields = {b"data": array.tobytes(), b"dtype": array.dtype.str, b"shape": array.shape}
    return {b"__ndarray__": True, **fields}


def _unpacked(fields):
    if b"__ndarray__" not in fields:
        return fields
    return np.frombuffer(fields[b"data"], fields[b"dtype"]).reshape(fields[b"shape"]).copy()


def serve_for_ever(act, metadata, port):
    """Serve `act`, which turns one observation into rows of actions. Calls to it never overlap."""
    turn = threading.Lock()

    def attend(client):
        client.send(msgpack.packb(metadata))
        for request in client:
            try:
                with turn:
                    actions = act(msgpack.unpackb(request, object_hook=_unpacked))
            except Exception:
                client.send(traceback.format_exc())
                raise
            client.send(msgpack.packb({"actions": actions}, default=_packed))

    with serve(
        attend, "127.0.0.1", port, compression=None, max_size=None, origins=[None]
    ) as server:
        print(f"serving at ws://127.0.0.1:{server.socket.getsockname()[1]}", flush=True)
        server.serve_forever()
