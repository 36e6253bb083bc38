"""What a batch of robots knows from its label images, and the vector of it that a policy reads.

Training and the robot run this same code.
"""

import numpy as np

from v2r_nodes.core.crowd import Crowd
from v2r_nodes.core.fleet import Fleet
from v2r_nodes.core.geometry import Array, carry
from v2r_nodes.core.memory import BEARINGS, BINS, REACH_M, Memory, trust_for
from v2r_nodes.core.motion import Motion, Reckoner
from v2r_nodes.core.scan import COLUMN_U, GOAL, MOVER, SIZE, Scan, scan
from v2r_nodes.core.track import Track, nearest_cluster
from v2r_nodes.core.trail import Trail
from v2r_nodes.core.vigilance import Vigilance
from v2r_nodes.core.vocabulary import Labels

INPUT = "senses-2"
"""The name, in a policy's metadata, of what `Senses.features` gives. A change of meaning needs a new name."""
HEADINGS = np.radians([-150, -110, -78, -54, -36, -22, -10, 0, 10, 22, 36, 54, 78, 110, 150]).astype(np.float32)
AHEAD = len(HEADINGS) // 2
MARGIN_M = 0.06  # kept between the robot's edge and anything else
OPEN_M = np.float32(5.0)
_COURSE_M = 4.0
_FORGOTTEN_S = 60.0
_GIVING_WAY_S = 3.0
_MISSING_S = 0.8
_SEARCH_LEAD_M, _SEARCH_M = 0.7, 5.0  # beyond the stand-off distance, and from where the target vanished
_LOOK_AHEAD_M = 1.5

_SECTORS = 24
_PARTS = {
    "free_near": len(HEADINGS),
    "free_far": len(HEADINGS),
    "sectors": _SECTORS,
    "movers_shown": 6,
    "movers": 2 * 11,
    "target": 9,
    "habit": 10,
    "body": 5,
    "watched": 10,
    "passers": 11,
    "halted": 2,
    "trail": 6,
    "gains": len(HEADINGS),
}
_PURSUIT = _PARTS["trail"] + _PARTS["gains"]
FEATURES = sum(_PARTS.values())
INPUTS = {"senses-1": 106, INPUT: FEATURES}
"""How many features a stored policy reads. New ones go at the end, so each input begins with the one before."""
_ENDS = np.cumsum(list(_PARTS.values()))
PARTS = {name: slice(end - size, end) for (name, size), end in zip(_PARTS.items(), _ENDS, strict=True)}

# The features of the same scene in a mirror are `features[:, MIRROR_ORDER] * MIRROR_SIGN`.
MIRROR_ORDER, MIRROR_SIGN = np.arange(FEATURES), np.ones(FEATURES, np.float32)
for _name in ("free_near", "free_far", "sectors", "movers_shown", "watched", "passers", "gains"):
    MIRROR_ORDER[PARTS[_name]] = MIRROR_ORDER[PARTS[_name]][::-1].copy()
_SIDEWAYS = {"movers": [1, 2, 4, 12, 13, 15], "target": [1, 2, 4], "habit": [1, 3, 5, 7, 9], "trail": [1, 2, 5]}
for _name, _sideways in _SIDEWAYS.items():
    MIRROR_SIGN[PARTS[_name]][_sideways] = -1

