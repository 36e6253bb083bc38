"""A hand-written free-space rule: the baseline that a learned policy has to beat."""

import numpy as np

from v2r_nodes.core.features import FEATURES, PARTS
from v2r_nodes.core.geometry import Array
from v2r_nodes.core.policy import ACTIONS
from v2r_nodes.core.senses import AHEAD, HEADINGS


class RulePolicy:
    """Steers for the heading with the longest free way, leaning to its course so far or to the target."""

    actions, feature_count = ACTIONS, FEATURES

    def __init__(self, task: str) -> None:
        self.task = task
        self.trained_range: dict[str, list[float]] = {}

    def __call__(self, features: Array) -> Array:
        free_m = -1.8 * np.log(np.maximum((features[:, PARTS["free_far"]] + 1) / 2, 1e-3))
        habit, target = features[:, PARTS["habit"]], features[:, PARTS["target"]]
        course = target[:, :2] * 4 if self.task == "follow" else habit[:, 4:6] * 0.6
        enough_m = 0.7 if self.task == "follow" else 1.5
        merit = 2 * np.minimum(free_m, enough_m) / enough_m + course @ [np.cos(HEADINGS), np.sin(HEADINGS)]
        # What is beside and behind is unknown rather than free, and a turn once begun is kept up.
        merit += 0.3 * habit[:, 1:2] * np.sign(HEADINGS) - 0.55 * np.abs(HEADINGS)
        heading = HEADINGS[merit.argmax(axis=1)]
        turn = np.clip(1.6 * heading, -1, 1)
        speed = np.clip(free_m[:, AHEAD] / 0.25, 0, 1) * (np.abs(heading) < 1.0)
        turn = np.where((speed < 0.15) | (habit[:, 8] > 0.2), np.where(heading + 0.01 * habit[:, 7] < 0, -1, 1), turn)
        return -np.abs(ACTIONS[:, 0] - speed[:, None]) - np.abs(ACTIONS[:, 1] - turn[:, None])
