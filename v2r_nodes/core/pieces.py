"""One class's pixels, cut into upright pieces that each belong to a single object: a leg, a torso, a box."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from v2r_nodes.core.appearance import Mask
from v2r_nodes.core.geometry import View
from v2r_nodes.core.scan import KINDS
from v2r_nodes.core.vocabulary import Labels

_STEP_V = 0.035  # a step in the lower edge of this share of the picture's height parts two objects
_EDGE_ERROR_V = 0.04  # how far a segmenter may misplace that edge


@dataclass
class Piece:
    first: int  # columns, the last excluded
    last: int
    pixels: int
    v: float  # its lowest point in the picture
    grounded: bool  # that point touches the floor, and so tells the distance
    x: float  # where that point lies on the floor
    near_x: float  # how near and how far the piece may really be
    far_x: float
    hangs: bool = False  # it has no foot of its own, and borrows a neighbour's distance


class Silhouette:
    def __init__(self, mask: Mask, labels: Labels, view: View) -> None:
        self.mask = mask
        self.pieces: list[Piece] = []
        rows, self.width = labels.shape
        heights = self.mask.sum(axis=0, dtype=np.int16)
        if not heights.any():
            return
        feet = (self.mask * np.arange(1, rows + 1, dtype=np.int16)[:, None]).max(axis=0)
        columns = np.arange(self.width)
        grounded = (KINDS[labels[np.minimum(feet, rows - 1), columns]] == 0) & (feet > view.horizon_v * rows)
        cuts = (np.abs(feet[1:] - feet[:-1]) > _STEP_V * rows) | ((feet[1:] > 0) != (feet[:-1] > 0))
        starts = np.concatenate([[0], np.flatnonzero(cuts) + 1])
        self._cut(starts, feet / rows, heights, grounded, view)
        self._hang(self.pieces)
        self._hang(self.pieces[::-1])

    def _cut(self, starts: NDArray, feet_v: NDArray, heights: NDArray, grounded: NDArray, view: View) -> None:
        ends = np.append(starts[1:], self.width)
        v = np.maximum.reduceat(feet_v, starts)
        pixels, touching = np.add.reduceat(np.array([heights, grounded], np.int32), starts, axis=1)
        x, near_x, far_x = view.to_floor(0.5, v + np.array([[0], [_EDGE_ERROR_V], [-_EDGE_ERROR_V]]))[0]
        stands = 2 * touching >= ends - starts
        table = starts, ends, pixels, v, stands, x, near_x * stands, far_x
        self.pieces = [Piece(*row) for row in zip(*(column.tolist() for column in table), strict=True) if row[2]]

    @staticmethod
    def _hang(pieces: list[Piece]) -> None:
        """A piece in the air, such as a seat or an arm, is as far away as a lower piece that it joins."""
        for before, piece in pairwise(pieces):
            joined = before.last == piece.first or piece.last == before.first
            if joined and not piece.grounded and piece.v < min(before.v, 1) and before.far_x < piece.far_x:
                piece.near_x, piece.far_x, piece.hangs = before.near_x, before.far_x, True

    def area(self, pieces: list[Piece], top: int = 0) -> Mask:
        """The pixels of some pieces, from the row `top` down."""
        area = np.zeros_like(self.mask)
        for piece in pieces:
            area[top:, piece.first : piece.last] = self.mask[top:, piece.first : piece.last]
        return area
