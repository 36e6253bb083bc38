"""What the processor offers to torch."""

import torch

HAS_BFLOAT16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
"""With those instructions bfloat16 is about three times as fast as float32, and without them it is slower."""
