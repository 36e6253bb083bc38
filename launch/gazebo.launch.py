"""The robot's graph against Gazebo, in a ROS domain of its own.

One process runs Gazebo and its bridge: ros_gz_bridge where that is installed, and else the project's own.
"""

import sys

from launch.actions import ExecuteProcess, Shutdown

from v2r_nodes.core.isolation import isolate
from v2r_nodes.gazebo.live import WORLD_MODULE, Stage, describe_live
from v2r_nodes.graph import launch as graph

OPTIONS = """robot task target enable swap remap presets standoff_m segmenter policy device threads layout
record record_frames""".split()


def start(context):
    world, stack = describe_live(graph.read_options(context, OPTIONS), graph.read_settings(context, Stage))
    gazebo = ExecuteProcess(
        cmd=[sys.executable, "-m", WORLD_MODULE, *world.arguments],
        name="gazebo",
        output="screen",
        on_exit=lambda event, context: None if context.is_shutdown else [Shutdown(reason="Gazebo ended")],
    )
    return graph.isolated(context, isolate(), [gazebo, *graph.launch_actions(stack)])


def generate_launch_description():
    arguments = [*graph.declare_settings(Stage), *graph.declare_arguments(OPTIONS, enable=True)]
    return graph.described(arguments, start)
