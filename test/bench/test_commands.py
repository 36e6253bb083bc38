import json

import cv2
import numpy as np
import pytest

from v2r_nodes.bench import commands
from v2r_nodes.cli.main import main
from v2r_nodes.core.errors import UserError


def test_a_command_that_was_refused_is_not_reported_as_a_quick_one(tmp_path):
    with pytest.raises(UserError, match="v2r segment failed.*missing.jpg"):
        commands._row("nothing", "segment", tmp_path / "missing.jpg", "--out", tmp_path)


def test_commands_and_python_calls_are_timed(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("v2r_nodes.core.isolation.Isolation.apply", lambda _: None)  # The tests have their own domain.
    for index in range(3):
        cv2.imwrite(
            str(tmp_path / f"{index}.png"), np.random.default_rng(index).integers(0, 256, (48, 64, 3), np.uint8)
        )
    assert main(["bench", "commands", str(tmp_path), "--only", "import", "python", "--json"]) == 0
    tables = json.loads(capsys.readouterr().out)
    assert [row["command"] for row in tables["commands"]] == ["import"] and tables["commands"][0]["peak_mb"] > 50
    assert len(tables["python_ms"]) == 4 and all(row["step"] > row["drive"] > 0 for row in tables["python_ms"])
