import numpy as np

from v2r_nodes.core.track import Track
from v2r_nodes.core.trail import Trail

DT, STILL = np.full(1, 0.1, np.float32), np.zeros((3, 1), np.float32)


def test_the_next_mark_leads_to_the_corner_and_then_round_it():
    target, trail = Track((1,), coast_s=1), Trail(1)
    for x, y in [(1 + 0.03 * n, 0) for n in range(40)] + [(2.2, 0.03 * n) for n in range(50)]:
        target.predict(STILL, DT)
        target.correct(np.ones(1, bool), np.array([x]), np.array([y]), DT, np.zeros(1, bool))
        trail.update(target, STILL, DT)
    cos, sin, _, _, course_x, course_y = trail.features()[:, 0]
    assert cos > 0.99 and target.y > 1.3 and course_y > 3 * abs(course_x)
    forward = np.array([[0.05], [0], [0]], np.float32)
    for _ in range(42):
        target.predict(forward, DT)
        trail.update(target, forward, DT)
    assert trail.features()[1, 0] > 0.9
