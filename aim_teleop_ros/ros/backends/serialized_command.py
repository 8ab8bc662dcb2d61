"""A `JointState` that is serialized once and then updated in place.

Converting the joints' names for each message would take a third of the time to publish it.
"""

import math
import struct
from collections.abc import Sequence

from rclpy.serialization import serialize_message
from sensor_msgs.msg import JointState

_STAMP, _STAMP_AT = struct.Struct("=iI"), 4  # The stamp follows CDR's four-byte header.
_NO_VELOCITY_OR_EFFORT = struct.pack("=II", 0, 0)  # the lengths of two empty sequences


class SerializedCommand:
    def __init__(self, joints: Sequence[str]) -> None:
        marks = [math.pi] * len(joints)
        self._data = bytearray(serialize_message(JointState(name=list(joints), position=marks)))
        self._positions = struct.Struct(f"={len(joints)}d")
        self._positions_at = self._data.rindex(self._positions.pack(*marks))
        # `serialize_message` returns spare bytes after the message, which bag readers refuse.
        self._data[self._positions_at + self._positions.size :] = _NO_VELOCITY_OR_EFFORT

    def encode(self, sec: int, nanosec: int, positions: Sequence[float]) -> bytes:
        """Return the serialized message with that stamp and those positions."""
        _STAMP.pack_into(self._data, _STAMP_AT, sec, nanosec)
        self._positions.pack_into(self._data, self._positions_at, *positions)
        return bytes(self._data)
