"""The recorder: a process of its own, so that neither its work nor its end can hold up the robot."""

import heapq
import math
import os
import select
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import cv2

from v2r_nodes.core.errors import UserError
from v2r_nodes.core.profile import load_profile
from v2r_nodes.graph.options import Options
from v2r_nodes.replay import wire
from v2r_nodes.replay.recording import Recording, Setup, fingerprint, keep_own_policy, model_files

FLUSH_S = 0.2
BEHIND_S = 0.6  # Further behind it leaves out frames, so that a kill never costs more than the last second.
SILENCE_S = 0.3  # A sender that is silent for longer is not waited for.
LAST_WORDS_S = 3.0  # for the nodes to send how they stopped; a launcher's patience is 5 s

Item = tuple[dict[str, Any], dict[str, wire.Part]]


class Recorder:
    """Runs until its `senders` have all come and gone."""

    def __init__(self, options: Options, journal: str, senders: int) -> None:
        self._options, self._address, self._senders = options, wire.address(journal), senders
        self._ending_s = math.inf

    def end(self) -> None:
        self._ending_s = time.monotonic()

    def run(self) -> None:
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))  # Waking up, it takes no core from the robot.
        cv2.setNumThreads(1)
        with ExitStack() as stack:
            lines = [stack.enter_context(line) for line in self._accept()]
            if len(lines) < self._senders:
                return  # The graph failed to start, so the folder stays free for the next try.
            try:
                self._record(heapq.merge(*map(self._items, lines), key=lambda item: item[0]["time_ns"]))
            except OSError as error:
                raise UserError(
                    f"recording to {self._options.record} stopped, and the robot drives on: {error.strerror or error};"
                    " what was written is kept, so make room or use another disk for the next drive"
                ) from None

    def _accept(self) -> Iterator[socket.socket]:
        with socket.socket(socket.AF_UNIX) as server:
            server.bind(self._address)
            server.listen()
            count = 0
            while count < self._senders and self._ending_s == math.inf:
                if select.select([server], [], [], 0.1)[0]:
                    line = server.accept()[0]
                    with suppress(PermissionError):
                        wire.require_own_user(line)
                        count += 1
                        yield line

    def _items(self, line: socket.socket) -> Iterator[Item]:
        with suppress(EOFError, ConnectionError):
            while time.monotonic() < self._ending_s + LAST_WORDS_S:
                since_ns = time.monotonic_ns()
                yield wire.receive(line) if select.select([line], [], [], SILENCE_S)[0] else ({"time_ns": since_ns}, {})

    def _record(self, items: Iterator[Item]) -> None:
        options, folder = self._options, Path(self._options.record)
        files = model_files(options)
        setup = Setup(options, load_profile(options.robot), {job: fingerprint(file) for job, file in files.items()})
        epoch_ns = time.time_ns() - time.monotonic_ns()  # Fixed now, so that a step of the clock leaves the order.
        recording, flushed_s = None, 0.0
        try:
            for head, parts in items:
                if recording is None:
                    recording = Recording(folder, setup, epoch_ns + head["time_ns"])
                    keep_own_policy(files.get(options.task), folder)
                    print(f"v2r: recording to {folder}", file=sys.stderr)
                if time.monotonic() - head["time_ns"] / 1e9 > BEHIND_S:
                    parts.pop("frame", None)
                if "stage" in head:
                    recording.add(epoch_ns + head["time_ns"], head["stage"], head["entry"], parts)
                if time.monotonic() - flushed_s > FLUSH_S:
                    flushed_s = time.monotonic()
                    recording.bag.flush()
        finally:
            if recording is not None:
                recording.bag.close()
