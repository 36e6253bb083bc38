"""Whole commands and Python calls as a user runs them, each on a small input and a large one."""

import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import cv2

from v2r_nodes.bench import footage
from v2r_nodes.core.errors import UserError
from v2r_nodes.core.images import Rgb

_SIZES = ((320, 240), (640, 480), (1920, 1080), (3840, 2160))
_CALLS = 60


def timed(*words: object) -> tuple[bytes, dict[str, Any]]:
    """What `v2r` prints, then its status, its time from start to exit, and the peak memory of its first process."""
    started_s, peak_kb = time.monotonic(), 0
    with tempfile.TemporaryFile() as output:
        command = [sys.executable, "-m", "v2r_nodes", *map(str, words)]
        with subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL) as child:
            while child.poll() is None:  # getrusage would count this process's memory too.
                with suppress(OSError, IndexError):
                    peak_kb = int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text())[0])
                time.sleep(0.005)
        measured = {"status": child.returncode, "wall_s": time.monotonic() - started_s, "peak_mb": peak_kb * 1.024e-3}
        output.seek(0)
        return output.read(), measured


def _row(given: str, command: str, *words: object) -> dict[str, Any]:
    print(f"v2r {command}: {given}", file=sys.stderr)
    printed, measured = timed(command, *words, "--json")
    if measured["status"] == 2:  # 1 is a finding, such as the doctor's that there is no base.
        raise UserError(f"v2r {command} failed: {json.loads(printed)['error']}")
    seconds, peak_mb = round(measured["wall_s"], 2), round(measured["peak_mb"])
    return {"command": command, "input": given, "seconds": seconds, "peak_mb": peak_mb}


def starting(frames: list[Rgb], out: Path) -> Iterator[dict[str, Any]]:
    yield _row("none", "--help")
    with footage.as_folder(frames) as folder:
        yield _row("a folder as camera; it listens for 3 s", "doctor", "--camera", folder, "--out", out)
    yield _row("none; it drives in real time", "demo", "--out", out)


def segmenting(frames: list[Rgb], out: Path) -> Iterator[dict[str, Any]]:
    for count, (width, height) in ((1, (640, 480)), (1000, (640, 480)), (1, (8064, 6048)), (20, (4032, 3024))):
        with footage.as_folder([frames[index % len(frames)] for index in range(count)], (width, height)) as folder:
            yield _row(f"{count} of {width}x{height}", "segment", folder, "--out", out / f"{count}_{width}")


def evaluating(frames: list[Rgb], out: Path) -> Iterator[dict[str, Any]]:
    timed("eval", "--task", "follow", "--episodes", 1)  # The first run on a computer compiles.
    for task, episodes in (("avoid", 1), ("avoid", 100), ("avoid", 1000), ("follow", 100), ("switch", 100)):
        yield _row(f"{task}, {episodes}", "eval", "--task", task, "--episodes", episodes)


def importing(frames: list[Rgb], out: Path) -> Iterator[dict[str, Any]]:
    from v2r_nodes.core.segmenter import Segmenter

    segmenter, classes = Segmenter(), out / "classes.txt"
    classes.write_text("\n".join(segmenter.classes))
    words = segmenter.path, "--classes", classes, "--normalise", "imagenet", "--out", out / "imported.onnx"
    yield _row("the indoor segmenter's ONNX file", "import", *words)


def rendering(frames: list[Rgb], out: Path) -> Iterator[dict[str, Any]]:
    for count in (1, 200):
        yield _row(f"{count} of 320x240", "render", "--frames", count, "--out", out / f"rendered_{count}")


COMMANDS = {"start": starting, "segment": segmenting, "eval": evaluating, "import": importing, "render": rendering}


def python_calls(frames: list[Rgb]) -> Iterator[dict[str, Any]]:
    """Median milliseconds. A fresh pipeline takes each kind of call, so that its stamps run on."""
    from v2r_nodes import Pipeline

    for width, height in _SIZES:
        sized: list[Any] = [cv2.resize(rgb, (width, height)) for rgb in frames[:_CALLS]]
        segmenting, driving, stepping = Pipeline(), Pipeline(), Pipeline()
        labels = [segmenting.segment(rgb) for rgb in sized]
        calls: dict[str, list[Callable[[], object]]] = {
            "segment": [partial(segmenting.segment, rgb) for rgb in sized],
            "drive": [partial(driving.drive, each, index / 30) for index, each in enumerate(labels)],
            "step": [partial(stepping.step, rgb, index / 30) for index, rgb in enumerate(sized)],
            "guide": [partial(stepping.guide, target="chair")] * len(sized),
            "Pipeline": [Pipeline] * 3,
        }
        yield {"frame": f"{width}x{height}"} | {name: _median_ms(each) for name, each in calls.items()}


def _median_ms(calls: list[Callable[[], object]]) -> float:
    times_s = []
    for call in calls:
        started_s = time.perf_counter()
        call()
        times_s.append(time.perf_counter() - started_s)
    return round(1000 * median(times_s), 2)
