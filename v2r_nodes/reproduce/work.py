"""Does one job of a study with the stack's own trainers and scorers, or whatever is left of it."""

import hashlib
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from v2r_nodes import __version__
from v2r_nodes.core import resources
from v2r_nodes.core.errors import UserError
from v2r_nodes.core.files import make_way
from v2r_nodes.core.profile import load_profile
from v2r_nodes.gazebo import check
from v2r_nodes.reproduce import store
from v2r_nodes.reproduce.plan import ROWS, SHARES, STRAIGHT, Job, Study
from v2r_nodes.sim import evaluation, paper
from v2r_nodes.sim.scores import Outcome

ROBOT = "generic"
_VISITS = 10


def _is_resnet(row: str) -> bool:
    return row in paper.MODELS and paper.MODELS[row].resnet


def _budget(study: Study, job: Job) -> dict[str, Any]:
    if job.row == STRAIGHT:
        return {"frames": 0, "backbone": ""}
    if _is_resnet(job.row):
        return {"frames": study.resnet_frames, "backbone": study.backbone}
    return {"frames": max(round(study.frames * SHARES.get(job.row, 1)), 1), "backbone": ""}


def is_trained(study: Study, job: Job) -> bool:
    """Refuses a model that had another budget, since the tables would then mislead."""
    done = store.read(job.record(study))
    if done and done["settings"] != _budget(study, job):
        was = " and ".join(f"{key} {value}" for key, value in done["settings"].items() if value)
        raise UserError(f"{job.folder(study)} was trained with {was}; repeat that study's options, or change --out")
    return bool(done)


def do(study: Study, job: Job) -> None:
    {"train": _train, "sim": _simulate, "gazebo": _drive}[job.stage](study, job)


def _train(study: Study, job: Job) -> None:
    if is_trained(study, job):
        return
    from v2r_nodes.train import a3c, policy
    from v2r_nodes.train.policy_checkpoint import NAME, Run

    folder, budget, run = (
        job.folder(study),
        _budget(study, job),
        Run(job.task, load_profile(ROBOT), "training", job.seed),
    )
    if (folder / NAME).exists():  # A kill just after the export left no record; the checkpoint gives the same file.
        (folder / "policy.onnx").unlink(missing_ok=True)
    if job.row == STRAIGHT:
        (folder / "policy.onnx").unlink(missing_ok=True)
        a3c.export_straight_ahead(job.task, folder / "policy.onnx")
        result: dict[str, Any] = {"policy": "", "steps": 0, "seconds": 0, "core_seconds": 0}
    elif job.row in paper.MODELS:
        result = a3c.train(run, job.row, folder, **budget)
        result["core_seconds"] = result["curve"][-1][2]
    else:
        began, began_core = time.monotonic(), time.process_time()
        result = policy.train(run, folder, budget["frames"])
        # Of its earlier part, a resumed run knows only the time on the clock.
        result["core_seconds"] = time.process_time() - began_core + max(result["seconds"] - time.monotonic() + began, 0)
    del result["policy"]
    store.write(job.record(study), {"settings": budget, **result})


def _policy(study: Study, job: Job) -> Path:
    if job.training:
        return job.training.folder(study) / "policy.onnx"
    return resources.find("avoid" if job.task == "avoid" else "follow", "models", ".onnx", "policy")


def _earlier(path: Path, inputs: dict[str, Any]) -> dict[str, Any]:
    """What has been measured with these inputs. A record of others is kept under another name."""
    record = store.read(path)
    if record and record["inputs"] != inputs:
        make_way(path)
        return {}
    return record


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]


def _simulate(study: Study, job: Job) -> None:
    episodes = study.resnet_episodes if _is_resnet(job.row) else study.episodes * (10 if job.task == "switch" else 1)
    policy, path = _policy(study, job), job.record(study)
    inputs = {"release": __version__, "policy": _digest(policy), "episodes": episodes}
    if _earlier(path, inputs):
        return
    trial = evaluation.Trial(
        job.task, job.scenario, load_profile(ROBOT), episodes, job.seed, policy=policy, guarded=ROWS[job.row].guarded
    )
    scorer = evaluation.Evaluation(trial.under_paper_rules())
    scorer.run(progress=True)
    store.write(path, {"inputs": inputs, "outcomes": [asdict(outcome) for outcome in scorer.outcomes]})


def _drive(study: Study, job: Job) -> None:
    row, policy, path, robot = ROWS[job.row], _policy(study, job), job.record(study), load_profile(ROBOT)
    labelled = not row.true_labels and (row.model not in paper.MODELS or paper.MODELS[row.model].sight == "labels")
    segmenter = ("outdoor" if job.scenario == "outdoor" else "indoor") if labelled else None
    inputs = {
        "release": __version__,
        "policy": _digest(policy),
        "segmenter": segmenter and _digest(resources.find(segmenter, "models", ".onnx", "segmenter")),
    }
    earlier = _earlier(path, inputs)
    # At the robot's own speed, the leader cannot be caught before the destination by a model that never slows down.
    episodes = 0 if job.task == "avoid" else study.gazebo_episodes
    trial = check.Trial(
        job.scenario, robot, job.task, study.gazebo_minutes, episodes, job.seed, row.delay_s, segmenter, str(policy),
        leader_mps=robot.speed_mps, guarded=row.guarded, rate_hz=paper.RATE_HZ, rows=row.camera_rows, visits=_VISITS,
    )  # fmt: skip
    scorer = check.Check(trial, film=False)
    scorer.outcomes = [Outcome(**one) for one in earlier.get("outcomes", [])]
    scorer.floor_pixels += earlier.get("floor_pixels", 0)

    def keep() -> None:
        outcomes = [asdict(outcome) for outcome in scorer.outcomes]
        store.write(path, {"inputs": inputs, "outcomes": outcomes, "floor_pixels": scorer.floor_pixels.tolist()})

    scorer.run(progress=True, after_episode=keep)
