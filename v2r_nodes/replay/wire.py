"""How the nodes hand their journals to the recorder: over a local socket, as a JSON head and then raw bytes."""

import json
import os
import socket
import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

IMAGE_FIELDS = ("height", "width", "encoding", "is_bigendian", "step")
_LENGTH = struct.Struct("=I")
_CREDENTIALS = struct.Struct("=iII")  # pid, uid, gid


class Part(NamedTuple):
    """A serialised message, if `about` has its `kind`; otherwise an Image's pixels, with its IMAGE_FIELDS."""

    about: dict[str, Any]
    data: Any


def picture(pixels: NDArray[np.uint8]) -> Part:
    height, width = pixels.shape[:2]
    encoding, step = ("mono8", width) if pixels.ndim == 2 else ("rgb8", 3 * width)
    about = dict(zip(IMAGE_FIELDS, (height, width, encoding, 0, step), strict=True))
    return Part(about, np.ascontiguousarray(pixels).data.cast("B"))


def address(name: str) -> str:
    """An abstract socket, which leaves no file behind."""
    return f"\0v2r_nodes/journal/{name}"


def require_own_user(line: socket.socket) -> None:
    """An abstract socket has no permissions, so each end checks who holds the other."""
    _, user, _ = _CREDENTIALS.unpack(line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size))
    if user != os.geteuid():
        raise PermissionError("another user's process holds the recording's socket")


def send(line: socket.socket, head: dict[str, Any], parts: dict[str, Part]) -> None:
    listed = [(role, part.about, len(part.data)) for role, part in parts.items()]
    text = json.dumps({**head, "parts": listed}).encode()
    line.sendall(_LENGTH.pack(len(text)) + text)
    for part in parts.values():
        line.sendall(part.data)


def receive(line: socket.socket) -> tuple[dict[str, Any], dict[str, Part]]:
    """Raises EOFError once the sender has gone."""
    head = json.loads(_read(line, _LENGTH.unpack(_read(line, _LENGTH.size))[0]))
    return head, {role: Part(about, _read(line, size)) for role, about, size in head.pop("parts")}


def _read(line: socket.socket, size: int) -> bytearray:
    data = bytearray(size)
    left = memoryview(data)
    while left:
        count = line.recv_into(left, 0, socket.MSG_WAITALL)
        if not count:
            raise EOFError
        left = left[count:]
    return data
