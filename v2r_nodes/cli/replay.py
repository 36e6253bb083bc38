"""`v2r replay`"""

import argparse
import sys
import time
from dataclasses import fields
from pathlib import Path
from typing import Any

from v2r_nodes.cli.arguments import name, within
from v2r_nodes.cli.main import Result
from v2r_nodes.core.errors import UserError

EXAMPLE = "v2r replay drive --target chair --out runs/what_if"
DEFAULT_OUT = Path("runs/replay")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bags", nargs="+", type=Path, metavar="BAG", help="a bag's folder or file, or a folder of bags")
    add("--out", type=Path, metavar="DIR", help=f"where report.html goes; default {DEFAULT_OUT}, or none for --check")
    add("--check", action="store_true", help="exit with 1 unless every command is the recorded one")
    add(
        "--from",
        dest="source",
        type=name,
        choices=("auto", "labels", "frames"),
        default="auto",
        help="start from the recorded labels, or segment the frames again; auto uses the labels where it can",
    )
    add("--device", default="auto", help="where the segmenter runs: auto, cpu, cuda or tensorrt")
    add = parser.add_argument_group("what if").add_argument
    add("--segmenter", metavar="MODEL", help="a shipped segmenter, or an ONNX file")
    add("--policy", metavar="MODEL", help="a shipped policy, an ONNX file, or rule")
    add("--target", metavar="CLASS", help="follow this throughout, in place of the recorded targets; '' for none")
    add("--robot", metavar="PROFILE", help="a robot preset, or your profile's YAML file")
    add("--task", type=name, choices=("avoid", "follow"), help="do this throughout; --target implies follow")
    add("--enable", action="store_true", default=None, help="be enabled throughout, as for a drive by joystick")
    add = parser.add_argument_group("other people's bags").add_argument
    add("--image-topic", "--image_topic", default="", metavar="TOPIC", help="the camera, if the bag has several")
    add("--odom-topic", "--odom_topic", metavar="TOPIC", help="odometry, if it is not obvious; '' ignores it")
    add("--scan-topic", "--scan_topic", metavar="TOPIC", help="the lidar, if it is not called scan; '' ignores it")
    add = parser.add_argument_group("more results").add_argument
    add("--csv", action="store_true", help="write decisions.csv, with a row for each frame")
    add("--write-bag", action="store_true", help="write bag/, a recording of this replay")
    add("--export-frames", action="store_true", help="write frames/, a labelled folder for `v2r train segmenter`")
    add("--every-s", type=within(float, 0, 3600), default=1.0, metavar="S", help="between exported frames; default 1")


def run(args: argparse.Namespace) -> Result:
    import cv2

    from v2r_nodes.replay.bag import find_bags, no_bag

    cv2.setNumThreads(1)  # The cores are busy with whole frames.
    bags: dict[Path, list[Path]] = {}
    for path in (path.expanduser() for path in args.bags):
        found = find_bags(path)
        if not found:
            raise no_bag(path)
        bags.update(found)
    quiet = args.check and not (args.out or args.csv or args.write_bag or args.export_frames)
    out = None if quiet else (args.out or DEFAULT_OUT).expanduser()
    if out and any(part.exists() and not part.is_dir() for part in (out, *out.parents)):
        raise UserError(f"--out {out} is a file, or lies in one; name a folder")

    started_s, results, names = time.monotonic(), [], set()
    for number, (path, files) in enumerate(bags.items(), 1):
        title = path.resolve().name if path.is_dir() else path.name.partition(".")[0]
        title += f"-{number}" * (title in names)
        names.add(title)
        results.append(_replay(args, path, files, out / title if out and len(bags) > 1 else out))
    status = max(result.status for result in results)
    totals = {key: sum(result.data.get(key, 0) for result in results) for key in ("frames", "differences")}
    data = results[0].data if len(results) == 1 else {**totals, "bags": [result.data for result in results]}
    data |= {"passed": not status} if args.check else {}
    text = "\n".join(result.text for result in results if result.text)
    return Result({**data, "seconds": round(time.monotonic() - started_s, 2)}, text, status)


def _replay(args: argparse.Namespace, path: Path, files: list[Path], out: Path | None) -> Result:
    """A bag that is refused does not stop the others."""
    from v2r_nodes.core.progress import Progress
    from v2r_nodes.replay.bag import Bag
    from v2r_nodes.replay.job import Outputs, replay
    from v2r_nodes.replay.plan import Request, WhatIf

    what_if = WhatIf(**{item.name: getattr(args, item.name) for item in fields(WhatIf)})
    request = Request(what_if, args.source, args.image_topic, args.odom_topic, args.scan_topic, args.device)
    outputs = Outputs(out, args.csv, args.write_bag, args.every_s if args.export_frames else None)
    about: dict[str, Any] = {"bag": str(path)}
    pace_s = 0.2 if sys.stderr.isatty() else 5.0
    try:
        with Bag(path, files) as bag, Progress(desc=path.name, unit=" frames", delay=2, mininterval=pace_s) as bar:
            about["topics"] = {name: {"type": kind, "messages": count} for name, (kind, count) in bag.topics.items()}

            def progress(done: int, total: int) -> None:
                bar.total = max(done, total)
                bar.update()

            outcome = replay(bag, request, outputs, progress)
    except (UserError, OSError) as error:
        print(f"v2r: {error}", file=sys.stderr)
        return Result({**about, "error": str(error)}, status=2)
    failure = outcome.failure() if args.check else ""
    lines = [f"{path}: {outcome.verdict()}", *outcome.notes(), *(f"Wrote {file}" for file in outcome.files.values())]
    lines += [f"The check fails: {failure}."] * bool(failure)
    return Result({**outcome.data(), **about, "failure": failure}, "\n  ".join(lines), int(bool(failure)))
