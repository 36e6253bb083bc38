import numpy as np
import pytest

from v2r_nodes.core.fleet import Fleet
from v2r_nodes.core.motion import Reckoner
from v2r_nodes.core.profile import load_profile


@pytest.mark.parametrize("robot", ["generic", "jackal"])
@pytest.mark.parametrize("rate_hz", [5, 10, 30])
def test_reckoning_follows_short_bursts_of_speed(stage, robot, rate_hz):
    rng, fleet, profile = np.random.default_rng(0), Fleet(1), load_profile(robot)
    fleet.set(0, profile)
    sim, reckoner, reckoned_m = stage(robot=robot, rate_hz=rate_hz, delay_s=0.1), Reckoner(fleet), 0.0
    for _ in range(600):
        reckoner.command[0] = profile.speed_mps * (rng.random() < 0.3)
        sim.step(reckoner.command.T)
        reckoned_m += reckoner.update(np.full(1, 1 / rate_hz, np.float32), np.full((3, 1), np.nan))[0][0]
    assert reckoned_m == pytest.approx(sim.robots["travelled_m"][0], rel=0.06)
