"""A rosbag2 folder in MCAP, laid out as `ros2 bag record` would, of which a crash costs only the unflushed end."""

import errno
import os
import shutil
import threading
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from mcap.writer import CompressionType, Writer

from v2r_nodes import __version__
from v2r_nodes.replay.messages import STORE

FILE_BYTES = 2**30  # Under FAT's limit. It also bounds the index, which is kept in memory until a file ends.
CHUNK_BYTES = 4 * 2**20
SPARE_BYTES = 256 * 2**20  # left for the rest of the robot's computer; a quarter of a small disk
_NEVER = {"sec": 0, "nsec": 0}
# Reliable and transient local, in the numbers that every release reads.
_LATCHED = yaml.safe_dump(
    [
        {"history": 1, "depth": 1, "reliability": 1, "durability": 1, "liveliness": 1}
        | {name: dict(_NEVER) for name in ("deadline", "lifespan", "liveliness_lease_duration")}
        | {"avoid_ros_namespace_conventions": False}
    ]
)


@dataclass
class _File:
    name: str
    start_ns: int = 0
    end_ns: int = 0
    messages: int = 0


class BagWriter:
    """Messages are read back in the order given, so each gets a later time than the one before.

    `quick` compresses with LZ4, which keeps up with raw frames on half the CPU that Zstandard needs.
    """

    def __init__(self, folder: Path, latched: tuple[str, ...] = (), quick: bool = False) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self._latched = folder, latched
        self._compression = CompressionType.LZ4 if quick else CompressionType.ZSTD
        self._files: list[_File] = []
        self._counts: Counter[tuple[str, str]] = Counter()
        self._time_ns = 0
        self._syncing = threading.Thread()
        self._open()

    def write(self, topic: str, kind: str, time_ns: int, data: Any) -> None:
        if (topic, kind) not in self._channels:
            if kind not in self._schemas:
                definition = STORE.generate_msgdef(kind, ros_version=2)[0].encode()
                self._schemas[kind] = self._writer.register_schema(kind, "ros2msg", definition)
            about = {"offered_qos_profiles": self._qos(topic)}
            self._channels[topic, kind] = self._writer.register_channel(topic, "cdr", self._schemas[kind], about)
        file = self._files[-1]
        file.end_ns = self._time_ns = max(time_ns, self._time_ns + 1)
        file.start_ns = file.start_ns or self._time_ns
        file.messages += 1
        self._counts[topic, kind] += 1
        self._writer.add_message(self._channels[topic, kind], self._time_ns, data, self._time_ns)

    def flush(self) -> None:
        """Put all that was written beyond the reach of a kill, and start putting it beyond that of a power cut."""
        self._writer.flush()
        if not self._syncing.is_alive():  # A slow card may take seconds over it.
            self._syncing = threading.Thread(target=_sync, args=(os.dup(self._stream.fileno()),), daemon=True)
            self._syncing.start()
        disk = shutil.disk_usage(self.folder)
        if disk.total and disk.free < min(SPARE_BYTES, disk.total // 4):
            raise OSError(errno.ENOSPC, f"the disk is full, but for {disk.free / 1e6:.0f} MB")
        self.split_if_full()

    def split_if_full(self) -> None:
        if self._stream.tell() > FILE_BYTES:
            self.close()
            self._open()

    def close(self) -> None:
        if not self._stream.closed:
            with self._stream:
                self._writer.finish()
            self._describe()

    def _open(self) -> None:
        name = f"{self.folder.name}_{len(self._files)}.mcap"
        self._stream = (self.folder / name).open("xb")
        self._files.append(_File(name))
        self._schemas: dict[str, int] = {}
        self._channels: dict[tuple[str, str], int] = {}
        self._writer = Writer(self._stream, CHUNK_BYTES, self._compression)
        self._writer.start("ros2", f"v2r_nodes {__version__}")
        self._writer.add_metadata("rosbag2", {"ROS_DISTRO": os.environ.get("ROS_DISTRO", "")})

    def _qos(self, topic: str) -> str:
        return _LATCHED if topic.endswith(self._latched) else ""

    def _describe(self) -> None:
        """Version 5 is Humble's, which later releases read too."""
        used = [file for file in self._files if file.messages] or self._files
        topics = [
            {
                "topic_metadata": {"name": topic, "type": kind, "serialization_format": "cdr"}
                | {"offered_qos_profiles": self._qos(topic)},
                "message_count": count,
            }
            for (topic, kind), count in self._counts.items()
        ]
        about = {
            "version": 5,
            "storage_identifier": "mcap",
            **_span(_File("", used[0].start_ns, used[-1].end_ns, self._counts.total())),
            "topics_with_message_count": topics,
            "compression_format": "",  # This is rosbag2's own compression. MCAP's is inside the files.
            "compression_mode": "",
            "relative_file_paths": [file.name for file in used],
            "files": [{"path": file.name, **_span(file)} for file in used],
        }
        draft = self.folder / "metadata.yaml.new"
        draft.write_text(yaml.safe_dump({"rosbag2_bagfile_information": about}, sort_keys=False), encoding="utf-8")
        draft.replace(self.folder / "metadata.yaml")


def _span(file: _File) -> dict[str, Any]:
    return {
        "starting_time": {"nanoseconds_since_epoch": file.start_ns},
        "duration": {"nanoseconds": file.end_ns - file.start_ns},
        "message_count": file.messages,
    }


def _sync(descriptor: int) -> None:
    with suppress(OSError):  # The next write meets the same error, and reports it.
        os.fsync(descriptor)
    os.close(descriptor)
