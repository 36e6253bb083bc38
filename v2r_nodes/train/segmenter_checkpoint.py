"""A segmenter's weights: in a run's checkpoint, and in a finished ONNX file."""

import json
from pathlib import Path
from typing import Any

import onnx
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import nn

from v2r_nodes.core.errors import UserError
from v2r_nodes.train.segmenter_network import Network


def save(path: Path, network: Network, optimiser: torch.optim.Optimizer, step: int, recipe: dict[str, Any]) -> None:
    tensors = dict(network.state_dict())
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser.{index}.{name}": value for name, value in state.items()}
    partial = path.with_name(f"{path.name}.partial")
    metadata = {"step": str(step), "recipe": json.dumps(recipe)}
    save_file({name: value.contiguous() for name, value in tensors.items()}, partial, metadata)
    partial.replace(path)


def restore(path: Path, network: Network, optimiser: torch.optim.Optimizer | None = None) -> tuple[int, Any]:
    """Load a checkpoint, and return its step and recipe."""
    try:
        with safe_open(path, "pt") as file:
            network.load_state_dict({name: file.get_tensor(name) for name in network.state_dict()})
            trained = [weight for group in optimiser.param_groups for weight in group["params"]] if optimiser else []
            for index, weight in enumerate(trained):
                assert optimiser is not None
                state = optimiser.state[weight]
                state["step"] = file.get_tensor(f"optimiser.{index}.step").clone()
                for name in ("exp_avg", "exp_avg_sq"):  # The fused step needs them laid out like their weight.
                    state[name] = torch.empty_like(weight).copy_(file.get_tensor(f"optimiser.{index}.{name}"))
            return int(file.metadata()["step"]), json.loads(file.metadata()["recipe"])
    except (SafetensorError, OSError, KeyError, TypeError, RuntimeError):
        raise UserError(f"{path} is not a checkpoint of `v2r train segmenter`; check the path") from None


def load_exported(path: Path, network: Network) -> None:
    """Take the weights of a file that this trainer exported. It has each batch norm folded into its convolution."""
    graph = onnx.load(path, "protobuf").graph
    stored = {one.name: torch.tensor(onnx.numpy_helper.to_array(one)) for one in graph.initializer}
    stored |= {
        one.output[0]: stored[one.input[0]]
        for one in graph.node
        if one.op_type == "Identity" and one.input[0] in stored
    }
    theirs: list[list[Any]] = [
        [stored.get(name) for name in node.input[1:]] for node in graph.node if node.op_type == "Conv"
    ]
    layers: list[Any] = []
    watched = [one for one in network.modules() if isinstance(one, nn.Conv2d | nn.BatchNorm2d)]
    hooks = [one.register_forward_hook(lambda layer, *_: layers.append(layer)) for one in watched]
    with torch.no_grad():
        network.eval()(torch.zeros(1, 3, 32, 32))  # The file has its convolutions in the order of running.
        for hook in hooks:
            hook.remove()
        ours = [pair for pair in zip(layers, [*layers[1:], None], strict=True) if isinstance(pair[0], nn.Conv2d)]
        if [getattr(weight, "shape", None) for weight, *_ in theirs] != [conv.weight.shape for conv, _ in ours]:
            raise UserError(f"{path} is another kind of network and cannot be trained here; use it as a --teacher")
        for (conv, following), (weight, *bias) in zip(ours, theirs, strict=True):
            conv.weight.copy_(weight)
            if isinstance(following, nn.BatchNorm2d):
                following.reset_parameters()
                following.running_var.fill_(1 - following.eps)  # type: ignore[union-attr]
                following.bias.copy_(bias[0])
            elif bias:
                conv.bias.copy_(bias[0])
