"""The pictures of a labelled folder in which a segmenter is most wrong about the floor, side by side with the truth."""

import cv2
import numpy as np

from v2r_nodes.core.class_names import UNLABELLED
from v2r_nodes.core.images import Rgb
from v2r_nodes.core.segmenter import resize_labels, shrink
from v2r_nodes.core.vocabulary import COLOURS, ROLES, Labels, Role

_COUNT, _SIZE = 8, (320, 240)
_FALSE_FLOOR_WEIGHT = 3  # It causes a collision, where missed floor causes a stop.
_FALSE_FLOOR, _MISSED_FLOOR = (255, 30, 30), (40, 110, 255)


class WorstPictures:
    def __init__(self) -> None:
        self._rows: list[tuple[float, str, Rgb]] = []

    @property
    def names(self) -> list[str]:
        return [name for _, name, _ in self._rows]

    def add(self, name: str, rgb: Rgb, labels: Labels, truth: Labels) -> None:
        labels, truth = resize_labels(labels, *_SIZE), resize_labels(truth, *_SIZE)
        given, true, known = ROLES[labels] == Role.FLOOR, ROLES[truth] == Role.FLOOR, truth != UNLABELLED
        false, missed = given & ~true & known, true & ~given
        badness = _FALSE_FLOOR_WEIGHT * false.mean() + missed.mean()
        if len(self._rows) == _COUNT and badness <= self._rows[-1][0]:
            return
        picture = shrink(rgb, _SIZE)
        errors = picture // 2
        errors[false], errors[missed] = _FALSE_FLOOR, _MISSED_FLOOR
        tinted = (picture // 2 + colours // 2 for colours in (COLOURS[truth] * known[..., None], COLOURS[labels]))
        row = np.hstack([picture, *tinted, errors])
        titles = (name[:32], "truth", "segmenter", f"false floor {false.mean():.0%} (red), missed {missed.mean():.0%}")
        row[:20] //= 3
        for column, title in enumerate(titles):
            cv2.putText(row, title, (column * _SIZE[0] + 4, 15), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (255, 255, 255))
        self._rows = sorted([*self._rows, (badness, name, row)], key=lambda one: -one[0])[:_COUNT]

    def sheet(self) -> Rgb:
        return np.vstack([row for *_, row in self._rows])
