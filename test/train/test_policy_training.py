import json
import subprocess
import sys

import pytest

pytest.importorskip("sb3_contrib", reason="needs the train extra")

from safetensors.numpy import load_file  # noqa: E402

from v2r_nodes.cli.main import main  # noqa: E402
from v2r_nodes.core.pilot import Pilot  # noqa: E402
from v2r_nodes.core.profile import load_profile  # noqa: E402
from v2r_nodes.train import policy  # noqa: E402

ROLLOUT = policy._ROBOTS * policy._HORIZON
WORDS = ["train", "policy", "--robot", "jackal", "--scenario", "maze", "--json"]


def test_an_interrupted_run_resumes_exports_and_is_then_left_alone(tmp_path, capsys, monkeypatch):
    words = [*WORDS, "--steps", str(3 * ROLLOUT), "--out", str(tmp_path)]
    save, saved = policy.checkpoint.save, []

    def save_and_interrupt(*arguments):
        save(*arguments)
        saved.append(arguments[-1]["steps"])
        if saved == [0, ROLLOUT]:
            raise KeyboardInterrupt

    monkeypatch.setattr(policy, "_REPORT_S", 0)
    monkeypatch.setattr(policy.checkpoint, "save", save_and_interrupt)
    assert main(words) == 130
    assert main([*words, "--seed", "1"]) == 2 and "another task, robot" in capsys.readouterr().out
    assert main(words) == 0
    result = json.loads(capsys.readouterr().out)
    assert saved[2:] == [ROLLOUT, 2 * ROLLOUT, 3 * ROLLOUT] and result["onnx_difference"] < 1e-4
    assert load_file(tmp_path / "checkpoint.safetensors")["optimiser/0/step"] == 3 * 3 * ROLLOUT / policy._BATCH
    assert list(tmp_path.glob("events.out.tfevents*"))
    assert not Pilot(load_profile("jackal"), policy=result["policy"]).caveat
    assert "radius_m" in Pilot(load_profile("generic"), policy=result["policy"]).caveat
    assert main(words) == 2 and "finished" in capsys.readouterr().out


def test_a_damaged_checkpoint_is_refused_and_kept(tmp_path, capsys):
    (tmp_path / "checkpoint.safetensors").write_text("notes")
    assert main([*WORDS, "--out", str(tmp_path)]) == 2 and "not a policy checkpoint" in capsys.readouterr().out
    assert (tmp_path / "checkpoint.safetensors").read_text() == "notes"


RANK = """
import os, sys, torch
from v2r_nodes.cli.main import main
from v2r_nodes.train import policy
learn = policy.MaskablePPO.learn
def learn_and_tell(model, *arguments, **options):
    learn(model, *arguments, **options)
    weights = torch.nn.utils.parameters_to_vector(model.policy.parameters())
    with open(f"{sys.argv[-1]}/rank{os.environ['RANK']}", "w") as file:
        print(weights.double().square().sum().item(), model.rollout_buffer.rewards.sum(), file=file)
policy.MaskablePPO.learn = learn_and_tell
sys.exit(main(sys.argv[1:]))
"""


def test_two_ranks_train_one_model_on_different_episodes(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    torchrun += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", "--no-python", sys.executable, "-c", RANK]
    output = subprocess.check_output([*torchrun, *WORDS, "--steps", str(2 * ROLLOUT), "--out", tmp_path], timeout=300)
    result = json.loads(output)
    (weights, rewards), (other_weights, other_rewards) = ((tmp_path / f"rank{n}").read_text().split() for n in (0, 1))
    assert (result["ranks"], result["steps"]) == (2, 2 * ROLLOUT)
    assert weights == other_weights and rewards != other_rewards


@pytest.mark.parametrize(("features", "secrets"), [(106, 0), (150, 12)])
def test_a_checkpoint_from_before_features_were_added_keeps_its_answers(tmp_path, features, secrets):
    import torch

    from v2r_nodes.core.features import FEATURES
    from v2r_nodes.train import policy_checkpoint

    torch.manual_seed(0)
    old, new, inputs = (
        torch.nn.Linear(features + secrets, 3),
        torch.nn.Linear(FEATURES + 12, 3),
        torch.randn(FEATURES + 12),
    )
    policy_checkpoint.save(tmp_path, old, torch.optim.Adam(old.parameters()), {})
    policy_checkpoint.load(tmp_path, new)
    torch.testing.assert_close(new(inputs), old(torch.cat([inputs[:features], inputs[FEATURES:][:secrets]])))
