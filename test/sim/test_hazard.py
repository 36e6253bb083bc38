import numpy as np
import pytest

from v2r_nodes.core.profile import load_profile
from v2r_nodes.sim.approach import Approach
from v2r_nodes.sim.conditions import Conditions
from v2r_nodes.sim.hazard import Hazard
from v2r_nodes.sim.paths import resample
from v2r_nodes.sim.simulator import Simulator
from v2r_nodes.sim.world import BOX, Mover, World


def open_world(*movers):
    clearance = np.full((400, 400), 2, np.float32)
    return World(np.zeros(0, BOX), clearance, 0.1, np.array([[20.0, 20, 0]]), list(movers))


def drive_past(path, count=1, speed_mps=0.2):
    """The expected and the real number of collisions for each robot that drives blindly for 8 s."""
    sim, world = Simulator(count), open_world(Mover(resample(np.array(path, float)), 1.0))
    for index in range(count):
        sim.place(index, world, load_profile("generic"), Conditions(), np.random.default_rng(index))
    hazard, expected, hit = Hazard(sim), np.zeros(count), np.zeros(count, bool)
    for _ in range(80):
        sim.step(np.tile([speed_mps, 0], (count, 1)))
        expected += 0.1 * hazard.per_second()
        hit |= sim.robots["hit"] >= 0
    return expected.mean(), hit.mean()


def test_it_predicts_how_often_a_robot_that_crosses_a_lane_is_hit():
    expected, real = drive_past([[21, 8], [21, 32]], count=1500)
    assert real > 0.05 and expected == pytest.approx(real, rel=0.35)


def test_nobody_surprises_a_robot_that_stands_or_drives_along_the_lane():
    assert drive_past([[20.2, 8], [20.2, 32]], speed_mps=0)[0] == 0
    assert drive_past([[8, 20], [32, 20]])[0] < 0.002


def test_the_way_to_a_target_goes_round_a_wall():
    world, approach = open_world(), Approach(1)
    world.clearance_m[170:210, 210:214] = 0
    approach.plan(0, world, 0.2, np.array([20.0, 20]), np.array([23.0, 20]))
    robot = np.array([(20, 20, 0)], [("x", float), ("y", float), ("yaw", float)])
    assert 0.5 < approach.bearings(robot)[0] < 1.6
