"""The report's video: each frame under its labels and command, encoded as the rerun goes."""

import math
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from v2r_nodes.core.images import Rgb
from v2r_nodes.core.overlay import RED, draw_caption, draw_command, draw_overlay
from v2r_nodes.core.segmenter import shrink
from v2r_nodes.replay.rerun import Decision, Frame
from v2r_nodes.replay.story import described
from v2r_nodes.report.video import BACKGROUND, WebmWriter

SIDE_PX = 320  # more than the segmenter sees; 480 would slow the whole replay by a tenth
RATE_HZ = 10.0
MOST_QUEUED = 3
MOST_PICTURES = 18_000  # Past half an hour the rate falls, so that a browser can still open the page.


class Film:
    def __init__(self, path: Path, frames: int) -> None:
        """`frames` is about how many the bag holds."""
        self.path, self._video = path, WebmWriter(str(path))
        self._least_frames, self._frames = frames // MOST_PICTURES, 0
        self._size: tuple[int, int] | None = None
        self._frame: Frame | None = None
        self._shown_s, self._shown_reason = -math.inf, ""
        self._thread, self._queued = ThreadPoolExecutor(1), deque[Future[None]]()
        self._last: tuple[float, Decision] | None = None

    def add(self, time_s: float, decision: Decision) -> None:
        self._frame, self._last = decision.frame or self._frame, (time_s, decision)
        self._frames += decision.frame is not None
        due = decision.frame and time_s - self._shown_s > 0.9 / RATE_HZ and self._frames > self._least_frames
        if due or not self._queued or (not decision.frame and decision.command.reason != self._shown_reason):
            self._show(time_s, decision)

    def close(self) -> None:
        if self._last and self._last[0] > self._shown_s:  # so that the video lasts as long as the timeline
            self._show(*self._last)
        self._thread.shutdown()
        for picture in self._queued:
            picture.result()
        self._video.close()

    def _show(self, time_s: float, decision: Decision) -> None:
        self._shown_s, self._shown_reason, self._frames = time_s, decision.command.reason, 0
        frame = self._frame or Frame(None)
        self._queued.append(
            self._thread.submit(self._draw, time_s, decision, frame, frame.seen.rgb if frame.seen else None)
        )
        if len(self._queued) > MOST_QUEUED:
            self._queued.popleft().result()

    def _draw(self, time_s: float, decision: Decision, frame: Frame, rgb: Rgb | None) -> None:
        state, command = decision.guidance, decision.command
        source = next((each for each in (rgb, frame.guided) if each is not None), np.empty((3, 4)))
        if self._size is None:
            scale = SIDE_PX / max(source.shape[:2]) / 2
            self._size = (2 * max(8, round(scale * source.shape[1])), 2 * max(8, round(scale * source.shape[0])))
        picture: Rgb = np.full((*self._size[::-1], 3), BACKGROUND, np.uint8) if rgb is None else shrink(rgb, self._size)
        target = f"{state['target']}, {state['tracking'].replace('_', ' ')}" if state["target"] else "no target"
        text = f"{time_s:.1f} s | {target}\n{described(command)}"  # on top, clear of the browser's controls
        if decision.differs and decision.recorded:
            text += f"\nrecorded: {described(decision.recorded)}"
        if frame.guided is not None:
            picture = draw_overlay(picture, frame.guided)
        draw_command(picture, command)
        draw_caption(picture, text)
        if decision.differs:
            picture[:, :4] = picture[:, -4:] = RED
        self._video.add(time_s, picture)
