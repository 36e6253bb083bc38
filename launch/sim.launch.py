"""The robot's graph against the built-in simulator, in a ROS domain of its own."""

from v2r_nodes.core.isolation import isolate
from v2r_nodes.graph.launch import (
    declare_arguments,
    declare_settings,
    described,
    isolated,
    launch_actions,
    read_options,
    read_settings,
)
from v2r_nodes.graph.world import World, describe_simulated

OPTIONS = "robot task target enable swap remap presets standoff_m segmenter policy device threads layout".split()
OPTIONS += ["record", "record_frames"]


def start(context):
    processes = describe_simulated(read_options(context, OPTIONS), read_settings(context, World))
    return isolated(context, isolate(), launch_actions(processes))


def generate_launch_description():
    arguments = [*declare_settings(World), *declare_arguments(OPTIONS, enable=True)]
    return described(arguments, start)
