"""The described graph as `launch_ros` actions."""

import signal
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import MISSING, fields
from typing import Any

from launch.actions import (
    DeclareLaunchArgument,
    EmitEvent,
    GroupAction,
    LogInfo,
    OpaqueFunction,
    RegisterEventHandler,
    SetEnvironmentVariable,
    Shutdown,
    TimerAction,
    UnsetEnvironmentVariable,
)
from launch.event_handlers import OnShutdown
from launch.events import matches_action
from launch.events.process import SignalProcess
from launch.launch_description import LaunchDescription
from launch_ros.actions import Node

from v2r_nodes.core import settings
from v2r_nodes.core.errors import unknown
from v2r_nodes.core.isolation import Isolation
from v2r_nodes.graph.description import LINGER_S, Process, describe, launcher_environment
from v2r_nodes.graph.options import FIELDS, Options, help_of, parse


def declare_arguments(names: Iterable[str] = FIELDS, **defaults: Any) -> list[Any]:
    """A described launch argument for each of these options."""
    values = {name: defaults.get(name, FIELDS[name].default) for name in names}
    return [
        DeclareLaunchArgument(
            name, default_value=str(value).lower() if isinstance(value, bool) else str(value), description=help_of(name)
        )
        for name, value in values.items()
    ]


def read_options(context: Any, names: Iterable[str] = FIELDS) -> Options:
    return parse({name: context.launch_configurations[name] for name in names})


def declare_settings(kind: Any) -> list[Any]:
    """A described launch argument for each field of a dataclass of settings."""
    return [
        DeclareLaunchArgument(
            item.name,
            default_value=None if item.default is MISSING else str(item.default),
            description=item.metadata["help"],
        )
        for item in fields(kind)
    ]


def read_settings(context: Any, kind: Any) -> Any:
    return settings.build(kind, {item.name: context.launch_configurations[item.name] for item in fields(kind)})


def isolated(context: Any, isolation: Isolation, actions: Sequence[Any]) -> list[Any]:
    """The actions in a domain of their own, and a message on how to join it."""
    context.extend_globals({"v2r_isolation": isolation})  # keeps the domain reserved
    environment = [
        *(UnsetEnvironmentVariable(name) for name in isolation.removed),
        *(SetEnvironmentVariable(name, value) for name, value in isolation.variables.items()),
    ]
    # In a group, so that a launch file which includes this one keeps its own environment.
    return [LogInfo(msg=isolation.how_to_join()), GroupAction([*environment, *actions])]


def launch_actions(processes: Sequence[Process]) -> list[Any]:
    """The processes, which all end when an essential one does."""
    actions = []
    for process in processes:
        node = Node(
            package="v2r_nodes",
            executable="host",
            exec_name=process.name,
            arguments=process.arguments,
            additional_env=launcher_environment(),
            output="screen",
            on_exit=_end_all(process.name) if process.essential else None,
        )
        actions.append(node)
        if process.name == "watchdog":
            actions.append(RegisterEventHandler(OnShutdown(on_shutdown=_pass_on_interrupt(node))))
    return actions


def described(arguments: Sequence[Any], start: Callable[[Any], list[Any]]) -> LaunchDescription:
    """A launch file with these arguments. `start` gives its actions, once they have values."""
    names = [argument.name for argument in arguments]

    def refuse_others(context: Any) -> None:
        # Launch passes over an unknown argument in silence. Under someone else's launch file, it may be one of theirs.
        for typed in (word.partition(":=")[0] for word in context.argv if "v2r_nodes" in sys.argv):
            if typed not in names:
                raise unknown("argument", typed, names)

    return LaunchDescription([OpaqueFunction(function=refuse_others), *arguments, OpaqueFunction(function=start)])


def launch_description() -> LaunchDescription:
    """The graph on a robot, with every option as an argument."""
    return described(declare_arguments(), lambda context: launch_actions(describe(read_options(context))))


def _end_all(name: str) -> Any:
    later = TimerAction(period=LINGER_S, actions=[Shutdown(reason=f"the {name} process ended")])
    return lambda event, context: None if context.is_shutdown else [later]


def _pass_on_interrupt(watchdog: Node) -> Any:
    """Launch trusts the terminal to send Ctrl-C to every process, but the watchdog has left the terminal's group."""
    interrupt = EmitEvent(event=SignalProcess(signal_number=signal.SIGINT, process_matcher=matches_action(watchdog)))
    return lambda event, context: [interrupt] if event.due_to_sigint and watchdog.process_details else None
