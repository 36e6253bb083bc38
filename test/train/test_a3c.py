"""The paper's rules in training, and its models in a robot's hands."""

import json

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from safetensors.torch import load_file, save_file  # noqa: E402

from v2r_nodes import Pipeline  # noqa: E402
from v2r_nodes.cli.main import main  # noqa: E402
from v2r_nodes.core.errors import UserError  # noqa: E402
from v2r_nodes.core.profile import load_profile  # noqa: E402
from v2r_nodes.sim.paper import MODELS  # noqa: E402
from v2r_nodes.sim.single import SingleSim  # noqa: E402
from v2r_nodes.train import a3c  # noqa: E402
from v2r_nodes.train.a3c_env import PaperEnv  # noqa: E402
from v2r_nodes.train.resnet import ResNet  # noqa: E402


@pytest.fixture
def v2r(capsys):
    return lambda *words: (main([*map(str, words), "--json"]), json.loads(capsys.readouterr().out))


@pytest.fixture
def room(tmp_path):
    (tmp_path / "room.yaml").write_text("rooms: [{x_m: [0, 9], y_m: [0, 3]}]\nstarts: [{at_m: [7, 1.5], yaw_deg: 0}]")
    return tmp_path / "room.yaml"


@pytest.fixture
def train(v2r, room, tmp_path):
    words = "train", "policy", "--scenario", room, "--steps", 320
    return lambda model, *more: v2r(*words, "--out", tmp_path / model, "--model", model, *more)


@pytest.mark.parametrize("task", ["avoid", "follow"])
def test_rewards_are_the_papers(room, task):
    env = PaperEnv(8, MODELS["depth-a3c"], task, load_profile("generic"), room, 0, np.random.default_rng(0))
    rewards, ended = map(np.array, zip(*(env.step(np.zeros(8, int)) for _ in range(300)), strict=True))
    assert ended.any(axis=0).all() and set(rewards[~ended].round(9)) <= {0, 0.001}
    totals = [rewards[: steps + 1, worker].sum() for worker, steps in enumerate(ended.argmax(axis=0))]
    if task == "avoid":  # 1.8 m to the wall, at 4 cm a step
        assert totals == pytest.approx([0.045] * 8, abs=0.004) and not rewards[ended].any()
    else:
        assert max(totals) == pytest.approx(1) and 1 in env.totals


def test_training_resumes_and_refuses_another_models_folder(train, tmp_path, monkeypatch):
    def save_and_interrupt(*arguments, save=a3c.checkpoint.save):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(json.JSONDecodeError):
        patch.setattr(a3c, "_SAVE_S", 0)
        patch.setattr(a3c.checkpoint, "save", save_and_interrupt)
        train("seg", "--steps", 960)
    assert "or model" in train("non-reduced-seg", "--out", tmp_path / "seg")[1]["error"]
    status, result = train("seg", "--steps", 960)
    assert status == 0 and [row[0] for row in result["curve"]] == [320, 640, 960] and result["onnx_difference"] < 1e-5
    assert load_file(tmp_path / "seg/checkpoint.safetensors")["optimiser/0/step"] == 3 * 16
    assert "finished" in train("seg")[1]["error"] and "seg-s" in train("segs")[1]["error"]


def test_on_a_robot_seg_s_is_guarded_and_in_the_comparison_it_is_not(train, v2r, room):
    policy = train("seg-s")[1]["policy"]
    pipeline, sim, commands = Pipeline(segmenter=None, policy=policy), SingleSim(room), []
    for _ in range(250):
        commands.append(pipeline.drive(sim.labels(160, 120), sim.time_s + 1, sim.pose))
        sim.step(commands[-1].linear_mps, commands[-1].angular_rps, 0.1)
    assert commands[5].linear_mps == pytest.approx(0.2) and not commands[-1].moving and sim.collisions == 0
    words = "eval", "--scenario", room, "--policy", policy, "--episodes", 2, "--paper-rules"
    assert v2r(*words)[1]["mean_reward"] == 1 and v2r(*words, "--no-guard")[1]["collisions"] == 2


@pytest.mark.parametrize("model", ["dr-a3c", "depth-a3c-s"])
def test_a_baseline_drives_in_the_simulator_but_no_robot_loads_it(train, v2r, room, model):
    policy = train(model)[1]["policy"]
    words = "eval", "--scenario", room, "--policy", policy, "--episodes", 2
    assert v2r(*words)[1]["collisions"] == 2 and "reads no labels" in v2r(*words, "--labels", "corrupted")[1]["error"]
    with pytest.raises(UserError, match="gets labels"):
        Pipeline(policy=policy)


@pytest.mark.parametrize("kind", ["basic", "bottleneck"])
def test_a_resnet_gives_what_transformers_gives(kind, train, tmp_path):
    from transformers import ResNetConfig, ResNetModel

    torch.manual_seed(0)
    sizes = {"embedding_size": 4, "hidden_sizes": [8, 8, 16, 32], "depths": [1, 2, 1, 1]}
    theirs, rgb = ResNetModel(ResNetConfig(layer_type=kind, **sizes)), torch.randint(256, (2, 64, 64, 3))
    pixels = ((rgb / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])).permute(
        0, 3, 1, 2
    )
    theirs(pixels)  # which moves the running statistics
    stored = {}
    for name, value in theirs.state_dict().items():
        *place, part, leaf = name.split(".")
        block, norm = f"layer{int(place[2]) + 1}.{place[4]}." if len(place) > 2 else "", part == "normalization"
        number = int(place[-1]) + 1 if block and place[-1] != "shortcut" else 1
        layer = f"downsample.{int(norm)}" if place[-1] == "shortcut" else f"{'bn' if norm else 'conv'}{number}"
        stored[f"{block}{layer}.{leaf}"] = value
    save_file(stored, path := tmp_path / "tiny.safetensors")
    assert torch.allclose(ResNet(str(path))(rgb), theirs.eval()(pixels).pooler_output.flatten(1), atol=1e-3)
    if kind == "basic":
        assert train("resnet-a3c", "--backbone", path)[1]["onnx_difference"] < 1e-4
        path.write_text("notes")
        assert "did not load" in train("resnet-a3c", "--backbone", path)[1]["error"]
