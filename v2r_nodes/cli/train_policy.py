"""`v2r train policy`."""

import argparse
import os
from pathlib import Path
from typing import Any

from v2r_nodes.cli.arguments import SEED, name, within
from v2r_nodes.cli.main import Result
from v2r_nodes.core.errors import UserError, unknown

EXAMPLE = "v2r train policy --task avoid --robot my_robot.yaml"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--task", type=name, choices=("avoid", "follow"), default="avoid", help="what to learn")
    parser.add_argument("--model", type=name, help="train one of the paper's models instead, such as seg-s or dr-a3c")
    parser.add_argument("--backbone", help="for resnet-a3c: a ResNet of timm's or its file (default: ResNet-101)")
    parser.add_argument("--robot", help="a preset or profile to train for; by default, a wide range of robots")
    parser.add_argument("--scenario", default="training", help="a name or file; by default, every training layout")
    parser.add_argument(
        "--steps", type=within(int, 1, 1e11), help="frames over all ranks (default: 8M, or 5M with --model)"
    )
    parser.add_argument("--seed", type=SEED, default=0, help="of the network and the worlds")
    parser.add_argument("--out", type=Path, help="the run's folder, resumed if unfinished (default: runs/TASK)")
    parser.add_argument("--start-from", type=Path, metavar="DIR", help="begin with the weights of another run")
    parser.add_argument("--device", type=name, choices=("cpu", "cuda"), default="cpu", help="where the network learns")


def _train_model(args: argparse.Namespace, run: Any, out: Path) -> dict[str, Any]:
    from v2r_nodes.sim import paper
    from v2r_nodes.train.a3c import train

    if args.model not in paper.MODELS:
        raise unknown("model", args.model, paper.MODELS)
    if args.start_from or args.device != "cpu" or "WORLD_SIZE" in os.environ:
        raise UserError("the paper's models train afresh on one core; leave out --start-from, --device and torchrun")
    return train(run, args.model, out, args.steps or paper.FRAMES, args.backbone or paper.BACKBONE)


def run(args: argparse.Namespace) -> Result:
    from v2r_nodes.core.profile import load_profile
    from v2r_nodes.train.policy_checkpoint import Run

    robot = load_profile(args.robot) if args.robot else None
    run = Run(args.task, robot, args.scenario, args.seed)
    out = (args.out or Path("runs") / "-".join(filter(None, (args.task, args.model)))).expanduser()
    if args.backbone and args.model != "resnet-a3c":
        raise UserError("--backbone is used only with --model resnet-a3c; add that")
    if args.model:
        data = _train_model(args, run, out)
    else:
        from v2r_nodes.train.policy import train

        data = train(run, out, args.steps or 8_000_000, args.device, args.start_from and args.start_from.expanduser())
    if not data:
        return Result()
    path = data["policy"]
    return Result(data, f"wrote {path}; score it with `v2r eval --task {args.task} --policy {path}`")
