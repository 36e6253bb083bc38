"""The robot's ROS graph against Gazebo in real time: what gazebo.launch.py and `v2r gazebo --live` start."""

import sys
import time
from dataclasses import asdict, dataclass, replace

from v2r_nodes.core.isolation import isolate
from v2r_nodes.core.settings import setting
from v2r_nodes.graph.description import LINGER_S, Process, describe
from v2r_nodes.graph.options import Options
from v2r_nodes.graph.supervisor import Supervisor
from v2r_nodes.graph.world import TIMEOUT_S

WORLD_MODULE = "v2r_nodes.gazebo.live_world"


@dataclass(frozen=True)
class Stage:
    world: str = setting("demo", help="a scenario's name or file, or your own SDF world")
    seed: int = setting(0, help="which layout and start", within=(0, 2**31 - 1))
    gui: str = setting("false", help="whether to open Gazebo's window", choices=("true", "false", "1", "0"))


def describe_live(options: Options, stage: Stage) -> tuple[Process, list[Process]]:
    """The process of WORLD_MODULE, and the robot's own. Whatever the profile says, they use the bridge's topics."""
    topics = {"image_topic": "camera/image_raw", "cmd_vel_topic": "cmd_vel", "cmd_vel_type": "twist"}
    stack = describe(replace(options, camera="", use_sim_time=True, timeout_s=TIMEOUT_S, **topics))  # type: ignore[arg-type]
    leader = options.target.strip().lower() == "person" and options.task != "avoid"
    parameters = {**asdict(stage), "gui": stage.gui in ("true", "1"), "robot": options.robot, "leader": leader}
    return Process(("gazebo",), "", parameters), stack


def run_live(options: Options, stage: Stage) -> float:
    """Run until Ctrl-C, and return for how many seconds."""
    world, stack = describe_live(options, stage)
    isolation, started_s = isolate(), time.monotonic()
    isolation.apply()
    print(isolation.how_to_join(), file=sys.stderr)
    with Supervisor([world], module=WORLD_MODULE) as gazebo, Supervisor(stack) as graph:
        try:
            while not gazebo.ended() and not graph.ended():
                time.sleep(0.05)
            time.sleep(LINGER_S)
            gazebo.check()
            graph.check()
        except KeyboardInterrupt:
            pass
    return round(time.monotonic() - started_s, 1)
