"""Starts the described processes where `launch_ros` is absent, and leaves none behind."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, Any

from v2r_nodes.core.errors import UserError
from v2r_nodes.graph.description import Process, launcher_environment

EXIT_S = 5.0


class Supervisor:
    """A context in which the graph runs. Nodes log to `log`, which is standard error unless given."""

    def __init__(
        self,
        processes: Sequence[Process],
        env: Mapping[str, str] | None = None,
        log: IO[Any] | None = None,
        module: str = "v2r_nodes.nodes.host",
    ) -> None:
        self._processes, self._module = processes, module
        self.stop_signal: int = signal.SIGTERM
        self._env = {**(os.environ if env is None else env), **launcher_environment()}
        self._log: Any = log or 2
        self._children: dict[str, subprocess.Popen[bytes]] = {}

    @property
    def pids(self) -> dict[str, int]:
        return {name: child.pid for name, child in self._children.items()}

    def __enter__(self) -> "Supervisor":
        for process in self._processes:
            command = [sys.executable, "-m", self._module, *process.arguments]
            self._children[process.name] = subprocess.Popen(
                command, env=self._env, stdin=subprocess.DEVNULL, stdout=self._log, stderr=self._log
            )
        return self

    def ended(self) -> dict[str, int]:
        """The exit status of each essential process that has ended."""
        ended = {name: child.returncode for name, child in self._children.items() if child.poll() is not None}
        return {p.name: ended[p.name] for p in self._processes if p.essential and p.name in ended}

    def check(self) -> None:
        for name, status in self.ended().items():
            how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
            raise UserError(f"the {name} process {how}, so the graph was stopped; see its messages above")

    def __exit__(self, *_: object) -> None:
        for child in self._children.values():
            child.send_signal(self.stop_signal)
            child.send_signal(signal.SIGCONT)  # A suspended process would never see the first.
        deadline = time.monotonic() + EXIT_S
        for child in self._children.values():
            with suppress(subprocess.TimeoutExpired):
                child.wait(max(0.0, deadline - time.monotonic()))
            child.kill()
            child.wait()
