"""The segmenter's training pictures: photographs, scenes made from their pieces, and the simulator's renders."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator

from v2r_nodes.core.errors import UserError
from v2r_nodes.core.segmenter import Segmenter, shrink
from v2r_nodes.train.segmenter_augment import backlight, crop, fisheye, redecorate, relight, widen
from v2r_nodes.train.segmenter_scenes import (
    DOOR,
    DRIVABLE,
    WALL,
    Pair,
    Pieces,
    corridor,
    pick,
    plant_legs,
    populate,
    resurface,
    room,
)
from v2r_nodes.train.segmenter_settings import Settings
from v2r_nodes.train.segmenter_sources import hold_out, read_pairs, read_people

RENDER_SIZE = (320, 240)
_GIVEN_RENDERS = 0.7  # of all renders, where folders of them are given
_PALE_LEGS = 0.25  # of the renders and made-up rooms
_BACKLIT = 0.16  # of the indoor pictures that show floor
ROOM_SHARE, CLOSE_SHARE = 0.2, 0.06  # of the pictures that renders, halls and bare walls leave


class TrainingData:
    def __init__(
        self,
        folders: Sequence[Path],
        weights: Sequence[float],
        people: Path | None,
        splits: Sequence[str] = ("train",),
        teacher: Segmenter | None = None,
        rendered: Sequence[Path] = (),
    ) -> None:
        self.pieces = Pieces()
        self.photographs: list[Pair] = []
        self.held_out: dict[str, list[Pair]] = {}
        chances = []
        for path, weight in zip(folders, weights, strict=True):
            kept, self.held_out[str(path)] = hold_out(read_pairs(path, list(splits), teacher))
            if not any(DRIVABLE[labels].any() for _, labels in kept):
                raise UserError(f"{path} shows no floor or road; name that class so in its classes.csv")
            # A folder of lower weight also gives fewer pieces.
            for index in np.linspace(0, len(kept) - 1, round(len(kept) * weight / max(weights))):
                self.pieces.add_photograph(*kept[int(index)])
            chance = np.array([0.06 + min(0.12, DRIVABLE[labels].mean()) for _, labels in kept])
            chances.append(weight * chance / chance.sum())
            self.photographs += kept
        self._open = [pair for pair in self.photographs if DRIVABLE[pair[1]].mean() > 0.15]
        self._chances = np.concatenate(chances) / sum(weights)
        self._renders: list[Pair] = []
        for path in rendered:
            kept, self.held_out[str(path)] = hold_out(read_pairs(path, list(splits), None))
            self._renders += kept
        for rgb, mask in hold_out(read_people(people))[0] if people else ():
            self.pieces.add_person(rgb, mask)

    def stream(self, seed: int, size: tuple[int, int], settings: Settings) -> Iterator[Pair]:
        """Endless pictures of `size` with their labels. A seed always gives the same ones."""
        rng = np.random.default_rng(seed)
        favoured = np.isin(np.arange(256), settings.favoured_ids)
        rendered = (pair for pair in renders(seed) if rng.random() < 0.3 + 50 * favoured[pair[1]].mean())
        bare = [(patch, key) for key in (WALL, DOOR) for patch in self.pieces.patches[key]]
        while True:
            kind = rng.random()
            if kind < settings.renders:
                given = self._renders and rng.random() < _GIVEN_RENDERS
                yield self._rendered(rng, pick(rng, self._renders) if given else next(rendered), size)
            elif kind < settings.renders + settings.halls:
                yield self._hall(rng, size)
            elif kind < settings.renders + settings.halls + settings.walls and bare:
                patch, key = pick(rng, bare)
                rgb, labels = crop(rng, (patch, np.full(patch.shape[:2], key, np.uint8)), size, smallest=0.5)
                yield relight(rng, rgb), labels
            else:
                yield self._photographic(rng, size, rooms=settings.scene != "outdoor")

    def _rendered(self, rng: Generator, pair: Pair, size: tuple[int, int]) -> Pair:
        scene = crop(rng, resurface(rng, pair, self.pieces) if rng.random() < 0.4 else pair, size, smallest=0.7)
        if rng.random() < _PALE_LEGS:
            plant_legs(rng, scene)
        populate(rng, scene, self.pieces, share=0.08)
        scene = _sometimes_backlit(rng, scene)
        return (relight(rng, scene[0]) if rng.random() < 0.6 else scene[0]), scene[1]

    def _hall(self, rng: Generator, size: tuple[int, int]) -> Pair:
        """Plain floor between busy walls. In the photographs, such a surface is nearly always a table or a counter."""
        round_lens = rng.random() < 0.55
        half_fov_rad = float(np.radians(rng.uniform(55, 72) if round_lens else rng.uniform(32, 60)))
        if self._open and rng.random() < 0.45:
            scene, half_fov_rad = crop(rng, pick(rng, self._open), size, smallest=0.9), 0.8 * half_fov_rad
        else:
            scene = corridor(rng, self.pieces, (320, 320) if round_lens else size, half_fov_rad)
        scene = redecorate(rng, scene) if rng.random() < 0.7 else scene
        populate(rng, scene, self.pieces, share=0.15)
        scene = _sometimes_backlit(rng, scene)
        rgb, labels = fisheye(rng, scene, size, half_fov_rad) if round_lens else scene
        if rng.random() < 0.5:  # a sensor of few pixels
            scale = rng.uniform(0.45, 0.8)
            rgb = shrink(shrink(rgb, (int(size[0] * scale), int(size[1] * scale))), size)
        return relight(rng, rgb), labels

    def _photographic(self, rng: Generator, size: tuple[int, int], rooms: bool) -> Pair:
        kind = rng.random()
        if rooms and kind < ROOM_SHARE + CLOSE_SHARE:
            scene = crop(rng, room(rng, self.pieces, size, close=kind < CLOSE_SHARE), size, smallest=0.9)
            if rng.random() < _PALE_LEGS:
                plant_legs(rng, scene)
            populate(rng, scene, self.pieces, share=0.45)
        else:
            photograph = self.photographs[rng.choice(len(self.photographs), p=self._chances)]
            scene = crop(rng, photograph, size, smallest=0.4)
            populate(rng, scene, self.pieces, share=0.15)
        scene = _sometimes_backlit(rng, scene) if rooms else scene
        rgb, labels = widen(rng, scene) if rng.random() < 0.07 else scene
        return relight(rng, rgb), labels


def _sometimes_backlit(rng: Generator, scene: Pair) -> Pair:
    if rng.random() < _BACKLIT and DRIVABLE[scene[1][::4, ::4]].mean() > 0.08:
        return backlight(rng, scene), scene[1]
    return scene


def renders(seed: int) -> Iterator[Pair]:
    from v2r_nodes.sim.frames import training_frames  # Compiling the renderer is wasted on a run without renders.

    yield from training_frames(seed, *RENDER_SIZE)
