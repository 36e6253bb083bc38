"""The nodes' end of a recording. They only queue references; a thread sends those on between frames."""

import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.serialization import serialize_message
from sensor_msgs.msg import CompressedImage, Image

from v2r_nodes.nodes.matching import type_name
from v2r_nodes.replay import wire

FRAMES_BYTES = 32 * 2**20  # With this much waiting, frames are left out. The labels and the calls still go.
MOST_BYTES = 128 * 2**20  # With this much, the recording ends: one with calls missing could not be replayed.
IDLE_S = 0.1
START_S = 30.0  # for the recorder, which starts with the nodes
COURTESY_S = 0.003  # lets a command reach the base before the sending competes for a core
ENTRY_BYTES = 1000


class Journal:
    """`state` is "on" until the recorder is lost, and then "stopped"."""

    def __init__(self, address: str, warn: Callable[[str], Any]) -> None:
        self.state = "on"
        self._address, self._warn = address, warn
        self._queue: deque[tuple[dict[str, Any], dict[str, Any], int]] = deque()
        self._bytes = 0
        self._lock, self._due, self._closing = threading.Lock(), threading.Event(), False
        self._thread = threading.Thread(target=self._run, daemon=True)

    def note_for(self, stage: str) -> Callable[..., None]:
        return partial(self._put, stage)

    def message(self, topic: str, message: Any) -> None:
        """Record a message that no call goes with."""
        self._put("", {}, **{topic: message})

    def start(self) -> None:
        self._thread.start()

    def send_soon(self) -> None:
        """Say that a frame's work is done, so that the time until the next is free."""
        self._due.set()

    def close(self) -> None:
        self._closing = True
        self._due.set()
        if self._thread.is_alive():
            self._thread.join(1.5)

    def _put(self, stage: str, entry: dict[str, Any], /, **parts: Any) -> None:
        with self._lock:
            if self.state != "on":
                return
            if self._bytes > FRAMES_BYTES:
                parts.pop("frame", None)
            size = ENTRY_BYTES + sum(map(_size, parts.values()))
            head = {"time_ns": time.monotonic_ns(), "stage": stage, "entry": entry}
            self._bytes += size
            self._queue.append((head, parts, size))
        if self._bytes > MOST_BYTES:
            self._give_up("the recorder cannot keep up; use a faster disk, or record_frames jpeg")

    def _run(self) -> None:
        try:
            with socket.socket(socket.AF_UNIX) as line:
                deadline_s = time.monotonic() + START_S
                while line.connect_ex(wire.address(self._address)):
                    if self._closing:
                        return
                    if time.monotonic() > deadline_s:
                        raise ConnectionError
                    time.sleep(IDLE_S)
                wire.require_own_user(line)
                self._send_all(line)
        except Exception as error:  # Whatever ends a recording, the robot drives on.
            self._give_up("the recorder has ended" if isinstance(error, ConnectionError) else repr(error))

    def _send_all(self, line: socket.socket) -> None:
        last = False
        while not last and self.state == "on":
            if self._due.wait(IDLE_S):
                time.sleep(COURTESY_S)
                self._due.clear()
            last = self._closing
            with self._lock:
                batch, self._queue, now_ns = self._queue, deque(), time.monotonic_ns()
            while batch and self.state == "on":
                head, parts, size = batch.popleft()
                wire.send(line, head, {role: _part(value) for role, value in parts.items()})
                with self._lock:
                    self._bytes -= size
            wire.send(line, {"time_ns": now_ns}, {})  # says that nothing earlier is still to come

    def _give_up(self, cause: str) -> None:
        with self._lock:
            was, self.state = self.state, "stopped"
            self._queue.clear()
        if was == "on":
            self._warn(f"recording stopped, and the robot drives on: {cause}")


def _size(value: Any) -> int:
    return len(value.data) if isinstance(value, Image | CompressedImage) else getattr(value, "nbytes", 0)


def _part(value: Any) -> wire.Part:
    """Raw frames go as they lie in memory, because serialising one would hold up the other threads."""
    if isinstance(value, Image):
        return wire.Part({name: getattr(value, name) for name in wire.IMAGE_FIELDS}, value.data)
    if hasattr(value, "shape"):
        return wire.picture(value)
    return wire.Part({"kind": type_name(type(value))}, serialize_message(value))
