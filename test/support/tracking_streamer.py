"""A stand-in for the Vision Pro's Tracking Streamer app: real gRPC, with the bytes packed by hand."""

import struct
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
from scipy.spatial.transform import Rotation


def _nested(number, body):
    length, prefix = len(body), b""
    while length > 127:
        prefix, length = prefix + bytes([length & 127 | 128]), length >> 7
    return bytes([number << 3 | 2]) + prefix + bytes([length]) + body


_TAGS = [bytes([n << 3 | 5]) if n < 16 else b"\x85\x01" for n in range(1, 17)]


def _matrix(values):
    return b"".join(t + struct.pack("<f", v) for t, v in zip(_TAGS, values.flat, strict=True) if v)


def _at(x, y, z):
    result = np.eye(4)
    result[:3, 3] = x, y, z
    return result


def head_of(request):
    """The 4 x 4 `Head` of a request that holds nothing else."""
    assert request[:2] == bytes([3 << 3 | 2, len(request) - 2])
    head = np.zeros(16)
    for at in range(2, len(request), 5):
        head[_TAGS.index(request[at : at + 1])] = struct.unpack_from("<f", request, at + 1)[0]
    return head.reshape(4, 4)


_KNUCKLE = _nested(1, _matrix(_at(0.05, 0.0, 0.01)))


class Wearer:
    """In the headset's room, y is up. Facing 0 is along its -z, and a positive angle is to the left."""

    def __init__(self, facing=0.0):
        self.facing = facing  # degrees, like the next two
        self.tilt, self.nod = 0.0, 30.0  # toward the right shoulder; downward
        # Metres forward, leftward and up; and rotation vectors about those axes, in degrees.
        self.wrists = {"L": np.array([0.4, 0.2, 1.1]), "R": np.array([0.4, -0.2, 1.1])}
        self.turns = {"L": np.zeros(3), "R": np.zeros(3)}
        self.pinch = {"L": 0.09, "R": 0.09}
        self.lost = {}  # by arm: "frozen" or "identity"
        self._last, self._count = {}, 0

    def _wrist(self, arm):
        if arm in self.lost:
            return self._last[arm] if self.lost[arm] == "frozen" else np.eye(4)
        body = Rotation.from_euler("y", self.facing, degrees=True).as_matrix()
        axes = body @ np.array([[0, -1, 0], [0, 0, 1], [-1, 0, 0]])
        tremble = 1e-6 * (self._count // 2 % 97)  # Every sample comes twice.
        wrist = _at(*(axes @ self.wrists[arm] + tremble))
        turn = Rotation.from_rotvec(axes @ self.turns[arm], degrees=True)
        wrist[:3, :3] = (turn * Rotation.from_rotvec([0.3, -1.1, 0.7])).as_matrix()
        self._last[arm] = wrist
        return wrist

    def _hand(self, arm):
        joints = [_KNUCKLE] * 27
        joints[4] = _nested(1, _matrix(_at(0.1, 0.0, 0.02)))
        joints[9] = _nested(1, _matrix(_at(0.1, self.pinch[arm], 0.02)))
        return _nested(1, _matrix(self._wrist(arm))) + _nested(2, b"".join(joints))

    def update(self):
        """The bytes of the next HandUpdate."""
        self._count += 1
        head, angles = _at(0.0, 1.6, 0.0), (self.facing, -self.nod, -self.tilt)
        head[:3, :3] = Rotation.from_euler("YXZ", angles, degrees=True).as_matrix()
        return _nested(1, self._hand("L")) + _nested(2, self._hand("R")) + _nested(3, _matrix(head))


NOT_TRACKING = _nested(3, _matrix(np.diag([777.0, 1.0, 1.0, 1.0])))


class TrackingStreamer:
    def __init__(self, wearer, port):
        self._wearer, self.requests, self.sent = wearer, [], 0
        method = grpc.unary_stream_rpc_method_handler(self._stream)
        service = "handtracking.HandTrackingService"
        handler = grpc.method_handlers_generic_handler(service, {"StreamHandUpdates": method})
        self._server = grpc.server(ThreadPoolExecutor(2), [handler])
        self._server.add_insecure_port(f"127.0.0.1:{port}")

    def _stream(self, request, context):
        self.requests.append(head := head_of(request))
        yield NOT_TRACKING
        while context.is_active():
            current = head[0, 0] == 888 and head[3, 0] >= 20500
            yield self._wearer.update() if current else b""
            self.sent += 1
            time.sleep(0.008 if current else 0.5)

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop(0).wait()
