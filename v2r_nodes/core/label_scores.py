"""How well label images agree with the truth, pooled over all labelled pixels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from v2r_nodes.core.class_names import UNLABELLED, nearest_classes
from v2r_nodes.core.segmenter import resize_labels
from v2r_nodes.core.vocabulary import ROLES, Labels, Role, class_id


class LabelScores:
    """Scores a segmenter that knows `classes`. A ratio with nothing to count is None."""

    def __init__(self, classes: Sequence[str]) -> None:
        self._classes, self._nearest = classes, nearest_classes(classes)
        self._pictures = 0
        self._counts = np.zeros((256, 256), np.int64)  # true id, given id

    def add(self, labels: Labels, truth: Labels) -> None:
        pairs = truth.astype(np.intp) * 256 + resize_labels(labels, truth.shape[1], truth.shape[0])
        self._counts += np.bincount(pairs[truth != UNLABELLED], minlength=256 * 256).reshape(256, 256)
        self._pictures += 1

    def summary(self) -> dict[str, Any]:
        """`floor_iou` and `false_floor` are of the floor role, so a rug is floor there but not in `class_iou`."""
        roles = {role.name.lower(): np.equal(ROLES, role) for role in Role if role != Role.TARGET}
        role_iou = {name: self._iou(member) for name, member in roles.items()}
        known = [iou for iou in role_iou.values() if iou is not None]
        not_floor = self._counts[~roles["floor"]]
        return {
            "pictures": self._pictures,
            "floor_iou": role_iou["floor"],
            "false_floor": _ratio(not_floor[:, roles["floor"]].sum(), not_floor.sum()),
            "role_miou": _ratio(sum(known), len(known)),
            "role_iou": role_iou,
            "class_iou": {name: self._iou(self._nearest == class_id(name)) for name in self._classes},
        }

    def _iou(self, member: NDArray[np.bool_]) -> float | None:
        both = self._counts[member][:, member].sum()
        return _ratio(both, self._counts[member].sum() + self._counts[:, member].sum() - both)


def describe_scores(summary: dict[str, Any]) -> str:
    def shown(value: float | None, form: str = ".3f") -> str:
        return "none" if value is None else format(value, form)

    classes = ", ".join(f"{name} {shown(iou, '.2f')}" for name, iou in summary["class_iou"].items())
    return (
        f"{summary['pictures']} pictures: floor IoU {shown(summary['floor_iou'])}, mIoU over roles "
        f"{shown(summary['role_miou'])}, other pixels called floor {shown(summary['false_floor'], '.2%')}\n"
        f"  IoU by class: {classes}"
    )


def _ratio(part: float | np.integer, whole: float | np.integer) -> float | None:
    return round(float(part / whole), 4) if whole else None
