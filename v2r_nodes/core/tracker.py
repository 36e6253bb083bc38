"""Keeps hold of one instance of a class, from frame to frame."""

import math

import numpy as np
from numpy.typing import NDArray

from v2r_nodes.core.appearance import Appearance, Mask, Swatch
from v2r_nodes.core.driver import SEARCH_S
from v2r_nodes.core.geometry import View, carry
from v2r_nodes.core.pieces import Piece, Silhouette
from v2r_nodes.core.vocabulary import VEHICLES, WALKERS, Labels, class_ids

# For each class: the most that one object's pieces spread over, the widest gap between them, and its greatest height.
_EXTENT_M = np.tile([0.9, 0.06, 3.0], (256, 1))
for _ids, _extent in (
    (WALKERS, (0.55, 0.4, 2.3)),
    (class_ids("chair armchair swivel_chair stool seat"), (0.7, 0.15, 1.3)),
    (class_ids("table desk coffee_table bench"), (1.5, 0.12, 1.2)),
    (class_ids("shelf"), (1.3, 0.12, 2.4)),
    (class_ids("sofa bed rug"), (2.1, 0.1, 1.5)),
    (VEHICLES, (4.5, 0.5, 4.0)),
):
    _EXTENT_M[_ids] = _extent
_SMALLEST = 0.0004  # of the picture; less than this is not picked as a new target
_CONFIRM_S = 0.3  # a target that vanishes sooner was a false patch, and the wait for a real one goes on
_UNRANGED_M = 6.0
_LEGS_M = 0.7  # people are known by their colour below this, since a low camera sees no higher
_SPOT = 0.015  # of the picture's width, round a click


