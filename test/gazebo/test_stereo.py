import numpy as np
import pytest

from v2r_nodes.gazebo.stereo import noisy_depth


def test_errors_grow_with_the_square_of_the_distance_and_lost_pixels_are_no_obstacles():
    rng = np.random.default_rng(0)
    near, far = (noisy_depth(np.full((120, 160), metres, np.float32), rng) for metres in (1, 4))
    assert far.std() / near.std() == pytest.approx(16, rel=0.25)
    assert np.median(far) == pytest.approx(4, rel=0.02) and far.min() > 3
    assert np.isfinite(noisy_depth(np.array([[np.inf, -np.inf, np.nan, 0]] * 4, np.float32), rng)).all()
