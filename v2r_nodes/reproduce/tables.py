"""A study's tables, as Markdown."""

from collections.abc import Iterable, Sequence
from typing import Any

from v2r_nodes.reproduce import plan
from v2r_nodes.reproduce.findings import Findings
from v2r_nodes.reproduce.plan import COMPARED, CORRIDOR, HALLWAY, ROWS, SCENARIOS, TASKS
from v2r_nodes.sim import paper

Scores = dict[str, Any]
NOT_RUN = "not run"
_THEIR_TABLE_4 = {"seg": ("0.824", "80%"), "seg-s": ("0.925", "90%")}
_THEIR_TABLE_5 = {"seg": "0.7", "seg-s": "0.9", "non-reduced-seg": "0.1", "non-reduced-seg-s": "0.2"}
_NAMED = [f"`{name}`" for name in SCENARIOS]
_THEIRS = "The paper's figures come from another simulator and a real robot, so only their order can be compared."


def _figure(scores: Scores, key: str, form: str) -> str:
    if not scores:
        return NOT_RUN
    low, high = scores[f"{key}_95"]
    return f"{scores[key]:{form}} ({low:{form}} to {high:{form}})"


def _reward(scores: Scores) -> str:
    return _figure(scores, "mean_reward", ".2f")


def _rate(scores: Scores) -> str:
    return _figure(scores, "collisions_per_min", ".3f" if 0 < scores.get("collisions_per_min", 0) < 0.1 else ".2f")


def _success(scores: Scores) -> str:
    if not scores:
        return NOT_RUN
    low, high = scores["success_rate_95"]
    return f"{round(scores['success_rate'] * scores['episodes'])} of {scores['episodes']} ({low:.0%} to {high:.0%})"


def _plain(scores: Scores, key: str, form: str) -> str:
    return NOT_RUN if not scores else "" if scores[key] is None else f"{scores[key]:{form}}"


def _pace(scores: Scores) -> list[str]:
    return [_plain(scores, "mean_speed_mps", ".2f"), _plain(scores, "new_area_m2_per_min", ".1f")]


