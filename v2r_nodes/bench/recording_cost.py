"""What recording adds to the delay from camera to command.

A shared computer's speed drifts by more than that within seconds. So a graph of each mode is started, and they take
short turns, with the others suspended.
"""

import random
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import TwistStamped

from v2r_nodes.bench.launched import Launched
from v2r_nodes.bench.recording import MODES, megabytes
from v2r_nodes.bench.rig import RATE_HZ, RELIABLE, Camera, Rig, load
from v2r_nodes.core.images import Rgb
from v2r_nodes.replay.bag import Bag
from v2r_nodes.replay.messages import stamp_ns

TURN_S = 1.0
SETTLE_S = 0.3


class _Graph:
    def __init__(self, stack: ExitStack, frames: list[Rgb], folder: str, mode: str, bag: Path) -> None:
        self.delays_ms: list[float] = []
        self.cpu_s = 0.0
        self._heard: list[float] = []
        self._rig = stack.enter_context(Rig(mode))
        self._rig.node.create_subscription(TwistStamped, "policy/command", self._on_command, RELIABLE)
        self._camera = Camera(self._rig, frames)
        if not folder:
            stack.enter_context(self._camera.running())
        options: dict[str, Any] = {} if mode == "off" else {"record": bag, "record_frames": mode}
        self._graph = stack.enter_context(Launched(namespace=mode, camera=folder, fps=RATE_HZ, enable=True, **options))
        self._rig.await_driving()
        self.memory_mb = sum(self._graph.memory_mb().values())
        self._pause(True)

    def take_turn(self) -> None:
        self._pause(False)
        time.sleep(SETTLE_S)
        self._rig.enable()  # The suspension stopped it.
        time.sleep(SETTLE_S / 2)
        self._heard, before_s = [], self._graph.cpu_s()
        time.sleep(TURN_S)
        self.delays_ms += self._heard
        self.cpu_s += self._graph.cpu_s() - before_s
        self._pause(True)

    def _pause(self, paused: bool) -> None:
        self._camera.silent = paused
        for name, process in self._graph.processes().items():
            if name != "launcher":
                (process.suspend if paused else process.resume)()

    def _on_command(self, command: TwistStamped) -> None:
        self._heard.append((time.time_ns() - stamp_ns(command)) / 1e6)


def costs(frames: list[Rgb], folder: str, scratch: Path, turns: int, rounds: int) -> Iterator[dict[str, Any]]:
    """With `folder` the stack's own camera node plays it; without, a driver outside the stack sends `frames`."""
    graphs: dict[str, list[_Graph]] = {mode: [] for mode in ("off", *MODES)}
    sizes = {"off": 0.0}
    for number in range(rounds):
        print(f"recording's cost, {'own camera' if folder else 'outside driver'}, round {number + 1}", file=sys.stderr)
        with ExitStack() as stack:
            for mode, started in graphs.items():
                started.append(_Graph(stack, frames, folder, mode, scratch / mode))
            for _ in range(turns):
                for started in random.sample(list(graphs.values()), len(graphs)):
                    started[-1].take_turn()
        for mode in MODES:
            with Bag(scratch / mode) as bag:
                count = max(topic.messages for name, topic in bag.topics.items() if "image_raw" in name)
            sizes[mode] = megabytes(scratch / mode) / count * RATE_HZ * 60
            shutil.rmtree(scratch / mode)
    delays_ms = {mode: np.concatenate([graph.delays_ms for graph in started]) for mode, started in graphs.items()}
    for mode, started in graphs.items():
        yield {
            "camera": "own node" if folder else "outside driver",
            "recording": mode,
            "frames": len(delays_ms[mode]),
            "median_ms": round(np.median(delays_ms[mode]), 2),
            "added_ms": round(np.median(delays_ms[mode]) - np.median(delays_ms["off"]), 2),
            "p99_ms": round(np.percentile(delays_ms[mode], 99), 1),
            "cpu_percent": round(100 * sum(graph.cpu_s for graph in started) / (TURN_S * turns * rounds)),
            "memory_mb": round(started[-1].memory_mb),
            "mb_per_min": round(sizes[mode]),
            "load": load(),
        }
