import numpy as np

from v2r_nodes.core.driver import Driver
from v2r_nodes.core.memory import BEARINGS, BINS, REACH_M
from v2r_nodes.core.profile import load_profile
from v2r_nodes.core.senses import HEADINGS, MARGIN_M, OPEN_M


def driven_until_touching(points, heading, width_m):
    way = np.arange(0, OPEN_M, 0.002) * np.exp(1j * heading)
    ahead = points[np.cos(np.angle(points) - heading) > 0.1]
    touching = (np.abs(way[:, None] - ahead) < width_m).any(axis=1)
    return np.abs(way[touching.argmax()]) if touching.any() else OPEN_M


def test_free_ways_are_how_far_a_circle_gets_among_the_remembered_points():
    rng, driver, robot = np.random.default_rng(0), Driver(1, following=False), load_profile("generic")
    driver.begin(0, robot, 0.8)
    senses = driver.senses
    for _ in range(20):
        ranges_m = np.where(rng.random(BINS) < 0.1, rng.uniform(0.6, 4, BINS), REACH_M)
        senses.memory.range_m[:, 0] = ranges_m
        senses._measure_free_ways()
        points = ranges_m * np.exp(1j * BEARINGS)
        for found, spare_m in ((senses.free_m, MARGIN_M), (senses.roomy_m(), 0.2)):
            expected = [driven_until_touching(points, heading, robot.radius_m + spare_m) for heading in HEADINGS]
            np.testing.assert_allclose(found[:, 0], expected, atol=0.01)
