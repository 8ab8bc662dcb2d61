"""Writing a rosbag2 that is whole on disk after every flush, so that it never needs repair.

Each flush appends one compressed chunk and then a provisional ending, which the next flush
writes over. A recorder that is killed thus leaves a valid MCAP file that only lacks its index.
"""

import contextlib
import io
import os
import re
import struct
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from mcap.opcode import Opcode
from mcap.writer import MCAP0_MAGIC, Writer
from rosbags.typesys.store import Typestore

from aim_teleop_ros import __version__
from aim_teleop_ros.bags.channel import Channel
from aim_teleop_ros.bags.layout import METADATA, check_new
from aim_teleop_ros.bags.message_types import known_types
from aim_teleop_ros.bags.migration import OURS
from aim_teleop_ros.bags.topics import Topic
from aim_teleop_ros.errors import TeleopError

FLUSH_PERIOD = 0.25  # s; how often a recorder should call `flush`
# A DataEnd record with no checksum, and a Footer that points to no summary.
_ENDING = struct.pack("<BQ4xBQ20x", Opcode.DATA_END, 4, Opcode.FOOTER, 20) + MCAP0_MAGIC
_FOR_EVER = {"sec": 9223372036, "nsec": 854775807}


class _Pending(io.BytesIO):
    """Buffers the bytes that have yet to be written.

    `tell` counts from the start of the file, for the index.
    """

    written = 0

    def tell(self) -> int:
        return self.written + super().tell()


