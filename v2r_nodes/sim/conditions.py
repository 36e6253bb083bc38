"""How far a simulated robot departs from the ideal, and the range of robots that training covers."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from v2r_nodes.core.errors import UserError
from v2r_nodes.core.geometry import View
from v2r_nodes.core.profile import CameraMount, RobotProfile
from v2r_nodes.sim.state import QUEUE

TRAINED_RANGE = {
    "radius_m": (0.08, 0.4),
    "speed_mps": (0.1, 1.5),
    "max_turn_rps": (0.6, 2.5),
    "camera.height_m": (0.1, 0.6),
    "camera.pitch_deg": (-5.0, 30.0),
    "camera.hfov_deg": (55.0, 110.0),
    "nearest_floor_m": (0.0, 0.8),
}


@dataclass(frozen=True)
class Conditions:
    rate_hz: float = 10.0
    delay_s: float = 0.0  # from a frame to the wheels
    label_noise: float = 0.0  # 1 is a floor IoU of about 0.93
    odometry: bool = True
    slip: float = 0.05  # the most by which real motion differs from the command, as a share
    drift: float = 0.03  # the same for odometry against real motion
    mount_error: float = 0.0  # 1 is up to 2 degrees of pitch, 10% of height and 3% of the field of view

    def __post_init__(self) -> None:
        if not 1 <= self.rate_hz <= 60:
            raise UserError(f"a frame rate of {self.rate_hz} Hz is not simulated; choose from 1 to 60")
        if not 0 <= self.delay_s * self.rate_hz <= QUEUE - 2:
            raise UserError(f"the delay must be from 0 to {QUEUE - 2} frames long; shorten it")


def random_conditions(rng: Generator) -> Conditions:
    return Conditions(
        rate_hz=float(rng.choice([5, 7, 10, 15, 30], p=[0.4, 0.25, 0.25, 0.07, 0.03])),
        delay_s=rng.uniform(0, 0.2),
        label_noise=0.0 if rng.random() < 0.35 else rng.uniform(0.5, 1.2),
        odometry=rng.random() < 0.5,
        slip=0.08,
        drift=0.05,
        mount_error=rng.random() ** 0.5,
    )


def random_robot(rng: Generator, radius_m: float) -> RobotProfile:
    """A robot from TRAINED_RANGE. Slow robots and level cameras are the most common, as they are in homes."""

    def draw(key: str, bias: float = 1.0) -> float:
        low, high = TRAINED_RANGE[key]
        return low + (high - low) * rng.random() ** bias

    while True:
        camera = CameraMount(
            height_m=draw("camera.height_m", 1.5),
            hfov_deg=draw("camera.hfov_deg", 1.5),
            pitch_deg=0.0 if rng.random() < 0.5 else draw("camera.pitch_deg"),
            forward_m=radius_m * rng.uniform(-0.4, 0.9),
            aspect=float(rng.choice([1, 4 / 3, 4 / 3, 16 / 9])),
        )
        view = View.of(camera)
        sees_ahead = view.horizon_v > 0.05 and view.half_height * np.tan(view.pitch_rad) < 0.6
        if sees_ahead and view.nearest_floor_m <= TRAINED_RANGE["nearest_floor_m"][1]:
            break
    speed = draw("speed_mps") if rng.random() < 0.25 else np.exp(rng.uniform(np.log(0.17), np.log(0.6)))
    return RobotProfile(
        radius_m=radius_m,
        height_m=camera.height_m + rng.uniform(0.02, 0.2),
        speed_mps=float(speed),
        max_turn_rps=max(draw("max_turn_rps", 1.5), float(speed)),
        camera=camera,
        accel_mps2=max(rng.uniform(0.5, 3.0), 1.5 * float(speed)),
        turn_accel_rps2=rng.uniform(2.5, 8.0),
    )
