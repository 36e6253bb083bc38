"""Tells one object's pixels from those of others of its class, by its main colour."""

import cv2
import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]

_WIDTH = 160  # wider pictures are sampled
_MOST_PIXELS = 2000
_HUE = (0.05, 0.16)  # the least and the most by which a hue may differ, in shares of the mean channel
_WIDEN_PER_S = 0.05  # while the object is not found, since the light may have changed
_SHADE = 0.55  # how far the logarithm of brightness may differ
_ADAPT_S = 1.5
_RIVALS, _FEWEST_PIXELS = 5, 25
_SURROUNDINGS = (slice(7, None, 20), slice(9, None, 25))
_CLEAR = np.ones((9, 9), np.uint8)  # a segmenter's outline is not trusted within this
_TOUCH = np.ones((3, 3), np.uint8)
_SUM = np.ones(3, np.float32)


def _colours(pixels: NDArray) -> tuple[NDArray, NDArray]:
    """[pixel, 3] hues, which shade does not change, and brightnesses. The offset calms a dark pixel's noise."""
    lifted = pixels + np.float32(10)
    total = lifted @ _SUM
    return lifted * (3 / total)[:, None], np.log(total)


def _squared_distances(hues: NDArray, others: NDArray) -> NDArray:
    """[other, hue]"""
    squares = -2 * others @ hues.T
    squares += (others * others @ _SUM)[:, None]
    squares += hues * hues @ _SUM
    return squares


class Swatch:
    """The colours under one class's mask. Outlines are ragged, so some are the colour of the surroundings."""

    def __init__(self, mask: Mask, rgb: NDArray) -> None:
        self.mask = mask
        step = max(mask.shape[1] / _WIDTH, (np.count_nonzero(mask) / _MOST_PIXELS) ** 0.5, 1)
        self._size = max(round(mask.shape[1] / step), 1), max(round(mask.shape[0] / step), 1)
        self.coarse = self._sampled(mask.view(np.uint8))
        frame = self._sampled(rgb)
        self._places = np.flatnonzero(self.coarse.view(bool))
        self.hues, self.shades = _colours(frame.reshape(-1, 3).take(self._places, axis=0))
        around = _colours(frame[_SURROUNDINGS][cv2.dilate(self.coarse, _CLEAR)[_SURROUNDINGS] == 0])[0]
        self.from_surroundings = _squared_distances(self.hues, around).min(axis=0, initial=1)

    def _sampled(self, picture: NDArray) -> NDArray:
        return cv2.resize(picture, self._size, interpolation=cv2.INTER_NEAREST_EXACT)

    def within(self, area: Mask) -> Mask:
        """For each colour, whether it lies in an area of the label image."""
        return self._sampled(area.view(np.uint8)).take(self._places).view(bool)

    def spread(self, values: NDArray) -> NDArray:
        picture = np.zeros(self.coarse.size, np.float32)
        picture[self._places] = values
        return picture.reshape(self.coarse.shape)

    def enlarged(self, coarse: NDArray) -> Mask:
        return cv2.resize(coarse, self.mask.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT).view(bool) & self.mask


