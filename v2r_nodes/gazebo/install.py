"""Where Gazebo is, and the environment that keeps one run of it apart from every other."""

import os
import shutil
import sys
import uuid
from dataclasses import dataclass
from pathlib import Path

from v2r_nodes.core.errors import UserError

VARIABLE = "V2R_GAZEBO"
DIES_WITH_PARENT = ["setpriv", "--pdeathsig", "KILL"]
"""A command's prefix. Gazebo would otherwise outlive a launcher that was killed."""
_BINDINGS = ("sim8*.so", "math7*", "transport14", "msgs11")


@dataclass(frozen=True)
class Gazebo:
    """A conda environment with Gazebo Harmonic and its Python bindings. It need not be this interpreter's."""

    prefix: Path

    def script(self, name: str) -> list[str]:
        """The command that runs a script of `inside/`."""
        path = Path(__file__).with_name("inside") / f"{name}.py"
        return [*DIES_WITH_PARENT, str(self.prefix / "bin/python"), "-I", str(path)]

    def command(self, *words: str) -> list[str]:
        """`env` with these words, as if the environment were active and no ROS were sourced."""
        variables = {
            "PATH": f"{self.prefix / 'bin'}:{os.environ.get('PATH', os.defpath)}",
            "OGRE2_RESOURCE_PATH": self.prefix / "lib/OGRE-Next",
            "GZ_CONFIG_PATH": self.prefix / "share/gz",
        }
        return ["env", "-u", "LD_LIBRARY_PATH", *(f"{name}={value}" for name, value in variables.items()), *words]


def find_gazebo() -> Gazebo:
    """The environment that V2R_GAZEBO names; else that of `make gazebo`, this interpreter's, or that of `gz`."""
    named = os.environ.get(VARIABLE)
    home = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "v2r_nodes/gazebo"
    usual = [home, Path(sys.prefix), Path(shutil.which("gz") or "/usr/bin/gz").parent.parent]
    for prefix in [Path(named).expanduser().absolute()] if named else usual:
        if all(any(prefix.glob(f"lib/python3*/site-packages/gz/{name}")) for name in _BINDINGS):
            return Gazebo(prefix)
    raise UserError(
        f"Gazebo Harmonic with its Python bindings is not in {named or home}; "
        f"`make gazebo` installs it there, or set {VARIABLE} to where it is"
    )


def ros_bridge() -> Path | None:
    """The executable of ros_gz_bridge, where a sourced ROS installation has it."""
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(":"))
    places = (Path(prefix, "lib/ros_gz_bridge/parameter_bridge") for prefix in prefixes)
    return next(filter(Path.is_file, places), None)


def partition() -> dict[str, str]:
    """Variables under which Gazebo's topics reach only this run's processes, on this computer."""
    return {"GZ_PARTITION": f"v2r_{uuid.uuid4().hex[:12]}", "GZ_IP": "127.0.0.1", "GZ_RELAY": "", "IGN_RELAY": ""}
