"""`v2r bench driving`: the rows of docs/results.md, each a `v2r eval` command."""

import argparse
import shlex
from typing import Any

from v2r_nodes.cli import eval as evaluate
from v2r_nodes.cli.arguments import SEED, name, within
from v2r_nodes.cli.main import Result

EXAMPLE = "v2r bench driving --table avoid --robot turtlebot4 --jobs 2"

_PRESETS = ["generic", "turtlebot3_waffle_pi", "turtlebot4", "jackal"]
_ROUGH = "--labels corrupted --delay-ms 100"
_AVOID = [
    *(f"--scenario {scenario}" for scenario in ("simple_corridor", "cluttered_hallway", "outdoor")),
    *(f"--scenario {scenario} {_ROUGH} --no-odometry" for scenario in ("simple_corridor", "cluttered_hallway")),
]
_TABLES = {
    "avoid": _AVOID,
    "unguarded": [f"{row} --no-guard" for row in _AVOID],
    "rule": [f"{row} --policy rule" for row in _AVOID],
    "follow": [
        f"--task {task} --scenario {scenario} {_ROUGH}"
        for task in ("follow", "follow --crossing 3", "switch", "switch --contact")
        for scenario in ("simple_corridor", "cluttered_hallway")
    ],
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--table", type=name, choices=list(_TABLES), default="avoid", help="which rows")
    parser.add_argument("--robot", nargs="+", default=_PRESETS, help="presets or profiles (default: every preset)")
    parser.add_argument("--episodes", type=within(int, 1, 100_000), default=720, help="for each row and robot")
    parser.add_argument("--seed", type=SEED, default=0, help="of the layouts")
    parser.add_argument("--jobs", type=within(int, 1, 256), default=1, help="rows scored at once")


def _score(words: list[str]) -> dict[str, Any]:
    from v2r_nodes.sim.evaluation import Evaluation

    parser = argparse.ArgumentParser()
    evaluate.add_arguments(parser)
    return {"command": f"v2r eval {shlex.join(words)}", **Evaluation(evaluate.trial_of(parser.parse_args(words))).run()}


def run(args: argparse.Namespace) -> Result:
    from concurrent.futures import ProcessPoolExecutor

    from v2r_nodes.core.progress import Progress

    common = ["--episodes", str(args.episodes), "--seed", str(args.seed)]
    commands = [[*row.split(), "--robot", robot, *common] for row in _TABLES[args.table] for robot in args.robot]
    with ProcessPoolExecutor(args.jobs) as pool:
        rows = list(Progress(pool.map(_score, commands), total=len(commands), unit="row"))
    return Result({"rows": rows}, "\n\n".join(f"{row['command']}\n{evaluate.describe(row)}" for row in rows))
