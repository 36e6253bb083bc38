"""The errors of a stereo camera such as the paper's ZED, added to Gazebo's exact depth. They are assumed."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

_FOCAL_BASELINE = 350 * 0.12  # pixels times metres
_DISPARITY_PX = 0.5
_PATCHES = (15, 20)  # across the picture; neighbouring pixels share their matching window, and so their error
_HOLES = 0.05  # the share of the picture in which matching fails
_EDGE_PX = 4.0  # of disparity; beside such a step one lens sees what the other does not


def noisy_depth(metres: NDArray, rng: Generator) -> NDArray[np.float32]:
    """Where matching fails the depth is filled in from round about. Left at 0, it would read as an obstacle."""

    def patches() -> NDArray:
        return cv2.resize(rng.standard_normal(_PATCHES), metres.shape[::-1], interpolation=cv2.INTER_CUBIC)

    disparity = _FOCAL_BASELINE / np.nan_to_num(metres, nan=1e3, posinf=1e3, neginf=0.01).clip(0.01)
    doubt, hidden = patches(), np.diff(disparity, axis=1, append=disparity[:, -1:]) > _EDGE_PX
    measured = (disparity + _DISPARITY_PX * patches()).astype(np.float32)
    lost = hidden | (doubt > np.quantile(doubt, 1 - _HOLES))
    filled = cv2.inpaint(measured, lost.view(np.uint8), 1, cv2.INPAINT_NS)
    return (_FOCAL_BASELINE / filled.clip(0.1)).astype(np.float32)
