"""Reading a rosbag2 sqlite3 file of any schema version, as far as it goes, without touching it."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from aim_teleop_ros.bags.channel import Channel, Damage, Records

_GUESSED_ROW_BYTES = 500  # for the progress of a file whose last row is lost


def read_sqlite(path: Path) -> Records:
    """Yield the messages in the file at `path`.

    Raises `Damage` after the last readable one, if any is lost.
    """
    with ExitStack() as stack:
        uri = _uri(path, stack)
        try:
            database = stack.enter_context(closing(sqlite3.connect(uri, uri=True)))
            database.execute("PRAGMA writable_schema = ON")  # Else a short file is refused whole.
            channels = _channels(database)
            try:
                (rows,) = database.execute("SELECT max(id) FROM messages").fetchone()
            except sqlite3.DatabaseError:
                rows = path.stat().st_size / _GUESSED_ROW_BYTES
            query = "SELECT id, topic_id, timestamp, data FROM messages ORDER BY id"
            for row, topic, time, data in database.execute(query):
                if topic in channels and isinstance(time, int) and isinstance(data, bytes):
                    yield channels[topic], time, data, min(1.0, row / (rows or 1))
        except sqlite3.OperationalError as error:
            raise Damage(f"is not a rosbag2 database ({error})") from None
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            raise Damage(f"is truncated or damaged ({error})") from None


def _uri(path: Path, stack: ExitStack) -> str:
    """Return a URI for the file at `path`, or for a repaired copy of it that `stack` removes."""
    with open(path, "rb") as file:
        page = int.from_bytes(file.read(18)[16:], "big")
    size, journal = path.stat().st_size, Path(f"{path}-wal")
    torn = size % (page if page > 1 else 65536)  # sqlite would read the rest of it as zeros.
    died = journal.is_file() and journal.stat().st_size  # Opening it folds the journal in.
    if not torn and not died:
        return f"{path.resolve().as_uri()}?immutable=1"
    copy = Path(stack.enter_context(tempfile.TemporaryDirectory()), path.name)
    shutil.copyfile(path, copy)
    os.truncate(copy, size - torn)
    if died:
        shutil.copyfile(journal, f"{copy}-wal")
    return copy.as_uri()


def _channels(database: sqlite3.Connection) -> dict[int, Channel]:
    definitions = {}
    if database.execute("PRAGMA table_info(message_definitions)").fetchall():  # since Iron
        query = "SELECT topic_type, encoding, encoded_message_definition FROM message_definitions"
        definitions = {kind: rest for kind, *rest in database.execute(query)}
    columns = {row[1] for row in database.execute("PRAGMA table_info(topics)")}
    qos = "offered_qos_profiles" if "offered_qos_profiles" in columns else "''"  # since Foxy
    query = f"SELECT id, name, type, serialization_format, {qos} FROM topics"
    return {
        number: Channel(topic, kind, serialization, *definitions.get(kind, ()), offered_qos=offered)  # type: ignore[misc]
        for number, topic, kind, serialization, offered in database.execute(query)
    }
