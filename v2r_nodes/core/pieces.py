"""One class's pixels, cut into upright pieces that each belong to a single object: a leg, a torso, a box."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from v2r_nodes.core.appearance import Mask
from v2r_nodes.core.geometry import View
from v2r_nodes.core.scan import KINDS
from v2r_nodes.core.vocabulary import Labels

_STEP_V = 0.035  # a step in the lower edge of this share of the picture's height parts two objects
_EDGE_ERRORS_V = np.array([[0], [0.04], [-0.04]])  # how far a segmenter may misplace that edge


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
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
        if not width:
            return
        window = mask[top : top + height, left : left + width]
        heights = window.sum(axis=0, dtype=np.int16)
        feet = (window * np.arange(top + 1, top + height + 1, dtype=np.int16)[:, None]).max(axis=0)
        beneath = labels[np.minimum(feet, rows - 1), np.arange(left, left + width)]
        grounded = (KINDS[beneath] == 0) & (feet > view.horizon_v * rows)
        present = feet > 0
        cuts = (np.abs(feet[1:] - feet[:-1]) > _STEP_V * rows) | (present[1:] != present[:-1])
        self._cut(left, [0, *(cuts.nonzero()[0] + 1).tolist(), width], feet, np.array([heights, grounded]), view)
        self._hang(self.pieces)
        self._hang(self.pieces[::-1])

    def _cut(self, left: int, edges: list[int], feet: NDArray, counts: NDArray, view: View) -> None:
        """`counts` has each column's pixels, and whether its foot is on the floor."""
        v = np.maximum.reduceat(feet, edges[:-1]) / len(self.mask)
        sums = np.add.reduceat(counts, edges[:-1], axis=1, dtype=np.int32).tolist()
        ranges = view.to_floor(0.5, v + _EDGE_ERRORS_V)[0].tolist()
        rows = zip(pairwise(edges), v.tolist(), *sums, *ranges, strict=True)
        for (first, last), foot_v, pixels, touching, x, near_x, far_x in rows:
            if pixels:
                stands = 2 * touching >= last - first
                self.pieces.append(Piece(left + first, left + last, pixels, foot_v, stands, x, near_x * stands, far_x))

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
