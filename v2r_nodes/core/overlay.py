"""Labels, the target and the command, drawn for people to look at."""

import textwrap
from typing import Any

import cv2
import numpy as np

from v2r_nodes.core.command import Command
from v2r_nodes.core.images import Rgb
from v2r_nodes.core.vocabulary import COLOURS, TARGET, Labels

WHITE, BLACK, RED = (255, 255, 255), (0, 0, 0), (225, 40, 40)
_MIN_WIDTH_PX = 320  # Text is unreadable on less.
_ARROW_SECONDS = 1.0


def draw_overlay(rgb: Rgb | None, labels: Labels, command: Command | None = None, text: str = "") -> Rgb:
    """A new picture of `rgb`'s size: class colours over it, the target outlined, the command, and `text` on top."""
    height, width = labels.shape if rgb is None else rgb.shape[:2]
    if rgb is None and width < _MIN_WIDTH_PX:
        width, height = _MIN_WIDTH_PX, max(1, round(height * _MIN_WIDTH_PX / width))
    ids: Any = cv2.resize(labels, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    picture: Any = cv2.applyColorMap(ids, COLOURS[:, None])
    if rgb is not None:
        picture = cv2.addWeighted(rgb, 0.55, picture, 0.45, 0)
    outlines = cv2.findContours((ids == TARGET).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    cv2.drawContours(picture, outlines, -1, COLOURS[TARGET].tolist(), max(1, width // 200))
    if command is not None:
        draw_command(picture, command)
        caption = f"{command.linear_mps:.2f} m/s  {command.angular_rps:+.2f} rad/s  {command.reason}"
        draw_caption(picture, caption, bottom=True)
    draw_caption(picture, text)
    return picture


def draw_command(picture: Rgb, command: Command) -> None:
    """An arrow that bends the way the robot turns, a sideways one for a turn on the spot, or a red square."""
    height, width = picture.shape[:2]
    unit = min(width, height) / 4
    start = np.array([width / 2, 0.85 * height])
    if not command.moving:
        corner, opposite = (start + unit * np.array([[-0.15, -0.3], [0.15, 0]])).astype(int).tolist()
        cv2.rectangle(picture, corner, opposite, RED, cv2.FILLED)
        return
    if command.linear_mps:
        headings = np.linspace(0, np.clip(command.angular_rps * _ARROW_SECONDS, -1.8, 1.8), 12)
    else:
        headings = np.full(8, np.copysign(np.pi / 2, command.angular_rps))
    path = start - np.cumsum(np.stack([np.sin(headings), np.cos(headings)], 1), 0) * unit / 12
    barbs = [path[-1] + unit / 4 * np.array([np.sin(a), np.cos(a)]) for a in headings[-1] + np.array([-0.6, 0.6])]
    lines = [path.astype(np.int32), np.array([barbs[0], path[-1], barbs[1]], np.int32)]
    for colour, thickness in ((BLACK, unit / 9), (WHITE, unit / 18)):
        cv2.polylines(picture, lines, False, colour, max(1, round(thickness)), cv2.LINE_AA)


def draw_caption(picture: Rgb, text: str, bottom: bool = False) -> None:
    """White text on a darkened band along the top or bottom, wrapped to the picture's width."""
    height, width = picture.shape[:2]
    scale = max(0.38, width / 1100)
    pitch_px = round(40 * scale)
    columns = max(8, int(width / (18 * scale)))
    lines = [line for part in text.splitlines() for line in textwrap.wrap(part, columns)]
    top = max(0, height - pitch_px * len(lines)) if bottom else 0
    picture[top : top + pitch_px * len(lines)] //= 3
    for index, line in enumerate(lines):
        origin = (pitch_px // 4, top + round(pitch_px * (index + 0.75)))
        cv2.putText(picture, line, origin, cv2.FONT_HERSHEY_SIMPLEX, scale, WHITE, max(1, int(scale)), cv2.LINE_AA)
