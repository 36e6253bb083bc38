"""The rows of the comparison, and what is done with each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from v2r_nodes.sim import paper

TASKS = ("avoid", "follow")
SCENARIOS = ("simple_corridor", "cluttered_hallway", "outdoor")
CORRIDOR, HALLWAY, _ = SCENARIOS
STRAIGHT = "straight"
"""A policy that sees nothing and drives straight on. It shows what a score is worth."""
RACED_IN = "training_wide"  # which every model trains in
SHARES = {"ours-3": 0.03, "ours-10": 0.1, "ours": 1.0}
"""Our method, and the share of the paper's models' frames that it gets. It anneals, so each is a run of its own."""


@dataclass(frozen=True)
class Study:
    out: Path
    frames: int = paper.FRAMES
    backbone: str = paper.BACKBONE
    resnet_frames: int = paper.FRAMES
    seeds: int = 1
    episodes: int = 100  # in each scenario of the built-in simulator; Table 4 takes ten times as many
    resnet_episodes: int = 100
    gazebo_minutes: float = 10.0  # of avoiding, in each scenario
    gazebo_episodes: int = 10  # of following


@dataclass(frozen=True)
class Row:
    """One way to drive. `model` names a trained policy, or is empty for the shipped one."""

    title: str
    model: str
    guarded: bool = False
    # The rest is for Gazebo.
    true_labels: bool = False
    camera_rows: int = 240
    delay_s: float = 0.1


_SEG_S = Row("Seg-S", "seg-s")
ROWS = {
    **{name: Row(model.title, name) for name, model in paper.MODELS.items()},
    "seg-s-true": replace(_SEG_S, title="Seg-S, true labels", true_labels=True),
    "seg-s-worse": replace(_SEG_S, title="Seg-S, segmenter on 40×30 frames", camera_rows=30),
    "seg-s-slower": replace(_SEG_S, title="Seg-S, 500 ms late", delay_s=0.5),
    "seg-s-guarded": replace(_SEG_S, title="Seg-S with our guard", guarded=True),
    **{name: Row(f"Our method, {share:.0%} of the frames", name, True) for name, share in SHARES.items()},
    **{
        f"{name}-unguarded": Row(f"Our method, {share:.0%} of the frames, no guard", name)
        for name, share in SHARES.items()
    },
    STRAIGHT: Row("Straight ahead, blind", STRAIGHT, true_labels=True),
    "shipped": Row("Shipped", "", True),
    "shipped-unguarded": Row("Shipped, no guard", ""),
}
COMPARED = (*paper.TABLE_2, STRAIGHT, "shipped")
TABLE_4 = ("seg", "seg-s", "shipped")
TABLE_5 = ("seg", "seg-s", "non-reduced-seg", "non-reduced-seg-s", "shipped")
FIGURE_5 = ("seg-s-true", "seg-s", "seg-s-worse", "seg-s-slower")
LADDER = {
    "seg-s": "The paper's Seg-S",
    "seg-s-reward": "+ our reward",
    "seg-s-actions": "+ our 14 actions",
    "ours-unguarded": "+ scan, memory and our trainer",
    "ours": "+ the guard",
    "shipped": "+ longer training, on many robots: shipped",
    "shipped-unguarded": "Shipped, without the guard",
    "seg-s-guarded": "Seg-S, with only the guard",
}
RACE = ("seg-s", *SHARES, *(f"{name}-unguarded" for name in SHARES))


@dataclass(frozen=True)
class Job:
    """`stage` is "train", "sim" or "gazebo". `task` may also be "switch", which the following policy drives."""

    seed: int
    task: str
    row: str
    stage: str
    scenario: str = ""

    @property
    def name(self) -> str:
        return "/".join(filter(None, (self.task, self.row, self.stage, self.scenario)))

    def folder(self, study: Study) -> Path:
        return study.out / f"seed-{self.seed}" / self.task / self.row

    def record(self, study: Study) -> Path:
        return self.folder(study) / ("training.json" if self.stage == "train" else f"{self.stage}-{self.scenario}.json")

    @property
    def training(self) -> "Job | None":
        """The job that makes this one's policy."""
        model = ROWS[self.row].model
        return Job(self.seed, "avoid" if self.task == "avoid" else "follow", model, "train") if model else None


def _scorings() -> Iterator[tuple[str, tuple[str, ...], str, tuple[str, ...]]]:
    for task in TASKS:
        yield task, COMPARED, "sim", SCENARIOS
        yield task, COMPARED, "gazebo", SCENARIOS if task == "avoid" else (CORRIDOR,)
    yield "switch", TABLE_4, "sim", (CORRIDOR,)
    yield "switch", TABLE_4, "gazebo", (CORRIDOR,)
    yield "avoid", TABLE_5, "sim", SCENARIOS
    yield "avoid", TABLE_5, "gazebo", (HALLWAY,)
    yield "avoid", FIGURE_5, "gazebo", (CORRIDOR,)
    yield "avoid", tuple(LADDER), "sim", SCENARIOS
    for task in TASKS:
        yield task, RACE, "sim", (RACED_IN,)


def jobs(study: Study) -> list[Job]:
    """The main tables come first, and each model is trained just before it is first needed."""
    planned: list[Job | None] = []
    for seed in range(study.seeds):
        for task, rows, stage, scenarios in _scorings():
            for job in (Job(seed, task, row, stage, scenario) for row in rows for scenario in scenarios):
                planned += job.training, job
    return [job for job in dict.fromkeys(planned) if job]
