"""The real ROS graph against Gazebo."""

import json
import math
import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from threading import Timer

import psutil
import pytest
import rclpy
import yaml
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor
from std_msgs.msg import String
from std_srvs.srv import Trigger

from v2r_nodes.core.resources import shipped
from v2r_nodes.gazebo.live import Stage, describe_live
from v2r_nodes.graph.options import Options
from v2r_nodes.nodes.base import LATCHED, seconds

pytestmark = pytest.mark.usefixtures("gazebo")


@contextmanager
def joined(domain):
    context = rclpy.Context()
    rclpy.init(context=context, domain_id=domain)
    node, executor = rclpy.create_node("owner", context=context), SingleThreadedExecutor(context=context)
    executor.add_node(node)
    try:
        yield node, executor
    finally:
        node.destroy_node()
        rclpy.shutdown(context=context)


def test_the_robot_follows_switches_by_service_and_stops_when_the_policy_is_killed(start):
    run = start("gazebo", "--live", "--world", "demo", "--target", "person")
    domain = int(run.wait_for(lambda: re.search(r"ROS_DOMAIN_ID=(\d+)", run.log.read_text()))[1])
    assert str(domain) != os.environ["ROS_DOMAIN_ID"]
    with joined(domain) as (node, executor):
        truths, walks, states = [], [], []
        node.create_subscription(Odometry, "gazebo/truth", truths.append, 50)
        node.create_subscription(Odometry, "gazebo/v2r_mover_0/truth", walks.append, 50)
        node.create_subscription(String, "guidance/state", lambda text: states.append(json.loads(text.data)), LATCHED)
        switch = node.create_client(Trigger, "guidance/follow/chair")

        def until(condition):
            def spun():
                for _ in range(10):
                    executor.spin_once(timeout_sec=0)
                return condition()

            return run.wait_for(spun)

        def gone_m(poses):
            return math.dist(*((one.pose.pose.position.x, one.pose.pose.position.y) for one in (poses[0], poses[-1])))

        def moving():
            twist = truths[-1].twist.twist
            return twist.linear.x > 0.08 or abs(twist.angular.z) > 0.2

        until(lambda: truths and walks and gone_m(truths) > 0.5 and gone_m(walks) > 0.5)
        assert states[-1]["target"] == "person"
        until(switch.service_is_ready)
        reply = switch.call_async(Trigger.Request())
        until(reply.done)
        assert reply.result().success
        switched_s = seconds(truths[-1].header)
        until(lambda: states[-1]["target"] == "chair" and seconds(truths[-1].header) > switched_s + 1 and moving())

        # The launcher ends Gazebo a second after the policy. Held up, it leaves the stop to be seen.
        stack, world = run.find("policy --ros-args"), run.find("live_world")
        assert run.find("gz sim") and run.find("relay.py")
        run.process.suspend()
        stack.kill()
        killed_s = seconds(truths[-1].header)
        until(lambda: seconds(truths[-1].header) > killed_s + 3)
        assert world.is_running()
        later = [truth for truth in truths if seconds(truth.header) > killed_s + 2]
        assert len(later) > 5 and gone_m(later) < 0.002 and abs(later[-1].twist.twist.angular.z) < 0.01
    run.process.resume()
    assert run.process.wait(60) == 2 and "stack process was killed by signal 9" in run.log.read_text()
    run.wait_for(lambda: not run.left(), 10)
    assert "Traceback" not in run.log.read_text() and not any(run.scratch.glob("v2r_gazebo_*"))


def test_a_crashed_server_ends_the_graph(start):
    run = start("gazebo", "--live")
    server = run.wait_for(lambda: run.find("relay.py") and run.find("gz sim"))
    server.kill()
    assert run.process.wait(60) == 2 and "Gazebo was killed by signal 9" in run.log.read_text()
    run.wait_for(lambda: not run.left(), 10)


def test_a_profiles_own_topics_are_never_used():
    _, stack = describe_live(Options(robot="turtlebot4", cmd_vel_topic="/base/cmd_vel"), Stage())
    bridged = {
        entry["ros_topic_name"] for entry in yaml.safe_load((shipped("config") / "gazebo/bridge.yaml").read_text())
    }
    assert {stack[0].parameters[name] for name in ("image_topic", "cmd_vel_topic", "odom_topic")} <= bridged


def test_the_launch_file_drives_and_ends_cleanly(tmp_path):
    pytest.importorskip("launch_ros", reason="launch_ros comes with a ROS installation")
    build = [sys.executable, "-m", "colcon", "build", "--paths", shipped("launch").parent]
    subprocess.run(build, cwd=tmp_path, check=True)
    script = ". install/setup.bash; exec ros2 launch v2r_nodes gazebo.launch.py"
    script += " world:=simple_corridor robot:=turtlebot4 task:=avoid gui:=false"
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with psutil.Popen(
        ["bash", "-c", script], cwd=tmp_path, env={**os.environ, "PYTHONUNBUFFERED": "1"}, **pipes
    ) as launch:
        output, deadline = "", Timer(240, launch.terminate)
        deadline.start()
        while "[policy]: driving" not in output and (line := launch.stdout.readline()):
            output += line
        deadline.cancel()
        children = launch.children(recursive=True)
        launch.send_signal(signal.SIGINT)
        output += launch.stdout.read()
    assert "[policy]: driving" in output and output.count("finished cleanly") == 3, output
    assert len(children) >= 5 and not psutil.wait_procs(children, 5)[1]
