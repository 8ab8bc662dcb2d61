"""Rewriting a bag with today's message types, so that the stock ROS 2 tools can play it."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from aim_teleop_ros.bags import migration, topics
from aim_teleop_ros.bags.layout import check_new
from aim_teleop_ros.bags.message_types import known_types
from aim_teleop_ros.bags.reading import Bag
from aim_teleop_ros.bags.recorded import TickReader
from aim_teleop_ros.bags.writing import BagWriter
from aim_teleop_ros.errors import TeleopError

_FLUSH_BYTES = 4 << 20


def upgrade_bag(bag: Bag, output: str, progress: Callable[[float], object]) -> int:
    """Write `bag` to the new folder `output`, and return the number of messages in it.

    `progress` is given the share that is done. The folder appears only once it is whole. Raises
    `TeleopError` if it exists or cannot be written.
    """
    folder = check_new(output)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".upgrading-", dir=folder.parent) as scratch:
            writer = BagWriter(Path(scratch, folder.name), bag.details)
            _copy(bag, writer, progress)
            os.replace(writer.folder, folder)
    except OSError as error:
        raise TeleopError(f"{output}: {error.strerror}; name another folder") from None
    return writer.counts.total()


def _copy(bag: Bag, writer: BagWriter, progress: Callable[[float], object]) -> None:
    ticks, pending = TickReader(bag), 0
    for channel, time, data in bag.messages(progress):
        if channel.type == migration.TICK_CONTEXT:
            continue  # It is written as a part of its tick.
        if channel.type == topics.TICK:
            tick = ticks.decode(channel, data)
            current = tick and bytes(known_types().serialize_cdr(tick, topics.TICK))
        else:
            current = channel.current(data)
        if current is None:
            bag.note(f"{channel.topic} has damaged messages, which were left out")
            continue
        writer.copy(channel, time, current)
        if (pending := pending + len(current)) > _FLUSH_BYTES:
            writer.flush()
            pending = 0
    writer.close()
