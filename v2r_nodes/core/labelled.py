"""Folders of labelled pictures: images/NAME.*, labels/NAME.png, classes.csv and, optionally, split.csv."""

import csv
import io
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from v2r_nodes.core.class_names import UNLABELLED, vocabulary_name
from v2r_nodes.core.errors import UserError, unknown
from v2r_nodes.core.images import encode_jpeg
from v2r_nodes.core.sources import picture_files, read_picture
from v2r_nodes.core.vocabulary import NAMES, ROLES, Labels, Role, class_id

MAX_TABLE_BYTES = 16_000_000
_NO_CLASS = ("unlabelled", "unlabeled", "void", "null")


class LabelledFolder:
    """The pairs of one split, or all of them, with the folder's own ids turned into the vocabulary's."""

    def __init__(self, path: Path, split: str | None = None) -> None:
        if not is_labelled(path):
            raise UserError(f"{path} is not a labelled folder; it needs images/, labels/ and classes.csv")
        self.path = path
        self.unmapped: list[str] = []
        """The folder's names that the vocabulary lacks. They count as obstacles."""
        self._ids = self._read_classes()
        labels = _by_name(path / "labels")
        images = _by_name(path / "images")
        names = list(images) if split is None else self._names_in(split)
        for name in names:
            if name not in images or name not in labels:
                raise UserError(f"{path / ('labels' if name in images else 'images')} lacks {name!r}; add that picture")
        self.pairs = [(images[name], labels[name]) for name in names]

    def read(self, index: int) -> tuple[NDArray[np.uint8], Labels]:
        """A picture and its labels, which are UNLABELLED where the folder gives no class."""
        image_path, label_path = self.pairs[index]
        rgb, own = read_picture(image_path), read_ids(label_path)
        if own.shape != rgb.shape[:2]:
            raise UserError(f"{label_path} differs in size from {image_path.name}; save both at one size, upright")
        labels = self._ids[own]
        if labels.min() < 0:
            raise UserError(f"{label_path} holds id {own[labels < 0][0]}, which classes.csv lacks; add it there")
        return rgb, labels.astype(np.uint8)

    def _read_classes(self) -> NDArray[np.int16]:
        table = self.path / "classes.csv"
        ids = np.full(256, -1, np.int16)
        rows = read_table(table, "id", "name")
        # Beside a floor alone, "background" is all that is not floor. Beside walls, it is what nobody labelled.
        names_walls = any(ROLES[class_id(vocabulary_name(name) or "obstacle")] == Role.WALL for _, name in rows)
        for number, name in rows:
            if not (number.isdecimal() and len(number) <= 3 and int(number) < 256) or ids[int(number)] >= 0:
                raise UserError(f"{table}: the id {number!r} is repeated or not from 0 to 255; mend that line")
            key = vocabulary_name(name)
            ignored = name in _NO_CLASS or (name == "background" and names_walls)
            if not (key or ignored or name == "target"):
                self.unmapped.append(name)
            ids[int(number)] = UNLABELLED if ignored else class_id(key or "obstacle")
        return ids

    def _names_in(self, split: str) -> list[str]:
        table = self.path / "split.csv"
        if not table.is_file():
            raise UserError(f"{self.path} has no split.csv; leave the split out to use every picture")
        rows = read_table(table, "name", "split")
        parts = dict(rows)
        if len(parts) < len(rows):
            raise UserError(f"{table} names a picture twice; give each one line")
        if split.lower() not in parts.values():
            raise unknown(f"split of {self.path}", split, set(parts.values()))
        return [name for name, part in rows if part == split.lower()]


class FolderWriter:
    """A new labelled folder with the vocabulary's ids. It is whole after every picture."""

    def __init__(self, path: Path) -> None:
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise UserError(f"{path} is not an empty folder, and nothing is overwritten; choose another --out")
        self._path = path

    def write(self, name: str, rgb: NDArray[np.uint8], labels: Labels) -> None:
        if not is_labelled(self._path):
            for part in ("images", "labels"):
                (self._path / part).mkdir(parents=True)
            rows = [("id", "name"), *enumerate(NAMES), (UNLABELLED, _NO_CLASS[0])]
            (self._path / "classes.csv").write_text("".join(f"{key},{text}\n" for key, text in rows))
        # Labels first: those that have no picture are passed over.
        (self._path / f"labels/{name}.png").write_bytes(cv2.imencode(".png", labels)[1].tobytes())
        (self._path / f"images/{name}.jpg").write_bytes(encode_jpeg(rgb, 95))


def is_labelled(path: Path) -> bool:
    return (path / "images").is_dir() and (path / "labels").is_dir() and (path / "classes.csv").is_file()


def read_ids(path: Path) -> Labels:
    """A label picture's ids, as stored."""
    content = np.fromfile(path, np.uint8)
    ids = cv2.imdecode(content, cv2.IMREAD_UNCHANGED) if content.size else None
    if ids is None or ids.ndim != 2 or ids.dtype != np.uint8 or path.suffix.lower() != ".png":
        raise UserError(f"{path} is not an 8-bit grey PNG; save the class ids as one, without colours or a palette")
    return np.asarray(ids, np.uint8)


def _by_name(folder: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in picture_files(folder):
        if files.setdefault(path.stem.lower(), path) != path:
            raise UserError(f"{path} and {files[path.stem.lower()].name} share a name; rename one")
    return files


def read_table(path: Path, first: str, second: str) -> list[tuple[str, str]]:
    """Two named columns of a CSV file, in lower case, as an editor or a spreadsheet saved it."""
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_TABLE_BYTES // 10**6} MB; shorten it")
    try:
        text = path.read_text("utf-8-sig")
        delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        rows = [[cell.strip().lower() for cell in row] for row in reader]
        header, *body = (row for row in rows if any(row))
        left, right = header.index(first), header.index(second)
        pairs = [(row[left], row[right]) for row in body]
        if not all(map(all, pairs)):
            raise ValueError
        return pairs
    except (ValueError, IndexError, csv.Error):
        raise UserError(
            f"{path} needs a first line {first},{second} and both values on every other; save it as UTF-8 CSV"
        ) from None
