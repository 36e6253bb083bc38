"""Reads a user's SDF world into one tree, with its includes in place and every file found on this computer."""

import os
from pathlib import Path
from urllib.parse import unquote, urlparse
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from v2r_nodes.core.errors import UserError

MAX_BYTES = 50_000_000
MAX_INCLUDES = 5_000
_NAMING_FILES = {"mesh": ("uri",), "heightmap": ("uri",), "image": ("uri",), "sky": ("cubemap_uri",)}
_NAMING_FILES |= {"skin": ("filename",), "animation": ("filename",), "texture": ("diffuse", "normal")}  # type: ignore[dict-item]
_SEARCH_PATHS = ("GZ_SIM_RESOURCE_PATH", "SDF_PATH", "GAZEBO_MODEL_PATH")


class SdfFile:
    """`world` is a copy to change freely; the file is only read."""

    def __init__(self, path: Path) -> None:
        self.path, self._includes = path.absolute(), 0
        root = _parse(self.path)
        worlds = root.findall("world")
        if root.tag != "sdf" or len(worlds) != 1:
            raise UserError(f"{path} holds {len(worlds)} SDF worlds; give a file with one <world> inside <sdf>")
        self.world, self.version = worlds[0], root.get("version", "1.9")
        named = [Path(entry) for name in _SEARCH_PATHS for entry in os.environ.get(name, "").split(":") if entry]
        here = self.path.parent
        self._search = [*named, here, here / "models", here.parent / "models", here.parent, here.parent.parent]
        self._complete(self.world, [self.path])

    def _complete(self, parent: Element, files: list[Path]) -> None:
        for index, child in enumerate(parent):
            if child.tag == "include":
                parent[index] = self._included(child, files)
            elif child.tag in _NAMING_FILES.get(parent.tag, ()) or child.tag.endswith("_map"):
                if (child.text or "").strip() not in ("", "__default__"):
                    child.text = str(self._find(child.text or "", files[-1]))
            elif (child.text or "").strip().startswith(("http://", "https://")):  # Gazebo would fetch it.
                child.text = "__default__" if parent.tag == "script" else str(self._find(child.text or "", files[-1]))
            elif child.tag not in ("plugin", "gui"):
                self._complete(child, files)

    def _included(self, include: Element, files: list[Path]) -> Element:
        uri = include.findtext("uri", "").strip()
        if include.get("merge") in ("true", "1") or any(child.tag == "experimental:params" for child in include):
            raise UserError(f"{files[-1]}: the include of {uri} merges or edits its model; expand it with `gz sdf -p`")
        path = self._find(uri, files[-1])
        if path.is_dir():
            config = path / "model.config"
            names = [entry.text or "" for entry in _parse(config).findall("sdf")] if config.is_file() else []
            path = path / (names[-1].strip() if names else "model.sdf")
        self._includes += 1
        if path in files or len(files) > 20 or self._includes > MAX_INCLUDES:
            raise UserError(
                f"{files[-1]}: {uri} includes itself, or there are over {MAX_INCLUDES} includes; remove some"
            )
        found = next((child for child in _parse(path) if child.tag in ("model", "light", "actor")), None)
        if found is None:
            raise UserError(f"{path} holds no model, light or actor; correct the include of {uri}")
        self._complete(found, [*files, path])
        for child in include:
            if child.tag in ("name", "placement_frame"):
                found.set(child.tag, (child.text or "").strip())
            elif child.tag in ("pose", "static", "plugin"):
                found[:] = [*(old for old in found if old.tag != child.tag or old.tag == "plugin"), child]
        return found

    def _find(self, uri: str, source: Path) -> Path:
        scheme, _, rest = uri.strip().rpartition("://")
        if scheme in ("http", "https"):
            places, remedy = _downloaded(uri.strip()), "nothing is downloaded, so fetch it with `gz fuel download -u`"
        else:
            places = [folder / rest for folder in [source.parent, *self._search]]
            remedy = "correct the path, or add its folder to GZ_SIM_RESOURCE_PATH"
        for place in places:
            if rest and os.path.exists(place):
                return place.absolute()
        raise UserError(f"{source} needs {uri.strip()!r}, which is not on this computer; {remedy}")


def _downloaded(url: str) -> list[Path]:
    """The copies of a Fuel model, or of a file of one, in Gazebo's cache; the newest first."""
    address = urlparse(url)
    parts = unquote(address.path).strip("/").split("/")  # API version, owner, "models", name, version, "files", ...
    cache = Path(os.environ.get("GZ_FUEL_CACHE_PATH") or Path.home() / ".gz/fuel")
    model = cache.joinpath(address.netloc, *(part.lower() for part in parts[1:4]))
    versions = [path for path in model.glob("*") if path.name.isdecimal()]
    return [path.joinpath(*parts[6:]) for path in sorted(versions, key=lambda path: -int(path.name))]


def _parse(path: Path) -> Element:
    """Without namespaces, since SDF files use prefixes that they never declare."""
    if not path.is_file():
        raise UserError(f"the world's file {path} does not exist; check the path")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB; split its geometry into meshes")
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(path.read_bytes().removeprefix(b"\xef\xbb\xbf").lstrip(), True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise UserError(f"{path} is not well-formed XML ({error}); mend it, and save it as UTF-8") from None
    return builder.close()
