"""Whether a camera frame can be trusted at all."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

# Grey levels out of 255. The darkest usable hall in the training data has a 90th percentile of 46,
# and the flattest a standard deviation of 18.
DARK = 25
BRIGHT = 240
FLAT = 3.0
EDGE = 16  # in any colour, between neighbouring sixteenths of the picture
EDGE_CELLS = 4
PICTURE_FAULTS = ("too_dark", "too_bright", "lens_covered")
SAME_PICTURE = "same_picture"


class PictureCheck:
    """Gives one of PICTURE_FAULTS, SAME_PICTURE (a fault only while the robot moves), or "" for a good frame."""

    def __init__(self) -> None:
        self._last = b""

    def __call__(self, rgb: NDArray[np.uint8]) -> str:
        sample = cv2.resize(rgb, (128, 96), interpolation=cv2.INTER_NEAREST)
        last, self._last = self._last, sample.tobytes()
        # Averaging keeps sensor noise from passing for detail.
        small = cv2.resize(cv2.cvtColor(sample, cv2.COLOR_RGB2GRAY), (16, 12), interpolation=cv2.INTER_AREA)
        levels = np.sort(small, axis=None)
        tenth = len(levels) // 10
        if levels[-tenth] < DARK:
            return "too_dark"
        if levels[tenth] > BRIGHT:
            return "too_bright"
        if cv2.meanStdDev(small)[1][0, 0] < FLAT and not _has_edge(sample):
            return "lens_covered"
        return SAME_PICTURE if last == self._last else ""


def _has_edge(sample: Any) -> bool:
    """A plain wall and its floor may differ only in hue. What lies on the lens is out of focus, and has no edge."""
    cells = cv2.resize(sample, (16, 12), interpolation=cv2.INTER_AREA).astype(np.int16)
    steps = [np.abs(np.diff(cells, axis=axis)).max(axis=2) for axis in (0, 1)]
    return sum(int((step >= EDGE).sum()) for step in steps) >= EDGE_CELLS
