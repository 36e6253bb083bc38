"""One ROS 1 bag: through its index if it has one, and otherwise from its start up to the damage."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any

from rosbags.rosbag1.reader import Header, Reader, RecordType, decompressors, read_bytes, read_uint32

from v2r_nodes.replay.messages import Message, Topic, ros2_name

MAGIC = b"#ROSBAG V2.0\n"


class Ros1File:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._index: dict[str, Topic] | None = None
        with suppress(Exception), Reader(path) as reader:  # A missing or damaged index can fail in any way.
            topics = reader.topics.items()
            self._index = {name: Topic(about.connections[0].msgtype, about.msgcount) for name, about in topics}

    def index(self) -> dict[str, Topic] | None:
        return self._index

    def messages(self, topics: Collection[str] | None) -> Iterator[Message]:
        if self._index is None:
            with self._path.open("rb") as file:
                file.seek(len(MAGIC))
                end = self._path.stat().st_size
                yield from (m for m in _records(file, end, {}) if topics is None or m.topic in topics)
            raise EOFError
        with Reader(self._path) as reader:
            wanted = [each for each in reader.connections if topics is None or each.topic in topics]
            for connection, time_ns, data in reader.messages(wanted) if wanted else ():
                yield Message(connection.topic, connection.msgtype, time_ns, data, ros1=True)


def _records(file: Any, end: int, connections: dict[int, tuple[str, str]]) -> Iterator[Message]:
    while file.tell() < end:
        header = Header.read(file)
        kind = header.get_uint8("op")
        if kind == RecordType.CONNECTION:
            about = Header.read(file)
            connections[header.get_uint32("conn")] = header.get_string("topic"), ros2_name(about.get_string("type"))
            continue
        size = read_uint32(file)
        if kind == RecordType.CHUNK and header.get_string("compression") == "none":
            continue  # Its records follow as they are, even if its size was never filled in.
        data = read_bytes(file, size)
        if kind == RecordType.CHUNK:
            chunk = decompressors[header.get_string("compression")](data)
            yield from _records(BytesIO(chunk), len(chunk), connections)
        elif kind == RecordType.MSGDATA:
            yield Message(*connections[header.get_uint32("conn")], header.get_time("time"), data, ros1=True)
