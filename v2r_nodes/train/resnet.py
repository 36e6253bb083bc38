"""A frozen ImageNet ResNet of any depth, from weights with torchvision's and timm's names."""

import re
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from v2r_nodes.core.errors import UserError

_MEAN, _SPREAD = 255 * torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
_PLAIN = re.compile(r"(layer\d\.\d+\.)?(conv\d|bn\d|downsample\.[01]|fc)\.\w+")


class ResNet:
    """`source` is a name on Hugging Face, or a safetensors file."""

    def __init__(self, source: str) -> None:
        try:
            stored = load_file(source if Path(source).is_file() else hf_hub_download(source, "model.safetensors"))
        except Exception as error:  # The hub's errors share no narrower base.
            raise UserError(
                f"the backbone {source!r} did not load ({type(error).__name__}); give --backbone one of timm's "
                "ResNets on Hugging Face, or its safetensors file"
            ) from None
        extras = [name for name in stored if not _PLAIN.fullmatch(name)]
        if extras or not {"conv1.weight", "layer4.0.downsample.0.weight"} <= stored.keys():
            raise UserError(f"{source} is not a plain ResNet; give --backbone one such as timm/resnet18.a1_in1k")
        self._layers: dict[str, tuple[Tensor, Tensor]] = {}
        for name, weight in stored.items():
            if weight.ndim == 4:  # Its batch normalisation is folded in.
                name = name.removesuffix(".weight")
                norm = name.replace("conv", "bn").replace("downsample.0", "downsample.1")
                scale = stored[f"{norm}.weight"] * (stored[f"{norm}.running_var"] + 1e-5).rsqrt()
                bias = stored[f"{norm}.bias"] - scale * stored[f"{norm}.running_mean"]
                self._layers[name] = weight * scale[:, None, None, None], bias
        self.features = len(self._layers["layer4.0.downsample.0"][1])
        self.to(torch.float32)

    def to(self, kind: torch.dtype) -> None:
        """Compute in this type from now on."""
        self._kind = kind
        self._cast = {
            name: (weight.to(kind, memory_format=torch.channels_last), bias.to(kind))
            for name, (weight, bias) in self._layers.items()
        }

    def __call__(self, rgb: Tensor) -> Tensor:
        """From uint8 [batch, row, column, 3] to the mean of the last feature maps."""
        maps = ((rgb.float() - _MEAN) / _SPREAD).permute(0, 3, 1, 2).to(self._kind)
        maps = functional.max_pool2d(self._convolve("conv1", maps, 2), 3, 2, 1).relu_()
        for stage in range(1, 5):
            number = 0
            while f"layer{stage}.{number}.conv1" in self._cast:
                maps = self._block(f"layer{stage}.{number}", maps, 2 if stage > 1 and number == 0 else 1)
                number += 1
        return maps.float().mean((2, 3))

    def _block(self, name: str, maps: Tensor, stride: int) -> Tensor:
        shortcut = f"{name}.downsample.0"
        passed = self._convolve(shortcut, maps, stride) if shortcut in self._cast else maps
        *strides, _ = (1, stride, 1) if f"{name}.conv3" in self._cast else (stride, 1)
        for number, step in enumerate(strides, 1):
            maps = self._convolve(f"{name}.conv{number}", maps, step).relu_()
        return (self._convolve(f"{name}.conv{len(strides) + 1}", maps, 1) + passed).relu_()

    def _convolve(self, name: str, maps: Tensor, stride: int) -> Tensor:
        weight, bias = self._cast[name]
        return functional.conv2d(maps, weight, bias, stride, int(weight.shape[-1]) // 2)
