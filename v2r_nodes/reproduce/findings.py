"""What a study's folder holds, pooled over its seeds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from v2r_nodes.reproduce import store
from v2r_nodes.reproduce.plan import Job, Study
from v2r_nodes.sim.scores import Outcome, summarise

_SPEED_MPS = 0.2
_POINTS = 25  # of a curve


class Findings:
    def __init__(self, study: Study) -> None:
        self.study = study

    def records(self, task: str, row: str, stage: str, scenario: str = "") -> list[dict[str, Any]]:
        """One for each seed that has got so far."""
        seeds = max(self.study.seeds, len(list(self.study.out.glob("seed-*"))))
        found = (store.read(Job(seed, task, row, stage, scenario).record(self.study)) for seed in range(seeds))
        return list(filter(None, found))

    def curve(self, task: str, model: str) -> Any:
        """Rows of frames, seconds of the core, and the mean reward of the episodes that ended in each stretch."""
        curves = [record["curve"] for record in self.records(task, model, "train")]
        rows = np.mean([curve[: min(map(len, curves))] for curve in curves], axis=0)
        stretches = [part for part in np.array_split(rows, min(_POINTS, len(rows))) if part[:, 3].any()]
        points = [(part[-1, 0], part[-1, 2], part[:, 4].sum() / part[:, 3].sum()) for part in stretches]
        return np.reshape(points, (-1, 3)).T

    def scores(self, task: str, row: str, stage: str, scenarios: Sequence[str]) -> dict[str, Any]:
        """Nothing, unless all of `scenarios` were run. An interval is widened to hold each seed's own figure."""
        seeds = list(zip(*(self.records(task, row, stage, scenario) for scenario in scenarios), strict=False))
        if not seeds:
            return {}
        outcomes = [[Outcome(**one) for record in seed for one in record["outcomes"]] for seed in seeds]
        pooled, *each = (summarise(some, _SPEED_MPS) for some in (sum(outcomes, []), *outcomes))
        for key in ("mean_reward", "collisions_per_min", "success_rate"):
            ends = [*pooled[f"{key}_95"], *(scores[key] for scores in each)]
            pooled[f"{key}_95"] = [min(ends), max(ends)]
        both, either = map(sum, zip(*(one.get("floor_pixels", (0, 0)) for one in sum(seeds, ())), strict=True))
        return {**pooled, "seeds": len(seeds), "floor_iou": both / either if either else None}

    def cost(self, task: str, model: str) -> dict[str, Any]:
        """The frames of one training, and its mean seconds on the clock and of the core."""
        records = self.records(task, model, "train")
        if not records:
            return {}
        means = {key: sum(one[key] for one in records) / len(records) for key in ("steps", "seconds", "core_seconds")}
        return {**records[0]["settings"], **means, "seeds": len(records)}
