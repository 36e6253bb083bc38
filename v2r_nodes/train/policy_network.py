"""The policy's network. It answers a mirrored scene with the mirrored action, so it has no favourite side, and
each episode teaches it twice."""

from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor, nn

from v2r_nodes.core.features import FEATURES, MIRROR_ORDER, MIRROR_SIGN
from v2r_nodes.core.policy import ACTIONS
from v2r_nodes.train.cpu import HAS_BFLOAT16
from v2r_nodes.train.policy_env import OBSERVED

_WIDTHS = (160, 128)
_MIRRORED_ACTIONS = [int(np.flatnonzero((action * (1, -1) == ACTIONS).all(axis=1))[0]) for action in ACTIONS]


class Mirrored(nn.Module):
    """An MLP's answer for a scene plus its answer for the mirror image, with the outputs reordered by `swap`."""

    def __init__(self, inputs: int, swap: list[int], scale: float) -> None:
        super().__init__()
        self.hidden = nn.Sequential(nn.Linear(inputs, _WIDTHS[0]), nn.ReLU(), nn.Linear(*_WIDTHS), nn.ReLU())
        self.head = nn.Linear(_WIDTHS[1], len(swap))
        for layer, gain in ((self.hidden[0], 1.4), (self.hidden[2], 1.4), (self.head, scale)):
            MaskableActorCriticPolicy.init_weights(layer, gain)
        mirror = torch.eye(FEATURES)[:, MIRROR_ORDER] * torch.tensor(MIRROR_SIGN)
        self.mirror = nn.Buffer(torch.block_diag(mirror, torch.eye(inputs - FEATURES)), persistent=False)
        self.swap = nn.Buffer(torch.eye(len(swap))[:, swap], persistent=False)
        self.fast = False

    def forward(self, features: Tensor) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=self.fast):
            hidden = self.hidden(torch.stack([features, features @ self.mirror]))
        both = self.head(hidden.float())
        return both[0] + both[1] @ self.swap


class _Heads(nn.Module):
    """Stands in for Stable-Baselines3's MlpExtractor, but gives the scores and the value themselves."""

    latent_dim_pi, latent_dim_vf = len(ACTIONS), 1

    def __init__(self) -> None:
        super().__init__()
        self.actor, self.critic = Mirrored(FEATURES, _MIRRORED_ACTIONS, 0.01), Mirrored(OBSERVED, [0], 0.5)
        self.actor.fast = self.critic.fast = HAS_BFLOAT16

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.forward_actor(features), self.critic(features)

    def forward_actor(self, features: Tensor) -> Tensor:
        return self.actor(features[:, :FEATURES])

    def forward_critic(self, features: Tensor) -> Tensor:
        return self.critic(features)


class MirroredPolicy(MaskableActorCriticPolicy):
    def _build(self, lr_schedule: Any) -> None:
        self.mlp_extractor = _Heads()  # type: ignore[assignment]
        self.action_net = self.value_net = nn.Identity()  # type: ignore[assignment]
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5, fused=True)
