"""Trains a policy with Stable-Baselines3's masked PPO. The guard supplies the masks, as it will on the robot."""

import os
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger, configure

from v2r_nodes.core.errors import UserError
from v2r_nodes.core.features import FEATURES, INPUT
from v2r_nodes.core.policy import ACTIONS
from v2r_nodes.core.progress import Progress
from v2r_nodes.sim.conditions import TRAINED_RANGE
from v2r_nodes.sim.curriculum import Curriculum
from v2r_nodes.train import policy_checkpoint as checkpoint
from v2r_nodes.train.export import export
from v2r_nodes.train.policy_checkpoint import Run
from v2r_nodes.train.policy_env import DrivingEnv
from v2r_nodes.train.policy_network import MirroredPolicy

_ROBOTS, _HORIZON = 768, 24  # a rollout of each rank
_BATCH = 1536
_RATE = (8e-4, 2e-5)  # at the start and the end
_ENTROPY = (0.015, 0.001)
_REPORT_S = 10.0  # between checkpoints and points on the curves


class _Progress(BaseCallback):
    """Anneals the exploration; on the first rank also logs and saves."""

    def __init__(
        self, run: Run, env: DrivingEnv, out: Path, steps: int, ranks: int, first: bool, seconds: float
    ) -> None:
        super().__init__()
        self._run, self._env, self._out, self._steps, self._ranks, self._first = run, env, out, steps, ranks, first
        self._began, self._reported = time.monotonic() - seconds, time.monotonic()
        self.scores: dict[str, float] = {}

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def _on_training_start(self) -> None:
        self._bar = Progress(
            total=self._steps, initial=self._done, unit="step", unit_scale=True, disable=not self._first, mininterval=2
        )

    @property
    def _done(self) -> int:
        return self.model.num_timesteps * self._ranks

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        self.model.ent_coef = _between(_ENTROPY, self._done / self._steps)  # type: ignore[attr-defined]
        if time.monotonic() - self._reported > _REPORT_S:
            self._report()

    def _on_training_end(self) -> None:
        self._report()
        self._bar.close()

    def _report(self) -> None:
        self._reported, self.scores = time.monotonic(), self._env.take_scores()
        if not self._first:
            return
        for name, value in self.scores.items():
            self.logger.record(f"driving/{name}", value)
        self.logger.dump(self._done)
        self._bar.set_postfix(self.scores, refresh=False)
        self._bar.update(min(self._done, self._steps) - self._bar.n)
        progress = {"run": asdict(self._run), "steps": self._done, "seconds": self.seconds}
        checkpoint.save(self._out, self.model.policy, self.model.policy.optimizer, progress)


def _between(ends: tuple[float, float], share: float) -> float:
    return ends[0] + (ends[1] - ends[0]) * min(share, 1)


def _join_ranks(device: str) -> tuple[int, int, str]:
    """This process's rank, the number of ranks and its device, as `torchrun` has arranged them."""
    if device == "cuda" and not torch.cuda.is_available():
        raise UserError("torch finds no CUDA device; install a CUDA build of torch, or use --device cpu")
    if device == "cuda":
        device = f"cuda:{int(os.environ.get('LOCAL_RANK', 0)) % torch.cuda.device_count()}"
    if "WORLD_SIZE" not in os.environ:
        return 0, 1, device
    dist.init_process_group("gloo")  # the gradients are small, and gloo serves CPU and CUDA alike
    return dist.get_rank(), dist.get_world_size(), device


def _share(model: MaskablePPO, done: int) -> int:
    """Start every rank from the first one's state, and average their gradients from now on."""
    parameters, optimiser = list(model.policy.parameters()), model.policy.optimizer
    state = [done, model.policy.state_dict(), optimiser.state_dict()]
    dist.broadcast_object_list(state)
    model.policy.load_state_dict(state[1])  # type: ignore[arg-type]
    optimiser.load_state_dict(state[2])  # type: ignore[arg-type]

    def average(*_: Any) -> None:
        gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
        flat = torch.cat([gradient.ravel() for gradient in gradients])
        dist.all_reduce(flat)
        for gradient, total in zip(gradients, flat.split([one.numel() for one in gradients]), strict=True):
            gradient.copy_(total.view_as(gradient) / dist.get_world_size())

    optimiser.register_step_pre_hook(average)
    return state[0]  # type: ignore[return-value]


def _restore(model: MaskablePPO, run: Run, out: Path, start_from: Path | None) -> tuple[int, float]:
    if progress := checkpoint.resume(out, model.policy, model.policy.optimizer, asdict(run)):
        return progress["steps"], progress["seconds"]
    if start_from:
        checkpoint.load(start_from, model.policy)
    return 0, 0.0


def train(run: Run, out: Path, steps: int, device: str = "cpu", start_from: Path | None = None) -> dict[str, Any]:
    """Train, or resume what `out` holds, and write `out/policy.onnx`. Only the first rank returns a result."""
    rank, ranks, device = _join_ranks(device)
    torch.set_num_threads(1)  # the networks are too small to share out; more cores take more ranks
    torch.distributions.Distribution.set_default_validate_args(False)
    curriculum = Curriculum(run.task, run.robot, run.scenario)
    env = DrivingEnv(_ROBOTS, run.task == "follow", curriculum)
    model = MaskablePPO(
        MirroredPolicy,
        env,
        learning_rate=lambda left: _between(_RATE, 1 - left),
        n_steps=_HORIZON,
        batch_size=_BATCH,
        n_epochs=3,
        gamma=0.985,
        gae_lambda=0.9,
        seed=run.seed * ranks + rank,
        device=device,
    )
    done, seconds = _restore(model, run, out, start_from) if rank == 0 else (0, 0.0)
    if ranks > 1:
        done = _share(model, done)
    curriculum.seed((run.seed, rank, done))
    model.set_logger(configure(str(out), ["tensorboard"]) if rank == 0 else Logger(None, []))
    model.num_timesteps = done // ranks
    progress = _Progress(run, env, out, steps, ranks, rank == 0, seconds)
    model.learn(max(steps - done, 0) // ranks, progress, log_interval=10**9, reset_num_timesteps=False)
    if ranks > 1:
        dist.destroy_process_group()
    if rank:
        return {}
    result = {"steps": model.num_timesteps * ranks, "ranks": ranks, "seconds": round(progress.seconds, 1)}
    difference = export_policy(model.policy, torch.tensor(env.reset()), run, out / "policy.onnx", result["steps"])
    return {"policy": str(out / "policy.onnx"), **result, "onnx_difference": difference, **progress.scores}


def export_policy(network: Any, features: torch.Tensor, run: Run, path: Path, steps: float) -> float:
    """Write the actor, and return how far the file differs from it on `features`."""
    actor = network.mlp_extractor.actor.cpu()
    actor.fast = False
    trained = checkpoint.trained_range(run.robot) if run.robot else TRAINED_RANGE
    actions = ACTIONS.astype(float).round(4).tolist()
    return export(
        actor, {"features": features[:, :FEATURES]}, path, "policy", batched=True,
        task=run.task, input=INPUT, actions=actions, trained_range=trained, steps=steps, seed=run.seed,
    )  # fmt: skip
