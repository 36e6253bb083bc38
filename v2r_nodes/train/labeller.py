"""A slow labeller that carries over to other buildings: a small head, fitted to examples, on frozen DINOv2."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional

from v2r_nodes.core.class_names import UNLABELLED
from v2r_nodes.core.errors import UserError
from v2r_nodes.core.progress import Progress
from v2r_nodes.core.segmenter import resize_labels, shrink
from v2r_nodes.core.vocabulary import Labels, class_id
from v2r_nodes.train.segmenter_loss import channels_of, loss, normalised
from v2r_nodes.train.segmenter_scenes import DRIVABLE, Array, Pair

BACKBONE = "facebook/dinov2-small"
_PATCH, _PATCHES = 14, 28 * 21  # pixels a side, and about how many a picture gets
_LAYERS = (7, 12)  # the middle one knows edges, the last one things
_CELLS = 4  # scored along each side of a patch
_WIDTH, _BATCH, _RATE = 192, 8, 3e-3
_SURE, _SURE_OF_FLOOR = 0.5, 0.8


class Labeller:
    def __init__(self, classes: Sequence[str], bfloat16: bool) -> None:
        self._ids = np.array([class_id(name) for name in classes], np.uint8)
        self._channels, self._drivable = channels_of(classes), int(DRIVABLE[self._ids].sum())
        self._type = torch.bfloat16 if bfloat16 else torch.float32
        transformers.logging.set_verbosity_error()
        try:
            self._backbone = transformers.Dinov2Model.from_pretrained(BACKBONE, use_safetensors=True, dtype=self._type)
        except OSError as error:
            raise UserError(f"{BACKBONE} did not download ({type(error).__name__}); check the network") from None
        self._head = nn.Sequential(
            nn.Dropout2d(0.2),
            nn.Conv2d(len(_LAYERS) * self._backbone.config.hidden_size, _WIDTH, 1),
            nn.GELU(),
            nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1),
            nn.GELU(),
            nn.Conv2d(_WIDTH, len(classes) * _CELLS**2, 1),
            nn.PixelShuffle(_CELLS),
        )

    def fit(self, examples: Sequence[Pair], steps: int) -> None:
        features = [self._features(rgb, (28, 21)) for rgb, _ in Progress(examples, desc="reading the examples")]
        truth = [self._channels[resize_labels(labels, 28 * _CELLS, 21 * _CELLS)] for _, labels in examples]
        optimiser = torch.optim.AdamW(self._head.parameters(), _RATE, weight_decay=0.1, fused=True)
        self._head.train()
        for step in Progress(range(steps), desc="fitting"):
            optimiser.param_groups[0]["lr"] = _RATE * min((step + 1) / 30, 1 - step / steps)
            chosen = torch.randint(len(features), (_BATCH,)).tolist()
            logits = self._logits(torch.cat([features[index] for index in chosen]))
            optimiser.zero_grad()
            loss(logits, torch.from_numpy(np.stack([truth[index] for index in chosen])), self._drivable).backward()
            optimiser.step()
        self._head.eval()

    @torch.no_grad()
    def __call__(self, rgb: Array) -> tuple[Labels, Labels]:
        """The likeliest classes at the picture's size, and the same with whatever is doubtful left UNLABELLED."""
        height, width = rgb.shape[:2]
        columns = int(np.clip(np.sqrt(_PATCHES * width / height), 8, 64))
        logits = self._logits(self._features(rgb, (columns, _PATCHES // columns)))
        chances: Array = cv2.resize(logits[0].softmax(0).permute(1, 2, 0).numpy(), (width, height))
        floor = chances[..., : self._drivable].sum(axis=2)
        # Floor and rug count together, so that doubt between them does not make a floor an obstacle.
        chances[..., : self._drivable] *= 1e3 ** np.sign(floor - 0.5)[..., None]
        labels = self._ids[chances.argmax(axis=2)]
        sure = (floor > _SURE_OF_FLOOR) | ((floor < 1 - _SURE_OF_FLOOR) & (chances.max(axis=2) > _SURE))
        return labels, np.where(sure, labels, np.uint8(UNLABELLED))

    @torch.no_grad()
    def _features(self, rgb: Array, grid: tuple[int, int]) -> Tensor:
        picture = normalised([shrink(rgb, (grid[0] * _PATCH, grid[1] * _PATCH))]).to(self._type)
        states = self._backbone(picture, output_hidden_states=True).hidden_states
        tokens = torch.cat([self._backbone.layernorm(states[layer][:, 1:]) for layer in _LAYERS], dim=2)
        return functional.layer_norm(tokens, tokens.shape[2:]).unflatten(1, grid[::-1]).permute(0, 3, 1, 2)

    def _logits(self, features: Tensor) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=self._type == torch.bfloat16):
            return self._head(features).float()
