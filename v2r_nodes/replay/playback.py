"""The graph with a bag in the robot's place. It is only ever started in a ROS domain of its own."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import yaml

from v2r_nodes.core.errors import UserError
from v2r_nodes.core.isolation import Isolation
from v2r_nodes.core.lens import is_rectified
from v2r_nodes.core.settings import setting
from v2r_nodes.graph.description import Process, describe
from v2r_nodes.graph.options import Options, info_topic
from v2r_nodes.graph.world import TIMEOUT_S
from v2r_nodes.replay.bag import Bag
from v2r_nodes.replay.plan import Plan, Request, WhatIf, make_plan

CMD_VEL = "replay/cmd_vel"


@dataclass(frozen=True)
class Playback:
    bag: str = setting(help="a bag's folder or file")
    rate: float = setting(1.0, help="how fast it is played; 1 is real time", within=(0.05, 10))
    robot: str = setting("", help="a robot preset, or your profile's YAML file; empty uses the recorded one")
    task: str = setting("", help="avoid or follow throughout; empty uses the recorded tasks")
    target: str = setting("", help="a class to follow throughout; empty uses the recorded targets")
    segmenter: str = setting("", help="a shipped segmenter, or an ONNX file; empty uses the recorded one")
    policy: str = setting("", help="a shipped policy, or an ONNX file; empty uses the recorded one")
    image_topic: str = setting("", help="the bag's camera topic, if it has several")


def describe_played(playback: Playback, isolation: Isolation, scratch: Path) -> list[Process]:
    """`scratch` gets the robot's profile, and must outlast the processes."""
    path = Path(playback.bag).expanduser().absolute()
    what_if = WhatIf(**{name: value for name, value in asdict(playback).items() if value and hasattr(WhatIf, name)})
    with Bag(path) as bag:
        plan = make_plan(bag, Request(what_if, "frames", playback.image_topic))
        routes = {name: role for name, role in _routes(plan).items() if name in bag.topics}
    camera = "camera/image_rect" if is_rectified(plan.setup.options.image_topic) else "camera/image_raw"
    if "frame" not in routes.values():
        raise UserError(f"{path} holds labels but no camera frames; open it with `v2r replay`")
    profile = scratch / "robot.yaml"
    profile.write_text(yaml.safe_dump(json.loads(json.dumps(asdict(plan.setup.robot)))), encoding="utf-8")
    # Of the recorded settings only those that decide are taken, so no name in a bag can aim anything at a base.
    kept = {name: getattr(plan.setup.options, name) for name in ("target", "swap", "remap", "standoff_m", "segmenter")}
    options = Options(robot=str(profile), image_topic=camera, cmd_vel_topic=CMD_VEL, cmd_vel_type="twist", **kept)
    policy = plan.setup.options.policy
    task = plan.policy_task if policy not in ("", "rule") else plan.setup.options.task
    options = replace(options, policy=policy, task=task, enable=True, use_sim_time=True, timeout_s=TIMEOUT_S)
    play = {"bag": str(path), "rate": playback.rate, "camera": camera, "routes": routes}
    play |= {"domain": isolation.variables["ROS_DOMAIN_ID"]}
    return [*describe(options), Process(("player",), "", {"play": json.dumps(play)})]


def _routes(plan: Plan) -> dict[str, str]:
    """The only topics of the bag that are read, each with its role."""
    if plan.inputs:
        inputs = plan.inputs
        return {inputs.info: "info", inputs.odom: "odom", inputs.scan: "scan", inputs.image: "frame"}
    options = plan.setup.options
    camera = options.image_topic.removesuffix("/compressed")
    routes = {info_topic(camera): "info", options.odom_topic: "odom", options.scan_topic: "scan"}
    routes |= {camera: "frame", f"{camera}/compressed": "frame"}
    routes |= {"recording/guidance": "guidance"} if plan.what_if.target is None else {}
    routes |= {"recording/policy": "policy"} if plan.what_if.task is None else {}
    return {plan.setup.topic(name): role for name, role in routes.items()}
