"""The graph with the built-in simulator in the robot's place."""

from dataclasses import asdict, dataclass, replace

from v2r_nodes.core.settings import setting
from v2r_nodes.graph.description import Process, describe
from v2r_nodes.graph.options import Options

# The watchdog counts in real time, but a busy computer holds up the simulated world along with the stack.
TIMEOUT_S = 0.6


@dataclass(frozen=True)
class World:
    scenario: str = setting("demo", help="a scenario's name, such as cluttered_hallway, or your scenario file")
    seed: int = setting(0, help="which of the scenario's layouts", within=(0, 2**31 - 1))


def describe_simulated(options: Options, world: World) -> list[Process]:
    return describe(replace(options, use_sim_time=True, timeout_s=TIMEOUT_S), sim=asdict(world))
