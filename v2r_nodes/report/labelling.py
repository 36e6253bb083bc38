"""The work of `v2r segment`: label and overlay pictures for files, and scores for labelled folders."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import cv2

from v2r_nodes.core.errors import UserError
from v2r_nodes.core.images import Rgb
from v2r_nodes.core.label_scores import LabelScores
from v2r_nodes.core.labelled import LabelledFolder
from v2r_nodes.core.overlay import draw_overlay
from v2r_nodes.core.progress import Progress
from v2r_nodes.core.segmenter import Segmenter, resize_labels
from v2r_nodes.core.sources import frames, is_picture
from v2r_nodes.core.vocabulary import Labels
from v2r_nodes.report.worst import WorstPictures

KINDS = ("labels", "overlay")
MAX_NAME_BYTES = 200  # leaves room for a number and a suffix within a file system's 255
MOST_THREADS = 4  # Each holds several copies of a picture, which may be hundreds of MB.


class _Picture(NamedTuple):
    name: str
    source: Path
    rgb: Rgb
    truth: Any = None


class Labelling:
    """Segments pictures on every core, and saves them under names that no file has yet."""

    def __init__(self, segmenter: Segmenter, out: Path) -> None:
        self._segmenter, self._out = segmenter, out
        self.written: list[dict[str, str]] = []
        self.skipped: list[str] = []
        self.renamed = 0

    def label(self, files: Sequence[Path]) -> None:
        """Pictures and videos. One that cannot be read is noted in `skipped`."""
        total = len(files) if all(map(is_picture, files)) else None
        for _ in self._saved(self._read(files), total):
            pass

    def score(self, folder: LabelledFolder) -> dict[str, Any]:
        scores, worst = LabelScores(self._segmenter.classes), WorstPictures()
        pictures = (_Picture(file.stem, file, *folder.read(index)) for index, (file, _) in enumerate(folder.pairs))
        for picture, labels in self._saved(pictures, len(folder.pairs)):
            scores.add(labels, picture.truth)
            worst.add(picture.source.name, picture.rgb, labels, picture.truth)
        (sheet,) = self._write(folder.path.resolve().name, {"worst": _png(worst.sheet())}).values()
        return scores.summary() | {"worst": worst.names, "worst_sheet": sheet}

    def _read(self, files: Iterable[Path]) -> Iterator[_Picture]:
        for file in files:
            try:
                for number, rgb in enumerate(frames(file)):
                    yield _Picture(file.stem if is_picture(file) else f"{file.stem}_{number:06d}", file, rgb)
            except UserError as error:
                self.skipped.append(str(error))

    def _saved(self, pictures: Iterable[_Picture], total: int | None) -> Iterator[tuple[_Picture, Labels]]:
        """In their order, so that the same inputs get the same names."""
        threads, waiting = min(MOST_THREADS, os.cpu_count() or 1), deque[tuple[_Picture, Future]]()
        with ThreadPoolExecutor(threads) as pool:
            for picture in Progress(pictures, total=total, unit=" pictures", delay=2, mininterval=1):
                waiting.append((picture, pool.submit(self._draw, picture)))
                if len(waiting) > threads:
                    yield self._save(*waiting.popleft())
            while waiting:
                yield self._save(*waiting.popleft())

    def _draw(self, picture: _Picture) -> tuple[Labels, dict[str, bytes]]:
        try:
            labels = self._segmenter(picture.rgb)
        except FloatingPointError as error:
            raise UserError(f"{error} for {picture.source}; use another --model") from None
        height, width = picture.rgb.shape[:2]
        drawn = resize_labels(labels, width, height), draw_overlay(picture.rgb, labels)
        return labels, dict(zip(KINDS, map(_png, drawn), strict=True))

    def _save(self, picture: _Picture, drawn: Future) -> tuple[_Picture, Labels]:
        labels, contents = drawn.result()
        self.written.append({"input": str(picture.source), **self._write(picture.name, contents)})
        return picture, labels

    def _write(self, name: str, contents: dict[str, bytes]) -> dict[str, str]:
        stem = name = name.encode(errors="replace")[-MAX_NAME_BYTES:].decode(errors="ignore")
        number = 1
        while any((self._out / f"{stem}_{kind}.png").exists() for kind in contents):
            number += 1
            stem = f"{name}-{number}"
        self.renamed += number > 1
        self._out.mkdir(parents=True, exist_ok=True)
        paths = {kind: str(self._out / f"{stem}_{kind}.png") for kind in contents}
        for kind, path in paths.items():
            with open(path, "xb") as file:
                file.write(contents[kind])
        return paths


def _png(pixels: Rgb | Labels) -> bytes:
    return cv2.imencode(".png", pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1].tobytes()
