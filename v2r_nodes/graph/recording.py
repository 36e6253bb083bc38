"""Where a recording goes, settled before any process starts."""

import glob
import os
import time
from importlib.util import find_spec
from pathlib import Path

from v2r_nodes.core.errors import UserError
from v2r_nodes.core.files import free_name

SENDERS = ("perception", "guidance", "policy")
"""The nodes that send the recorder their journals."""


def bag_folder(record: str) -> Path:
    """`record` itself if it is new or empty, and otherwise a new folder inside it. Nothing is made yet."""
    for package in ("mcap", "rosbags"):
        if find_spec(package) is None:
            raise UserError(f"recording needs {package}, which is not installed; run `pip install mcap rosbags`")
    folder = Path(record).expanduser().absolute()
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise UserError(f"cannot record into {folder}, because {nearest} is not a folder; name a new folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise UserError(f"cannot record into {folder}, because {nearest} is not writable; name another folder")
    if (folder / "metadata.yaml").exists() or any(folder.glob(f"{glob.escape(folder.name)}_0.*")):
        raise UserError(f"{folder} already holds a bag, which is never overwritten; name a new folder")
    if nearest == folder and any(folder.iterdir()):
        return free_name(folder / time.strftime("v2r_%Y_%m_%d-%H_%M_%S"))
    return folder
