"""`v2r bench switch`: how many frames pass between a call to guidance and the change in cmd_vel."""

import argparse

from v2r_nodes.cli.main import Result

EXAMPLE = "v2r bench switch"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has no options of its own."""


def run(args: argparse.Namespace) -> Result:
    from v2r_nodes.bench.switching import switch_frames
    from v2r_nodes.core.isolation import isolate

    own = isolate()
    own.apply()
    print("choosing and clearing a target")
    data = switch_frames()
    text = "Frames from a guidance call to the change in cmd_vel, over {calls} calls: median {median}, worst {worst}."
    text += "\nThose calls, and as many to policy/enable, were answered within {worst_reply_ms} ms."
    return Result(data, text.format(**data))
