"""`v2r replay` as a user runs it: its speed and memory, and what it says of bags that have no camera."""

import json
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import yaml

from v2r_nodes.bench.commands import timed
from v2r_nodes.core.images import Rgb
from v2r_nodes.replay import messages, wire
from v2r_nodes.replay.bag import find_bags
from v2r_nodes.replay.writer import BagWriter

RATE_HZ = 30


def run_replay(*words: object) -> dict[str, Any]:
    """The command's JSON, with what `timed` measures."""
    printed, measured = timed("replay", *words, "--json")
    return json.loads(printed) | measured


def write_camera_bag(folder: Path, frames: list[Rgb], seconds: float, raw: bool) -> None:
    with closing(BagWriter(folder)) as bag:
        for index in range(round(seconds * RATE_HZ)):
            time_ns, rgb = 10**18 + index * 10**9 // RATE_HZ, frames[index % len(frames)]
            header = messages.header(time_ns, "camera")
            part = messages.image(wire.picture(rgb), header) if raw else messages.jpeg(rgb, header, 90)
            bag.write("/camera/image_raw" + "/compressed" * (not raw), part.about["kind"], time_ns, part.data)


def speeds(frames: list[Rgb], scratch: Path, seconds: float) -> Iterator[dict[str, Any]]:
    """Each run includes starting up and writing the report."""
    for name in ("raw frames", "JPEG frames"):
        with _camera_bag(frames, scratch, seconds, name) as (bag, out):
            yield _speed(name, run_replay(bag, "--out", out))
            if name == "JPEG frames":
                run_replay(bag, "--out", out, "--write-bag")
                yield _speed("a recording, from its labels", run_replay(out / "bag", "--out", out))


def lengths(frames: list[Rgb], scratch: Path, seconds: float) -> Iterator[dict[str, Any]]:
    """Shows whether memory grows with the bag."""
    for length_s in (seconds, 10 * seconds):
        with _camera_bag(frames, scratch, length_s, "JPEG frames") as (bag, out):
            yield _speed("JPEG frames", run_replay(bag, "--out", out))


@contextmanager
def _camera_bag(frames: list[Rgb], scratch: Path, seconds: float, name: str) -> Iterator[tuple[Path, Path]]:
    """The bag, and a folder for its results."""
    print(f"replaying {seconds:g} s of {name}", file=sys.stderr)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        write_camera_bag(Path(folder, "camera"), frames, seconds, raw=name == "raw frames")
        yield Path(folder, "camera"), Path(folder, "out")


def _speed(name: str, result: dict[str, Any]) -> dict[str, Any]:
    return {
        "bag": name,
        "frames": result["frames"],
        "seconds": round(result["wall_s"], 1),
        "times_real_time": round(result["frames"] / RATE_HZ / result["wall_s"], 1),
        "peak_mb": round(result["peak_mb"]),
    }


def refusals(folder: Path) -> Iterator[dict[str, Any]]:
    """For each bag under `folder`, the counts in its refusal against those that its recorder put in metadata.yaml."""
    for path, files in find_bags(folder):
        about = yaml.safe_load((path / "metadata.yaml").read_bytes())["rosbag2_bagfile_information"]
        stated = Counter({t["topic_metadata"]["name"]: t["message_count"] for t in about["topics_with_message_count"]})
        row: dict[str, Any] = {"bag": str(path.relative_to(folder)), "messages": stated.total()}
        for way, paths in (("as_folder", [path]), ("as_files", files)):
            results, counted = [run_replay(each) for each in paths], Counter[str]()
            for result in results:
                counted.update({name: topic["messages"] for name, topic in result.get("topics", {}).items()})
            refused = all(result["status"] == 2 and "no camera" in result["error"] for result in results)
            row[way] = "true counts" if refused and counted == stated else f"wrong: {dict(counted)}"
        yield row
