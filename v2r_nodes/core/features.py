"""The vector that a policy reads, from what `Senses` knows. Training and the robot run this same code."""

import numpy as np

from v2r_nodes.core.fleet import Fleet
from v2r_nodes.core.geometry import Array
from v2r_nodes.core.senses import FORGOTTEN_S, HEADINGS, STRIPS, Senses
from v2r_nodes.core.track import Track

INPUT = "senses-3"
"""The name, in a policy's metadata, of what `features` gives. A change of meaning needs a new name."""
_LOOK_AHEAD_M = 1.5
_SECTORS = 24
_HALTS_S = np.array([[1], [5]], np.float32)
_PARTS = {
    "free_near": len(HEADINGS),
    "hemmed": len(HEADINGS),
    "sectors": _SECTORS,
    "movers_shown": STRIPS,
    "movers": 2 * 11,
    "target": 9,
    "habit": 10,
    "body": 5,
    "watched": 10,
    "passers": 11,
    "halted": 2,
    "trail": 6,
    "gains": len(HEADINGS),
    "free_far": len(HEADINGS),
    "roomy": len(HEADINGS),
}
FEATURES = sum(_PARTS.values())
INPUTS = {"senses-1": 106, "senses-2": 150, INPUT: FEATURES}
"""How many features a stored policy reads. New ones go at the end, so each input begins with the one before."""
_ENDS = np.cumsum(list(_PARTS.values()))
PARTS = {name: slice(end - size, end) for (name, size), end in zip(_PARTS.items(), _ENDS, strict=True)}

# The features of the same scene in a mirror are `features[:, MIRROR_ORDER] * MIRROR_SIGN`.
MIRROR_ORDER, MIRROR_SIGN = np.arange(FEATURES), np.ones(FEATURES, np.float32)
for _name in ("free_near", "hemmed", "sectors", "movers_shown", "watched", "passers", "gains", "free_far", "roomy"):
    MIRROR_ORDER[PARTS[_name]] = MIRROR_ORDER[PARTS[_name]][::-1].copy()
_SIDEWAYS = {"movers": [1, 2, 4, 12, 13, 15], "target": [1, 2, 4], "habit": [1, 3, 5, 7, 9], "trail": [1, 2, 5]}
for _name, _sideways in _SIDEWAYS.items():
    MIRROR_SIGN[PARTS[_name]][_sideways] = -1


def features(senses: Senses, count: int = FEATURES) -> Array:
    """[robot, count], each about -1 to 1. What no robot has, a mover or a target, stays zero."""
    fleet, reckoner = senses.fleet, senses.reckoner
    rows = np.zeros((FEATURES, fleet.count), np.float32)
    sectors = np.maximum(senses.memory.trusted_m.reshape(_SECTORS, -1, fleet.count).min(axis=1) - fleet.radius_m, 0)
    command = reckoner.command / fleet.limits
    parts = {
        "free_near": 2 * np.exp(senses.hemmed_m / -0.35),
        "hemmed": 2 * np.exp(senses.hemmed_m / -1.8) - 1,
        "sectors": 1 / (0.5 + 2 * sectors),
        "movers_shown": senses.movers_shown,
        "habit": [
            *(*command, *(reckoner.velocity / fleet.limits), senses.course_x, senses.course_y),
            *(senses.mean_speed, 2 * senses.mean_turn, np.minimum(senses.stalled_s / 4, 2), np.sign(command[1])),
        ],
        "body": fleet.derived(_body),
        "watched": senses.vigilance.watched(),
        "passers": senses.vigilance.passers(),
        "halted": np.tanh(senses.halted_s / _HALTS_S),
    }
    if count > PARTS["free_far"].start:
        parts |= {"free_far": 2 * np.exp(senses.free_m / -1.8) - 1, "roomy": 2 * np.exp(senses.roomy_m() / -0.7)}
    if senses.crowd.anyone:
        parts["movers"] = _movers(senses)
    has_target = senses.target.unseen_s < FORGOTTEN_S
    if has_target.any():
        parts |= {name: part * has_target for name, part in _pursuit(senses).items()}
    for name, part in parts.items():
        rows[PARTS[name]] = part
    return np.ascontiguousarray(rows[:count].T)


def _body(fleet: Fleet) -> Array:
    view, radius_m = fleet.view, fleet.radius_m
    drive = [np.log(fleet.speed_mps / 0.4), fleet.turn_rps - 1.3, 6 * radius_m - 1.3]
    return np.array([*drive, 2 * view.half_width - 1.6, 3 * (view.nearest_floor_m + view.forward_m - radius_m)])


def _movers(senses: Senses) -> Array:
    """The two most urgent, each with where its course passes the robot: how far aside, and how soon."""
    fleet, crowd = senses.fleet, senses.crowd.tracks
    closing_x, closing_y = crowd.vx - senses.reckoner.velocity[0], crowd.vy
    soon_s = np.clip(-(crowd.x * closing_x + crowd.y * closing_y) / (closing_x**2 + closing_y**2 + 0.01), 0, 3)
    miss_m = np.hypot(crowd.x + closing_x * soon_s, crowd.y + closing_y * soon_s)
    nearness = [
        3 * np.exp(np.minimum(fleet.radius_m - metres, 0) / scale)
        for metres, scale in ((crowd.range_m, 0.8), (miss_m, 0.4))
    ]
    movers = _describe(crowd, *nearness, nearness[1] * np.exp(-soon_s), np.tanh(3 * crowd.x), crowd.known_s > 0.3)
    movers *= senses.crowd.known
    return np.concatenate([movers[:, slot, np.arange(fleet.count)] for slot in senses.crowd.by_urgency()[:2]])


def _pursuit(senses: Senses) -> dict[str, Array]:
    """The target, its trail, and for each heading how much nearer a straight drive could bring the target."""
    target, gap = senses.target, senses.target_gap_m
    toward = np.cos(HEADINGS)[:, None] * target.x + np.sin(HEADINGS)[:, None] * target.y
    driven = np.minimum(senses.hemmed_m, _LOOK_AHEAD_M)
    driven = np.minimum(driven, np.maximum(toward, 0.3))
    range_m = target.range_m
    gains = range_m - np.sqrt(np.abs(range_m * range_m + driven * (driven - 2 * toward)))
    described = _describe(target, np.tanh(gap / 0.3), np.tanh(gap / 2), np.minimum(target.unseen_s / 5, 2))
    return {"target": described, "trail": senses.trail.features(), "gains": gains}


def _describe(track: Track, *more: Array) -> Array:
    """A track's direction, its velocity along and across the line of sight, its age, and `more`."""
    distance = track.range_m + 1e-6
    cos, sin = track.x / distance, track.y / distance
    receding, crossing = track.vx * cos + track.vy * sin, track.vy * cos - track.vx * sin
    near = 2 / (1 + distance)  # velocities far away are mostly noise
    rows = [cos, sin, np.tanh(4 * sin), np.tanh(2 * receding * near), np.tanh(2 * crossing * near)]
    return np.array([*rows, np.exp(-track.unseen_s), *more])
