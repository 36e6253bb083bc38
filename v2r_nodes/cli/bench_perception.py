"""`v2r bench perception`"""

import argparse
from contextlib import closing
from itertools import islice
from pathlib import Path

from v2r_nodes.cli.arguments import SEED, within
from v2r_nodes.cli.main import Result
from v2r_nodes.core.errors import UserError

EXAMPLE = "v2r bench perception --people data/ccp_people --rooms data/nyuv2 --gazebo-frames 400"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--people", type=Path, metavar="FOLDER", help="as in training; those that it holds out are looked for")
    add("--rooms", type=Path, metavar="FOLDER", help="a labelled folder, whose test split is searched for false people")
    add("--gazebo-frames", type=within(int, 0, 10**5), default=0, metavar="N", help="to look for furniture legs in")
    add("--model", default="indoor", help="a shipped segmenter or an ONNX file (default: indoor)")
    add("--seed", type=SEED, default=0, help="of Gazebo's worlds")


def run(args: argparse.Namespace) -> Result:
    if not (args.people or args.rooms or args.gazebo_frames):
        raise UserError("there is nothing to measure; give --people, --rooms or --gazebo-frames")

    from v2r_nodes.bench.finding import false_people, people_found
    from v2r_nodes.core.labelled import LabelledFolder
    from v2r_nodes.core.segmenter import Segmenter
    from v2r_nodes.train.segmenter_sources import hold_out, read_people

    segmenter, trials = Segmenter(args.model), {}
    if args.people:
        trials["people_found"] = people_found(segmenter, hold_out(read_people(args.people.expanduser()))[1])
    if args.rooms:
        rooms = LabelledFolder(args.rooms.expanduser(), "test")
        trials["false_people"] = false_people(segmenter, map(rooms.read, range(len(rooms.pairs))))
    if args.gazebo_frames:
        trials["legs_seen"] = _legs(args.model, args.gazebo_frames, args.seed)
    data = {key: {"count": sum(each), "of": len(each)} for key, each in trials.items()}
    lines = [
        f"{key.replace('_', ' ')}: {sum(each)} of {len(each)}, {sum(each) / max(len(each), 1):.1%}"
        for key, each in trials.items()
    ]
    return Result(data, "\n".join(lines))


def _legs(model: str, frames: int, seed: int) -> list[bool]:
    from v2r_nodes.bench.finding import legs_seen
    from v2r_nodes.core.profile import load_profile
    from v2r_nodes.core.progress import Progress
    from v2r_nodes.core.segmenter import Segmenter
    from v2r_nodes.gazebo.export import Exported
    from v2r_nodes.gazebo.frames import views
    from v2r_nodes.gazebo.install import find_gazebo
    from v2r_nodes.gazebo.server import Servers

    segmenter, scenery = Segmenter(model), Exported("cluttered_hallway", load_profile("generic"))
    with closing(Servers(find_gazebo())) as servers:
        seen = Progress(islice(views(servers, scenery, (320, 240), seed, None), frames), total=frames)
        return [leg for rgb, truth, view in seen for leg in legs_seen(segmenter(rgb), truth, view)]
