"""Columns in which the target stands alone. While little changes in them, its colour need not be looked at."""

from dataclasses import dataclass

import cv2
import numpy as np

from v2r_nodes.core.appearance import Mask

_MARGIN = 0.05  # of the picture's width, on each side
_CHANGE = 0.15  # of the target's pixels
_LASTS_S = 0.35


@dataclass
class Clearing:
    first: int  # columns, the last excluded
    last: int
    pixels: int
    age_s: float = 0.0

    @classmethod
    def round(cls, target: Mask, whole_class: Mask) -> "Clearing | None":
        left, _, width, _ = cv2.boundingRect(target.view(np.uint8))
        margin = int(_MARGIN * target.shape[1]) + 1
        clearing = cls(max(left - margin, 0), left + width + margin, int(np.count_nonzero(target)))
        return clearing if clearing.holds(whole_class, 0.0) else None

    def holds(self, whole_class: Mask, dt: float) -> bool:
        self.age_s += dt
        window = whole_class[:, self.first : self.last]
        same_size = abs(int(np.count_nonzero(window)) - self.pixels) < _CHANGE * self.pixels
        return self.age_s < _LASTS_S and same_size and not window[:, :: max(window.shape[1] - 1, 1)].any()
