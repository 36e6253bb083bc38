"""`v2r reproduce`, as users run it."""

import json
from pathlib import Path

import pytest

pytest.importorskip("torch", reason="needs the train extra")

from v2r_nodes.cli.main import main  # noqa: E402
from v2r_nodes.reproduce import plan  # noqa: E402
from v2r_nodes.reproduce.findings import Findings  # noqa: E402
from v2r_nodes.reproduce.tables import Tables  # noqa: E402


@pytest.fixture
def reproduce(tmp_path, capsys):
    def run(*words):
        main(["reproduce", "--frames", "320", "--episodes", "3", *map(str, words), "--out", str(tmp_path), "--json"])
        return json.loads(capsys.readouterr().out)

    return run


def test_a_study_goes_on_from_what_is_there_and_names_what_is_missing(reproduce, tmp_path):
    job = "avoid/seg/sim/simple_corridor"
    first = reproduce("--only", job)
    assert set(first["results"]) == {"avoid/seg/train", job} and "avoid/seg-s/train" in first["not_run"]
    written = {path: path.stat().st_mtime_ns for path in tmp_path.glob("seed-0/*/*/*")}
    second = reproduce("--only", job, "--seeds", 2)
    assert written == {path: path.stat().st_mtime_ns for path in written}
    scores, alone = second["results"][job], first["results"][job]["mean_reward"]
    assert (scores["seeds"], scores["episodes"]) == (2, 6) and scores["mean_reward_95"][0] <= alone
    page = Path(second["report"]).read_text(encoding="utf-8")
    assert f"| Seg | {scores['mean_reward']:.2f} (" in page and "not run | not run | 2 |" in page
    assert "Not run: Seg-S; DR-A3C;" in page
    assert (tmp_path / "learning_curves.png").stat().st_size > 10_000

    assert reproduce("--report")["results"][job] == scores
    blind = reproduce("--only", "avoid/straight/sim/simple*")["results"]["avoid/straight/sim/simple_corridor"]
    assert blind["collisions"] == 3 and blind["mean_speed_mps"] > 0.19

    assert "trained with frames 320" in reproduce("--frames", 640, "--report")["error"]
    assert "--list" in reproduce("--only", "avoid/sge")["error"]
    (tmp_path / "seed-0/avoid/seg/training.json").write_text("notes")
    assert "not a result" in reproduce("--report")["error"]


def test_the_jobs_fill_every_cell_of_the_tables(tmp_path):
    study = plan.Study(tmp_path)
    outcome = {"seconds": 9, "metres": 1, "new_cells": 1, "hit": "", "bumped": 0, "failure": "", "reward": 0.5}
    record = {"format": 1, "settings": {"frames": 1}, "steps": 1, "seconds": 1, "core_seconds": 1}
    record["curve"] = [[1, 1, 1, 1, 0.5]]
    record["outcomes"] = [{**outcome, "seconds_on_own_ground": 9, "reversals": 0}]
    for job in plan.jobs(study):
        assert not job.training or job.stage == "train" or job.training.record(study).exists()
        job.folder(study).mkdir(parents=True, exist_ok=True)
        job.record(study).write_text(json.dumps(record))
    assert not [title for title, table in Tables(Findings(study)).sections().items() if "not run" in table.lower()]
    assert study.frames == 5_000_000 and "resnet101" in study.backbone


@pytest.mark.usefixtures("gazebo")
def test_driving_in_gazebo_goes_on_where_it_stopped(reproduce):
    job = "avoid/depth-a3c/gazebo/simple_corridor"
    first, second = (reproduce("--only", job, "--gazebo-minutes", time)["results"][job] for time in (0.02, 0.04))
    assert (first["episodes"], second["episodes"]) == (1, 2) and second["sim_minutes"] == pytest.approx(0.04)
    assert 0.1 < second["mean_speed_mps"] <= 0.2
