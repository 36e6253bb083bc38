"""`v2r segment`"""

import argparse
from pathlib import Path

from v2r_nodes.cli.main import Result
from v2r_nodes.core.errors import UserError

EXAMPLE = "v2r segment hall.jpg photos/ drive.mp4 --out labelled"
_UNREADABLE = (".heic", ".heif", ".avif", ".dng")  # what phones also save


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="pictures, videos or folders; a labelled one is scored")
    add("--out", type=Path, required=True, metavar="DIR", help="gets NAME_labels.png and NAME_overlay.png")
    add("--split", help="of a labelled folder, use only this part of its split.csv, such as test")
    add("--model", default="indoor", help="a shipped segmenter's name or an ONNX file (default: indoor)")
    add("--device", default="auto", help="auto, cpu, cuda or tensorrt (default: auto)")


def run(args: argparse.Namespace) -> Result:
    import cv2

    from v2r_nodes.core.label_scores import describe_scores
    from v2r_nodes.core.labelled import LabelledFolder, is_labelled
    from v2r_nodes.core.segmenter import Segmenter
    from v2r_nodes.core.vocabulary import class_id
    from v2r_nodes.report.labelling import Labelling

    cv2.setNumThreads(1)  # The cores are busy with whole pictures.
    inputs, out = [path.expanduser() for path in args.inputs], args.out.expanduser()
    folders = {path: LabelledFolder(path, args.split) for path in inputs if is_labelled(path)}
    if args.split and not folders:
        raise UserError("--split needs a labelled folder, with images/, labels/ and classes.csv; leave it out")
    # Every input is listed before anything is written, so that a wrong path costs nothing.
    files = [file for path in inputs if path not in folders for file in _files(path, out)]
    if out.exists() and not out.is_dir():
        raise UserError(f"--out {out} is a file; name a folder")
    segmenter = Segmenter(args.model, args.device)

    for folder in folders.values():
        if folder.unmapped:
            print(f"{folder.path}: these count as obstacles: {', '.join(folder.unmapped)}")
    job = Labelling(segmenter, out)
    scores = {str(path): job.score(folder) for path, folder in folders.items()}
    job.label(files)
    job.skipped += [
        f"{file}: this format cannot be read; convert it to JPEG"
        for path in inputs
        for file in sorted(path.glob("[!.]*"))
        if file.suffix.lower() in _UNREADABLE
    ]
    if not job.written:
        raise UserError(job.skipped[0] if job.skipped else f"{out} holds only earlier results; name your pictures")

    classes = {name: class_id(name) for name in segmenter.classes}
    lines = [f"skipped {message}" for message in job.skipped]
    lines += [f"{name}, {describe_scores(summary)}" for name, summary in scores.items()]
    lines += [f"the worst pictures of {name}: {summary['worst_sheet']}" for name, summary in scores.items()]
    lines += [f"wrote labels and overlays of {len(job.written)} picture(s) to {out}"]
    if job.renamed:
        lines += [f"{job.renamed} name(s) were taken and got a number, as in NAME-2_labels.png"]
    data = {"frames": len(job.written), "classes": classes, "scores": scores, "skipped": job.skipped}
    return Result({**data, "files": job.written}, "\n".join(lines), status=1 if job.skipped else 0)


def _files(path: Path, out: Path) -> list[Path]:
    from v2r_nodes.core.sources import frames, is_picture, picture_files

    if path.is_dir():
        earlier_results = ("_labels", "_overlay") if path.resolve() == out.resolve() else ()
        return [file for file in picture_files(path) if not file.stem.endswith(earlier_results)]
    if not (is_picture(path) and path.is_file()):
        frames(path)  # refuses what is missing or is no video
    return [path]
