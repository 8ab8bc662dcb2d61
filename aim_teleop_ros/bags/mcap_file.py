"""Reading an MCAP file from front to back, as far as it goes.

The libraries' readers need the index at the end, or give up on a whole chunk that is cut short.
A chunk may hold most of a short recording, so the records are walked here.
"""

import io
import os
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import lz4.frame
import zstandard
from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.writer import MCAP0_MAGIC

from aim_teleop_ros.bags.channel import Channel, Damage, Records

_RECORD = struct.Struct("<BQ")  # opcode, length
_MESSAGE = struct.Struct("<HIQQ")  # channel, sequence, log time, publish time
_CHUNK = struct.Struct("<QQQII")  # start, end, size and CRC when expanded, length of the next field
_READ = (Opcode.SCHEMA, Opcode.CHANNEL, Opcode.MESSAGE)
_MAX_CHUNK = 1 << 30
_FAULTS = (struct.error, ValueError, RuntimeError, McapError, zstandard.ZstdError)


def read_mcap(path: Path) -> Records:
    """Yield the messages in the file at `path`.

    Raises `Damage` after the last readable one, if any is lost.
    """
    schemas: dict[int, records.Schema] = {}
    channels: dict[int, Channel] = {}
    with open(path, "rb") as file:
        try:
            for opcode, body, share in _records(file):
                if opcode == Opcode.MESSAGE:
                    number, _, time, _ = _MESSAGE.unpack_from(body)
                    if channel := channels.get(number):
                        yield channel, time, body[_MESSAGE.size :], share
                elif opcode == Opcode.SCHEMA:
                    new = records.Schema.read(ReadDataStream(io.BytesIO(body)))
                    schemas[new.id] = new
                elif opcode == Opcode.CHANNEL:
                    given = records.Channel.read(ReadDataStream(io.BytesIO(body)))
                    schema = schemas.get(given.schema_id) or records.Schema(0, b"", "", "untyped")
                    definition = schema.data.decode(errors="replace")
                    channels[given.id] = Channel(
                        given.topic,
                        schema.name,
                        given.message_encoding,
                        schema.encoding,
                        definition,
                        given.metadata.get("offered_qos_profiles", ""),
                    )
        except _FAULTS:
            raise Damage(f"is damaged near byte {file.tell()}") from None


def _records(file: BinaryIO) -> Iterator[tuple[int, bytes, float]]:
    size = os.fstat(file.fileno()).st_size
    if file.read(len(MCAP0_MAGIC)) != MCAP0_MAGIC:
        raise Damage("is not an MCAP file" if size else "is empty")
    damaged = 0
    while len(head := file.read(_RECORD.size)) == _RECORD.size:
        opcode, length = _RECORD.unpack(head)
        if opcode in (Opcode.DATA_END, Opcode.FOOTER):
            if damaged:
                raise Damage(f"has {damaged} damaged chunk(s), which were left out")
            file.seek(-len(MCAP0_MAGIC), os.SEEK_END)
            if file.read() != MCAP0_MAGIC:
                raise Damage("is truncated in its index, though every message is there")
            return
        body = file.read(min(length, size - file.tell(), _MAX_CHUNK))
        whole, share = len(body) == length, file.tell() / size
        if opcode == Opcode.CHUNK:
            try:
                data = _expanded(body, whole)
            except _FAULTS:
                damaged += 1
                continue
            yield from _inner_records(data, share)
        elif whole and opcode in _READ:
            yield opcode, body, share
        if not whole or not opcode:
            break
    raise Damage("is truncated")


def _expanded(chunk: bytes, whole: bool) -> bytes:
    _, _, size, crc, name_length = _CHUNK.unpack_from(chunk)
    start = _CHUNK.size + name_length
    compression, data = chunk[_CHUNK.size : start], chunk[start + 8 :]
    if compression == b"zstd":
        data = zstandard.ZstdDecompressor().stream_reader(data).read(min(size, _MAX_CHUNK))
    elif compression == b"lz4":
        data = lz4.frame.LZ4FrameDecompressor().decompress(data, min(size, _MAX_CHUNK))
    elif compression:
        raise ValueError(compression)
    if whole and (len(data) != size or (crc and zlib.crc32(data) != crc)):
        raise ValueError("the checksum is wrong")
    return data


def _inner_records(data: bytes, share: float) -> Iterator[tuple[int, bytes, float]]:
    end = 0
    while (start := end + _RECORD.size) <= len(data):
        opcode, length = _RECORD.unpack_from(data, end)
        if (end := start + length) <= len(data):
            yield opcode, data[start:end], share
