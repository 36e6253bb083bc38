import os
import subprocess
import sys
import time

import psutil
import pytest


def model(name, pose, size, label):
    geometry = f"<geometry><box><size>{size}</size></box></geometry>"
    plugin = f'<plugin filename="gz-sim-label-system" name="gz::sim::systems::Label"><label>{label}</label></plugin>'
    return (
        f'<model name="{name}"><static>true</static><pose>{pose}</pose><link name="link">'
        f'<collision name="c">{geometry}</collision><visual name="v">{geometry}</visual></link>'
        f"{plugin if label else ''}</model>\n"
    )


@pytest.fixture
def room(tmp_path):
    """Writes a world: a room of 6 by 4 m round (-20, 10), whose floor is 1 m up, with `extra` in it."""

    def write(extra="", walls=2, floor=1, name="my room.sdf"):
        models = [model("floor", "-20 10 0.95 0 0 0", "30 30 0.1", floor)]
        for side in (-1, 1):
            models.append(model(f"end{side}", f"{-20 + 3 * side} 10 2 0 0 0", "0.1 4 2", walls))
            models.append(model(f"side{side}", f"-20 {10 + 2 * side} 2 0 0 0", "6 0.1 2", walls))
        path = tmp_path / name
        path.write_text(
            f'<?xml version="1.0"?>\n<sdf version="1.9"><world name="w">\n{"".join(models)}{extra}</world></sdf>'
        )
        return path

    write.model = model
    return write


class Run:
    """A `v2r` command in a session of its own, as from a terminal. Its temporary files go in `scratch`."""

    def __init__(self, folder, words, env):
        self.scratch, self.log, self.seen = folder / "tmp", folder / "log", set()
        self.scratch.mkdir()
        with self.log.open("w") as log:
            self.process = psutil.Popen(
                [sys.executable, "-m", "v2r_nodes", *map(str, words)],
                env={**os.environ, "TMPDIR": str(self.scratch), **env},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def find(self, word):
        if self.process.poll() is None:
            self.seen.update(self.process.children(recursive=True))
        found = [child for child in self.left() if word in " ".join(child.cmdline())]
        return min(found, key=lambda child: child.pid, default=None)

    def left(self):
        return [child for child in self.seen if child.is_running() and child.status() != psutil.STATUS_ZOMBIE]

    def wait_for(self, condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.05)
        return result


@pytest.fixture
def start(tmp_path):
    runs = []
    yield lambda *words, **env: runs.append(Run(tmp_path, words, env)) or runs[-1]
    for run in runs:
        run.find("")
        for process in [run.process] * (run.process.poll() is None) + run.left():
            process.kill()
        run.process.wait()
