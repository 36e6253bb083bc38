"""A video that browsers play, and the tiled pictures that go into it."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from fractions import Fraction
from io import BytesIO
from typing import Any

import av
import cv2
import numpy as np

from v2r_nodes.core.images import Rgb
from v2r_nodes.core.overlay import draw_caption

BACKGROUND = 24
# VP9, because some browsers ship without H.264. The default effort would take longer than the drive itself.
_ENCODER = {"deadline": "realtime", "cpu-used": "8", "crf": "32", "b": "0", "g": "20", "lag-in-frames": "0"}


def tile(panels: Mapping[str, Rgb], size: tuple[int, int] = (320, 240), columns: int = 2) -> Rgb:
    """Captioned pictures in a grid, each fitted into a cell of `size` without stretching."""
    width, height = size
    sheet = np.full((-(-len(panels) // columns) * height, columns * width, 3), BACKGROUND, np.uint8)
    for index, (caption, picture) in enumerate(panels.items()):
        scale = min(width / picture.shape[1], height / picture.shape[0])
        wide, high = max(1, round(picture.shape[1] * scale)), max(1, round(picture.shape[0] * scale))
        row, column = divmod(index, columns)
        cell = sheet[row * height : (row + 1) * height, column * width : (column + 1) * width]
        top, left = (height - high) // 2, (width - wide) // 2
        cell[top : top + high, left : left + wide] = cv2.resize(picture, (wide, high), interpolation=cv2.INTER_AREA)
        draw_caption(cell, caption)
    return sheet


class WebmWriter:
    """Takes pictures of one size, each shown from its time in seconds, so that uneven frames keep their true pace."""

    def __init__(self, file: str | BytesIO) -> None:
        self._container = av.open(file, "w", format="webm")
        self._stream: Any = self._container.add_stream("libvpx-vp9", options=_ENCODER)
        self._stream.codec_context.time_base = Fraction(1, 1000)
        self._stream.codec_context.thread_count = 1  # On pictures this small, more only spin.
        self._last_ms = -1

    def add(self, time_s: float, rgb: Rgb) -> None:
        if self._last_ms < 0:
            self._stream.codec_context.height, self._stream.codec_context.width = rgb.shape[:2]
        frame = av.VideoFrame.from_ndarray(rgb, format="rgb24")
        frame.pts = self._last_ms = max(self._last_ms + 1, round(1000 * time_s))
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        with self._container:
            self._container.mux(self._stream.encode())


def encode_webm(frames: Iterable[tuple[float, Rgb]]) -> bytes:
    file = BytesIO()
    with closing(WebmWriter(file)) as video:
        for time_s, rgb in frames:
            video.add(time_s, rgb)
    return file.getvalue()
