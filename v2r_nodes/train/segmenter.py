"""Trains or fine-tunes a segmenter, from top to bottom."""

import time
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from v2r_nodes.core.errors import UserError
from v2r_nodes.core.label_scores import LabelScores
from v2r_nodes.core.labelled import is_labelled
from v2r_nodes.core.segmenter import FLOOR_CONFIDENCE, IMAGENET_MEAN, IMAGENET_STD, Segmenter, shrink
from v2r_nodes.core.vocabulary import class_id
from v2r_nodes.train import segmenter_checkpoint as checkpoints
from v2r_nodes.train.cpu import HAS_BFLOAT16
from v2r_nodes.train.export import export
from v2r_nodes.train.segmenter_data import TrainingData, renders
from v2r_nodes.train.segmenter_loss import channels_of, loss, normalised
from v2r_nodes.train.segmenter_network import OUTPUT_STRIDE, Network
from v2r_nodes.train.segmenter_scenes import DRIVABLE, Pair
from v2r_nodes.train.segmenter_settings import CLASSES, Settings

SIZE = (256, 192)
_PERSON_CONFIDENCE = 0.92
TRUNK_RATE = 0.3  # of the decoder's learning rate
ROUND_STEPS = 100  # Each round has its own seed and ends in a checkpoint, so a resumed run sees the same pictures.
ROUNDS_PER_SEED = 10**5


@dataclass(frozen=True)
class Inputs:
    folders: Sequence[Path]
    weights: Sequence[float]
    people: Path | None
    teacher: str | None
    start_from: str  # "imagenet", a checkpoint, or a segmenter to fine-tune
    rendered: Sequence[Path] = ()

    def recipe(self) -> dict[str, Any]:
        return {
            "folders": [path.resolve().name for path in self.folders],
            "weights": list(self.weights),
            "rendered": [path.resolve().name for path in self.rendered],
            "people": self.people and self.people.resolve().name,
            "teacher": self.teacher and Path(self.teacher).name,
            "start_from": None if self.start_from.lower() == "imagenet" else Path(self.start_from).name,
        }


def train(inputs: Inputs, out: Path, settings: Settings, threads: int) -> dict[str, Any]:
    """Write the model to `out`, and its checkpoint beside it. Returns scores on pictures that were held out."""
    if inputs.teacher and all(map(is_labelled, inputs.folders)):
        raise UserError("--teacher labels only frames that have no labels; name FOLDER/images, or leave it out")
    if settings.precision == "auto":
        settings = replace(settings, precision="bfloat16" if HAS_BFLOAT16 else "float32")
    torch.set_num_threads(threads)
    torch.manual_seed(settings.seed)
    from_imagenet = inputs.start_from.lower() == "imagenet"
    from_checkpoint = inputs.start_from.lower().endswith(".safetensors")
    before = None if from_imagenet or from_checkpoint else Segmenter(inputs.start_from, "cpu", threads)
    settings = settings.completed(before.classes if before else None)
    classes, recipe = CLASSES[settings.scene], inputs.recipe() | asdict(settings)
    network = Network(len(classes)).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    trunk = [weight for weight in network.trunk.parameters() if weight.requires_grad]
    decoder = [weight for name, weight in network.named_parameters() if not name.startswith("trunk.")]
    optimiser = torch.optim.AdamW([{"params": trunk}, {"params": decoder}], weight_decay=0.05, fused=True)

    checkpoint, step = out.with_suffix(".safetensors"), 0
    begun_with: dict[str, Any] = {}
    if checkpoint.exists():
        step, begun_with = checkpoints.restore(checkpoint, network, optimiser)
        _refuse_changes(checkpoint, begun_with, recipe)
        print(f"resuming from step {step}")
    elif before:
        checkpoints.load_exported(before.path, network)
    elif from_checkpoint:
        checkpoints.restore(Path(inputs.start_from).expanduser(), network)
    print("reading the pictures")
    teacher = Segmenter(inputs.teacher, "auto", threads) if inputs.teacher else None
    data = TrainingData(inputs.folders, inputs.weights, inputs.people, settings.split_names, teacher, inputs.rendered)
    recipe["labels"] = zlib.crc32(b"".join(labels.tobytes() for _, labels in data.photographs))
    _refuse_changes(checkpoint, begun_with, recipe)
    if from_imagenet and not step:
        network.trunk.load_imagenet()
    out.parent.mkdir(parents=True, exist_ok=True)

    network.train()
    last = min(settings.steps, settings.stop_at or settings.steps)
    while step < last:
        began, end = time.monotonic(), min(step + ROUND_STEPS, last)
        mean_loss = _round(network, optimiser, data, settings, range(step + 1, end + 1))
        checkpoints.save(checkpoint, network, optimiser, end, recipe)
        minutes_left, step = (time.monotonic() - began) / (end - step) * (last - end) / 60, end
        print(f"step {step}/{last}: loss {mean_loss:.3f}, {minutes_left:.0f} min left", flush=True)

    difference = _export(network, classes, data.photographs[0], out, recipe)
    held_out = {name: pairs for name, pairs in data.held_out.items() if pairs}
    if settings.renders:
        held_out["renders"] = list(islice(renders(0), 300))  # No round has seed 0.
    report = {"model": str(out), "checkpoint": str(checkpoint), "onnx_difference": difference}
    return report | {
        key: {name: _score(segmenter, pairs) for name, pairs in held_out.items() if segmenter}
        for key, segmenter in (("before", before), ("held_out", Segmenter(out, "cpu", threads)))
    }


