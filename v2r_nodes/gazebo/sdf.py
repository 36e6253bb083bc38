"""SDF as element trees, and the systems that every world needs."""

from collections.abc import Iterable
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

STEP_S = 0.02
STEPS_PER_FRAME = 5
RATE_HZ = 1 / (STEP_S * STEPS_PER_FRAME)
_LOCK_STEP_SYSTEMS = ("Physics", "Sensors", "Contact")
SYSTEMS = (*_LOCK_STEP_SYSTEMS, "UserCommands", "SceneBroadcaster")


def tag(kind: str, *children: Element, name: str | None = None, **values: Any) -> Element:
    """An element with `children`, and a further child for each of `values`."""
    element = Element(kind, {} if name is None else {"name": name})
    for key, value in values.items():
        ElementTree.SubElement(element, key).text = _text(value)
    element.extend(children)
    return element


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return value
    return " ".join(map(_text, value)) if isinstance(value, Iterable) else f"{value:.8g}"


def shape(kind: str, **sizes: Any) -> Element:
    return tag("geometry", tag(kind, **sizes))


def system(name: str, **values: Any) -> Element:
    """One of Gazebo's own plugins, by its class name."""
    plugin = tag("plugin", name=f"gz::sim::systems::{name}", **values)
    plugin.set("filename", "gz-sim" + "".join(f"-{c.lower()}" if c.isupper() else c for c in name) + "-system")
    return plugin


def document(contents: Iterable[Element], live: bool = False, version: str = "1.9") -> bytes:
    """A world that runs in real time if `live`, and else as fast as it is stepped."""
    physics = tag("physics", name="v2r", max_step_size=STEP_S, real_time_factor=int(live))
    physics.set("type", "ignored")
    root = tag(
        "sdf", tag("world", physics, *map(system, SYSTEMS if live else _LOCK_STEP_SYSTEMS), *contents, name="v2r")
    )
    root.set("version", version)
    return ElementTree.tostring(root, "utf-8")
