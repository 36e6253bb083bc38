"""What this computer offers to torch."""

import torch

from v2r_nodes.core.errors import UserError

HAS_BFLOAT16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
"""With those instructions bfloat16 is about three times as fast as float32, and without them it is slower."""


def require(device: str) -> None:
    if device == "cuda" and not torch.cuda.is_available():
        raise UserError("torch finds no CUDA device; install a CUDA build of torch, or use --device cpu")


def fastest_precision(device: str) -> str:
    has_it = torch.cuda.is_bf16_supported(including_emulation=False) if device == "cuda" else HAS_BFLOAT16
    return "bfloat16" if has_it else "float32"
