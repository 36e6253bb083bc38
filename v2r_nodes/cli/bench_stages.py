"""`v2r bench stages`."""

import argparse

from v2r_nodes.cli.main import Result

EXAMPLE = "v2r bench stages"
_SIZES = ((128, 96), (256, 192), (640, 480))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has no options of its own."""


def run(args: argparse.Namespace) -> Result:
    from v2r_nodes.bench.stages import measure
    from v2r_nodes.core.progress import Progress

    cases = [(*size, crossing) for crossing in (3, 0) for size in _SIZES]
    rows = {
        f"{width}x{height}{'' if crossing else ' alone'}": measure(width, height, crossing)
        for width, height, crossing in Progress(cases, unit="case", leave=False)
    }
    lines = (f"{size:15}" + "  ".join(f"{key} {ms:.2f}" for key, ms in row.items()) for size, row in rows.items())
    return Result(rows, "\n".join(lines))
