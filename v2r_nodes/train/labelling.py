"""Turns frames into a model-labelled folder that the segmenter's trainer reads."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch

from v2r_nodes.core.class_names import UNLABELLED
from v2r_nodes.core.label_scores import LabelScores
from v2r_nodes.core.labelled import FolderWriter
from v2r_nodes.core.progress import Progress
from v2r_nodes.core.vocabulary import PERSON
from v2r_nodes.train.cpu import HAS_BFLOAT16
from v2r_nodes.train.labeller import Labeller
from v2r_nodes.train.segmenter_augment import crop
from v2r_nodes.train.segmenter_scenes import Array, Pair, Pieces, pick, populate
from v2r_nodes.train.segmenter_sources import hold_out, read_pairs, read_people, spread_frames

_SIDE = 400  # of the pictures that are read and written
_MOST_EXAMPLES = 3000  # Each holds 1 MB of features.
_STEPS = 1200


def label(
    inputs: Sequence[Path],
    examples: Sequence[Path],
    people: Path | None,
    classes: Sequence[str],
    out: Path,
    threads: int,
) -> dict[str, Any]:
    """Write `out`, and return the labeller's scores on examples that it was not fitted to."""
    torch.set_num_threads(threads)
    torch.manual_seed(0)
    writer = FolderWriter(out)
    sources = [spread_frames(path, _SIDE) for path in inputs]
    split = {str(path): hold_out(read_pairs(path, ["train"], None, _SIDE)) for path in examples}
    portraits = read_people(people, _SIDE) if people else []
    kept = [pair for pairs, _ in split.values() for pair in pairs]
    kept = kept[:: 1 + len(kept) // _MOST_EXAMPLES]
    labeller = Labeller(classes, HAS_BFLOAT16)
    labeller.fit([*kept, *_with_people(kept, hold_out(portraits)[0])], _STEPS)

    scores = {name: LabelScores(classes) for name in split}
    for name, (_, held_out) in split.items():
        for rgb, truth in held_out:
            scores[name].add(labeller(rgb)[0], truth)
    # The people come first, so that the trainer holds out the same ones here as from their own folder.
    pictures: Iterator[tuple[Array, Array]] = chain(portraits, ((rgb, None) for rgb in chain(*sources)))
    total, unsure = len(portraits) + sum(map(len, sources)), 0.0
    for index, (rgb, person) in enumerate(Progress(pictures, total=total, desc="labelling")):
        labels = labeller(rgb)[1]
        if person is not None:
            labels[person > 0] = PERSON
        writer.write(f"{index:06}", rgb, labels)
        unsure += float((labels == UNLABELLED).mean()) / total
    held = {name: one.summary() for name, one in scores.items()}
    return {"folder": str(out), "frames": total, "unlabelled_share": round(unsure, 4), "held_out": held}


def _with_people(examples: Sequence[Pair], portraits: Sequence[Pair]) -> Iterator[Pair]:
    """Crops with someone stood in them, since rooms are mostly photographed empty."""
    rng, pieces = np.random.default_rng(0), Pieces()
    for rgb, mask in portraits:
        pieces.add_person(rgb, mask)
    for _ in range(len(examples) // 3):
        scene = crop(rng, pick(rng, examples), (392, 294), smallest=0.5)
        populate(rng, scene, pieces, share=0.8)
        yield scene
