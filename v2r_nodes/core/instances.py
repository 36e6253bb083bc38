"""Which of one class's pieces belong together as one object, in a single picture."""

import numpy as np

from v2r_nodes.core.appearance import Mask
from v2r_nodes.core.geometry import View
from v2r_nodes.core.pieces import Piece, Silhouette
from v2r_nodes.core.vocabulary import VEHICLES, WALKERS, Labels, class_ids

Group = list[Piece]
"""One object. It begins with the piece that the others were gathered round."""

# For each class: the most that one object's pieces spread over, the widest gap between them, and its greatest height.
EXTENT_M = np.tile([0.9, 0.06, 3.0], (256, 1))
for _ids, _extent in (
    (WALKERS, (0.55, 0.4, 2.3)),
    (class_ids("chair armchair swivel_chair stool seat"), (0.7, 0.15, 1.3)),
    (class_ids("table desk coffee_table bench"), (1.5, 0.12, 1.2)),
    (class_ids("shelf"), (1.3, 0.12, 2.4)),
    (class_ids("sofa bed rug"), (2.1, 0.1, 1.5)),
    (VEHICLES, (4.5, 0.5, 4.0)),
):
    EXTENT_M[_ids] = _extent
UNRANGED_M = 6.0  # taken for the distance of something whose foot is hidden
SPOT = 0.015  # of the picture's width: what counts as the place of a click
_SMALLEST = 0.0004  # of the picture; less than this is not picked as a new target


def nearest(groups: list[Group]) -> Group:
    """Empty if there is none."""
    return max(groups, key=lambda group: group[0].v, default=[])


class Instances(Silhouette):
    def __init__(self, label: int, mask: Mask, labels: Labels, view: View) -> None:
        super().__init__(mask, labels, view)
        self._label, self._view = label, view
        self.fewest_pixels = _SMALLEST * mask.size

    def every(self) -> list[Group]:
        """From left to right."""
        groups = []
        left = sorted(self.pieces, key=lambda piece: piece.v, reverse=True)
        while left:
            groups.append(self.gather(left[0], left))
            taken = {piece.first for piece in groups[-1]}
            left = [piece for piece in left if piece.first not in taken]
        large = [group for group in groups if sum(piece.pixels for piece in group) >= self.fewest_pixels]
        return sorted(large, key=self.centre_u)

    def spanning(self, column: int, slack: float = 0.0) -> list[Group]:
        return [one for one in self.every() if span(one)[0] - slack <= column < span(one)[1] + slack]

    def at(self, column: int) -> Group:
        piece = min(self.pieces, key=lambda one: max(one.first - column, column + 1 - one.last))
        if self._label in WALKERS:  # a sliver between or beside someone's legs is not what was meant
            slack = 2 * SPOT * self.width
            return nearest(self.spanning(column, slack * (piece.last - piece.first < slack))) or [piece]
        if piece.grounded:  # its own foot says how far away it is, even if it shows through a nearer object
            return self.gather(piece, self.pieces)
        return next((group for group in self.every() if piece in group), [piece])

    def after(self, current: Group) -> Group:
        """The next object to the right, or else the leftmost; empty if there is no other."""
        held = {column for piece in current for column in range(piece.first, piece.last)}
        others = [group for group in self.every() if (group[0].first + group[0].last) // 2 not in held]
        after = [group for group in others if held and group[0].first > min(held)]
        return next(iter(after or others), [])

    def gather(self, anchor: Piece, pieces: list[Piece], known_x: float | None = None) -> Group:
        """The anchor, and the pieces near enough to it to be the same object, such as the other leg."""
        width_m, gap_m, _ = EXTENT_M[self._label].tolist()
        x = min(anchor.x if anchor.grounded or known_x is None else known_x, anchor.far_x)
        per_column_m = 2 * self._view.half_width * (min(x, UNRANGED_M) - self._view.forward_m) / self.width
        widest = width_m / max(per_column_m, 1e-4) + 0.015 * self.width
        group, first, last = [anchor], anchor.first, anchor.last
        for piece in sorted(pieces, key=lambda one: max(one.first - anchor.last, anchor.first - one.last)):
            gap, spread = max(piece.first - last, first - piece.last), max(last, piece.last) - min(first, piece.first)
            apart_m = max(piece.near_x - x, x - piece.far_x)
            if piece is anchor or apart_m > 0.6 * width_m or (gap - 1) * per_column_m > gap_m:
                continue
            # An arm belongs to the body however wide that gets.
            if spread <= widest * (1.5 if piece.hangs and gap <= 0 else 1):
                group.append(piece)
                first, last = min(first, piece.first), max(last, piece.last)
        return group

    def centre_u(self, group: Group) -> float:
        return sum(span(group)) / 2 / self.width


def span(group: Group) -> tuple[int, int]:
    return min(piece.first for piece in group), max(piece.last for piece in group)
