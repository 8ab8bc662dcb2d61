"""What every storage format hands to the reader."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rosbags.typesys.store import Typestore

from aim_teleop_ros.bags import migration
from aim_teleop_ros.bags.message_types import known_types, types_for


@dataclass(frozen=True)
class Channel:
    """One topic of a bag, with the definition of its type that the bag carries."""

    topic: str
    type: str
    serialization: str = "cdr"
    encoding: str = ""  # of the definition: "ros2msg", "ros2idl", or empty if there is none
    definition: str = ""
    offered_qos: str = ""  # as rosbag2 stores it, in YAML

    @cached_property
    def types(self) -> Typestore | None:
        """The types with which its messages were recorded, or None if they cannot be decoded."""
        cdr = self.serialization == "cdr"
        found = types_for(self.type, self.encoding, self.definition) if cdr else None
        return found or (
            migration.types_of_0_1_0() if self.type == migration.TICK_CONTEXT else None
        )

    @cached_property
    def _readers(self) -> list[tuple[Typestore, bool]]:
        """Each set of types that may decode its messages, with whether the result is outdated."""
        stores = [self.types] if self.types else []
        if self.types is known_types() and self.type.startswith(migration.OURS):
            stores.append(migration.types_of_0_1_0())  # The bag does not name its release.
        return [(each, migration.is_outdated(self.type, each)) for each in stores]

    def decode(self, data: bytes) -> Any:
        """Return the message in `data`, in today's form if it is one of ours; None if it is damaged."""
        for types, is_outdated in self._readers:
            with suppress(Exception):  # Generated code fails in many ways on damaged bytes.
                message = types.deserialize_cdr(data, self.type)
                return migration.migrated(message, self.type) if is_outdated else message
        return None

    def current(self, data: bytes) -> bytes | None:
        """Return `data` as ROS can read it with today's types; None if it is ours and is damaged."""
        if not self.type.startswith(migration.OURS) or self.type not in known_types().fielddefs:
            return data
        message = self.decode(data)
        return message and bytes(known_types().serialize_cdr(message, self.type))


class Damage(Exception):
    """Why the rest of a storage file cannot be read. Completes the sentence "the file ..."."""


# The channel, the time of arrival in ns, the bytes, and the share of the file that has been read.
Records = Iterator[tuple[Channel, int, bytes, float]]
