"""What every storage format hands to the reader."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rosbags.typesys.store import Typestore

from aim_teleop_ros.bags.message_types import types_for


@dataclass(frozen=True)
class Channel:
    topic: str
    type: str
    serialization: str = "cdr"
    encoding: str = ""  # of the definition: "ros2msg", "ros2idl", or empty if there is none
    definition: str = ""

    @cached_property
    def types(self) -> Typestore | None:
        """None if its messages cannot be decoded."""
        cdr = self.serialization == "cdr"
        return types_for(self.type, self.encoding, self.definition) if cdr else None

    def decode(self, data: bytes) -> Any:
        """The message, or None if `data` is not one."""
        try:
            return self.types.deserialize_cdr(data, self.type) if self.types else None
        except Exception:  # Generated code runs on damaged bytes, and fails in many ways.
            return None


class Damage(Exception):
    """Why the rest of a storage file cannot be read. Completes the sentence "the file ..."."""


# The channel, the time of arrival in ns, the bytes, and the share of the file that has been read.
Records = Iterator[tuple[Channel, int, bytes, float]]
