"""The `v2r` entry point.

Each subcommand is a module here with `EXAMPLE`, `add_arguments(parser)` and `run(args) -> Result`. Only the module
that was asked for is imported, and it imports heavy packages inside `run`, so that help is instant.
"""

import argparse
import json
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NoReturn

from v2r_nodes import __version__
from v2r_nodes.core.errors import UserError

COMMANDS = {
    "demo": "run the whole ROS graph in the built-in simulator and write a report",
    "run": "start the graph on a robot",
    "replay": "rerun a recorded drive, or any bag with a camera, and write a report",
    "doctor": "check a live robot without moving it",
    "segment": "write label and overlay pictures for images or a video",
    "eval": "score the pipeline in the built-in simulator",
    "gazebo": "check the robot's behaviour in Gazebo, and fail if it is not good enough",
    "render": "write labelled training frames from Gazebo",
    "label": "label your own frames with a slow, general model, to train the segmenter on",
    "train": "train a policy or a segmenter",
    "import": "turn a Hugging Face or ONNX segmenter into a model that the stack loads",
    "reproduce": "train and compare the paper's method, its baselines and the shipped policies",
    "bench": "measure the delay from camera to command, or any other published figure",
}
GROUPS = {
    "train": {
        "policy": "train a driving policy in the built-in simulator",
        "segmenter": "fine-tune a segmenter on your building, or train a new one",
    },
    "bench": {
        "delay": "time frames from capture to cmd_vel, against a plain ROS 2 pipeline (the default)",
        "stopping": "time the stop after each fault, with real processes",
        "soak": "drive for a long time, counting false stops and memory",
        "link": "cut the link between two test hosts and time the stop",
        "switch": "count the frames from a change of target to the new command",
        "replay": "check that recordings replay exactly, and time recording and replay",
        "commands": "time whole commands and Python calls, on small and large inputs",
        "segmenter": "time the segmenter, from frame to labels",
        "perception": "count the people and furniture legs that the segmenter finds",
        "sim": "time the simulator's steps",
        "stages": "time guidance and the policy for label images of several sizes",
        "gazebo": "compare Gazebo with the built-in simulator, and score the shipped models in it",
        "driving": "score the shipped policies for every robot preset",
    },
}

_NARROW_EXTRAS = {
    "sim": ("numba", "gymnasium", "av", "trimesh", "collada"),
    "bags": ("mcap", "rosbags", "lz4", "zstandard"),
    "cpu": ("onnxruntime",),
}


@dataclass
class Result:
    """What a command found: `data` for --json, `text` for people, and the exit status."""

    data: dict[str, Any] = field(default_factory=dict)
    text: str = ""
    status: int = 0


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}; see `{self.prog} --help`")


def _add_commands(parser: argparse.ArgumentParser, commands: dict[str, str], words: list[str], prefix: str) -> None:
    choices = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in commands.items():
        child = choices.add_parser(
            name, help=summary, description=summary, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        if words[:1] != [name]:
            continue
        if name in GROUPS:
            child.epilog = f"example: v2r {name} {next(iter(GROUPS[name]))} --help"
            _add_commands(child, GROUPS[name], words[1:], f"{name}_")
            continue
        module = import_module(f"v2r_nodes.cli.{prefix}{name}")
        module.add_arguments(child)
        child.add_argument("--json", action="store_true", help="print the result as one JSON object")
        child.epilog = f"example: {module.EXAMPLE}"
        child.set_defaults(run=module.run)


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    if words[:1] == ["bench"] and all(word.startswith("-") and word not in ("-h", "--help") for word in words[1:2]):
        words = ["bench", "delay", *words[1:]]
    parser = _Parser(prog="v2r", description="Drive a wheeled robot from one camera.", epilog="example: v2r demo")
    parser.add_argument("--version", action="version", version=__version__)
    try:
        _add_commands(parser, COMMANDS, words, "")
        args = parser.parse_args(words)
        with redirect_stdout(sys.stderr):
            result: Result = args.run(args)
    except (UserError, OSError) as error:
        return _fail(str(error), "--json" in words)
    except ModuleNotFoundError as error:
        extra = _extra_with(str(error.name).partition(".")[0], words[0])
        remedy = f"`pip install '.[{extra}]'` brings it"
        if error.name == "rclpy":
            remedy = f"source your ROS's setup.bash, or where there is no ROS, {remedy}"
        return _fail(f"{error.name} is not installed; {remedy}", "--json" in words)
    except KeyboardInterrupt:
        return 130
    if result.data if args.json else result.text:
        print(json.dumps(result.data) if args.json else result.text)
    return result.status


def _extra_with(module: str, command: str) -> str:
    """Beside a real ROS, only the narrow extras leave its packages alone."""
    if command in ("train", "import", "label", "reproduce"):
        return "cpu,train"
    narrow = [extra for extra, modules in _NARROW_EXTRAS.items() if module in modules]
    if narrow and find_spec("rclpy"):
        return narrow[0]
    return "replay" if command == "replay" else "ros"


def _fail(message: str, as_json: bool) -> int:
    print(f"v2r: {message}", file=sys.stderr)
    if as_json:
        print(json.dumps({"error": message}))
    return 2
