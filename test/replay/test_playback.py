"""A bag through the live nodes. The real `launch_ros` is used where it is installed."""

import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from std_msgs.msg import String

from v2r_nodes.bench.rig import Rig, wait_for
from v2r_nodes.core.isolation import isolate
from v2r_nodes.core.resources import shipped
from v2r_nodes.graph.supervisor import Supervisor
from v2r_nodes.replay import messages
from v2r_nodes.replay.playback import Playback, describe_played
from v2r_nodes.replay.writer import BagWriter


@pytest.fixture
def driven(frames, tmp_path):
    """Someone else's bag, with stamps from another clock, and a cmd_vel that would drive a robot."""
    with closing(BagWriter(tmp_path / "bag")) as bag:
        for index, rgb in enumerate(frames[:50]):
            header, time_ns = messages.header(index + 1, "camera"), 10**18 + index * 10**8
            bag.write("/cam/image/compressed", messages.COMPRESSED, time_ns, messages.jpeg(rgb, header, 90).data)
            bag.write("/cmd_vel", messages.TWIST_STAMPED, time_ns, messages.twist_stamped(1.0, 0.0, header).data)
    return bag.folder


def play(bag, scratch, isolation):
    with (scratch / "log").open("w+") as log:
        processes = describe_played(Playback(str(bag)), isolation, scratch)
        with Supervisor(processes, {**os.environ, **isolation.variables}, log) as graph:
            assert wait_for(graph.ended, 90) and graph.ended() == {"player": 0}
        log.seek(0)
        return log.read()


def test_even_a_base_in_its_own_domain_hears_nothing_on_cmd_vel(driven, tmp_path, monkeypatch):
    isolation = isolate()
    monkeypatch.setenv("ROS_DOMAIN_ID", isolation.variables["ROS_DOMAIN_ID"])
    with Rig(base="twist_stamped") as base, Rig(base="twist") as other, Rig(topic="replay/cmd_vel") as viewer:
        assert "the bag has ended" in play(driven, tmp_path, isolation)
    assert any(command.moving for _, command in viewer.commands) and not base.commands + other.commands


def test_a_recordings_changes_are_made_again(tmp_path, monkeypatch):
    isolation, states = isolate(), []
    monkeypatch.setenv("ROS_DOMAIN_ID", isolation.variables["ROS_DOMAIN_ID"])
    with Rig(base=None) as rig:
        rig.node.create_subscription(String, "guidance/state", lambda state: states.append(state.data), 10)
        play(Path(__file__).with_name("format_1.mcap.zstd"), tmp_path, isolation)
    assert '"chair"' in states[-1] and any('"person"' in state for state in states)
    assert "too_dark" in rig.reasons(0) and any(status.get("task") == "follow" for _, status in rig.statuses)


def test_the_player_refuses_any_other_domain(driven, tmp_path):
    player = describe_played(Playback(str(driven)), isolate(), tmp_path)[-1]
    with Supervisor([player]) as graph:
        assert wait_for(graph.ended, 60) and graph.ended() == {"player": 2}


def test_the_launch_file(driven, tmp_path):
    pytest.importorskip("launch_ros", reason="launch_ros comes with a ROS installation")
    subprocess.run(
        [sys.executable, "-m", "colcon", "build", "--paths", shipped("launch").parent], cwd=tmp_path, check=True
    )
    script = ". install/setup.bash; exec ros2 launch v2r_nodes replay.launch.py bag:=bag target:=person"
    with Rig() as base, Rig(topic="replay/cmd_vel") as viewer:
        output = subprocess.check_output(["bash", "-c", script], cwd=tmp_path, text=True, timeout=120)
    assert "[policy]: driving" in output and output.count("finished cleanly") == 3, output
    assert not base.commands + viewer.commands + base.statuses
