"""One SQLite file of a rosbag2. The user's file is never written to."""

import shutil
import sqlite3
import tempfile
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path
from typing import IO

from v2r_nodes.replay.messages import Message, Topic

MAGIC = b"SQLite format 3\0"
_TABLE_LEAF = 0x0D
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8, 8: 0, 9: 0}  # by serial type; 8 and 9 are the numbers 0 and 1


class SqliteFile:
    def __init__(self, path: Path, scratch: Path) -> None:
        self._path, self._mode = path, "immutable=1"
        logs = [log for end in ("-wal", "-journal") if (log := Path(f"{path}{end}")).is_file() and log.stat().st_size]
        if logs:  # The writer died, and its last messages are in the log, which SQLite reads by writing.
            folder = Path(tempfile.mkdtemp(dir=scratch))
            for file in (path, *logs):
                shutil.copyfile(file, folder / file.name)
            self._path, self._mode = folder / path.name, "mode=rw"
        self._counts: dict[int, int] | None = None
        with self._open() as database:
            rows = database.execute("SELECT id, name, type FROM topics")
            self._topics = {number: (str(name), str(kind)) for number, name, kind in rows}
            try:
                if path.stat().st_size >= _stated_bytes(path) or logs:
                    self._counts = dict(database.execute("SELECT topic_id, COUNT(*) FROM messages GROUP BY topic_id"))
            except sqlite3.DatabaseError:
                pass  # It is read page by page instead.

    def index(self) -> dict[str, Topic] | None:
        if self._counts is None:
            return None
        topics: dict[str, Topic] = {}
        for number, (name, kind) in self._topics.items():
            topics[name] = Topic(kind, self._counts.get(number, 0) + topics.get(name, Topic(kind, 0)).messages)
        return topics

    def messages(self, topics: Collection[str] | None) -> Iterator[Message]:
        wanted = [number for number, (name, _) in self._topics.items() if topics is None or name in topics]
        query = "SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({}) ORDER BY timestamp, id"
        with self._open() as database, self._path.open("rb") as file:
            whole = self._counts is not None
            rows = database.execute(query.format(",".join("?" * len(wanted))), wanted) if whole else _salvage(file)
            for number, time_ns, data in rows:
                if number in wanted:
                    yield Message(*self._topics[number], time_ns, data)

    def _open(self) -> "closing[sqlite3.Connection]":
        database = sqlite3.connect(f"{self._path.absolute().as_uri()}?{self._mode}", uri=True, check_same_thread=False)
        database.execute("PRAGMA writable_schema = ON")  # Without it, a file shorter than its header says is refused.
        return closing(database)


def _number(data: bytes, at: int, size: int) -> int:
    return int.from_bytes(data[at : at + size], "big")


def _page_bytes(header: bytes) -> int:
    return 65536 if _number(header, 16, 2) == 1 else _number(header, 16, 2)


def _stated_bytes(path: Path) -> int:
    with path.open("rb") as file:
        header = file.read(100)
    return _page_bytes(header) * _number(header, 28, 4)


def _salvage(file: IO[bytes]) -> Iterator[tuple[int, int, bytes]]:
    """The messages on each leaf page, in turn. SQLite cannot reach them if the pages above were beyond the cut.

    The layout is that of https://sqlite.org/fileformat.html.
    """
    size = _page_bytes(file.read(100))

    def page(number: int) -> bytes:
        file.seek((number - 1) * size)
        if len(data := file.read(size)) < size:
            raise EOFError
        return data

    for number in range(2, file.seek(0, 2) // size + 1):
        leaf = page(number)
        for cell in range(_number(leaf, 3, 2) if leaf[0] == _TABLE_LEAF else 0):
            length, at = _varint(leaf, _number(leaf, 8 + 2 * cell, 2))
            at, least = _varint(leaf, at)[1], (size - 12) * 32 // 255 - 23
            local = length if length <= size - 35 else least + (length - least) % (size - 4)
            local = local if local <= size - 35 else least
            record, following = bytearray(leaf[at : at + local]), _number(leaf, at + local, 4)
            while len(record) < length:
                overflow = page(following)
                record += overflow[4:]
                following = _number(overflow, 0, 4)
            if row := _message_row(bytes(record[:length])):
                yield row
    raise EOFError


def _message_row(record: bytes) -> tuple[int, int, bytes] | None:
    """Only the table of messages has rows of a key, two integers and a blob."""
    (end, at), types = _varint(record, 0), []
    while at < end:
        kind, at = _varint(record, at)
        types.append(kind)
    if len(types) != 4 or types[0] or not set(types[1:3]) <= _INTEGER_BYTES.keys() or types[3] % 2:
        return None
    numbers = []
    for kind in types[1:3]:
        numbers.append(_number(record, at, _INTEGER_BYTES[kind]) + (kind == 9))
        at += _INTEGER_BYTES[kind]
    return numbers[0], numbers[1], record[at:]


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    while data[at] & 0x80:
        value, at = value << 7 | data[at] & 0x7F, at + 1
    return value << 7 | data[at], at + 1
