"""Wraps someone else's ONNX segmenter, so that it takes and gives what `Segmenter` expects."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from v2r_nodes.core.errors import UserError

_INPUT_TYPES = (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.DOUBLE, TensorProto.UINT8)
_OLDEST_OPSET = 9


@dataclass(frozen=True)
class Original:
    """A foreign model's way of taking a picture."""

    model: onnx.ModelProto
    name: str
    element: int
    channels_last: bool
    size: tuple[int, int] | None  # width and height, where they are fixed

    @classmethod
    def of(cls, model: onnx.ModelProto) -> "Original":
        weights = {tensor.name for tensor in model.graph.initializer}
        inputs = [one for one in model.graph.input if one.name not in weights]
        if len(inputs) != 1 or not model.graph.output:
            raise UserError(f"the model has {len(inputs)} inputs; export it with the picture as its only one")
        tensor = inputs[0].type.tensor_type
        sides = [side.dim_value for side in tensor.shape.dim]
        if len(sides) != 4 or sides[0] > 1 or 3 not in (sides[1], sides[3]) or tensor.elem_type not in _INPUT_TYPES:
            shown = [side or "any" for side in sides]
            raise UserError(f"the model's input is {shown}; export it for one RGB picture of floats or bytes")
        if min((one.version for one in model.opset_import if one.domain in ("", "ai.onnx")), default=0) < _OLDEST_OPSET:
            raise UserError(f"the model is older than ONNX opset {_OLDEST_OPSET}; export it again with a newer one")
        channels_last = sides[1] != 3
        height, width = sides[1:3] if channels_last else sides[2:]
        size = (width, height) if min(width, height) > 0 else None
        return cls(model, inputs[0].name, tensor.elem_type, channels_last, size)

    @property
    def takes_bytes(self) -> bool:
        return self.element == TensorProto.UINT8

    def run(self, pictures: list[NDArray]) -> list[NDArray]:
        """Its first output, for height x width x 3 pictures that are already normalised."""
        kind = helper.tensor_dtype_to_np_dtype(self.element)
        inputs = [(one if self.channels_last else one.transpose(2, 0, 1))[None].astype(kind) for one in pictures]
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # the error is raised as well
        try:
            session = onnxruntime.InferenceSession(self.model.SerializeToString(), options, ["CPUExecutionProvider"])
            return [np.asarray(session.run(None, {self.name: one})[0]) for one in inputs]
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise UserError(f"the model does not run: {' '.join(str(error).split())[:300]}; check --size") from None


def class_axis(output: NDArray, classes: int, channels_last: bool) -> int | None:
    """Where an output has one score a class, or None if it holds class ids."""
    if output.ndim == 4 and output.shape[0] == 1 and classes > 1:
        for axis in (3, 1) if channels_last else (1, 3):
            if output.shape[axis] == classes:
                return axis
    if output.squeeze().ndim == 2 and min(output.squeeze().shape) > 1 and np.array_equal(output, np.round(output)):
        if output.min() < 0 or output.max() >= classes:
            raise UserError(f"the model gives ids up to {output.max():g}, but {classes} classes are listed; check them")
        return None
    raise UserError(
        f"the model's output {list(output.shape)} is neither ids nor scores of the {classes} classes; check the list"
    )


class _Chain:
    """Nodes that each take the result of the one before."""

    def __init__(self, graph: onnx.GraphProto, first: str, prefix: str) -> None:
        self._graph, self._prefix, self.last = graph, prefix, first
        self.nodes: list[onnx.NodeProto] = []

    def add(self, operator: str, constant: NDArray | None = None, **attributes: Any) -> None:
        name = f"{self._prefix}_{len(self.nodes)}"
        inputs = [self.last]
        if constant is not None:
            self._graph.initializer.append(numpy_helper.from_array(constant, f"{name}_constant"))
            inputs.append(f"{name}_constant")
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        self.last = name


def wrap(original: Original, size: tuple[int, int], bgr: bool, output: NDArray, axis: int | None) -> onnx.ModelProto:
    """`output` is an example of what the original gives, and `axis` its `class_axis`."""
    model = onnx.ModelProto()
    model.CopyFrom(original.model)
    graph, model.ir_version = model.graph, max(model.ir_version, 4)
    before = _Chain(graph, "v2r_image", "v2r_before")
    if bgr:
        before.add("Gather", np.array([2, 1, 0]), axis=1)
    if original.channels_last:
        before.add("Transpose", perm=[0, 2, 3, 1])
    if original.takes_bytes:
        before.add("Add", np.array(0.5, np.float32))  # the cast rounds down
    before.add("Cast", to=original.element)
    before.nodes[-1].output[0] = original.name

    shares = axis is not None and output.min() >= 0 and output.max() <= 1.001
    after = _Chain(graph, _before_enlarging(graph) if axis == 1 and not shares else graph.output[0].name, "v2r_after")
    after.add("Cast", to=TensorProto.INT32 if axis is None else TensorProto.FLOAT)
    if axis is None:
        after.add("Reshape", np.array([1, *output.squeeze().shape]))
    if axis == 3:
        after.add("Transpose", perm=[0, 3, 1, 2])
    if shares:
        after.add("Add", np.array(1e-12, np.float32))
        after.add("Log")

    nodes = [*before.nodes, *graph.node, *after.nodes]
    for field in ("node", "input", "output", "value_info"):
        graph.ClearField(field)
    graph.node.extend(nodes)
    graph.input.append(helper.make_tensor_value_info("v2r_image", TensorProto.FLOAT, [1, 3, size[1], size[0]]))
    graph.output.append(helper.make_empty_tensor_value_info(after.last))
    return model


def _before_enlarging(graph: onnx.GraphProto) -> str:
    """Drop a last bilinear enlargement. `Segmenter` does the same far sooner, for only the classes that show."""
    last, name = graph.node[-1], graph.output[0].name
    settings = {one.name: one.s for one in last.attribute}
    centred = settings.get("coordinate_transformation_mode") in (b"half_pixel", b"pytorch_half_pixel")
    if last.op_type == "Resize" and last.output[0] == name and settings.get("mode") == b"linear" and centred:
        name = last.input[0]
        del graph.node[-1]
    return name
