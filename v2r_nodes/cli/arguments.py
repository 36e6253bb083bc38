"""Argument types that several commands share."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from v2r_nodes.core.errors import UserError


def within(kind: type, low: float, high: float) -> Callable[[str], Any]:
    """A number of type `kind` from `low` to `high`."""

    def number(text: str) -> Any:
        value = kind(text)
        if not low <= value <= high:
            raise argparse.ArgumentTypeError(f"{text} is not from {low:g} to {high:g}")
        return value

    return number


def name(text: str) -> str:
    return text.strip().lower()


SEED = within(int, 0, 10**8)


def new_model(out: Path) -> Path:
    """The value of an --out that names a model file."""
    out = out.expanduser()
    if out.suffix.lower() != ".onnx":
        raise UserError(f"--out names the model file, so it must end in .onnx, unlike {out}")
    if out.exists():
        raise UserError(f"{out} exists and is never overwritten; choose another --out")
    return out