class Appearance:
    """`upright` is for people. What shows no telling colour is then left out; otherwise its place will decide."""

    def __init__(self, upright: bool) -> None:
        self._upright = upright
        self._hue: NDArray | None = None
        self._shade, self._tolerance, self._usual_share = 0.0, 2 * _HUE[0], 0.5
        self._rivals = np.zeros((0, 3), np.float32)  # similar hues that were seen beside it, and so are not its own

    @property
    def known(self) -> bool:
        return self._hue is not None

    def learn(self, swatch: Swatch, area: Mask) -> None:
        """Take the commonest colour in `area`, preferring one that the surroundings do not have."""
        picked = np.flatnonzero(swatch.within(area))
        picked = picked[:: len(picked) // 100 + 1]
        if len(picked):
            hues, weights = swatch.hues[picked], 0.1 + (swatch.from_surroundings[picked] > (_HUE[0] / 2) ** 2)
            near = _squared_distances(hues, hues) < _HUE[0] ** 2
            members = picked[near[(near @ weights * weights).argmax()]]
            self._hue, self._shade = np.median(swatch.hues[members], axis=0), float(np.median(swatch.shades[members]))

    def sift(self, swatch: Swatch) -> Mask:
        """The pixels that may be this object's."""
        assert self._hue is not None
        self._squared = _squared_distances(swatch.hues, self._hue[None])[0]
        same_hue = self._squared < self._tolerance**2
        if len(self._rivals):
            same_hue &= self._squared < _squared_distances(swatch.hues, self._rivals).min(axis=0)
        self._alike = same_hue & (np.abs(swatch.shades - self._shade) < _SHADE)
        telling = self._telling = swatch.from_surroundings > np.minimum(self._squared, _HUE[0] ** 2)
        self._unlike = telling & ~same_hue
        votes = swatch.spread((telling & self._alike).view(np.int8) - self._unlike.view(np.int8))
        # A pixel without a vote goes with its neighbours, and failing those with what is above and below it.
        score = cv2.blur(votes, (3, 5)) + 0.05 * cv2.blur(votes, (9, 31))
        own = (score > (1e-4 if self._upright else -1e-4)).view(np.uint8) & swatch.coarse
        if self._upright:  # Whoever shows in a column reaches down to its foot, whatever their shoes.
            own = swatch.coarse * (own.sum(axis=0, dtype=np.int16) * 6 > swatch.coarse.sum(axis=0, dtype=np.int16))
        own = _with_its_other_parts(own, swatch.coarse)
        return swatch.enlarged(cv2.dilate(own, _TOUCH) & ~(swatch.coarse - own))

    def fits(self, swatch: Swatch, area: Mask, least: float) -> bool:
        """Whether `area` has at `least` that share of the colour that the object had. A stranger may wear a little."""
        return self._share(swatch.within(area)) > least * self._usual_share

    def _share(self, inside: Mask) -> float:
        judged = int(np.count_nonzero((self._alike | self._telling) & inside))
        return int(np.count_nonzero(self._alike & inside)) / max(judged, 1)

    def confirm(self, swatch: Swatch, area: Mask, dt: float) -> None:
        """The object was found in `area` of the last swatch sifted: follow its colour as the light changes."""
        inside = swatch.within(area)
        picked = np.flatnonzero(self._alike & inside)
        if len(picked) > 5 and self._hue is not None:
            share = min(dt / _ADAPT_S, 0.3)
            self._hue = self._hue + share * (swatch.hues.take(picked, axis=0).sum(axis=0) / len(picked) - self._hue)
            self._shade += share * (float(swatch.shades[picked].mean()) - self._shade)
            wanted = 2.5 * max(float(self._squared[picked].mean()), 0) ** 0.5
            self._tolerance += min(3 * share, 1) * (min(max(wanted, _HUE[0]), _HUE[1]) - self._tolerance)
            self._usual_share += share * (self._share(inside) - self._usual_share)
            self._note_rival(swatch.hues[self._unlike & ~inside & (self._squared < (1.3 * _HUE[1]) ** 2)])
        else:
            self.miss(dt)

    def _note_rival(self, hues: NDArray) -> None:
        if len(hues) >= _FEWEST_PIXELS:
            hue = hues[None, len(hues) // 2]
            if 2 * np.count_nonzero(_squared_distances(hues, hue) < _HUE[0] ** 2) > len(hues):
                distinct = self._rivals[_squared_distances(self._rivals, hue)[0] > _HUE[0] ** 2]
                self._rivals = np.concatenate([hue, distinct[: _RIVALS - 1]])

    def miss(self, dt: float) -> None:
        self._tolerance = min(self._tolerance + _WIDEN_PER_S * dt, _HUE[1])


def _with_its_other_parts(own: NDArray, mask: NDArray) -> NDArray:
    """Add what touches the object and is no wider than it: a shirt over trousers, legs under a seat."""
    left, _, width, _ = cv2.boundingRect(own)
    rest = mask - own
    if not width or not cv2.countNonZero(rest):
        return own
    count, parts = cv2.connectedComponents(rest)
    slack = width // 4 + 2
    joined = np.zeros(count, np.uint8)
    joined[parts[(cv2.dilate(own, _TOUCH) & rest).view(bool)]] = 1
    joined[parts[:, : max(left - slack, 0)]] = joined[parts[:, left + width + slack :]] = joined[0] = 0
    return own | joined.take(parts)
