"""What a batch of robots knows from its label images."""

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

HEADINGS = np.radians([-150, -110, -78, -54, -36, -22, -10, 0, 10, 22, 36, 54, 78, 110, 150]).astype(np.float32)
AHEAD = len(HEADINGS) // 2
MARGIN_M = 0.06  # kept between the robot's edge and anything else
_ROOMY_M = 0.2
STRIPS = 6  # of the picture, each of which shows a mover or none
OPEN_M = np.float32(5.0)
_COURSE_M = 4.0
FORGOTTEN_S = 60.0
_GIVING_WAY_S, _PATIENCE_S = 3.0, 15.0
_WALKING_TRUST, _STANDING_TRUST = np.float32(trust_for(0.5)), np.float32(trust_for(6.0))
_MISSING_S = 0.8
_SEARCH_LEAD_M, _SEARCH_M = 0.7, 5.0  # beyond the stand-off distance, and from where the target vanished

# For each heading, the half circle of bins that lie ahead of it.
_FACING = np.argsort(-np.cos(BEARINGS - HEADINGS[:, None]), axis=1)[:, : BINS // 2 - 2]
_ALONG, _ASIDE = (turn(BEARINGS[_FACING] - HEADINGS[:, None])[..., None] for turn in (np.cos, np.sin))


class Senses:
    def __init__(self, fleet: Fleet) -> None:
        count = fleet.count
        self.fleet = fleet
        self.reckoner, self.memory = Reckoner(fleet), Memory(fleet)
        self.crowd, self.target = Crowd(fleet), Track((count,), coast_s=1.0)
        self.vigilance, self.trail = Vigilance(fleet), Trail(count)
        self.standoff_m = np.zeros(count, np.float32)  # below zero, in simulation: drive into the target
        # How far it could drive on each heading; and the same, but cut down towards 0.8 m by how open the sides are.
        self.free_m, self.hemmed_m = np.zeros((2, len(HEADINGS), count), np.float32)
        self.looming = np.zeros((2, count), bool)  # on the left and right of its way, too near for a foot to show
        self.target_stands = np.zeros(count, bool)  # it was still when last seen, and has not been missed since
        self._habit = np.zeros((6, count), np.float32)
        self.course_x, self.course_y, self.mean_speed, self.mean_turn, self.stalled_s, self.halted_s = self._habit
        self._means = self._habit[2:4]
        self.movers_shown = np.zeros((STRIPS, count), bool)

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
        self.movers_shown = (seen.shown & MOVER != 0).reshape(-1, SIZE // STRIPS, len(labels)).any(axis=1)
        standing = self.crowd.update(seen, self.memory, motion, dt)
        self.vigilance.update(self.crowd.tracks, motion[2], dt)
        self._follow_target(seen, motion, dt)
        if (self.target.unseen_s < FORGOTTEN_S).any():
            self.trail.update(self.target, motion, dt)
            self._search_on(dt)
        self._remember(seen, standing, motion, dt)
        self._note_habits(motion, dt)
        self._measure_free_ways()

    def _follow_target(self, seen: Scan, motion: Motion, dt: Array) -> None:
        target, view = self.target, self.fleet.view
        target.predict(motion, dt)
        if self.target_stands.any():
            u, v = view.to_picture(target.x, target.y)
            self.target_stands &= (target.unseen_s < 0.7) | (
                (target.unseen_s < 30) & ((np.abs(u - 0.5) > 0.35) | (v > 0.95))
            )
        if not seen.anywhere & GOAL:
            return
        shown = seen.goal_v > 0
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
            missing &= np.hypot(*(self.trail.end - (target.x, target.y))) < _SEARCH_M
            onward_x, onward_y = self.trail.course() * missing * self.fleet.speed_mps * dt
            target.x += onward_x
            target.y += onward_y

    def _remember(self, seen: Scan, standing: Array, motion: Motion, dt: Array) -> None:
        if seen.anywhere & GOAL:
            goal = seen.kind >= GOAL
            standing = standing | (goal & self.target.standing)
            touched = goal & (self.standoff_m < 0)
            if touched.any():
                seen.x, seen.y = seen.x + 20 * touched * seen.x, seen.y + 20 * touched * seen.y
                seen.cut = seen.cut & ~touched
        looms, self.looming[:] = seen.cut & seen.tall, False
        if looms.any():
            aside = seen.y / self.fleet.radius_m
            looms &= np.abs(aside) < 0.8
            self.looming[:] = [(looms & (side * aside > -0.2)).any(axis=0) for side in (1, -1)]
        # Whoever walks will soon be elsewhere; whoever stands must be remembered.
        given = (seen.kind & (MOVER | GOAL) != 0) * _WALKING_TRUST + standing * _STANDING_TRUST
        self.memory.update(seen, given, motion, dt)

    def _note_habits(self, motion: Motion, dt: Array) -> None:
        x, y = carry(self.course_x, self.course_y, (0, 0, motion[2]))
        share = np.minimum(np.abs(motion[0]) / _COURSE_M, 1)
        self.course_x[:], self.course_y[:] = x + share * (1 - x), y - share * y
        share = 1 - np.exp(-dt / 1.5)
        self._means += share * (self.reckoner.command / self.fleet.limits - self._means)
        self.halted_s[:] = (self.halted_s + dt) * (self.reckoner.command[0] == 0)
        slow = self.mean_speed < 0.15
        stalling_s = np.where(self._giving_way(), -dt, dt) if slow.any() else dt
        self.stalled_s[:] = np.maximum(self.stalled_s + stalling_s, 0) * slow

    def _giving_way(self) -> Array:
        """Giving way to someone is not being stuck, unless they stand there."""
        crowd = self.crowd.tracks
        in_the_way = (crowd.standing & (crowd.unseen_s < _GIVING_WAY_S) & (crowd.range_m < 2)).any(axis=0)
        patient = self.halted_s < _PATIENCE_S  # or a false person who keeps showing would hold it for ever
        return (self.vigilance.passed_s.min(axis=0) < _GIVING_WAY_S) & ~in_the_way & patient

    def _measure_free_ways(self) -> None:
        # A robot that has been hemmed in for long may pass closer, or errors of a centimetre would trap it.
        width = self.fleet.radius_m + MARGIN_M * np.minimum(np.maximum(2 - self.stalled_s / 8, 0.4), 1)
        reached, beside = self._reach(width)
        self.hemmed_m = _nearest(reached)
        self.free_m = _nearest(np.maximum(reached, beside, out=reached))

    def roomy_m(self) -> Array:
        """As `free_m`, with room for an overhang."""
        return _nearest(np.maximum(*self._reach(self.fleet.radius_m + _ROOMY_M)))

    def _reach(self, width_m: Array) -> tuple[Array, Array]:
        """[heading, bin, robot]: how far a circle of that radius gets; and REACH_M for what it would pass by."""
        ranges = self.memory.range_m.take(_FACING, axis=0)
        room = width_m * width_m - np.square(ranges * _ASIDE)
        beside = (room <= 0) * REACH_M
        return ranges * _ALONG - np.sqrt(np.abs(room, out=room), out=room) + beside, beside


def _nearest(reached_m: Array) -> Array:
    return np.maximum(reached_m.min(axis=1, initial=OPEN_M), 0)