class BagWriter:
    """Writes a bag in `folder`, which must be new or empty, with `details` as its custom data.

    The storage file is called `name`, or is named after the folder.
    """

    def __init__(
        self, folder: str | Path, details: Mapping[str, str] | None = None, name: str = ""
    ) -> None:
        self.folder = check_new(folder)
        self._name = f"{name or self.folder.name}_0.mcap"
        self._details = dict(details or {})
        self._channels: dict[Topic, int] = {}
        self._schemas: dict[tuple[str, ...], int] = {}
        self._topics: dict[Topic, dict[str, Any]] = {}
        self.counts: Counter[Topic] = Counter()
        self._first = self._last = 0  # ns
        self._pending = _Pending()
        self._mcap = Writer(self._pending)
        self._mcap.start("ros2", f"aim_teleop {__version__}")
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._file = os.open(
                self.folder / self._name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666
            )
        except OSError as error:
            raise TeleopError(f"{folder}: {error.strerror}; name another folder") from None
        self.flush()

    def write(self, topic: Topic, time: int, data: bytes) -> None:
        """Add a CDR message that arrived at `time`, in ns. `topic.name` is the full name."""
        if self._file < 0:
            return
        # With no index to sort by, readers need the file itself to be in order.
        self._last = max(self._last, time)
        self._first = self._first if self.counts else self._last
        channel = self._channels.get(topic) or self._add(topic)
        self._mcap.add_message(channel, self._last, data, time)
        self.counts[topic] += 1

    def copy(self, channel: Channel, time: int, data: bytes) -> None:
        """Add a message from another bag's `channel`, with the QoS and any foreign type that it had."""
        topic = Topic(channel.topic, channel.type)
        if topic not in self._channels:
            self._add(topic, channel)
        self.write(topic, time, data)

    def _add(self, topic: Topic, source: Channel | None = None) -> int:
        types: Typestore | None = known_types()
        if source and not (topic.type.startswith(OURS) and topic.type in known_types().fielddefs):
            types, schema = source.types, (source.encoding, source.definition)
        if types is known_types():
            schema = "ros2msg", known_types().generate_msgdef(topic.type, ros_version=2)[0]
        if (topic.type, *schema) not in self._schemas:
            number = self._mcap.register_schema(topic.type, schema[0], schema[1].encode())
            self._schemas[topic.type, *schema] = number
        qos = source.offered_qos if source else ""
        form = source.serialization if source else "cdr"
        digest = types.hash_rihs01(topic.type) if types else ""
        self._topics[topic] = {
            "name": topic.name,
            "type": topic.type,
            "serialization_format": form,
            "offered_qos_profiles": [_offered_qos(topic.latched or _is_latched(qos))],
            "type_description_hash": digest,
        }
        offered = _dump(self._topics[topic]["offered_qos_profiles"])
        details = {"offered_qos_profiles": offered, "topic_type_hash": digest}
        number = self._schemas[topic.type, *schema]
        self._channels[topic] = self._mcap.register_channel(topic.name, form, number, details)
        return self._channels[topic]

    def flush(self) -> None:
        """Put every message so far on disk. If that fails, the bag ends at the flush before."""
        if self._file >= 0:
            self._mcap.flush()
            self._store(_ENDING)

    def close(self) -> None:
        """Flush, and add the index."""
        self.flush()
        if self._file >= 0:
            self._mcap.add_metadata("rosbag2", {"serialized_metadata": _dump(self._metadata())})
            self._mcap.finish()
            self._store(b"")
            self._release()

    def _store(self, ending: bytes) -> None:
        if not (data := self._pending.getvalue()):
            return
        start, draft = self._pending.written, self.folder / f".{METADATA}"
        try:
            # Drafted first: a disk that fills leaves the metadata and the messages in step.
            draft.write_text(_dump({"rosbag2_bagfile_information": self._metadata()}), "utf-8")
            rest, offset = data + ending, start
            while rest:
                done = os.pwrite(self._file, rest, offset)
                rest, offset = rest[done:], offset + done
        except OSError as error:
            with contextlib.suppress(OSError):
                os.ftruncate(self._file, start + len(_ENDING))
                os.pwrite(self._file, _ENDING, start)
                draft.unlink()
            self._release()
            raise TeleopError(
                f"{self.folder}: {error.strerror}, so recording has stopped; what was recorded "
                "is kept. Make room, and record to a new folder"
            ) from None
        os.replace(draft, self.folder / METADATA)
        self._pending.written += len(data)
        self._pending.seek(0)
        self._pending.truncate()

    def _release(self) -> None:
        file, self._file = self._file, -1
        os.close(file)

    def _metadata(self) -> dict[str, Any]:
        """Return the bag's metadata in version 9 of rosbag2's format, which is Jazzy's."""

        def extent() -> dict[str, Any]:
            return {
                "duration": {"nanoseconds": self._last - self._first},
                "starting_time": {"nanoseconds_since_epoch": self._first},
                "message_count": self.counts.total(),
            }

        return {
            "version": 9,
            "storage_identifier": "mcap",
            **extent(),
            "topics_with_message_count": [
                {"topic_metadata": described, "message_count": self.counts[topic]}
                for topic, described in self._topics.items()
            ],
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [self._name],
            "files": [{"path": self._name, **extent()}],
            "custom_data": self._details,
            "ros_distro": os.environ.get("ROS_DISTRO", "jazzy"),
        }


def _is_latched(offered_qos: str) -> bool:
    """Return whether rosbag2's YAML has a transient local publisher. Before Jazzy, that was a 1."""
    return bool(re.search(r"durability: (transient_local|1)\b", offered_qos))


def _offered_qos(is_latched: bool) -> dict[str, Any]:
    """Return the QoS with which a player should publish a topic. Reliable suits every subscriber."""
    return {
        "history": "keep_last",
        "depth": 10,
        "reliability": "reliable",
        "durability": "transient_local" if is_latched else "volatile",
        "deadline": dict(_FOR_EVER),
        "lifespan": dict(_FOR_EVER),
        "liveliness": "automatic",
        "liveliness_lease_duration": dict(_FOR_EVER),
        "avoid_ros_namespace_conventions": False,
    }


def _dump(data: Any) -> str:
    return yaml.dump(data, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper), sort_keys=False)
