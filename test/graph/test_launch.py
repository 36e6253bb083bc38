"""robot.launch.py under the real `launch_ros`."""

import os
import sys

import pytest

pytest.importorskip("launch_ros", reason="launch_ros comes with a ROS installation")

import numpy as np  # noqa: E402
from launch.launch_description_sources import get_launch_description_from_python_launch_file  # noqa: E402

from v2r_nodes import class_id  # noqa: E402
from v2r_nodes.bench.launched import Launched  # noqa: E402
from v2r_nodes.bench.rig import Camera, Rig, wait_for  # noqa: E402
from v2r_nodes.core.resources import shipped  # noqa: E402
from v2r_nodes.graph.options import FIELDS  # noqa: E402

LAUNCH_FILE = shipped("launch") / "robot.launch.py"


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """An ament prefix that holds this checkout, laid out as colcon would."""
    for name, text in {
        "share/ament_index/resource_index/packages/v2r_nodes": "",
        "share/v2r_nodes/launch/robot.launch.py": LAUNCH_FILE.read_text(),
        "lib/v2r_nodes/host": f'#!/bin/sh\nexec "{sys.executable}" -m v2r_nodes.nodes.host "$@"\n',
    }.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "lib/v2r_nodes/host").chmod(0o755)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(LAUNCH_FILE.parent.parent), prepend=os.pathsep)


def test_every_option_is_a_described_argument():
    arguments = get_launch_description_from_python_launch_file(str(LAUNCH_FILE)).get_launch_arguments()
    assert [argument.name for argument in arguments] == list(FIELDS)
    assert all(FIELDS[argument.name].metadata["help"] in argument.description for argument in arguments)


@pytest.mark.parametrize(
    "end", [Launched.press_ctrl_c, lambda stack: stack.processes()["stack"].kill()], ids=["ctrl-c", "killed"]
)
def test_it_drives_and_ends_cleanly(installed, end):
    labels = np.full((120, 160), class_id("wall"), np.uint8)
    labels[63:] = class_id("floor")
    options = {"nodes": "guidance,policy,watchdog", "namespace": "launched", "enable": "true", "timeout_s": 1}
    with (
        Rig("launched") as rig,
        Camera(rig, [labels], "perception/labels").running(),
        Launched("ros2", terminal=True, **options) as stack,
    ):
        rig.await_driving()
        assert rig.trigger("guidance/follow/chair").success and len(stack.left()) == 3
        end(stack)
        assert wait_for(lambda: not stack.left() and not rig.moving, 15)
        assert "Traceback" not in stack.output() and "escalating" not in stack.output()


@pytest.mark.parametrize(("typed", "meant"), [("recrod", "record"), ("cmd_vel", "cmd_vel_topic")])
def test_an_unknown_argument_is_refused(installed, typed, meant):
    with Launched("ros2", **{typed: "drive"}) as stack:
        assert stack.launcher.wait(60) != 0
        assert f"'{typed}'" in stack.output() and meant in stack.output()
