"""Pictures and labels as tensors, and how far a network's scores are from the labels."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from v2r_nodes.core.class_names import UNLABELLED, nearest_classes
from v2r_nodes.core.segmenter import IMAGENET_MEAN, IMAGENET_STD
from v2r_nodes.core.vocabulary import class_id

_THIN, _THIN_WEIGHT = 13, 5  # columns of the scores, and the extra weight


def normalised(pictures: Sequence[np.ndarray]) -> Tensor:
    mean, std = (255 * torch.tensor(values).view(3, 1, 1) for values in (IMAGENET_MEAN, IMAGENET_STD))
    return torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2).float().sub_(mean).div_(std)


def channels_of(classes: Sequence[str]) -> np.ndarray:
    """For every id, its place among `classes`, or UNLABELLED."""
    ids = [class_id(name) for name in classes]
    return np.array([ids.index(key) if key != UNLABELLED else key for key in nearest_classes(classes)])


def loss(logits: Tensor, targets: Tensor, drivable: int) -> Tensor:
    """Cross-entropy, a Dice term that keeps rare classes alive, and one more for the first `drivable` together.

    A leg that stands before the floor has few pixels and is hit if it is missed, so it counts six times.
    """
    classes, known = logits.shape[1], targets != UNLABELLED
    index = (targets * known).unsqueeze(1)
    log_chance = logits.contiguous().log_softmax(1)
    log_right, weight = log_chance.gather(1, index)[:, 0], known.float()
    chance = log_chance.exp()
    both = torch.zeros(classes).index_add(0, index.ravel(), (log_right.exp() * weight).ravel())
    given = torch.einsum("nchw,nhw->c", chance, weight)
    either = given + torch.zeros(classes).index_add(0, index.ravel(), weight.ravel())
    floor_both = (chance[:, :drivable].sum(1) * (targets < drivable)).sum()
    floor_dice = (2 * floor_both + 100) / (either[:drivable].sum() + 100)
    floor = (targets < drivable).float()
    between_floor = -functional.max_pool1d(-functional.max_pool1d(floor, _THIN, 1, _THIN // 2), _THIN, 1, _THIN // 2)
    entropy = -(log_right * weight * (1 + _THIN_WEIGHT * (between_floor - floor))).sum() / weight.sum().clamp(min=1)
    return entropy + (1 - ((2 * both + 100) / (either + 100)).mean()) + 2 * (1 - floor_dice)
