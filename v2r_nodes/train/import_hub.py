"""A Hugging Face semantic segmentation model as ONNX. Only JSON and safetensors are read, so none of its code runs."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
import torch
import transformers
from huggingface_hub import snapshot_download
from torch import Tensor, nn

from v2r_nodes.core.errors import UserError
from v2r_nodes.train.class_list import by_id
from v2r_nodes.train.export import to_onnx

_PREPROCESSING = "preprocessor_config.json"


@dataclass
class HubModel:
    network: nn.Module
    classes: list[str]
    size: tuple[int, int] | None
    mean_and_std: tuple[list[float], list[float]] | None  # None where the model does not say
    bgr: bool

    def export(self, size: tuple[int, int]) -> tuple[onnx.ModelProto, float]:
        """The graph, and how far it differs from torch."""
        picture = torch.rand(1, 3, size[1], size[0], generator=torch.Generator().manual_seed(0)) * 2 - 1
        scores = _Scores(self.network)
        try:
            with torch.no_grad():
                expected = scores(picture)
            _replace_adaptive_pools(scores)
            return to_onnx(scores, {"image": picture}, expected=expected)
        except UserError:
            raise
        except (RuntimeError, ValueError) as error:
            cause = " ".join(str(error).split())[:200]
            raise UserError(f"the model does not export at {size[0]}x{size[1]} ({cause}); try another --size") from None


def load_hub_model(source: str) -> HubModel:
    folder = _folder(source)
    if not any(folder.glob("*.safetensors")):
        raise UserError(f"{source} has no safetensors weights, and a .bin file could run code; convert it to them")
    transformers.logging.set_verbosity_error()
    try:
        network, report = transformers.AutoModelForSemanticSegmentation.from_pretrained(
            folder, use_safetensors=True, trust_remote_code=False, dtype=torch.float32, output_loading_info=True
        )
        about = json.loads((folder / _PREPROCESSING).read_bytes()) if (folder / _PREPROCESSING).exists() else {}
        size, mean_and_std = _size(about), _mean_and_std(about)
    except Exception as error:  # transformers and safetensors raise errors of many kinds.
        cause = str(error).strip().partition("\n")[0][:200]
        raise UserError(f"{source} does not load as a semantic segmentation model ({cause}); choose another") from None
    if missing := [key for key in report["missing_keys"] if "auxiliary" not in key]:
        raise UserError(f"{source} has no trained weights for {min(missing)}; choose a model trained to segment")
    classes = by_id(list(network.config.id2label.items()), source)
    return HubModel(network.eval(), classes, size, mean_and_std, bool(about.get("do_flip_channel_order")))


def _folder(source: str) -> Path:
    if Path(source).expanduser().is_dir():
        return Path(source).expanduser()
    try:
        return Path(snapshot_download(source, allow_patterns=["*.json", "*.safetensors"]))
    except Exception as error:  # The hub's and its HTTP client's errors share no narrower base.
        raise UserError(
            f"{source} is no file or folder, and did not download from Hugging Face ({type(error).__name__}); "
            "check the name and the network"
        ) from None


def _size(about: dict[str, Any]) -> tuple[int, int] | None:
    size = about.get("crop_size") if about.get("do_center_crop") else about.get("size")
    if isinstance(size, dict):
        size = (size["width"], size["height"]) if "width" in size else size.get("shortest_edge")
    return (size, size) if isinstance(size, int) else size and (int(size[0]), int(size[1]))


def _mean_and_std(about: dict[str, Any]) -> tuple[list[float], list[float]] | None:
    """For values from 0 to 1."""
    if not about:
        return None
    normalises = about.get("do_normalize", True) and about.get("image_mean") is not None
    pair = (about["image_mean"], about["image_std"]) if normalises else (0.0, 1.0)
    scale = 255 * about.get("rescale_factor", 1 / 255) if about.get("do_rescale", True) else 255
    mean, std = ((torch.ones(3, dtype=torch.float64) * torch.tensor(values) / scale).tolist() for values in pair)
    return mean, std


class _Scores(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> Tensor:
        return self.network(pixel_values=image).logits


class _MatrixPool(nn.Module):
    """ONNX has no average pool whose cells differ in size, as UperNet's do. Two matrix products give the same."""

    def __init__(self, size: Any) -> None:
        super().__init__()
        self._size = (size, size) if isinstance(size, int) else size

    def forward(self, x: Tensor) -> Tensor:
        rows, columns = (_averages(int(side), cells) for side, cells in zip(x.shape[2:], self._size, strict=True))
        return rows @ x @ columns.T


def _averages(side: int, cells: int) -> Tensor:
    spans = [range(cell * side // cells, -(-(cell + 1) * side // cells)) for cell in range(cells)]
    return torch.tensor([[(index in span) / len(span) for index in range(side)] for span in spans])


def _replace_adaptive_pools(network: nn.Module) -> None:
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.AdaptiveAvgPool2d):
                pool = _MatrixPool(child.output_size)
                setattr(parent, name, pool)
                for held in (value for value in vars(parent).values() if isinstance(value, list)):
                    held[:] = [pool if one is child else one for one in held]  # some models keep a list as well
