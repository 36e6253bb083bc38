"""Scenarios by name or file, and the seeds that keep evaluation apart from training."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from v2r_nodes.core import resources
from v2r_nodes.core.errors import unknown
from v2r_nodes.sim.barn import BarnCourses
from v2r_nodes.sim.indoor import EVALUATION, TRAINING, WIDE, build_indoor
from v2r_nodes.sim.outdoor import build_outdoor
from v2r_nodes.sim.scenario_file import UserScenario
from v2r_nodes.sim.world import World

Builder = Callable[[float, Generator], World]
"""Makes a world for a robot of the given radius."""


def _any_of(names: Sequence[str], radius_m: float, rng: Generator) -> World:
    return build_indoor(TRAINING[names[int(rng.integers(len(names)))]], radius_m, rng)


BUILT_IN: dict[str, Builder] = {
    **{name: partial(build_indoor, layout) for name, layout in (EVALUATION | TRAINING).items()},
    "outdoor": lambda _, rng: build_outdoor(rng),
    "outdoor_sidewalk": lambda _, rng: build_outdoor(rng, start_on_sidewalk=True),
    "training": partial(_any_of, list(TRAINING)),
    "training_wide": partial(_any_of, WIDE),
}


def find_scenario(scenario: str | Path) -> Builder:
    name = str(scenario).strip().lower()
    if name in BUILT_IN:
        return BUILT_IN[name]
    files = [path.stem for path in resources.shipped("config/scenarios").glob("*.yaml")]
    if name.isidentifier() and name not in files and not Path(scenario).is_file():
        raise unknown("scenario", str(scenario), [*BUILT_IN, *files])
    path = resources.find(scenario, "config/scenarios", ".yaml", "scenario")
    return BarnCourses(path) if path.suffix.lower() == ".json" else UserScenario(path)


def stream(seed: int | tuple[int, ...], index: int, training: bool) -> Generator:
    """The random numbers of one world. No seed gives training a stream that evaluation can draw."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(int(training), index)))
