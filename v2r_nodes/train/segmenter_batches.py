"""The segmenter's training pictures in batches, made by any number of processes in a repeatable order."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice

import cv2
import numpy as np
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from v2r_nodes.train.segmenter_data import TrainingData
from v2r_nodes.train.segmenter_loss import channels_of
from v2r_nodes.train.segmenter_network import OUTPUT_STRIDE, SIZE
from v2r_nodes.train.segmenter_settings import CLASSES, Settings

ROUND_STEPS = 100  # Each round has its own seeds and ends in a checkpoint, so a resumed run sees the same pictures.
_ROUNDS_PER_SEED, _ROUNDS_PER_LANE = 10**5, 10**9


def batches(data: TrainingData, settings: Settings, steps: range) -> Iterator[tuple[Tensor, Tensor]]:
    """For each of `steps`, which count from 0: uint8 pictures, and the output channel that each cell should choose."""
    workers = settings.workers
    return iter(
        DataLoader(
            _Lanes(data, settings, steps),
            batch_size=None,
            num_workers=workers,
            prefetch_factor=6 if workers else None,
            pin_memory=settings.device == "cuda",
        )
    )


@dataclass
class _Lanes(IterableDataset):
    """The workers take turns at the steps."""

    data: TrainingData
    settings: Settings
    steps: range

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        settings, worker, lanes = self.settings, get_worker_info(), max(self.settings.workers, 1)
        if worker:
            cv2.setNumThreads(0)
        mine, channels = self.steps[worker.id if worker else 0 :: lanes], channels_of(CLASSES[settings.scene])
        for number, steps in groupby(mine, lambda step: step // ROUND_STEPS):
            seed = 1 + settings.seed * _ROUNDS_PER_SEED + number + mine.start % lanes * _ROUNDS_PER_LANE
            pairs = self.data.stream(seed, SIZE, settings)
            for _ in steps:
                pictures, labels = zip(*islice(pairs, settings.batch), strict=True)
                # Each picture takes its labels from another corner of the cells, so that on average they are centred.
                cells = [
                    one[index % OUTPUT_STRIDE :: OUTPUT_STRIDE, index // OUTPUT_STRIDE % OUTPUT_STRIDE :: OUTPUT_STRIDE]
                    for index, one in enumerate(labels)
                ]
                yield np.stack(pictures), channels[np.stack(cells)].astype(np.uint8)
