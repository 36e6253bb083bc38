"""A slow labeller that carries over to other buildings: a small head, fitted to examples, on frozen DINOv2."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm, trange

from v2r_nodes.core.class_names import UNLABELLED
from v2r_nodes.core.segmenter import resize_labels, shrink
from v2r_nodes.core.vocabulary import Labels, class_id
from v2r_nodes.train.dino import PATCH, Dino
from v2r_nodes.train.segmenter_loss import channels_of, loss, normalised
from v2r_nodes.train.segmenter_scenes import DRIVABLE, Array, Pair

_PATCHES = 28 * 21  # about how many a picture gets
_CELLS = 4  # scored along each side of a patch
_WIDTH, _BATCH, _RATE = 192, 8, 3e-3
_SURE, _SURE_OF_FLOOR = 0.5, 0.8


class Labeller:
    def __init__(self, classes: Sequence[str], backbone: str, device: str) -> None:
        self._ids = np.array([class_id(name) for name in classes], np.uint8)
        self._channels, self._drivable = channels_of(classes), int(DRIVABLE[self._ids].sum())
        self._dino, self._device = Dino(backbone, device), device
        self._head = nn.Sequential(
            nn.Dropout2d(0.2),
            nn.Conv2d(self._dino.channels, _WIDTH, 1),
            nn.GELU(),
            nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1),
            nn.GELU(),
            nn.Conv2d(_WIDTH, len(classes) * _CELLS**2, 1),
            nn.PixelShuffle(_CELLS),
        ).to(device)

    def fit(self, examples: Sequence[Pair], steps: int) -> None:
        features = [self._features(rgb, (28, 21)) for rgb, _ in tqdm(examples, desc="reading the examples")]
        truth = [self._channels[resize_labels(labels, 28 * _CELLS, 21 * _CELLS)] for _, labels in examples]
        optimiser = torch.optim.AdamW(self._head.parameters(), _RATE, weight_decay=0.1, fused=True)
        self._head.train()
        for step in trange(steps, desc="fitting"):
            optimiser.param_groups[0]["lr"] = _RATE * min((step + 1) / 30, 1 - step / steps)
            chosen = torch.randint(len(features), (_BATCH,)).tolist()
            logits = self._logits(torch.cat([features[index] for index in chosen]))
            optimiser.zero_grad()
            targets = torch.from_numpy(np.stack([truth[index] for index in chosen])).to(self._device)
            loss(logits, targets, self._drivable).backward()
            optimiser.step()
        self._head.eval()

    @torch.no_grad()
    def __call__(self, rgb: Array) -> tuple[Labels, Labels]:
        """The likeliest classes at the picture's size, and the same with whatever is doubtful left UNLABELLED."""
        height, width = rgb.shape[:2]
        columns = int(np.clip(np.sqrt(_PATCHES * width / height), 8, 64))
        logits = self._logits(self._features(rgb, (columns, _PATCHES // columns)))
        chances = cv2.resize(logits[0].softmax(0).permute(1, 2, 0).cpu().numpy(), (width, height))
        floor = chances[..., : self._drivable].sum(axis=2)
        # Floor and rug count together, so that doubt between them does not make a floor an obstacle.
        chances[..., : self._drivable] *= 1e3 ** np.sign(floor - 0.5)[..., None]
        labels = self._ids[chances.argmax(axis=2)]
        sure = (floor > _SURE_OF_FLOOR) | ((floor < 1 - _SURE_OF_FLOOR) & (chances.max(axis=2) > _SURE))
        return labels, np.where(sure, labels, np.uint8(UNLABELLED))

    def _features(self, rgb: Array, grid: tuple[int, int]) -> Tensor:
        return self._dino(normalised([shrink(rgb, (grid[0] * PATCH, grid[1] * PATCH))], self._device))

    def _logits(self, features: Tensor) -> Tensor:
        with torch.autocast(self._device, torch.bfloat16, enabled=self._dino.type == torch.bfloat16):
            return self._head(features).float()
