"""`v2r bench layout`: one process against several."""

import argparse

from v2r_nodes.cli.graph_bench import add_amount, add_frames, markdown
from v2r_nodes.cli.main import Result

EXAMPLE = "v2r bench layout hall.mp4 --seconds 20"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_frames(parser)
    add_amount(parser, "seconds", float, 20)


def run(args: argparse.Namespace) -> Result:
    from v2r_nodes.bench import footage
    from v2r_nodes.bench.layout import measure, models_ms
    from v2r_nodes.bench.switching import switch_frames
    from v2r_nodes.core.isolation import isolate

    frames, own = footage.read(args.frames), isolate()
    own.apply()
    with footage.as_folder(frames) as folder:
        rows = [
            measure(frames, source, name, args.seconds) for source in (folder, None) for name in ("single", "split")
        ]
    alone_ms = models_ms(frames)
    table = markdown(rows)
    switch = switch_frames()
    text = (
        f"{table}\n\nThe two models alone take {alone_ms} ms.\nFrames from a guidance call to the change in cmd_vel, "
        f"over {switch['calls']} calls: median {switch['median']}, worst {switch['worst']}."
    )
    return Result({"models_ms": alone_ms, "layouts": rows, "switch_frames": switch}, text)
