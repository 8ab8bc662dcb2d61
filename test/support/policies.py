"""A policy's server as openpi's is, on loopback, with an encoding that shares no code with the product."""

import contextlib
import threading

import msgpack
import numpy as np
from websockets.sync.server import serve


def _decoded(fields):
    if b"__ndarray__" in fields:
        return np.ndarray(fields[b"shape"], np.dtype(fields[b"dtype"]), fields[b"data"])
    return fields


def _encoded(numbers):
    array = np.asarray(numbers, np.float32)
    return {b"__ndarray__": True, b"data": array.tobytes(), b"dtype": "<f4", b"shape": array.shape}


def reply_with(actions, keypoints=None):
    looks = {"keypoints": {k: _encoded(v) for k, v in keypoints.items()}} if keypoints else {}
    took = {b"__npgeneric__": True, b"data": 1.5, b"dtype": "<f8"}
    return msgpack.packb(
        {"actions": _encoded(actions), "server_timing": {"infer_ms": took}, **looks}
    )


@contextlib.contextmanager
def policy_server(answer, **metadata):
    """Its address. `answer` turns an observation into a frame; with None, the server hangs up."""

    def attend(client):
        client.send(msgpack.packb(metadata))
        for request in client:
            assert isinstance(request, bytes)
            if (frame := answer(msgpack.unpackb(request, object_hook=_decoded))) is None:
                return
            client.send(frame)

    with serve(attend, "127.0.0.1", 0, compression=None, max_size=None) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}"


def creeping(column, step, rows=10, keypoints=None):
    """A policy that goes on changing one number of its state, by `step` in each row."""

    def answer(observation):
        actions = np.tile(observation["observation.state"], (rows, 1))
        actions[:, column] += step * np.arange(1, rows + 1)
        return reply_with(actions, keypoints)

    return answer
