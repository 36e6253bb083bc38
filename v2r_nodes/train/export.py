"""From a torch module to an ONNX file that describes itself."""

import io
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch

from v2r_nodes.core.errors import UserError
from v2r_nodes.core.model_file import describe

OPSET = 17
TOLERANCE = 1e-3  # of the largest output


def export(
    module: torch.nn.Module,
    inputs: dict[str, torch.Tensor],
    path: Path,
    kind: str,
    *,
    batched: bool = False,
    **metadata: Any,
) -> float:
    """Write a module with one output to a new file, and return how far ONNX Runtime differs from torch on `inputs`.

    With `batched`, the first axis of every input and of the output may have any length.
    """
    model, difference = to_onnx(module, inputs, batched)
    onnx.helper.set_model_props(model, describe(kind, **metadata))
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        file.write(model.SerializeToString())
    return difference


def to_onnx(
    module: torch.nn.Module,
    inputs: dict[str, torch.Tensor],
    batched: bool = False,
    expected: torch.Tensor | None = None,
) -> tuple[onnx.ModelProto, float]:
    """The graph, and how far it differs on `inputs` from `expected`, which by default is the module's own output."""
    module.eval()
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # The newer exporter needs onnxscript, and writes this computer's paths into the file.
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.simplefilter("ignore", torch.jit.TracerWarning)  # of sizes, which are fixed anyway
        warnings.filterwarnings("ignore", "Constant folding")
        torch.onnx.export(
            module,
            tuple(inputs.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=["scores"],
            dynamic_axes={name: {0: "batch"} for name in (*inputs, "scores")} if batched else None,
            opset_version=OPSET,
            dynamo=False,
        )
    session = onnxruntime.InferenceSession(buffer.getvalue(), providers=["CPUExecutionProvider"])
    got = session.run(None, {name: value.numpy() for name, value in inputs.items()})[0]
    with torch.no_grad():
        wanted = (module(*inputs.values()) if expected is None else expected).numpy()
    difference = float(np.abs(got - wanted).max())
    if not difference <= TOLERANCE * max(1.0, float(np.abs(wanted).max())):
        raise UserError(f"the exported model differs from torch by {difference:.3g}; check that training converged")
    return onnx.load_from_string(buffer.getvalue()), difference
