"""`v2r gazebo` and `v2r render`, as users run them."""

import json
import os
import signal
from pathlib import Path

import av
import numpy as np
import pytest

from v2r_nodes.cli.main import main
from v2r_nodes.core.labelled import LabelledFolder
from v2r_nodes.core.profile import load_profile
from v2r_nodes.core.resources import shipped
from v2r_nodes.core.vocabulary import FLOOR
from v2r_nodes.gazebo.scenery import find_scenery
from v2r_nodes.sim.scenarios import stream

needs_gazebo = pytest.mark.usefixtures("gazebo")


@pytest.fixture
def check(tmp_path, capsys):
    def run(*words):
        status = main(["gazebo", *map(str, words), "--out", str(tmp_path / "out"), "--json"])
        return status, json.loads(capsys.readouterr().out)

    return run


@needs_gazebo
def test_the_same_seed_gives_the_same_score_with_the_segmenter(check):
    first, second = (check("--world", "cluttered_hallway", "--minutes", 0.15, "--seed", 3)[1] for _ in range(2))
    assert first == second and first["mean_speed_mps"] > 0 and first["sim_minutes"] == pytest.approx(0.15)
    report = Path(first["report"])
    assert json.loads(report.with_name("scores.json").read_text()) == first
    assert report.with_name("report.1.html").is_file() and "data:video/webm" in report.read_text()


@needs_gazebo
def test_in_a_users_world_the_shipped_policy_passes_and_driving_forward_fails(check, room):
    status, result = check("--world", room(), "--labels", "truth", "--minutes", 0.5)
    assert status == 0 and result["passed"] and result["collisions"] == 0

    status, result = check("--world", room(), "--labels", "truth", "--episodes", 2, "--policy", "forward")
    assert status == 1 and result["collisions"] == 2 and "collisions_per_min" in result["verdict"]
    for incident in result["incidents"]:
        assert incident["hit"].startswith(("end", "side"))
        assert min(np.array([2.95, 1.95]) - abs(np.array(incident["at_m"]) - (-20, 10))) == pytest.approx(
            0.175, abs=0.02
        )
        with av.open(incident["clip"]) as clip:
            assert len(list(clip.decode(video=0))) > 10


@needs_gazebo
def test_a_forward_only_policy_that_the_guard_holds_back_fails_on_pace(check, room, tmp_path):
    import onnx

    from v2r_nodes.core.policy import OnnxPolicy

    model, actions = onnx.load(shipped("models") / "avoid.onnx"), OnnxPolicy("avoid").actions.tolist()
    (entry,) = (entry for entry in model.metadata_props if '"actions"' in entry.value)
    entry.value = json.dumps({**json.loads(entry.value), "actions": [[1, 0]] * len(actions)})
    onnx.save(model, tmp_path / "ahead.onnx")
    status, result = check("--world", room(), "--labels", "truth", "--minutes", 1, "--policy", tmp_path / "ahead.onnx")
    assert status == 1 and result["collisions"] == 0 and "share_of_speed" in result["verdict"]


@needs_gazebo
def test_a_stop_by_safety_fails_the_check(check, room):
    dark = '<scene><ambient>0 0 0 1</ambient><background>0 0 0 1</background></scene><light name="off" type="point"/>'
    status, result = check("--world", room(dark), "--minutes", 0.05)
    assert status == 1 and "too_dark" in result["verdict"] and result["mean_speed_mps"] < 1e-3


@needs_gazebo
@pytest.mark.parametrize("task", ["follow", "switch"])
def test_the_robot_reaches_its_target(check, room, task):
    world = room(room.model("crate", "-17.6 10 1.3 0 0 0", "0.5 0.5 0.6", 3))
    status, result = check("--world", world, "--labels", "truth", "--task", task, "--episodes", 1)
    assert status == 0 and result["success_rate"] == 1 and result["mean_speed_mps"] > 0.02


@needs_gazebo
def test_a_world_of_meshes_made_by_others(check, data):
    world = data.parent / "worlds/small_house/world.sdf"
    _, result = check("--world", world, "--labels", "truth", "--minutes", 0.1)
    assert result["collisions"] == 0 and result["mean_speed_mps"] > 0.05


