"""Starts the graph against the simulator, and watches it until the story is over."""

import sys
import tempfile
import time

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from v2r_nodes.core.errors import UserError
from v2r_nodes.core.isolation import isolate
from v2r_nodes.core.progress import Progress
from v2r_nodes.demo.operator import Operator
from v2r_nodes.demo.story import Story
from v2r_nodes.graph.options import Options
from v2r_nodes.graph.supervisor import Supervisor
from v2r_nodes.graph.world import World, describe_simulated

PATIENCE_S = 300.0  # without a new frame; a small computer compiles the simulator for minutes


def drive(options: Options, world: World) -> Story:
    processes = describe_simulated(options, world)
    isolation = isolate()
    isolation.apply()
    print(
        isolation.how_to_join(),
        "Starting the nodes; the first run also compiles the simulator.",
        sep="\n",
        file=sys.stderr,
    )
    with tempfile.TemporaryFile("a+") as log, Supervisor(processes, log=log) as graph:
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        try:
            return _watch(graph)
        except UserError:
            log.seek(0)
            sys.stderr.writelines(line for line in log if not line.startswith("[INFO]"))
            raise
        finally:
            rclpy.shutdown()


def _watch(graph: Supervisor) -> Story:
    operator, executor = Operator(), SingleThreadedExecutor()
    executor.add_node(operator)
    story, news_s = operator.story, time.monotonic()
    with Progress(bar_format="{n:5.1f} s  {desc}", leave=False, disable=None) as progress:
        while not story.over():
            executor.spin_once(timeout_sec=0.1)
            graph.check()
            if story.time_s > progress.n:
                news_s, last = time.monotonic(), story.moments[-1]
                progress.set_description_str(f"target {last.target}, {last.command.reason}", refresh=False)
                progress.update(story.time_s - progress.n)
            if time.monotonic() - news_s > PATIENCE_S:
                raise UserError(f"no frame for {PATIENCE_S:.0f} s ({operator.status}); see docs/troubleshooting.md")
    return story
