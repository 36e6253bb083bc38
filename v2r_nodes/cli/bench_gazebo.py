"""`v2r bench gazebo`: the figures of docs/gazebo.md."""

import argparse
import shlex
import time
from pathlib import Path
from typing import Any

from v2r_nodes.cli import gazebo
from v2r_nodes.cli.arguments import SEED, name, within
from v2r_nodes.cli.main import Result
from v2r_nodes.core.errors import UserError

EXAMPLE = "v2r bench gazebo --table agreement"

_INDOORS = ("simple_corridor", "cluttered_hallway")
# Each row's options of `v2r gazebo`, its measure of length, and its full length.
_ROWS = {
    "avoid": [
        *((f"--world {world} --labels {{labels}}", "--minutes", 40) for world in _INDOORS),
        ("--world outdoor --labels {outdoors}", "--minutes", 40),
    ],
    "follow": [
        (f"--world {world} --task {task} --labels {{labels}}", "--episodes", 20)
        for task in ("follow", "switch")
        for world in _INDOORS
    ],
    "controls": [
        ("--world simple_corridor --labels truth --policy forward", "--minutes", 2),
        *[("--world cluttered_hallway", "--minutes", 2)] * 2,
    ],
    "time": [("--world simple_corridor", "--minutes", 5)],
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--table", type=name, choices=["agreement", *_ROWS, "worlds"], default="agreement", help="which figures")
    add("--worlds", nargs="+", default=[], metavar="SDF", help="for the table `worlds`: 30 minutes in each")
    add("--labels", type=name, choices=["truth", "segmenter"], default="truth", help="for avoid, follow and worlds")
    add("--robot", default="generic", help="a preset or a profile")
    add("--share", type=within(float, 0.001, 100), default=1, help="of each row's usual length")
    add("--seed", type=SEED, default=0, help="of the layouts")
    add("--out", type=Path, default="runs/bench_gazebo", metavar="DIR", help="for the reports; default %(default)s")


def _agreement(args: argparse.Namespace) -> Result:
    from v2r_nodes.core.profile import load_profile
    from v2r_nodes.gazebo.agreement import compare_encounters, compare_labels, compare_motion

    robot = load_profile(args.robot)
    data = {
        **compare_labels("cluttered_hallway", robot, max(round(100 * args.share), 1), args.seed),
        **compare_motion(robot),
        **compare_encounters(robot, max(round(60 * args.share), 1), args.seed),
    }
    text = (
        "labels  {equal_pixels:.2%} of pixels agree over {poses} poses; {equal_pixels_in_worst_pose:.2%} in the worst\n"
        "motion  {apart_m:.4f} m and {apart_deg:.2f} degrees apart after {driven_m:.1f} m\n"
        "movers  {judged_alike} of {encounters} judged alike; {hits_gazebo} collisions, against {hits_built_in}"
    )
    return Result(data, text.format(**data))


def _score(words: list[str], folder: Path) -> dict[str, Any]:
    parser, started_s = argparse.ArgumentParser(), time.monotonic()
    gazebo.add_arguments(parser)
    result = gazebo.score(parser.parse_args([*words, "--out", str(folder)]))
    return {"command": f"v2r gazebo {shlex.join(words)}", "wall_s": round(time.monotonic() - started_s, 1), **result}


def run(args: argparse.Namespace) -> Result:
    if bool(args.worlds) != (args.table == "worlds"):
        raise UserError("--table worlds and --worlds go together; give both or neither")
    plan = [(f"--world {shlex.quote(world)} --labels {args.labels}", "--minutes", 30) for world in args.worlds]
    outdoors = {"truth": "truth", "segmenter": "segmenter --segmenter outdoor"}[args.labels]
    plan += [
        (options.format(labels=args.labels, outdoors=outdoors), unit, full)
        for options, unit, full in _ROWS.get(args.table, [])
    ]
    rows = []
    with gazebo.interruptible():
        if args.table == "agreement":
            return _agreement(args)
        for number, (options, measure, full) in enumerate(plan, 1):
            length = max(round(full * args.share), 1) if measure == "--episodes" else max(full * args.share, 0.01)
            words = [*shlex.split(options), measure, f"{length:g}", "--robot", args.robot, "--seed", str(args.seed)]
            rows.append(_score(words, args.out / f"{args.table}_{number}"))
    lines = [
        f"{row['command']}\n{gazebo.describe(row)}\n{row['verdict']} It took {row['wall_s']:.0f} s." for row in rows
    ]
    return Result({"rows": rows}, "\n\n".join(lines))
