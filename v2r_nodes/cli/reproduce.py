"""`v2r reproduce`."""

import argparse
import sys
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from v2r_nodes.cli.arguments import name, within
from v2r_nodes.cli.gazebo import interruptible
from v2r_nodes.cli.main import Result
from v2r_nodes.core.errors import UserError
from v2r_nodes.core.files import writable_folder

EXAMPLE = "v2r reproduce --frames 2000000 --backbone timm/resnet18.a1_in1k --resnet-frames 100000"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, frames, episodes = parser.add_argument, within(int, 1, 1e10), within(int, 1, 10_000)
    add("--out", type=Path, default="runs/paper", metavar="DIR", help="resumed if unfinished; default %(default)s")
    add("--frames", type=frames, help="that each model trains on; default 5M")
    add("--backbone", help="a ResNet of timm's, or its file; default ResNet-101")
    add("--resnet-frames", type=frames, help="a budget of its own for ResNet-A3C")
    add("--seeds", type=within(int, 1, 100), default=1, help="how often each model is trained and scored")
    add("--episodes", type=episodes, default=100, help="in each unseen scenario; default %(default)s")
    add("--resnet-episodes", type=episodes, help="the same for ResNet-A3C")
    add("--gazebo-minutes", type=within(float, 0.01, 1e4), default=10, help="of avoiding, in each scenario; default 10")
    add("--gazebo-episodes", type=episodes, default=10, help="of following; default %(default)s")
    add("--no-gazebo", action="store_true", help="leave out Gazebo's rows")
    add("--only", type=name, nargs="+", metavar="JOBS", help="such as 'avoid/seg*', with the training that they need")
    add("--list", action="store_true", help="name the jobs, and do none")
    add("--report", action="store_true", help="write the page from what is there, and do no job")


def _chosen(jobs: list[Any], args: argparse.Namespace) -> list[Any]:
    chosen = []
    for pattern in args.only or ["*"]:
        matching = [job for job in jobs if fnmatchcase(job.name, pattern) or job.name.startswith(f"{pattern}/")]
        if not matching:
            raise UserError(f"no job is named {pattern!r}; `v2r reproduce --list` names them")
        chosen += [one for job in matching for one in (job.training, job) if one]
    return [job for job in dict.fromkeys(chosen) if not (args.no_gazebo and job.stage == "gazebo")]


def run(args: argparse.Namespace) -> Result:
    from v2r_nodes.gazebo.install import find_gazebo
    from v2r_nodes.reproduce import plan, work
    from v2r_nodes.reproduce.findings import Findings
    from v2r_nodes.reproduce.report import write_report
    from v2r_nodes.sim import paper

    frames, backbone = args.frames or paper.FRAMES, args.backbone or paper.BACKBONE
    study = plan.Study(
        args.out.expanduser(), frames, backbone, args.resnet_frames or frames, args.seeds,
        args.episodes, args.resnet_episodes or args.episodes, args.gazebo_minutes, args.gazebo_episodes,
    )  # fmt: skip
    every = plan.jobs(study)
    jobs = [] if args.report else _chosen(every, args)
    if args.list:
        names = list(dict.fromkeys(job.name for job in jobs))
        return Result({"jobs": names}, "\n".join(names))
    # What would stop the study after hours stops it now.
    untrained = {job for job in every if job.stage == "train" and not work.is_trained(study, job)}
    if any(job.stage == "gazebo" for job in jobs):
        find_gazebo()
    if any(job.row == "resnet-a3c" and job in untrained for job in jobs):
        from v2r_nodes.train.resnet import ResNet

        ResNet(study.backbone)
    writable_folder(study.out)
    findings = Findings(study)
    try:
        with interruptible("the same command goes on from here"):
            for number, job in enumerate(jobs, 1):
                print(f"{number} of {len(jobs)}: {job.name}, seed {job.seed}", file=sys.stderr)
                work.do(study, job)
    finally:
        report = write_report(findings)
    results = {
        job.name: findings.cost(job.task, job.row)
        if job.stage == "train"
        else findings.scores(job.task, job.row, job.stage, [job.scenario])
        for job in every
        if job.seed == 0
    }
    missing = [key for key, found in results.items() if not found]
    data = {
        "report": str(report),
        "results": {key: found for key, found in results.items() if found},
        "not_run": missing,
    }
    return Result(
        data, f"wrote {report}" + f"; {len(missing)} of {len(results)} jobs have not been run" * bool(missing)
    )