def _seeds(*cells: Scores) -> int:
    return min((scores["seeds"] for scores in cells if scores), default=0)


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Each row ends with its number of seeds. Those with none are only named."""
    rows = list(rows)
    shown, missing = [row for row in rows if row[-1]], [str(row[0]) for row in rows if not row[-1]]
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in (header, ["---"] * len(header), *shown)]
    return "\n\n".join(["\n".join(lines)] * bool(shown) + [f"Not run: {'; '.join(missing)}."] * bool(missing))


class Tables:
    def __init__(self, findings: Findings) -> None:
        self._scores, self._cost, study = findings.scores, findings.cost, findings.study
        budget = study.backbone, study.resnet_frames, study.resnet_episodes
        self._study, self._lesser = study, budget != (paper.BACKBONE, study.frames, study.episodes)
        self._curve = findings.curve

    def _title(self, row: str) -> str:
        return ROWS[row].title + " †" * (row == "resnet-a3c" and self._lesser)

    def training(self) -> str:
        def cells(row: str) -> list[object]:
            costs = [self._cost(task, row) for task in TASKS]
            shown = [f"{one['core_seconds']:.0f} ({one['seconds']:.0f})" if one else NOT_RUN for one in costs]
            shown[1] = shown[1] if row in (*paper.TABLE_2, "ours") else ""
            return [self._title(row), _plain(costs[0] or costs[1], "frames", ","), *shown, _seeds(*costs)]

        header = ["Model", "Frames", "Avoiding: seconds of one core (on the clock)", "Following", "Seeds"]
        study = self._study
        note = (
            f"\n\n† `{study.backbone}`, {study.resnet_frames:,} frames and {study.resnet_episodes} episodes a scenario."
        )
        return _table(header, map(cells, (*paper.MODELS, "ours"))) + note * self._lesser

    def rewards(self, task: str) -> str:
        def cells(row: str) -> list[object]:
            found = [self._scores(task, row, "sim", [name]) for name in SCENARIOS]
            return [self._title(row), *map(_reward, found), _seeds(*found)]

        rows = dict.fromkeys([*paper.TABLE_2, *(plan.TABLE_5[:-1] if task == "avoid" else ()), *COMPARED])
        return _table(["Model", *_NAMED, "Seeds"], map(cells, rows))

    def collisions(self) -> str:
        def cells(row: str) -> list[object]:
            found = [self._scores("avoid", row, "gazebo", names) for names in (*zip(SCENARIOS), SCENARIOS)]
            minutes = _plain(found[-1], "sim_minutes", ".1f")
            return [self._title(row), *map(_rate, found), minutes, *_pace(found[-1]), _seeds(*found)]

        return _table(["Model", *_NAMED, "All", "Minutes", "m/s", "New m²/min", "Seeds"], map(cells, COMPARED))

    def following(self) -> str:
        def cells(row: str) -> list[object]:
            found = self._scores("follow", row, "gazebo", [CORRIDOR])
            failures = ", ".join(f"{count} {name}" for name, count in found.get("failures", {}).items())
            return [self._title(row), _success(found), failures, _seeds(found)]

        return _table(["Model", "Success", "Failures", "Seeds"], map(cells, COMPARED))

    def table_4(self) -> str:
        def cells(row: str) -> list[object]:
            virtual, real = (self._scores("switch", row, stage, [CORRIDOR]) for stage in ("sim", "gazebo"))
            theirs = _THEIR_TABLE_4.get(row, ("", ""))
            reward = _figure(virtual, "mean_reward", ".3f")
            return [self._title(row), reward, theirs[0], _success(real), theirs[1], _seeds(virtual, real)]

        header = ["Model", "Mean reward", "Paper, in Unity", "Success in Gazebo", "Paper, on its robot", "Seeds"]
        return f"{_table(header, map(cells, plan.TABLE_4))}\n\n{_THEIRS}"

    def table_5(self) -> str:
        def cells(row: str) -> list[object]:
            real, virtual = (self._scores("avoid", row, stage, [HALLWAY]) for stage in ("gazebo", "sim"))
            return [self._title(row), _rate(real), _THEIR_TABLE_5.get(row, ""), _rate(virtual), _seeds(real, virtual)]

        header = ["Model", "In Gazebo", "Paper, on its robot", "In the built-in simulator", "Seeds"]
        return f"{_table(header, map(cells, plan.TABLE_5))}\n\n{_THEIRS}"

    def segmenters(self) -> str:
        def cells(row: str) -> list[object]:
            found = self._scores("avoid", row, "gazebo", [CORRIDOR])
            rest = _plain(found, "floor_iou", ".2f"), _rate(found), _plain(found, "sim_minutes", ".1f"), _seeds(found)
            return [self._title(row), *rest]

        return _table(["Model", "Floor IoU", "Collisions a minute", "Minutes", "Seeds"], map(cells, plan.FIGURE_5))

    def ladder(self) -> str:
        def cells(row: str) -> list[object]:
            found = self._scores("avoid", row, "sim", SCENARIOS)
            return [plan.LADDER[row], _reward(found), _rate(found), *_pace(found), _seeds(found)]

        return _table(["", "Mean reward", "Collisions a minute", "m/s", "New m²/min", "Seeds"], map(cells, plan.LADDER))

    def race(self, task: str) -> str:
        def cells(row: str) -> list[object]:
            cost, found = self._cost(task, row), self._scores(task, row, "sim", [plan.RACED_IN])
            unguarded = self._scores(task, f"{row}-unguarded", "sim", [plan.RACED_IN]) if row in plan.SHARES else found
            guarded = [_reward(found), *_pace(found)] if row in plan.SHARES else [""] * 3
            spent = _plain(cost, "steps", ",.0f"), _plain(cost, "core_seconds", ".0f")
            return [ROWS[row].title, *spent, _reward(unguarded), *_pace(unguarded), *guarded, _seeds(found, unguarded)]

        header = [
            "",
            "Frames",
            "Seconds",
            "Reward, no guard",
            "m/s",
            "New m²/min",
            "With the guard",
            "m/s",
            "New m²/min",
        ]
        return _table([*header, "Seeds"], map(cells, ("seg-s", *plan.SHARES))) + self._levelling_off(task)

    def _levelling_off(self, task: str) -> str:
        if not self._cost(task, "seg-s") or not self._curve(task, "seg-s").size:
            return ""
        _, seconds, rewards = self._curve(task, "seg-s")
        first_s = seconds[(rewards >= 0.95 * rewards[-3:].mean()).argmax()]
        return f"\n\nSeg-S's curve first comes within 5% of where it ends after {first_s:.0f} s."

    def sections(self) -> dict[str, str]:
        return {
            "Training": self.training(),
            "Mean reward in the unseen scenarios: avoiding": self.rewards("avoid"),
            "Mean reward in the unseen scenarios: following": self.rewards("follow"),
            "Collisions a minute in Gazebo": self.collisions(),
            "Following in Gazebo": self.following(),
            "Table 4: switching the target": self.table_4(),
            "Table 5: collisions a minute in the cluttered hallway": self.table_5(),
            "Figure 5: better, worse and slower segmenters": self.segmenters(),
            "What each of our changes adds, in the three unseen scenarios": self.ladder(),
            "Time to reach Seg-S's score: avoiding": self.race("avoid"),
            "Time to reach Seg-S's score: following": self.race("follow"),
        }