def _refuse_changes(checkpoint: Path, begun_with: dict[str, Any], recipe: dict[str, Any]) -> None:
    if changed := [key for key, value in begun_with.items() if recipe.get(key, value) != value]:
        raise UserError(
            f"{checkpoint} is from a run with other {', '.join(changed)}; repeat those, or choose another --out"
        )


def _round(network: Network, optimiser: Any, data: TrainingData, settings: Settings, steps: range) -> float:
    """Take some steps, and return their mean loss."""
    classes = CLASSES[settings.scene]
    channels, drivable = channels_of(classes), sum(bool(DRIVABLE[class_id(name)]) for name in classes)
    pictures = data.stream(1 + settings.seed * ROUNDS_PER_SEED + (steps[0] - 1) // ROUND_STEPS, SIZE, settings)
    losses = []
    for step in steps:
        done = step / (settings.steps + 1)
        rate = settings.learning_rate * min(done / 0.02, 1.0, (1 - done) / 0.8)
        optimiser.param_groups[0]["lr"], optimiser.param_groups[1]["lr"] = rate * TRUNK_RATE, rate
        inputs, targets = _batch(list(islice(pictures, settings.batch)), channels)
        with torch.autocast("cpu", torch.bfloat16, enabled=settings.precision == "bfloat16"):
            logits = network(inputs)
        error = loss(logits.float(), targets, drivable)
        if not error.isfinite():
            raise UserError(f"training diverged at step {step}; start again with a lower --learning-rate")
        optimiser.zero_grad()
        error.backward()
        optimiser.step()
        losses.append(error.item())
    return float(np.mean(losses))


def _export(network: Network, classes: Sequence[str], example: Pair, out: Path, recipe: dict[str, Any]) -> float:
    inputs = {"image": normalised([shrink(example[0], SIZE)]).contiguous()}
    about: dict[str, Any] = {"classes": classes, "width": SIZE[0], "height": SIZE[1]}
    about |= {"mean": IMAGENET_MEAN, "std": IMAGENET_STD}
    if recipe["scene"] == "indoor":  # Outdoors, people are too small for any part of them to be sure.
        about["person_confidence"] = _PERSON_CONFIDENCE
    return export(network, inputs, out, "segmenter", **about, floor_confidence=FLOOR_CONFIDENCE, recipe=recipe)


def _batch(pairs: list[Pair], channels: np.ndarray) -> tuple[Tensor, Tensor]:
    # Each picture takes its labels from another corner of the cells, so that on average they are centred.
    targets = [
        labels[index % OUTPUT_STRIDE :: OUTPUT_STRIDE, index // OUTPUT_STRIDE % OUTPUT_STRIDE :: OUTPUT_STRIDE]
        for index, (_, labels) in enumerate(pairs)
    ]
    return normalised([rgb for rgb, _ in pairs]), torch.from_numpy(channels[np.stack(targets)])


def _score(segmenter: Segmenter, pairs: list[Pair]) -> dict[str, Any]:
    scores = LabelScores(segmenter.classes)
    for rgb, truth in pairs:
        scores.add(segmenter(rgb), truth)
    return scores.summary()
