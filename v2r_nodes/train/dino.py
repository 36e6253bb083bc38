"""A frozen DINOv2, whose features carry over to buildings that no label covers."""

import torch
import transformers
from torch import Tensor
from torch.nn import functional

from v2r_nodes.core.errors import UserError
from v2r_nodes.train.devices import fastest_precision

PATCH = 14  # pixels a side
_RIDGE = 1e-3


class Dino:
    """`source` is a name on Hugging Face, or a folder."""

    def __init__(self, source: str, device: str) -> None:
        self.type = getattr(torch, fastest_precision(device))
        transformers.logging.set_verbosity_error()
        try:
            config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
            if config.model_type != "dinov2":
                raise UserError(f"{source} is a {config.model_type}; name a DINOv2, such as facebook/dinov2-small")
            self._model = transformers.Dinov2Model.from_pretrained(source, use_safetensors=True, dtype=self.type)
        except (OSError, ValueError) as error:
            raise UserError(f"{source} did not load ({type(error).__name__}); check the name and the network") from None
        self._model.to(device)  # type: ignore[arg-type]
        depth = config.num_hidden_layers
        self._layers = (depth * 7 // 12, depth)  # The middle one knows edges, the last one things.
        self.channels = len(self._layers) * config.hidden_size

    @torch.no_grad()
    def __call__(self, pictures: Tensor) -> Tensor:
        """From normalised pictures to maps with a cell for each patch."""
        states = self._model(pictures.to(self.type), output_hidden_states=True).hidden_states
        tokens = torch.cat([self._model.layernorm(states[layer][:, 1:]) for layer in self._layers], dim=2)
        grid = [side // PATCH for side in pictures.shape[2:]]
        return functional.layer_norm(tokens, tokens.shape[2:]).unflatten(1, grid).permute(0, 3, 1, 2)

    def unexplained(self, pictures: Tensor, maps: Tensor) -> Tensor:
        """The share of its features' variance that no linear function of a student's `maps` gives.

        The function is solved for each batch, so a checkpoint needs no more weights.
        """
        wanted = self(functional.interpolate(pictures, [PATCH * side for side in maps.shape[2:]], mode="bilinear"))
        given, wanted = (one.permute(0, 2, 3, 1).flatten(0, 2).float() for one in (maps, wanted))
        given, wanted = given - given.mean(0), wanted - wanted.mean(0)
        given = given * (given.square().mean(0) + 1e-6).rsqrt()
        with torch.no_grad():
            ridge = _RIDGE * len(given) * torch.eye(given.shape[1], device=given.device)
            best = torch.linalg.solve_ex(given.T @ given + ridge, given.T @ wanted).result
        return functional.mse_loss(given @ best, wanted) / wanted.square().mean()
