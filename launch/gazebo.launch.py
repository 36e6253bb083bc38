"""The robot's graph against Gazebo, in a ROS domain of its own.

One process runs Gazebo and its bridge: ros_gz_bridge where that is installed, and else the project's own.
"""

import sys
from dataclasses import fields

from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    GroupAction,
    LogInfo,
    OpaqueFunction,
    SetEnvironmentVariable,
    Shutdown,
    UnsetEnvironmentVariable,
)

from launch import LaunchDescription
from v2r_nodes.core import settings
from v2r_nodes.core.isolation import isolate
from v2r_nodes.gazebo.live import WORLD_MODULE, Stage, describe_live
from v2r_nodes.graph.launch import declare_arguments, launch_actions, read_options

OPTIONS = "robot task target enable swap remap presets standoff_m segmenter policy device threads layout".split()
OPTIONS += ["record", "record_frames"]


def start(context):
    given = {item.name: context.launch_configurations[item.name] for item in fields(Stage)}
    given["gui"] = {"true": True, "1": True, "false": False, "0": False}.get(given["gui"].lower(), given["gui"])
    world, stack = describe_live(read_options(context, OPTIONS), settings.build(Stage, given))
    gazebo = ExecuteProcess(
        cmd=[sys.executable, "-m", WORLD_MODULE, *world.arguments],
        name="gazebo",
        output="screen",
        on_exit=lambda event, context: None if context.is_shutdown else [Shutdown(reason="Gazebo ended")],
    )
    isolation = isolate()
    context.extend_globals({"v2r_isolation": isolation})  # keeps the domain reserved
    actions = [UnsetEnvironmentVariable(name) for name in isolation.removed]
    actions += [SetEnvironmentVariable(*variable) for variable in isolation.variables.items()]
    return [LogInfo(msg=isolation.how_to_join()), GroupAction([*actions, gazebo, *launch_actions(stack)])]


def generate_launch_description():
    stage = [
        DeclareLaunchArgument(item.name, default_value=str(item.default).lower(), description=item.metadata["help"])
        for item in fields(Stage)
    ]
    return LaunchDescription([*stage, *declare_arguments(OPTIONS, enable=True), OpaqueFunction(function=start)])
