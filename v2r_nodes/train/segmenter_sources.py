"""The user's pictures: labelled folders, and frames that a teacher labels."""

from pathlib import Path

import numpy as np

from v2r_nodes.core.class_names import UNLABELLED
from v2r_nodes.core.errors import UserError
from v2r_nodes.core.labelled import LabelledFolder, is_labelled, read_ids
from v2r_nodes.core.progress import Progress
from v2r_nodes.core.segmenter import Segmenter, resize_labels, shrink
from v2r_nodes.core.sources import frames, read_picture
from v2r_nodes.train.segmenter_scenes import Array, Pair

LONGEST_SIDE = 320  # Photographs are held in memory at this size.
HELD_OUT_RUN, HELD_OUT_EVERY = 8, 16  # Runs of pictures, because neighbours often show one room.
MOST_TAUGHT = 2000  # frames of one video or folder
_TEACHER_SIDE = 640


def read_pairs(path: Path, splits: list[str], teacher: Segmenter | None, side: int = LONGEST_SIDE) -> list[Pair]:
    """A labelled folder's `splits`, or all of one that has none; anything else is labelled by the teacher."""
    if is_labelled(path):
        parts = training_parts(path, splits)
        if parts[0].unmapped:
            print(f"{path}: these count as obstacles: {', '.join(parts[0].unmapped)}")
        return [small(*part.read(index), side) for part in parts for index in range(len(part.pairs))]
    if teacher is None or (path / "labels").is_dir():
        raise UserError(
            f"{path} is not a labelled folder; it needs images/, labels/ and classes.csv, "
            "or for frames without labels a --teacher"
        )
    return [
        _taught(teacher, rgb)
        for rgb in Progress(spread_frames(path, _TEACHER_SIDE), desc="labelling", unit="frame", leave=False)
    ]


def read_people(path: Path, side: int = LONGEST_SIDE) -> list[Pair]:
    """Pictures, each with a mask that is 1 wherever the folder has an id above 0."""
    pairs = training_parts(path, ["train"])[0].pairs
    return [small(read_picture(image), (read_ids(ids) > 0).astype(np.uint8), side) for image, ids in pairs]


def training_parts(path: Path, splits: list[str]) -> list[LabelledFolder]:
    return (
        [LabelledFolder(path, split) for split in splits] if (path / "split.csv").exists() else [LabelledFolder(path)]
    )


def hold_out(pairs: list[Pair]) -> tuple[list[Pair], list[Pair]]:
    """Those to train on and those to score: a sixteenth, or the last fifth of a set too small for that."""
    held = np.arange(len(pairs)) // HELD_OUT_RUN % HELD_OUT_EVERY == HELD_OUT_EVERY // 2
    if held.sum() < HELD_OUT_RUN:
        held = np.arange(len(pairs)) >= len(pairs) - len(pairs) // 5
    return [pairs[index] for index in np.flatnonzero(~held)], [pairs[index] for index in np.flatnonzero(held)]


def small(rgb: Array, labels: Array, side: int = LONGEST_SIDE) -> Pair:
    rgb = _within(rgb, side)
    return rgb, resize_labels(labels, rgb.shape[1], rgb.shape[0])


def _within(rgb: Array, longest: int) -> Array:
    scale = min(1.0, longest / max(rgb.shape[:2]))
    return shrink(rgb, (max(1, round(rgb.shape[1] * scale)), max(1, round(rgb.shape[0] * scale))))


def spread_frames(path: Path, side: int) -> list[Array]:
    """Evenly spaced, however long the video is."""
    kept, step = [], 1
    for number, rgb in enumerate(frames(path / "images" if (path / "images").is_dir() else path)):
        if number % step == 0:
            kept.append(_within(rgb, side))
        if len(kept) > MOST_TAUGHT:
            kept, step = kept[::2], 2 * step
    return kept


def _taught(teacher: Segmenter, rgb: Array) -> Pair:
    """A pixel that the teacher labels otherwise in the mirror image is left out."""
    try:
        labels, mirrored = teacher(rgb), teacher(np.ascontiguousarray(rgb[:, ::-1]))[:, ::-1]
    except FloatingPointError as error:
        raise UserError(f"{error}; use another --teacher") from None
    return small(rgb, np.where(labels == mirrored, labels, np.uint8(UNLABELLED)))
