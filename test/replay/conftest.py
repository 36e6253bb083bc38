import json
import os

import pytest

from v2r_nodes.bench.recording import rendered_frames
from v2r_nodes.cli.main import main
from v2r_nodes.core.resources import shipped


@pytest.fixture(scope="session")
def frames():
    return rendered_frames(30, (320, 240))


@pytest.fixture
def v2r(capsys, tmp_path, monkeypatch):
    """Runs `v2r replay` in an empty folder, and gives its JSON with its `status`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(shipped("launch").parent), prepend=os.pathsep)

    def run(*words):
        status = main(["replay", *map(str, words), "--json"])
        return json.loads(capsys.readouterr().out) | {"status": status}

    return run
