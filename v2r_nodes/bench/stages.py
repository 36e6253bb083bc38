"""The time that guidance and the policy stage take for a frame, in closed loop with corrupted labels."""

import time

import numpy as np

from v2r_nodes.core.command import Command
from v2r_nodes.core.guidance import Guidance
from v2r_nodes.core.pilot import Pilot
from v2r_nodes.core.profile import load_profile
from v2r_nodes.sim.arena import Arena, Episode
from v2r_nodes.sim.conditions import Conditions
from v2r_nodes.sim.scenarios import BUILT_IN, stream

_EPISODES, _FRAMES = 5, 100


def measure(width: int, height: int, crossing: int) -> dict[str, float]:
    robot, arena, times = load_profile("generic"), Arena(1), []
    for number in range(_EPISODES):
        rng = stream(0, number, training=False)
        world = BUILT_IN["cluttered_hallway"](robot.radius_m, rng)
        arena.begin(0, Episode("follow", world, robot, Conditions(label_noise=1), rng, crossing=crossing, marked=False))
        guidance, pilot, command = Guidance(robot), Pilot(robot, "follow"), Command()
        guidance.change(target="person")
        for frame in range(_FRAMES):
            labels, rgb = arena.sim.labels(width, height)[0], arena.sim.colour_and_depth(0, width, height)[0]
            began = time.perf_counter()
            guided = guidance.apply(labels, frame / 10, rgb=rgb, command=command)
            between = time.perf_counter()
            command = pilot.decide(guided, frame / 10)
            times.append((between - began, time.perf_counter() - between))
            arena.step(np.array([[command.linear_mps, command.angular_rps]]))
    median, slow = np.round(1000 * np.percentile(times, [50, 99], axis=0), 3).tolist()
    return {"guidance_ms": median[0], "guidance_p99_ms": slow[0], "policy_ms": median[1], "policy_p99_ms": slow[1]}
