import os
from pathlib import Path

import pytest

from v2r_nodes.core.isolation import isolate

# Tests publish cmd_vel, so they must never share a domain with a real robot.
_isolation = isolate()
_isolation.apply()


@pytest.fixture(scope="session")
def data():
    """The folder of reference photographs and sequences."""
    folder = Path(os.environ.get("V2R_DATA", ""))
    if not (folder / "sequences").is_dir():
        pytest.skip("set V2R_DATA to the folder of reference data")
    return folder


@pytest.fixture(scope="session")
def gazebo():
    from v2r_nodes.core.errors import UserError
    from v2r_nodes.gazebo.install import find_gazebo

    try:
        return find_gazebo()
    except UserError as error:
        pytest.skip(str(error))


@pytest.fixture
def stage():
    """Makes a one-robot simulator of the given boxes and people, with the robot at (10, 10) facing along x."""
    import numpy as np

    from v2r_nodes.core.profile import load_profile
    from v2r_nodes.sim.conditions import Conditions
    from v2r_nodes.sim.simulator import Simulator
    from v2r_nodes.sim.world import BOX, World

    def make(boxes=(), movers=(), robot="generic", seed=0, **conditions):
        world = World(np.array(list(boxes), BOX), np.full((200, 200), 2, np.float32), 0.1, np.array([[10.0, 10, 0]]))
        sim, exact = Simulator(1), Conditions(**{"slip": 0, "drift": 0, **conditions})
        sim.place(0, world, load_profile(robot), exact, np.random.default_rng(seed), movers=movers)
        return sim

    return make


@pytest.fixture
def outsider():
    """A node outside the stack, in the namespace /outside, which `outsider.executor` spins."""
    import rclpy
    from rclpy.executors import SingleThreadedExecutor

    context = rclpy.Context()
    rclpy.init(context=context)
    node = rclpy.create_node("base", namespace="outside", context=context)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    yield node
    node.destroy_node()
    rclpy.shutdown(context=context)
