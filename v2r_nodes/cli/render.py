"""`v2r render`: training frames for the segmenter."""

import argparse
from pathlib import Path

from v2r_nodes.cli.arguments import SEED, within
from v2r_nodes.cli.gazebo import interruptible
from v2r_nodes.cli.main import Result
from v2r_nodes.core.errors import UserError

EXAMPLE = "v2r render --frames 2000 --out data/gazebo"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="a new folder, for `v2r train segmenter`")
    add("--frames", type=within(int, 1, 999_999), default=1000, help="40 from each world; default %(default)s")
    add("--world", default="training", help="a scenario's name or file; default %(default)s")
    add(
        "--props", type=Path, nargs="+", default=[], metavar="FILE",
        help="SDF worlds whose furniture to stand in the buildings, and actors' .dae skins",
    )  # fmt: skip
    add("--width", type=within(int, 32, 1920), default=320, help="in pixels; default %(default)s")
    add("--height", type=within(int, 32, 1920), default=240, help="in pixels; default %(default)s")
    add("--seed", type=SEED, default=0, help="of the worlds; none is shared with a check")


def run(args: argparse.Namespace) -> Result:
    from v2r_nodes.gazebo.frames import render
    from v2r_nodes.gazebo.scenery import is_sdf

    if is_sdf(args.world):
        raise UserError("frames come from generated worlds, so that your own stays a fair check; name a scenario")
    folder = args.out.expanduser()
    with interruptible():
        shares = render(
            folder, args.frames, args.world, (args.width, args.height), args.seed, args.props, progress=True
        )
    listed = ", ".join(f"{name} {share:.1%}" for name, share in shares.items())
    return Result(
        {"frames": args.frames, "out": str(folder), "classes": shares}, f"{args.frames} frames in {folder}: {listed}"
    )
