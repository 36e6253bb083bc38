"""Keeps hold of one instance of a class, from frame to frame."""

import math

import numpy as np
from numpy.typing import NDArray

from v2r_nodes.core.appearance import Appearance, Mask, Swatch
from v2r_nodes.core.clearing import Clearing
from v2r_nodes.core.driver import SEARCH_S
from v2r_nodes.core.geometry import View, carry
from v2r_nodes.core.instances import EXTENT_M, SPOT, UNRANGED_M, Group, Instances, nearest, span
from v2r_nodes.core.pieces import Piece
from v2r_nodes.core.vocabulary import VEHICLES, WALKERS, Labels

_CONFIRM_S = 0.3  # a target that vanishes sooner was a false patch, and the wait for a real one goes on
_LEGS_M = 0.7  # people are known by their colour below this, since a low camera sees no higher
_FIT, _FIT_AFTER_HIDING = 0.25, 0.55
_RECHECK_S = 0.25  # between adjustments of its colour
_SETTLE_S = 0.25  # for which a choice may still move to a nearer object


class Tracker:
    """`status` is "waiting" until an instance is picked, then "in_view", "hidden" or, for good, "lost"."""

    def __init__(self, label: int) -> None:
        self.label, self.status = label, "waiting"
        self._walks = label in WALKERS
        self._moves = self._walks or label in VEHICLES
        self._width_m, self._gap_m, self._height_m = EXTENT_M[label].tolist()
        self._x = self._y = self._vx = self._vy = self._seen_s = self._unseen_s = 0.0
        self._ranged, self._sureness = False, 1.0
        self._appearance = Appearance(upright=self._walks)
        self._swatch: Swatch | None = None
        self._clearing: Clearing | None = None
        self._confirmed_s = 0.0  # `_seen_s` when its colour was last looked at
        self._others: list[tuple[float, float]] = []  # instances that were seen beside the target, so are not it
        self._group: Group = []
        self._settling_s = 0.0
        self._clicked: int | None = None  # the column, if it was picked by a click
        self._labels: Labels
        self._view: View
        self._instances: Instances

    def update(self, labels: Labels, view: View, rgb: NDArray | None, motion: tuple, dt: float) -> None:
        self._labels, self._view, self._group = labels, view, []
        mask, self._swatch = labels == self.label, None
        self._settling_s -= dt
        if self._settling_s > 0 and self._think_again(mask, rgb):
            return
        undisturbed = self._clearing is not None and self._clearing.holds(mask, dt)
        if self._clearing and undisturbed:
            mask[:, : self._clearing.first] = mask[:, self._clearing.last :] = False
        elif rgb is not None and self.status != "lost" and mask.any():
            self._swatch, self._clearing = Swatch(mask, rgb), None
            mask = self._appearance.sift(self._swatch) if self._appearance.known else mask
        self._instances = Instances(self.label, mask, labels, view)
        if self.status == "lost":
            return
        if self.status == "waiting":
            if group := nearest(self._instances.every()):
                self._lock(group, confirmed=False)
                self._settling_s, self._clicked = _SETTLE_S, None
            return
        self._predict(motion, dt)
        if self._find(coloured=self._walks and rgb is not None and self._appearance.known):
            self._correct(dt)
            self._note_colour()
        else:
            self.status = "lost" if self._unseen_s > SEARCH_S else "hidden"
            self._clearing = None
            self._appearance.miss(dt)
            if self._seen_s < _CONFIRM_S < self._unseen_s:
                self.status, self._appearance = "waiting", Appearance(upright=self._walks)
        if not undisturbed:
            self._note_others()

    def _think_again(self, mask: Mask, rgb: NDArray | None) -> bool:
        """Just after a choice, move to a nearer object that fits it: its label may have flickered at that moment."""
        self._instances = Instances(self.label, mask, self._labels, self._view)
        group = nearest(self._instances.every() if self._clicked is None else self._instances.spanning(self._clicked))
        if not group or not group[0].grounded or group[0].far_x > self._x:
            return False
        self._swatch = None if rgb is None else Swatch(mask, rgb)
        self._lock(group, confirmed=self._clicked is not None)
        return True

    def paint(self, out: Labels, label: int) -> None:
        """Mark the target's pixels, up to the height that it can have: anything above that is nearer."""
        if self._group:
            np.putmask(out, self._below(self._height_m), label)

    def _below(self, height_m: float) -> Mask:
        nearest_x = max(min(piece.near_x for piece in self._group), self._view.forward_m + 0.01)
        top = int(self._view.to_picture(nearest_x, 0.0, height_m)[1] * len(self._labels))
        return self._instances.area(self._group, max(top, 0))

    def _legs(self) -> Mask:
        """Of a person, the part that they are known by; of a thing, all of it."""
        return self._below(_LEGS_M if self._walks else self._height_m)

    def _note_colour(self) -> None:
        if self._swatch and self._appearance.known:
            self._clearing = Clearing.round(self._instances.area(self._group), self._swatch.mask)
            if self._seen_s - self._confirmed_s > _RECHECK_S:
                self._appearance.confirm(self._swatch, self._legs(), self._seen_s - self._confirmed_s)
                self._confirmed_s = self._seen_s
        elif self._swatch and (not self._walks or any(piece.grounded or piece.v == 1 for piece in self._group)):
            self._appearance.learn(self._swatch, self._legs())

    def pick(self, row: int, column: int) -> None:
        """Lock on the object that shows at a pixel of the last picture."""
        appearance = Appearance(upright=self._walks)
        if self._swatch and not self._walks:
            spot, reach = np.zeros_like(self._swatch.mask), round(SPOT * self._instances.width)
            spot[max(row - reach, 0) : row + reach + 1, max(column - reach, 0) : column + reach + 1] = True
            appearance.learn(self._swatch, spot)
            if appearance.known and (mask := appearance.sift(self._swatch)).any():
                self._instances = Instances(self.label, mask, self._labels, self._view)
        self._lock(self._instances.at(column), appearance=appearance)
        self._settling_s, self._clicked = _SETTLE_S * self._walks, column
        if not self._moves:
            self._y = self._aside_m((column + 0.5) / self._instances.width, self._x)

    def step_on_from(self, current: "Tracker") -> bool:
        """Lock on the object to the right of another tracker's, if there is any other."""
        group = self._instances.after(current._group)
        if group:
            self._lock(group)
        return bool(group)

    def _lock(self, group: Group, confirmed: bool = True, appearance: Appearance | None = None) -> None:
        self._group, self.status = group, "in_view"
        self._x, self._y = self._measure(UNRANGED_M)
        self._ranged = any(piece.grounded or piece.v == 1 for piece in group)
        self._vx = self._vy = self._unseen_s = self._settling_s = 0.0
        self._seen_s, self._confirmed_s, self._clearing = _CONFIRM_S * confirmed, 0.0, None
        self._appearance = appearance or Appearance(upright=self._walks)
        if not self._appearance.known:
            self._note_colour()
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
        scale = 2 * self._view.half_width * depth / self._instances.width
        middle = self._instances.width / 2
        aside = max((middle - piece.last) * scale - y, y - (middle - piece.first) * scale, 0)
        deep = max(piece.near_x - x, (x - piece.far_x) * self._ranged, 0)
        # A range taken from afar stays in doubt, so it counts for less than a direction.
        return math.hypot(aside, deep * (1 if self._moves else self._sureness))

    def _in_picture(self, x: float, y: float) -> bool:
        return abs(y) < (x - self._view.forward_m) * self._view.half_width

    def _find(self, coloured: bool) -> bool:
        """Take the likeliest object near the predicted place, if there is one."""
        for anchor in self._candidates(coloured)[:3]:
            self._group = self._instances.gather(anchor, self._instances.pieces, self._x if self._ranged else None)
            least = _FIT_AFTER_HIDING if self._unseen_s > _CONFIRM_S else _FIT
            if not (coloured and self._swatch) or self._appearance.fits(self._swatch, self._legs(), least):
                return True
        self._group = []
        return False

    def _candidates(self, coloured: bool) -> list[Piece]:
        # A colour vouches for someone who has been out of sight for long; a place alone soon does not.
        if coloured:
            strayed_m = 1.5 * self._unseen_s
        else:
            strayed_m = min(0.6 * self._unseen_s, 1.2) if self._moves else min(0.1 * self._unseen_s, 0.4)
        if not coloured and not self._in_picture(self._x, self._y):
            strayed_m = 0.0
        gate_m = (0.3 if self._moves else 0.05 + self._gap_m / 3) + strayed_m + 0.04 * math.hypot(self._x, self._y)
        found = []
        for piece in self._instances.pieces:
            miss_m = self._miss_m(piece, self._x, self._y)
            if self._unseen_s > 0.5 and piece.pixels < self._instances.fewest_pixels:
                continue
            if any(self._miss_m(piece, *other) < min(miss_m - 0.08, 0.3) for other in self._others):
                continue
            miss_m += 0.04 * (not piece.grounded) + 0.02 * min(abs(piece.x - self._x) / max(self._x, 0.3), 1)
            if miss_m < gate_m:
                found.append((miss_m, piece))
        return [piece for _, piece in sorted(found, key=lambda one: one[0])]

    def _measure(self, expected_x: float) -> tuple[float, float]:
        # A fixed thing keeps to the piece that matched best, or its range would creep towards a neighbour's.
        anchored = not self._moves and self._group[0].grounded
        lowest = self._group[0] if anchored else max(self._group, key=lambda piece: piece.v)
        x = min(lowest.x, lowest.far_x, 2 * UNRANGED_M if lowest.grounded else expected_x)
        x = max(x, self._view.forward_m + 0.05)
        return x, self._aside_m(self._instances.centre_u(self._group), x)

    def _aside_m(self, u: float, x: float) -> float:
        """How far to the left a place in the picture lies, if it is `x` ahead."""
        return (1 - 2 * u) * self._view.half_width * (x - self._view.forward_m)

    def _correct(self, dt: float) -> None:
        x, y = self._measure(self._x)
        gap_s = self._unseen_s
        # Smooth the nearness rather than the distance: an error of one row is then the same far and near.
        gain = 1 - math.exp(-gap_s / (0.15 if self._moves else 0.4)) if self._ranged else 1.0
        lens = self._view.forward_m
        depth = 1 / (gain / (x - lens) + (1 - gain) / max(self._x - lens, 0.05))
        x, y = lens + depth, y * depth / (x - lens)
        if self._clicked is not None and not self._moves:
            # Keep to the clicked spot while the thing covers it. Its middle would stray into a neighbour that it joins.
            left_m, right_m = (self._aside_m(edge / self._instances.width, x) for edge in span(self._group))
            y = min(max(self._y * depth / max(self._x - lens, 0.05), right_m), left_m)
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
        for piece in self._instances.pieces:
            if not piece.grounded or piece in self._group:
                continue
            if self._group:
                joined = any(piece.first <= own.last and own.first <= piece.last for own in self._group)
                known = self._miss_m(piece, self._x, self._y) > 0.8 * (self._width_m if joined else self._gap_m + 0.1)
            else:
                known = any(self._miss_m(piece, *other) < 0.3 for other in self._others)
            if known:
                others.append((piece.x, self._aside_m(self._instances.centre_u([piece]), piece.x)))
        unwatched = [] if self._group else [other for other in self._others if not self._in_picture(*other)]
        self._others = (others + unwatched)[:12]
