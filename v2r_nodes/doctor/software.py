"""Checks of the interpreter and its packages. This file must import where those are broken."""

import os
import sys
from collections.abc import Iterator
from importlib import import_module, metadata
from pathlib import Path

from v2r_nodes.doctor.finding import Finding

_SOURCE_ROS = 'source /opt/ros/*/setup.bash, in a venv made from that ROS\'s Python; without ROS, pip install ".[ros]"'
_REMEDIES = {
    "numpy": "sudo apt install python3-numpy, and make the venv with --system-site-packages",
    "cv2": "sudo apt install python3-opencv, and make the venv with --system-site-packages",
    "onnxruntime": 'pip install ".[cpu]" in the venv, then build again with that venv\'s `python -m colcon build`',
    "rclpy.node": _SOURCE_ROS,
    **dict.fromkeys(
        ["sensor_msgs.msg", "geometry_msgs.msg", "nav_msgs.msg", "diagnostic_msgs.msg", "std_srvs.srv"], _SOURCE_ROS
    ),
}


def check_interpreter() -> Finding:
    text = f"Python {sys.version.split()[0]} at {sys.executable}"
    if sys.version_info >= (3, 15):
        return Finding("interpreter", "warn", f"{text} is untested", "use Python 3.10 to 3.14")
    return Finding("interpreter", "ok", text)


def check_packages() -> Iterator[Finding]:
    versions, broken = [], set()
    for name, remedy in _REMEDIES.items():
        try:
            module = import_module(name)
        except Exception as error:  # A module built for another NumPy or Python raises almost anything.
            cause = str(error).strip().partition("\n")[0]
            if name != "numpy" and "numpy" in cause.lower():
                remedy = "it was built for the system's NumPy; run `pip uninstall numpy` in the venv"
            if remedy not in broken:
                yield Finding("packages", "fail", f"{name} does not import: {cause}", remedy)
            broken.add(remedy)
        else:
            versions += [f"{name} {module.__version__}"] if hasattr(module, "__version__") else []
    if not broken:
        yield Finding("packages", "ok", f"{', '.join(versions)}, ROS {os.environ.get('ROS_DISTRO', 'from wheels')}")
    yield from check_clashes()


def check_clashes() -> Iterator[Finding]:
    if _copies("onnxruntime") and _copies("onnxruntime-gpu"):
        text = "onnxruntime and onnxruntime-gpu are both installed, and overwrite each other"
        yield Finding("packages", "fail", text, "pip uninstall both, then install one")
    if _copies("ros-rclpy") and any(map(_holds_rclpy, os.environ.get("AMENT_PREFIX_PATH", "").split(":"))):
        text = "the ROS wheels are installed beside a sourced ROS"
        yield Finding("packages", "fail", text, 'on a computer with ROS, make a new venv with ".[cpu]", not ".[ros]"')
    numpys = [copy.version for copy in _copies("numpy")]
    if len({version.split(".")[0] for version in numpys}) > 1:
        text = f"NumPy {numpys[0]} hides NumPy {numpys[-1]}, for which the system's OpenCV and ROS were built"
        yield Finding("packages", "warn", text, "run `pip uninstall numpy` in the venv")


def _copies(name: str) -> list[metadata.Distribution]:
    return list(metadata.distributions(name=name))


def _holds_rclpy(prefix: str) -> bool:
    return bool(prefix) and prefix != sys.prefix and Path(prefix, "share/rclpy").is_dir()
