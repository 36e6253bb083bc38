"""Turns someone else's segmenter into a model file that the stack loads, and checks it against the original."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np
import onnx
from numpy.typing import NDArray

from v2r_nodes.core.errors import UserError
from v2r_nodes.core.model_file import describe
from v2r_nodes.core.segmenter import FLOOR_CONFIDENCE, Segmenter
from v2r_nodes.train.class_list import map_classes
from v2r_nodes.train.import_graph import Original, class_axis, wrap

MAX_MODEL_BYTES = 2_000_000_000  # what one ONNX file can hold
_AGREEMENT = 0.995  # of pixels. The rest allows for classes that tie
_PICTURES = 3


@dataclass(frozen=True)
class Recipe:
    """What is known of the model, besides its graph. None leaves it to the model."""

    classes: list[str] | None = None
    size: tuple[int, int] | None = None
    mean_and_std: tuple[list[float], list[float]] | None = None  # in the model's channel order, for values of 0 to 1
    bgr: bool = False


def import_model(source: str, recipe: Recipe, out: Path) -> dict[str, Any]:
    path, report = Path(source).expanduser(), {}
    if path.is_file() or path.suffix.lower() == ".onnx":
        original = Original.of(_read(path))
    else:
        original, recipe, report["onnx_difference"] = _from_hub(source, recipe)
    if original.size and recipe.size not in (None, original.size):
        raise UserError(f"the model's input is fixed at {original.size[0]}x{original.size[1]}; leave --size out")
    size = original.size or recipe.size
    mean_and_std = ([0.0] * 3, [1 / 255] * 3) if original.takes_bytes else recipe.mean_and_std
    if recipe.classes is None or size is None or mean_and_std is None:
        needed = {"--classes": recipe.classes, "--size": size, "--normalise": mean_and_std}
        missing = " and ".join(option for option, value in needed.items() if value is None)
        raise UserError(f"{source} does not say all that is needed to use it; add {missing}")
    classes, unmapped = map_classes(recipe.classes)

    print("checking it against the original")
    order = slice(None, None, -1 if recipe.bgr else 1)
    pictures, (mean, std) = _pictures(size), mean_and_std
    inputs = [rgb[..., order] if original.takes_bytes else (rgb[..., order] / 255 - mean) / std for rgb in pictures]
    outputs = original.run(inputs)
    axis = class_axis(outputs[0], len(classes), original.channels_last)
    model = wrap(original, size, recipe.bgr, outputs[0], axis)
    about = {"classes": classes, "width": size[0], "height": size[1], "mean": mean[order], "std": std[order]}
    onnx.helper.set_model_props(model, describe("segmenter", **about, floor_confidence=FLOOR_CONFIDENCE))
    content = model.SerializeToString()
    report |= _check(content, pictures, [(one if axis is None else one.argmax(axis)).squeeze() for one in outputs])
    out.parent.mkdir(parents=True, exist_ok=True)
    with out.open("xb") as file:
        file.write(content)
    return {"model": str(out), **about, "classes": list(dict.fromkeys(classes)), "unmapped": unmapped, **report}


def _read(path: Path) -> onnx.ModelProto:
    if not path.is_file():
        raise UserError(f"{path} does not exist; check the path")
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise UserError(f"{path} is larger than the limit of 2 GB; use a smaller model")
    try:
        model = onnx.load(path, "protobuf")
        if model.graph.node:
            return model
    except Exception as error:  # Protobuf's and ONNX's errors share no narrower base.
        raise UserError(f"{path} does not load as ONNX ({type(error).__name__}); export the model as ONNX") from None
    raise UserError(f"{path} holds no ONNX graph; export the model again")


def _from_hub(source: str, recipe: Recipe) -> tuple[Original, Recipe, float]:
    from v2r_nodes.train.import_hub import load_hub_model  # An ONNX file needs neither torch nor transformers.

    print(f"loading {source}")
    hub = load_hub_model(source)
    size, classes = recipe.size or hub.size, hub.classes if recipe.classes is None else recipe.classes
    if not size:
        raise UserError(f"{source} does not say what size of picture it takes; add --size")
    map_classes(classes)  # refuses now what would be refused after a long export
    print("exporting it")
    model, difference = hub.export(size)
    known = {"mean_and_std": recipe.mean_and_std or hub.mean_and_std, "bgr": recipe.bgr or hub.bgr}
    return Original.of(model), replace(recipe, classes=classes, size=size, **known), difference  # type: ignore[arg-type]


def _pictures(size: tuple[int, int]) -> list[NDArray]:
    """Coloured blotches from coarse to fine, to which a model answers with several classes."""
    rng = np.random.default_rng(0)
    return [cv2.resize(rng.integers(0, 256, (3 << n, 4 << n, 3), np.uint8), size) for n in range(_PICTURES)]


def _check(content: bytes, pictures: list[NDArray], expected: list[NDArray]) -> dict[str, float]:
    """Load it as the robot will, and compare the class that each pixel scores highest."""
    with TemporaryDirectory() as folder:
        (path := Path(folder, "imported.onnx")).write_bytes(content)
        segmenter = Segmenter(path, "cpu")
    same, times_s = [], []
    for rgb, wanted in zip(pictures, expected, strict=True):
        got = segmenter.logits(rgb)
        if not np.isfinite(got).all():
            raise UserError("the model gives scores that are not finite; check --normalise and its weights")
        if got.ndim == 3:
            got = np.argmax([cv2.resize(scores, wanted.shape[::-1]) for scores in got], axis=0)
        same.append(np.mean(got == wanted))
        began_s = time.perf_counter()
        segmenter(rgb)
        times_s.append(time.perf_counter() - began_s)
    if min(same) < _AGREEMENT:
        raise UserError(f"only {min(same):.1%} of pixels agree with the original, so nothing was written; report this")
    return {"agreement": round(float(np.mean(same)), 5), "frame_ms": round(1000 * float(np.median(times_s)), 1)}
