"""A bag through the live nodes, on simulated time and in a ROS domain of its own. For looking at it in RViz."""

from pathlib import Path
from tempfile import TemporaryDirectory

from v2r_nodes.core.isolation import isolate
from v2r_nodes.graph.launch import declare_settings, described, isolated, launch_actions, read_settings
from v2r_nodes.replay.playback import Playback, describe_played


def start(context):
    isolation, scratch = isolate(), TemporaryDirectory(prefix="v2r_replay_")
    context.extend_globals({"v2r_scratch": scratch})  # keeps the folder
    processes = describe_played(read_settings(context, Playback), isolation, Path(scratch.name))
    return isolated(context, isolation, launch_actions(processes))


def generate_launch_description():
    return described(declare_settings(Playback), start)