@needs_gazebo
def test_driving_into_an_actor_counts(check, room, data):
    skin = data.parent / "worlds/actor_walk/walk.dae"
    plan = find_scenery(room(), load_profile("generic"))
    rng = stream(0, 0, training=False)
    starts = plan.world(rng).starts
    x, y, yaw = starts[rng.integers(len(starts))] + (*plan.origin[:2], 0)
    waypoints = "".join(
        f"<waypoint><time>{at_s}</time><pose>{x + m * np.cos(yaw)} {y + m * np.sin(yaw)} 2 0 0 0</pose></waypoint>"
        for at_s, m in ((0, 1.5), (10, 0), (20, -1.5))
    )
    actor = f"""<actor name="walker"><skin><filename>{skin}</filename></skin>
        <animation name="walk"><filename>{skin}</filename></animation>
        <script><trajectory id="0" type="walk">{waypoints}</trajectory></script></actor>"""
    status, result = check("--world", room(actor), "--episodes", 1, "--policy", "forward")
    assert status == 1 and result["collided_with"] == {"walker": 1}


@needs_gazebo
def test_rendered_frames_are_a_labelled_folder(tmp_path, capsys):
    words = ["render", "--frames", "12", "--width", "96", "--height", "64", "--out", str(tmp_path / "set")]
    assert main(words) == 0
    folder = LabelledFolder(tmp_path / "set")
    pictures, labels = map(np.array, zip(*map(folder.read, range(12)), strict=True))
    assert pictures.shape == (12, 64, 96, 3) and len({picture.tobytes() for picture in pictures}) == 12
    assert not folder.unmapped and len(np.unique(labels)) > 3 and np.mean(labels[:, -1] == FLOOR) > 0.5
    assert main(words) == 2 and "nothing is overwritten" in capsys.readouterr().err


def test_a_missing_gazebo_is_named_with_its_remedy(check, tmp_path, monkeypatch):
    monkeypatch.setenv("V2R_GAZEBO", str(tmp_path))
    status, result = check()
    assert status == 2 and "make gazebo" in result["error"] and not (tmp_path / "out").exists()


@needs_gazebo
def test_a_world_that_gazebo_cannot_load_gives_its_reason(check, room):
    status, result = check("--world", room(room.model("floor", "0 0 0 0 0 0", "1 1 1", 3)), "--labels", "truth")
    assert status == 2 and "floor" in result["error"] and "\n" not in result["error"]


@needs_gazebo
@pytest.mark.parametrize(
    "ending, status, message",
    [("ctrl_c", 130, "interrupted"), ("crash", 2, "Gazebo was killed by signal 9"), ("killed", -9, "")],
)
def test_no_process_is_left(start, room, tmp_path, ending, status, message):
    run = start("gazebo", "--world", room(), "--labels", "truth", "--minutes", 60, "--out", tmp_path / "out")
    run.wait_for(lambda: any(run.scratch.glob("*/world.sdf")))
    server = run.wait_for(lambda: run.find("stepper.py"))
    if ending == "ctrl_c":
        os.killpg(run.process.pid, signal.SIGINT)
    else:
        (server if ending == "crash" else run.process).kill()
    assert run.process.wait(60) == status
    run.wait_for(lambda: not run.left(), 10)
    assert message in run.log.read_text() and "Traceback" not in run.log.read_text()
    assert ending == "killed" or not any(run.scratch.glob("v2r_gazebo_*"))


@needs_gazebo
def test_a_check_that_is_cut_short_reports_its_ended_episodes_and_fails(room, tmp_path, monkeypatch):
    from v2r_nodes.gazebo.check import Check

    episode = Check._episode
    monkeypatch.setattr(
        Check, "_episode", lambda check, _: signal.raise_signal(signal.SIGTERM) if check.outcomes else episode(check, 1)
    )
    assert main(["gazebo", "--world", str(room()), "--labels", "truth", "--out", str(tmp_path / "out")]) == 130
    result = json.loads((tmp_path / "out" / "scores.json").read_text())
    assert not result["passed"] and "the check was cut short" in result["missed"]
    assert result["sim_minutes"] == pytest.approx(1 / 60, abs=0.005)


@pytest.mark.parametrize("words", ["--minutes 3", "--no-guard", "--max-collisions-per-min 1", "--labels truth"])
def test_the_live_graph_refuses_what_only_the_check_can_do(words, capsys):
    assert main(["gazebo", "--live", *words.split()]) == 2
    assert "--live" in capsys.readouterr().err