class Tracker:
    """`status` is "waiting" until an instance is picked, then "in_view", "hidden" or, for good, "lost"."""

    def __init__(self, label: int) -> None:
        self.label, self.status = label, "waiting"
        self._walks = label in WALKERS
        self._moves = self._walks or label in VEHICLES
        self._width_m, self._gap_m, self._height_m = _EXTENT_M[label].tolist()
        self._x = self._y = self._vx = self._vy = self._seen_s = self._unseen_s = 0.0
        self._ranged, self._sureness = False, 1.0
        self._appearance = Appearance(strict=self._walks)
        self._swatch: Swatch | None = None
        self._others: list[tuple[float, float]] = []  # instances that were seen beside the target, so are not it
        self._group: list[Piece] = []
        self._labels: Labels
        self._view: View
        self._silhouette: Silhouette

    def update(self, labels: Labels, view: View, rgb: NDArray | None, motion: tuple, dt: float) -> None:
        self._labels, self._view, self._group = labels, view, []
        mask = labels == self.label
        self._swatch = Swatch(mask, rgb) if rgb is not None and self.status != "lost" and mask.any() else None
        if self._swatch and self._appearance.known:
            mask = self._appearance.sift(self._swatch)
        self._silhouette = Silhouette(mask, labels, view)
        if self.status == "lost":
            return
        if self.status == "waiting":
            instances = self.instances()
            if instances:
                self.lock(max(instances, key=lambda group: group[0].v), confirmed=False)
            return
        self._predict(motion, dt)
        anchor = self._find(coloured=self._walks and rgb is not None and self._appearance.known)
        if anchor:
            self._group = self._gather(anchor, self._silhouette.pieces)
            self._correct(dt)
            self._note_colour(dt)
        else:
            self.status = "lost" if self._unseen_s > SEARCH_S else "hidden"
            self._appearance.miss(dt)
            if self._seen_s < _CONFIRM_S < self._unseen_s:
                self.status, self._appearance = "waiting", Appearance(strict=self._walks)
        self._note_others()

    def paint(self, out: Labels, label: int) -> None:
        """Mark the target's pixels, up to the height that it can have: anything above that is nearer."""
        if self._group:
            np.putmask(out, self._below(self._height_m), label)

    def _below(self, height_m: float) -> Mask:
        nearest_x = max(min(piece.near_x for piece in self._group), self._view.forward_m + 0.01)
        top = int(self._view.to_picture(nearest_x, 0.0, height_m)[1] * len(self._labels))
        return self._silhouette.area(self._group, max(top, 0))

    def _note_colour(self, dt: float) -> None:
        if self._swatch and self._appearance.known:
            self._appearance.confirm(self._swatch, self._silhouette.area(self._group), dt)
        elif self._swatch and (not self._walks or any(piece.grounded or piece.v == 1 for piece in self._group)):
            self._appearance.learn(self._swatch, self._below(_LEGS_M if self._walks else self._height_m))

    def pick(self, row: int, column: int) -> None:
        """Lock on the object that shows at a pixel of the last picture."""
        appearance = Appearance(strict=self._walks)
        if self._swatch and not self._walks:
            spot, reach = np.zeros_like(self._swatch.mask), round(_SPOT * self._silhouette.width)
            spot[max(row - reach, 0) : row + reach + 1, max(column - reach, 0) : column + reach + 1] = True
            appearance.learn(self._swatch, spot)
            if appearance.known and (mask := appearance.sift(self._swatch)).any():
                self._silhouette = Silhouette(mask, self._labels, self._view)
        self.lock(self._instance_at(column), appearance=appearance)

    def instances(self) -> list[list[Piece]]:
        """Every object of the class in the last picture, from left to right; each begins with its nearest piece."""
        groups = []
        left = sorted(self._silhouette.pieces, key=lambda piece: piece.v, reverse=True)
        while left:
            groups.append(self._gather(left[0], left))
            taken = {piece.first for piece in groups[-1]}
            left = [piece for piece in left if piece.first not in taken]
        least = _SMALLEST * self._silhouette.mask.size
        return sorted((group for group in groups if sum(p.pixels for p in group) >= least), key=self._centre_u)

    def _instance_at(self, column: int) -> list[Piece]:
        piece = min(self._silhouette.pieces, key=lambda one: max(one.first - column, column + 1 - one.last))
        if self._walks:  # what shows between someone's legs is not what was meant
            slack = 2 * _SPOT * self._silhouette.width
            round_it = [one for one in self.instances() if any(p.first - slack < column < p.last + slack for p in one)]
            return max(round_it, key=lambda group: group[0].v, default=[piece])
        if piece.grounded:  # its own foot says how far away it is, even if it shows through a nearer object
            return self._gather(piece, self._silhouette.pieces)
        return next((group for group in self.instances() if piece in group), [piece])

    def instance_after(self, current: "Tracker") -> list[Piece] | None:
        """The next object to the right of another tracker's, or the leftmost; None if there is no other."""
        held = {column for piece in current._group for column in range(piece.first, piece.last)}
        others = [group for group in self.instances() if (group[0].first + group[0].last) // 2 not in held]
        after = [group for group in others if held and group[0].first > min(held)]
        return next(iter(after or others), None)

    def lock(self, group: list[Piece], confirmed: bool = True, appearance: Appearance | None = None) -> None:
        self._group, self.status = group, "in_view"
        self._x, self._y = self._measure(_UNRANGED_M)
        self._ranged = any(piece.grounded or piece.v == 1 for piece in group)
        self._vx = self._vy = self._unseen_s = 0.0
        self._seen_s = _CONFIRM_S * confirmed
        self._appearance = appearance or Appearance(strict=self._walks)
        if not self._appearance.known:
            self._note_colour(0.0)
        self._note_others()

    def _predict(self, motion: tuple, dt: float) -> None:
        if self._unseen_s > 1.0:
            self._vx = self._vy = 0.0
        self._x, self._y = map(float, carry(self._x + self._vx * dt, self._y + self._vy * dt, motion))
        self._vx, self._vy = map(float, carry(self._vx, self._vy, (0, 0, motion[2])))
        self._others = [carry(x, y, motion) for x, y in self._others]
        self._unseen_s += dt

    def _miss_m(self, piece: Piece, x: float, y: float) -> float:
        """How far a piece is from a point, at the least."""
        depth = max(x - self._view.forward_m, 0.05)
        scale = 2 * self._view.half_width * depth / self._silhouette.width
        middle = self._silhouette.width / 2
        aside = max((middle - piece.last) * scale - y, y - (middle - piece.first) * scale, 0)
        deep = max(piece.near_x - x, (x - piece.far_x) * self._ranged, 0)
        # A range taken from afar stays in doubt, so it counts for less than a direction.
        return math.hypot(aside, deep * (1 if self._moves else self._sureness))

    def _in_picture(self, x: float, y: float) -> bool:
        return abs(y) < (x - self._view.forward_m) * self._view.half_width

    def _find(self, coloured: bool) -> Piece | None:
        # A colour vouches for someone who has been out of sight for long; a place alone soon does not.
        if coloured:
            strayed_m = 1.5 * self._unseen_s
        else:
            strayed_m = min(0.6 * self._unseen_s, 1.2) if self._moves else min(0.1 * self._unseen_s, 0.4)
        if not coloured and not self._in_picture(self._x, self._y):
            strayed_m = 0.0
        best, best_m = (
            None,
            (0.3 if self._moves else 0.05 + self._gap_m / 3) + strayed_m + 0.04 * math.hypot(self._x, self._y),
        )
        for piece in self._silhouette.pieces:
            miss_m = self._miss_m(piece, self._x, self._y)
            if self._unseen_s > 0.5 and piece.pixels < _SMALLEST * self._silhouette.mask.size:
                continue
            if any(self._miss_m(piece, *other) < min(miss_m - 0.08, 0.3) for other in self._others):
                continue
            miss_m += 0.04 * (not piece.grounded) + 0.02 * min(abs(piece.x - self._x) / max(self._x, 0.3), 1)
            if miss_m < best_m:
                best, best_m = piece, miss_m
        return best

    def _gather(self, anchor: Piece, pieces: list[Piece]) -> list[Piece]:
        """The anchor, and the pieces near enough to it to be the same object, such as the other leg."""
        x = min(anchor.x, anchor.far_x) if anchor.grounded or not self._ranged else min(anchor.far_x, self._x)
        per_column_m = 2 * self._view.half_width * (min(x, _UNRANGED_M) - self._view.forward_m) / self._silhouette.width
        widest = self._width_m / max(per_column_m, 1e-4) + 0.015 * self._silhouette.width
        group, first, last = [anchor], anchor.first, anchor.last
        for piece in sorted(pieces, key=lambda one: max(one.first - anchor.last, anchor.first - one.last)):
            gap, span = max(piece.first - last, first - piece.last), max(last, piece.last) - min(first, piece.first)
            apart_m = max(piece.near_x - x, x - piece.far_x)
            if piece is anchor or apart_m > 0.6 * self._width_m or (gap - 1) * per_column_m > self._gap_m:
                continue
            # An arm belongs to the body however wide that gets.
            if span <= widest * (1.5 if piece.hangs and gap <= 0 else 1):
                group.append(piece)
                first, last = min(first, piece.first), max(last, piece.last)
        return group

    def _centre_u(self, group: list[Piece]) -> float:
        return (min(piece.first for piece in group) + max(piece.last for piece in group)) / 2 / self._silhouette.width

    def _measure(self, expected_x: float) -> tuple[float, float]:
        # A fixed thing keeps to the piece that matched best, or its range would creep towards a neighbour's.
        anchored = not self._moves and self._group[0].grounded
        lowest = self._group[0] if anchored else max(self._group, key=lambda piece: piece.v)
        x = min(lowest.x, lowest.far_x, 2 * _UNRANGED_M if lowest.grounded else expected_x)
        x = max(x, self._view.forward_m + 0.05)
        return x, (1 - 2 * self._centre_u(self._group)) * self._view.half_width * (x - self._view.forward_m)

    def _correct(self, dt: float) -> None:
        x, y = self._measure(self._x)
        gap_s = self._unseen_s
        # Smooth the nearness rather than the distance: an error of one row is then the same far and near.
        gain = 1 - math.exp(-gap_s / (0.15 if self._moves else 0.4)) if self._ranged else 1.0
        lens = self._view.forward_m
        depth = 1 / (gain / (x - lens) + (1 - gain) / max(self._x - lens, 0.05))
        x, y = lens + depth, y * depth / (x - lens)
        if self._moves and self._ranged and gap_s < 1:
            self._vx = min(max(self._vx + 0.25 * gain * (x - self._x) / gap_s, -1.5), 1.5)
            self._vy = min(max(self._vy + 0.25 * gain * (y - self._y) / gap_s, -1.5), 1.5)
        self._x, self._y, self._unseen_s, self.status = x, y, 0.0, "in_view"
        for piece in self._group:
            if piece.grounded:
                self._ranged, self._sureness = True, 0.2 / (0.3 + min(piece.far_x - piece.near_x, 1))
        self._seen_s += dt

    def _note_others(self) -> None:
        """While the target is hidden nobody new is ruled out, but those who were stay so until they are missed."""
        others = []
        for piece in self._silhouette.pieces:
            if not piece.grounded or piece in self._group:
                continue
            if self._group:
                joined = any(piece.first <= own.last and own.first <= piece.last for own in self._group)
                known = self._miss_m(piece, self._x, self._y) > 0.8 * (self._width_m if joined else self._gap_m + 0.1)
            else:
                known = any(self._miss_m(piece, *other) < 0.3 for other in self._others)
            if known:
                depth = piece.x - self._view.forward_m
                others.append((piece.x, (1 - 2 * self._centre_u([piece])) * self._view.half_width * depth))
        unwatched = [] if self._group else [other for other in self._others if not self._in_picture(*other)]
        self._others = (others + unwatched)[:12]
