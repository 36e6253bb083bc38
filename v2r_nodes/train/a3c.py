"""Trains one of the paper's models with its method."""

import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from v2r_nodes.core.profile import RobotProfile, load_profile
from v2r_nodes.core.progress import Progress
from v2r_nodes.core.scan import SIZE
from v2r_nodes.sim import paper
from v2r_nodes.train import policy_checkpoint as checkpoint
from v2r_nodes.train.a3c_env import PaperEnv
from v2r_nodes.train.a3c_learner import ROLLOUT, ROUND, WORKERS, Learner, new_optimiser
from v2r_nodes.train.a3c_network import Actor, PaperNetwork
from v2r_nodes.train.cpu import HAS_BFLOAT16
from v2r_nodes.train.export import export
from v2r_nodes.train.policy_checkpoint import Run
from v2r_nodes.train.resnet import ResNet

_SAVE_S = 10.0
_POINT = 20_000  # frames between points of the learning curve


def train(run: Run, name: str, out: Path, frames: int, backbone: str = paper.BACKBONE) -> dict[str, Any]:
    """Train the model `name`, or resume what `out` holds, and write `out/policy.onnx`.

    The result's `curve` has rows of frames, seconds on the clock, seconds of the core, and the number and summed reward
    of the episodes that ended since the row before.
    """
    torch.set_num_threads(1)
    torch.manual_seed(run.seed)
    model, robot = paper.MODELS[name], run.robot or load_profile("generic")
    model.actions(robot)  # which refuses a robot that is too slow, before anything is written
    network = PaperNetwork(model, ResNet(backbone) if model.resnet else None)
    optimiser = new_optimiser(network)
    settings = {**asdict(run), "model": name, "backbone": backbone if model.resnet else ""}
    progress = checkpoint.resume(out, network, optimiser, settings) or {"run": settings, "steps": 0, "curve": []}
    rng = np.random.default_rng((run.seed, progress["steps"]))
    env = PaperEnv(WORKERS, model, run.task, robot, run.scenario, run.seed, rng)
    if network.backbone and HAS_BFLOAT16:
        network.backbone.to(torch.bfloat16)
    torch.set_flush_denormal(True)  # Momentum fades through them, and many processors are slow there.
    try:
        _learn(
            env,
            Learner(network, optimiser, rng),
            progress,
            frames,
            lambda: checkpoint.save(out, network, optimiser, progress),
        )
    finally:
        torch.set_flush_denormal(False)
    if network.backbone:
        network.backbone.to(torch.float32)
    difference = _export(network, env.pictures, run, robot, out / "policy.onnx", name, progress["steps"])
    return {
        "policy": str(out / "policy.onnx"),
        "steps": progress["steps"],
        "seconds": progress["curve"][-1][1],
        "onnx_difference": difference,
        "curve": progress["curve"],
    }


def _learn(env: PaperEnv, learner: Learner, progress: dict[str, Any], frames: int, save: Callable) -> None:
    curve, point = progress["curve"], min(_POINT, max(frames // 10, 1))
    began = np.array([time.monotonic(), time.process_time()]) - (curve[-1][1:3] if curve else 0)
    rewards, ended = np.zeros((ROLLOUT, WORKERS)), np.ones((ROLLOUT, WORKERS), bool)
    learner.see(env.pictures, ended[0])
    saved_s = time.monotonic()
    with Progress(total=frames, initial=progress["steps"], unit="frame", unit_scale=True, mininterval=2) as bar:
        while progress["steps"] < frames:
            for step in range(ROLLOUT):
                rewards[step], ended[step] = env.step(learner.act())
                learner.see(env.pictures, ended[step])
            learner.learn(rewards, ended)
            progress["steps"] += ROUND
            bar.update(min(ROUND, frames - bar.n))
            if progress["steps"] % point < ROUND or progress["steps"] >= frames:
                seconds = ((time.monotonic(), time.process_time()) - began).round(2).tolist()
                curve.append([progress["steps"], *seconds, len(env.totals), round(sum(env.totals), 4)])
                bar.set_postfix(reward=sum(env.totals) / max(len(env.totals), 1), refresh=False)
                env.totals.clear()
                if time.monotonic() - saved_s > _SAVE_S or progress["steps"] >= frames:
                    save()
                    saved_s = time.monotonic()


def _export(
    network: PaperNetwork, pictures: np.ndarray, run: Run, robot: RobotProfile, path: Path, name: str, frames: int
) -> float:
    model = network.model
    stacks = np.stack([np.roll(pictures, age, axis=0)[:2] for age in range(model.frames)], axis=1)
    return export(
        Actor(network), {"pictures": torch.from_numpy(stacks)}, path, "policy", batched=True,
        task=run.task, input=f"{model.sight}-1", frame_period_s=1 / paper.RATE_HZ,
        actions=model.actions(robot).astype(float).round(6).tolist(),
        trained_range=checkpoint.trained_range(robot),
        model=name, steps=frames, seed=run.seed,
    )  # fmt: skip


class _Blind(torch.nn.Module):
    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return pictures[:, 0, 0, :1].float()


def export_straight_ahead(task: str, path: Path) -> None:
    """A policy whose only action is full speed ahead."""
    pictures = torch.zeros((2, 1, SIZE, SIZE), dtype=torch.uint8)
    about: dict[str, Any] = {"input": "labels-1", "frame_period_s": 1 / paper.RATE_HZ, "actions": [[1, 0]]}
    export(_Blind(), {"pictures": pictures}, path, "policy", batched=True, task=task, **about)
