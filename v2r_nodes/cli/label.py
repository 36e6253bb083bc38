"""`v2r label`"""

import argparse
from pathlib import Path

from v2r_nodes.cli.arguments import name, within
from v2r_nodes.cli.main import Result
from v2r_nodes.core.errors import UserError
from v2r_nodes.train.segmenter_settings import CLASSES

EXAMPLE = "v2r label drive.mp4 photos/ --examples data/nyuv2 --out data/my_building"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="*", type=Path, metavar="INPUT", help="videos, or folders of pictures without labels")
    add("--examples", nargs="+", type=Path, required=True, metavar="FOLDER", help="labelled folders to learn from")
    add("--out", type=Path, required=True, metavar="DIR", help="the new labelled folder")
    add("--people", type=Path, metavar="FOLDER", help="pictures labelled only for people; their backgrounds are added")
    add("--scene", type=name, choices=CLASSES, default="indoor", help="whose classes to give (default: indoor)")
    add("--threads", type=within(int, 1, 256), default=1, help="CPU threads (default: 1)")


def run(args: argparse.Namespace) -> Result:
    if not args.inputs and not args.people:
        raise UserError("there is nothing to label; name a video or a folder of pictures before --examples")

    from v2r_nodes.core.label_scores import describe_scores
    from v2r_nodes.train.labelling import label

    inputs, examples = ([path.expanduser() for path in paths] for paths in (args.inputs, args.examples))
    people = args.people and args.people.expanduser()
    report = label(inputs, examples, people, CLASSES[args.scene], args.out.expanduser(), args.threads)
    lines = [f"held out of {folder}, {describe_scores(scores)}" for folder, scores in report["held_out"].items()]
    lines.append(
        f"wrote {report['frames']} model-labelled pictures to {report['folder']}; "
        f"{report['unlabelled_share']:.0%} of the pixels were doubtful and have no label"
    )
    return Result(report, "\n".join(lines))
