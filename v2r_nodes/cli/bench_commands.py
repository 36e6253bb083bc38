"""`v2r bench commands`: whole commands and Python calls, on small and large inputs."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

from v2r_nodes.cli.graph_bench import add_frames, markdown
from v2r_nodes.cli.main import Result

EXAMPLE = "v2r bench commands hall.mp4 --only segment python"
PARTS = ("start", "segment", "eval", "import", "render", "python")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_frames(parser)
    needs = "import needs the train extra, and render Gazebo"
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help=f"only these parts; {needs}")


def run(args: argparse.Namespace) -> Result:
    from v2r_nodes.bench import footage
    from v2r_nodes.bench.commands import COMMANDS, python_calls
    from v2r_nodes.core.isolation import isolate

    frames, own = footage.read(args.frames), isolate()
    own.apply()
    tables: dict[str, list[dict[str, Any]]] = {}
    with tempfile.TemporaryDirectory(prefix="v2r_bench_") as scratch:
        parts = [part for name, part in COMMANDS.items() if name in args.only]
        tables["commands"] = [row for part in parts for row in part(frames, Path(scratch))]
    tables["python_ms"] = list(python_calls(frames)) if "python" in args.only else []
    return Result(tables, "\n\n".join(f"{name}\n\n{markdown(rows)}" for name, rows in tables.items() if rows))
