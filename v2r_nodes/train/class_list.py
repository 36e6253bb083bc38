"""The class list of a model that is being imported: a data set's name, or a file as its publisher wrote it."""

import json
from pathlib import Path
from typing import Any

from v2r_nodes.core.class_names import DATA_SETS, vocabulary_name
from v2r_nodes.core.errors import UserError
from v2r_nodes.core.labelled import read_table
from v2r_nodes.core.vocabulary import ROLES, Role, class_id

MAX_FILE_BYTES, MAX_CLASSES = 1_000_000, 4000


def read_class_list(source: str) -> list[str]:
    if source.strip().lower() in DATA_SETS:
        return list(DATA_SETS[source.strip().lower()])
    path = Path(source).expanduser()
    if not path.is_file():
        raise UserError(f"--classes {source} is neither a file nor one of {', '.join(DATA_SETS)}; check it")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB; give only the class names")
    if path.suffix.lower() == ".csv":
        return by_id(read_table(path, "id", "name"), path)
    try:
        text = path.read_text("utf-8-sig")
        content = json.loads(text) if path.suffix.lower() == ".json" else text.strip().splitlines()
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} cannot be read ({error}); save it as UTF-8, with one class name a line") from None
    if isinstance(content, dict):
        content = content.get("id2label", content)
    if isinstance(content, dict):
        return by_id(list(content.items()), path)
    if not (isinstance(content, list) and all(isinstance(name, str) and name.strip() for name in content)):
        raise UserError(f"{path} must list one name for each class, with no blank in between; mend it")
    return [name.strip() for name in content]


def by_id(pairs: list[tuple[Any, Any]], source: object) -> list[str]:
    names = {str(number).strip(): str(name).strip() for number, name in pairs}
    if set(names) != set(map(str, range(len(pairs)))):
        raise UserError(f"{source} must number its classes from 0, each once and with no gap; mend it")
    return [names[str(number)] for number in range(len(pairs))]


def map_classes(names: list[str]) -> tuple[list[str], list[str]]:
    """The vocabulary's name for each, and those that have none and so become obstacles."""
    if not 2 <= len(names) <= MAX_CLASSES:
        raise UserError(f"the class list has {len(names)} names, not from 2 to {MAX_CLASSES}; check it")
    mapped = [vocabulary_name(name) for name in names]
    if not any(name and ROLES[class_id(name)] == Role.FLOOR for name in mapped):
        raise UserError(
            f"none of the classes ({', '.join(names[:4])}...) is a floor or a road, so the robot could never move; "
            "name them with --classes, or use another model"
        )
    return [name or "obstacle" for name in mapped], [old for old, new in zip(names, mapped, strict=True) if not new]
