"""Drive a wheeled robot from one camera, through semantic labels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from v2r_nodes.core.command import Command
    from v2r_nodes.core.errors import UserError
    from v2r_nodes.core.pipeline import Pipeline
    from v2r_nodes.core.vocabulary import class_id

__all__ = ["Command", "Pipeline", "UserError", "class_id"]
__version__ = "0.4.0"

_HOMES = {"Command": "command", "Pipeline": "pipeline", "UserError": "errors", "class_id": "vocabulary"}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `v2r --help` and the watchdog do not wait for ONNX Runtime.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"v2r_nodes.core.{_HOMES[name]}"), name)
