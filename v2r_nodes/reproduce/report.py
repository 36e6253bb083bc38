"""A study's learning curves, and the page that holds them with its tables."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from v2r_nodes.reproduce import plan
from v2r_nodes.reproduce.findings import Findings
from v2r_nodes.reproduce.tables import Tables
from v2r_nodes.sim import paper

_COLOURS = {"seg": "C0", "depth": "C2", "dr": "C1", "resnet": "C3", "non": "C9"}
_ABOUT = (
    "Written by `v2r reproduce`. Brackets hold 95% intervals. The manual's page on the paper says how each is scored."
)


def _draw_task(findings: Findings, task: str, by_frames: Any, by_time: Any) -> None:
    def line(frames: Any, seconds: Any, rewards: Any, **style: Any) -> None:
        by_frames.plot(np.divide(frames, 1e6), rewards, **style)
        by_time.plot(seconds, rewards, **style)

    for name in dict.fromkeys([*paper.TABLE_2, *plan.TABLE_5[:-1]]):
        if findings.cost(task, name):
            model = paper.MODELS[name]
            style = {"color": _COLOURS[name.split("-")[0]], "linestyle": "--" if model.frames > 1 else "-"}
            line(*findings.curve(task, name), label=model.title, linewidth=3 if model.resnet else 1.5, **style)
    for suffix, label, fill in (("", "Our method", "black"), ("-unguarded", "Our method, no guard", "white")):
        runs = [
            (findings.cost(task, name), findings.scores(task, name + suffix, "sim", [plan.RACED_IN]))
            for name in plan.SHARES
        ]
        if points := [(cost["steps"], cost["core_seconds"], scores["mean_reward"]) for cost, scores in runs if scores]:
            line(
                *zip(*points, strict=True), label=label, color="black", marker="o", mfc=fill, linestyle=":", linewidth=1
            )
    by_frames.set(xlabel="Frames, millions", ylabel=f"{task.title()}ing: mean reward of an episode", ylim=(0, 1.03))
    by_time.set(xlabel="Wall time on a core of its own, s")
    if task == "avoid":  # Otherwise the paper's models would lie on top of each other.
        by_frames.set(
            yscale="log", ylim=(0.04, 1.1), yticks=[0.05, 0.1, 0.2, 0.5, 1], yticklabels="0.05 0.1 0.2 0.5 1".split()
        )
        by_frames.minorticks_off()


def _draw(findings: Findings, path: Path) -> None:
    figure = Figure(figsize=(11, 7.5), layout="constrained")
    for task, axes in zip(plan.TASKS, figure.subplots(2, 2, sharey="row"), strict=True):
        _draw_task(findings, task, *axes)
    lines = {line.get_label(): line for axes in figure.axes for line in axes.lines}
    for axes in figure.axes:
        axes.grid(alpha=0.3)
    if lines:
        figure.legend(handles=list(lines.values()), loc="outside lower center", ncols=6, frameon=False, fontsize=9)
    figure.savefig(path, dpi=90)


def write_report(findings: Findings) -> Path:
    """Both files are made anew from the records, so nothing is lost when they are replaced."""
    out = findings.study.out
    _draw(findings, out / "learning_curves.png")
    sections = {"Learning curves": "![Learning curves](learning_curves.png)", **Tables(findings).sections()}
    text = "".join(f"\n## {title}\n\n{body}\n" for title, body in sections.items())
    (out / "comparison.md").write_text(f"# The paper's comparison\n\n{_ABOUT}\n{text}", encoding="utf-8")
    return out / "comparison.md"