# For each heading, the half circle of bins that lie ahead of it.
_FACING = np.argsort(-np.cos(BEARINGS - HEADINGS[:, None]), axis=1)[:, : BINS // 2 - 2]
_ALONG, _ASIDE = (turn(BEARINGS[_FACING] - HEADINGS[:, None])[..., None] for turn in (np.cos, np.sin))


class Senses:
    def __init__(self, fleet: Fleet) -> None:
        count = fleet.count
        self.fleet = fleet
        self.reckoner, self.memory = Reckoner(fleet), Memory(fleet)
        self.crowd, self.target = Crowd(fleet), Track((count,), coast_s=1.0)
        self.vigilance, self._trail = Vigilance(fleet), Trail(count)
        self.standoff_m = np.zeros(count, np.float32)  # below zero, in simulation: drive into the target
        self.free_m = np.zeros((len(HEADINGS), count), np.float32)  # how far it could drive on each heading
        self.looming = np.zeros((2, count), bool)  # on the left and right of its way, too near for a foot to show
        self.target_stands = np.zeros(count, bool)  # it was still when last seen, and has not been missed since
        self._habit = np.zeros((6, count), np.float32)
        self.course_x, self.course_y, self.mean_speed, self.mean_turn, self.stalled_s, self.halted_s = self._habit
        self._movers_shown = np.zeros((_PARTS["movers_shown"], count), bool)

    def reset(self, index: Array) -> None:
        for part in (self.reckoner, self.memory, self.crowd, self.target, self.vigilance):
            part.reset(index)
        self._habit[:, index] = 0

    @property
    def target_gap_m(self) -> Array:
        """How much farther away the target is than the stand-off distance."""
        return self.target.range_m - self.fleet.radius_m - self.standoff_m

    def observe(self, labels: Labels, dt: Array, pose: Array) -> None:
        """Take in [robot, SIZE, SIZE] labels, `dt` seconds after the last, with the poses that `Reckoner` takes."""
        motion = self.reckoner.update(dt, pose)
        seen = scan(labels, self.fleet.view)
        self._movers_shown = (
            (seen.shown & MOVER != 0).reshape(-1, SIZE // _PARTS["movers_shown"], len(labels)).any(axis=1)
        )
        standing = self.crowd.update(seen, self.memory, motion, dt)
        self.vigilance.update(self.crowd.tracks, motion[2], dt)
        self._follow_target(seen, motion, dt)
        if (self.target.unseen_s < _FORGOTTEN_S).any():
            self._trail.update(self.target, motion, dt)
            self._search_on(dt)
        self._remember(seen, standing, motion, dt)
        self._note_habits(motion, dt)
        self._measure_free_ways()

    def _follow_target(self, seen: Scan, motion: Motion, dt: Array) -> None:
        target, view = self.target, self.fleet.view
        target.predict(motion, dt)
        shown = seen.goal_v > 0
        if self.target_stands.any():
            u, v = view.to_picture(target.x, target.y)
            self.target_stands &= (target.unseen_s < 0.7) | (
                (target.unseen_s < 30) & ((np.abs(u - 0.5) > 0.35) | (v > 0.95))
            )
        if not shown.any():
            return
        feet, x, y = nearest_cluster(seen.x, seen.y, seen.kind >= GOAL)
        grounded = feet.any(axis=0)
        # With its foot hidden, the picture gives the target's direction, and only an upper bound of its range.
        u = (COLUMN_U * shown).sum(axis=0) / np.maximum(shown.sum(axis=0), 1)
        far_x, far_y = view.to_floor(u, seen.goal_v.max(axis=0))
        far_m = np.hypot(far_x - view.forward_m, far_y) + 1e-6
        scale = np.minimum(OPEN_M / far_m, 1)
        x = np.where(grounded, x, view.forward_m + (far_x - view.forward_m) * scale)
        y = np.where(grounded, y, far_y * scale)
        scale = np.minimum(REACH_M / (np.hypot(x, y) + 1e-6), 1)
        # Nor may the robot's own approach use that range up, or it would believe that it had arrived.
        receding = 1 + ~grounded * shown.any(axis=0) * self.fleet.speed_mps * dt / np.maximum(target.range_m, 0.3)
        target.x *= receding
        target.y *= receding
        target.correct(shown.any(axis=0), x * scale, y * scale, dt, at_most=~grounded | (feet & seen.cut).any(axis=0))
        self.target_stands = np.where(target.unseen_s == 0, target.standing, self.target_stands)

    def _search_on(self, dt: Array) -> None:
        """Someone who is not where they vanished has walked on, so their likely place keeps ahead of the robot."""
        target = self.target
        missing = (target.unseen_s > _MISSING_S) & ~self.target_stands & (self.target_gap_m < _SEARCH_LEAD_M)
        if missing.any():
            missing &= np.hypot(*(self._trail.end - (target.x, target.y))) < _SEARCH_M
            onward_x, onward_y = self._trail.course() * missing * self.fleet.speed_mps * dt
            target.x += onward_x
            target.y += onward_y

    def _remember(self, seen: Scan, standing: Array, motion: Motion, dt: Array) -> None:
        goal = seen.kind >= GOAL
        touched = goal & (self.standoff_m < 0)
        if touched.any():
            seen.x, seen.y, seen.cut = (
                seen.x + 20 * touched * seen.x,
                seen.y + 20 * touched * seen.y,
                seen.cut & ~touched,
            )
        aside = seen.y / self.fleet.radius_m
        looms = seen.cut & seen.tall & (np.abs(aside) < 0.8)
        self.looming = np.array([(looms & (side * aside > -0.2)).any(axis=0) for side in (1, -1)])
        # Whoever walks will soon be elsewhere; whoever stands must be remembered.
        standing = standing | (goal & self.target.standing)
        given = (seen.kind & (MOVER | GOAL) != 0) * np.float32(trust_for(0.5)) + standing * np.float32(trust_for(6.0))
        self.memory.update(seen, given, motion, dt)

    def _note_habits(self, motion: Motion, dt: Array) -> None:
        linear, angular = self.reckoner.command
        x, y = carry(self.course_x, self.course_y, (0, 0, motion[2]))
        share = np.minimum(np.abs(motion[0]) / _COURSE_M, 1)
        self.course_x[:], self.course_y[:] = x + share * (1 - x), y - share * y
        share = 1 - np.exp(-dt / 1.5)
        self.mean_speed += share * (linear / self.fleet.speed_mps - self.mean_speed)
        self.mean_turn += share * (angular / self.fleet.turn_rps - self.mean_turn)
        self.halted_s[:] = (self.halted_s + dt) * (linear == 0)
        # Giving way to someone is not being stuck, unless they stand there.
        crowd = self.crowd.tracks
        in_the_way = (crowd.standing & (crowd.unseen_s < _GIVING_WAY_S) & (crowd.range_m < 2)).any(axis=0)
        giving_way = (self.vigilance.passed_s.min(axis=0) < _GIVING_WAY_S) & ~in_the_way
        self.stalled_s[:] = np.maximum(self.stalled_s + np.where(giving_way, -dt, dt), 0) * (self.mean_speed < 0.15)

    def _measure_free_ways(self) -> None:
        # A robot that has been hemmed in for long may pass closer, or errors of a centimetre would trap it.
        width = self.fleet.radius_m + MARGIN_M * np.clip(2 - self.stalled_s / 8, 0.4, 1)
        ranges = self.memory.range_m[_FACING]
        room = ranges * _ASIDE
        room *= room
        np.subtract(width * width, room, out=room)
        clear = room <= 0
        np.sqrt(np.abs(room, out=room), out=room)
        ranges *= _ALONG
        ranges -= room
        ranges += clear * REACH_M
        self.free_m = np.clip(ranges.min(axis=1), 0, OPEN_M)

    def features(self) -> Array:
        """[robot, FEATURES], each about -1 to 1."""
        fleet, crowd, target = self.fleet, self.crowd.tracks, self.target
        sectors = np.maximum(self.memory.trusted_m.reshape(_SECTORS, -1, fleet.count).min(axis=1) - fleet.radius_m, 0)
        command = self.reckoner.command / np.array([fleet.speed_mps, fleet.turn_rps])
        velocity = self.reckoner.velocity / np.array([fleet.speed_mps, fleet.turn_rps])
        gap, has_target = self.target_gap_m, target.unseen_s < _FORGOTTEN_S
        # Where each mover's course passes the robot: how far aside, and how soon.
        closing_x, closing_y = crowd.vx - self.reckoner.velocity[0], crowd.vy
        soon_s = np.clip(-(crowd.x * closing_x + crowd.y * closing_y) / (closing_x**2 + closing_y**2 + 0.01), 0, 3)
        miss_m = np.hypot(crowd.x + closing_x * soon_s, crowd.y + closing_y * soon_s)
        nearness = [
            3 * np.exp(np.minimum(fleet.radius_m - metres, 0) / scale)
            for metres, scale in ((crowd.range_m, 0.8), (miss_m, 0.4))
        ]
        movers = _describe(crowd, *nearness, nearness[1] * np.exp(-soon_s), np.tanh(3 * crowd.x), crowd.known_s > 0.3)
        movers *= self.crowd.known
        parts = [
            2 * np.exp(self.free_m / -0.35),
            2 * np.exp(self.free_m / -1.8) - 1,
            1 / (0.5 + 2 * sectors),
            self._movers_shown,
            *(movers[:, slot, np.arange(fleet.count)] for slot in self.crowd.by_urgency()[:2]),
            _describe(target, np.tanh(gap / 0.3), np.tanh(gap / 2), np.minimum(target.unseen_s / 5, 2)) * has_target,
            command,
            velocity,
            [self.course_x, self.course_y, self.mean_speed, 2 * self.mean_turn],
            [np.minimum(self.stalled_s / 4, 2), np.sign(command[1])],
            [np.log(fleet.speed_mps / 0.4), fleet.turn_rps - 1.3, 6 * fleet.radius_m - 1.3],
            [2 * fleet.view.half_width - 1.6, 3 * (fleet.view.nearest_floor_m + fleet.view.forward_m - fleet.radius_m)],
            self.vigilance.watched(),
            self.vigilance.passers(),
            [np.tanh(self.halted_s), np.tanh(self.halted_s / 5)],
            self._pursuit() * has_target if has_target.any() else np.zeros((_PURSUIT, fleet.count)),
        ]
        return np.ascontiguousarray(np.concatenate(parts, dtype=np.float32).T)

    def _pursuit(self) -> Array:
        """The target's trail, and for each heading how much nearer a straight drive could bring the target."""
        target = self.target
        toward = np.cos(HEADINGS)[:, None] * target.x + np.sin(HEADINGS)[:, None] * target.y
        driven = np.minimum(self.free_m, _LOOK_AHEAD_M)
        driven = np.minimum(driven, np.maximum(toward, 0.3))
        range_m = target.range_m
        gains = range_m - np.sqrt(np.abs(range_m * range_m + driven * (driven - 2 * toward)))
        return np.concatenate([self._trail.features(), gains])


def _describe(track: Track, *more: Array) -> Array:
    """A track's direction, its velocity along and across the line of sight, its age, and `more`."""
    distance = track.range_m + 1e-6
    cos, sin = track.x / distance, track.y / distance
    receding, crossing = track.vx * cos + track.vy * sin, track.vy * cos - track.vx * sin
    near = 2 / (1 + distance)  # velocities far away are mostly noise
    rows = [cos, sin, np.tanh(4 * sin), np.tanh(2 * receding * near), np.tanh(2 * crossing * near)]
    return np.array([*rows, np.exp(-track.unseen_s), *more])
