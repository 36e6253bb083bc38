"""One MCAP file: through its index if it has one, and otherwise from its start up to any damage."""

import struct
from collections.abc import Collection, Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import IO, Any

import lz4.frame
import zstandard
from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.stream_reader import breakup_chunk

from v2r_nodes.replay.messages import Message, Topic, ros2_name

MAGIC = b"\x89MCAP0\r\n"
_PREFIX = struct.Struct("<BQ")
_LARGEST_RECORD = 2**30  # A longer one is a damaged length.


class McapFile:
    def __init__(self, path: Path) -> None:
        self._path, self._summary = path, None
        with path.open("rb") as file, suppress(Exception):  # A missing or damaged index can fail in any way.
            file.seek(-len(MAGIC), 2)
            if file.read() == MAGIC:
                file.seek(0)
                self._summary = SeekingReader(file, record_size_limit=_LARGEST_RECORD).get_summary()
        summary = self._summary
        if not (summary and summary.chunk_indexes and summary.statistics and summary.channels and summary.schemas):
            self._summary = None

    def index(self) -> dict[str, Topic] | None:
        """The topics, if the file can tell them without being read."""
        if self._summary is None or self._summary.statistics is None:
            return None
        counts = self._summary.statistics.channel_message_counts
        topics: dict[str, Topic] = {}
        for channel in self._summary.channels.values():
            kind, earlier = topics.get(channel.topic, (_kind(self._summary.schemas.get(channel.schema_id)), 0))
            topics[channel.topic] = Topic(kind, earlier + counts.get(channel.id, 0))
        total = sum(topic.messages for topic in topics.values())
        return topics if 0 < total == self._summary.statistics.message_count else None

    def messages(self, topics: Collection[str] | None) -> Iterator[Message]:
        with self._path.open("rb") as file:
            if self._summary:
                found = SeekingReader(file, validate_crcs=True).iter_messages(None if topics is None else set(topics))
            else:
                found = _in_file_order(file)
            for schema, channel, message in found:
                if topics is None or channel.topic in topics:
                    ros1 = channel.message_encoding == "ros1"
                    yield Message(channel.topic, _kind(schema), message.log_time, message.data, ros1)


def _kind(schema: Any) -> str:
    return ros2_name(schema.name) if schema else "unknown"


def _in_file_order(file: IO[bytes]) -> Iterator[tuple[Any, Any, Any]]:
    file.seek(len(MAGIC))
    schemas, channels = {}, {}
    for record in _records(file):
        if isinstance(record, records.Schema):
            schemas[record.id] = record
        elif isinstance(record, records.Channel):
            channels[record.id] = record
        elif isinstance(record, records.Message):
            channel = channels[record.channel_id]
            yield schemas.get(channel.schema_id), channel, record


def _records(file: IO[bytes]) -> Iterator[Any]:
    """The library's own stream drops the whole of a chunk that is cut short, which may be all of a small bag."""
    while True:
        opcode, length = _PREFIX.unpack(file.read(_PREFIX.size))
        if opcode in (Opcode.DATA_END, Opcode.FOOTER):
            return
        if not opcode or length > _LARGEST_RECORD:
            raise EOFError  # After a power cut, a file may end in zeros.
        body = file.read(length)
        stream, whole = ReadDataStream(BytesIO(body)), len(body) == length
        if opcode == Opcode.CHUNK:
            chunk = records.Chunk.read(stream)
            yield from breakup_chunk(chunk, validate_crc=True) if whole else _records(BytesIO(_beginning(chunk)))
        elif not whole:
            raise EOFError
        elif opcode == Opcode.MESSAGE:
            yield records.Message.read(stream, length)
        elif opcode in (Opcode.SCHEMA, Opcode.CHANNEL):
            yield (records.Schema if opcode == Opcode.SCHEMA else records.Channel).read(stream)


def _beginning(chunk: records.Chunk) -> bytes:
    if chunk.compression == "zstd":
        return zstandard.ZstdDecompressor().decompressobj().decompress(chunk.data)
    return lz4.frame.LZ4FrameDecompressor().decompress(chunk.data) if chunk.compression == "lz4" else chunk.data
