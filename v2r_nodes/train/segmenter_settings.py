"""The settings of a segmenter's training run. Apart from the trainer, so that `--help` needs no torch."""

from dataclasses import dataclass, replace

from v2r_nodes.core.errors import UserError, unknown
from v2r_nodes.core.settings import setting
from v2r_nodes.core.vocabulary import class_id

CLASSES = {  # The drivable ones come first.
    "indoor": ("floor", "rug", "wall", "ceiling", "door", "person", "chair", "table", "sofa", "obstacle"),
    "outdoor": ("road", "sidewalk", "building", "vegetation", "sky", "person", "car", "obstacle"),
}
_STEPS_AND_RATE = {"new": (10_000, 2e-3), "fine-tuning": (600, 2e-4)}


@dataclass(frozen=True)
class Settings:
    scene: str = setting("", help="indoor or outdoor, for a run that does not start from a finished model")
    splits: str = setting("train", help="the parts of a folder's split.csv to read, with commas between them")
    steps: int = setting(0, help="optimiser steps; 0 is 600 to fine-tune and otherwise 10,000", within=(0, 10**7))
    stop_at: int = setting(0, help="end at this step, partway through the schedule; 0 runs it all", within=(0, 10**7))
    batch: int = setting(12, help="pictures in a step", within=(2, 512))
    learning_rate: float = setting(
        0.0, help="the decoder's peak; 0 is 0.0002 to fine-tune and otherwise 0.002", within=(0, 0.1)
    )
    renders: float = setting(0.25, help="the share of pictures that the simulator draws", within=(0, 1))
    favour: str = setting("chair,table", help="rare classes; most renders that show none are passed over")
    halls: float = setting(0.2, help="the share that are corridors, half of them through a fisheye", within=(0, 1))
    walls: float = setting(0.05, help="the share that a photographed wall or door fills", within=(0, 1))
    seed: int = setting(0, help="seeds the weights and the pictures", within=(0, 1000))
    precision: str = setting("auto", help="auto is this CPU's fastest", choices=("auto", "bfloat16", "float32"))

    def __post_init__(self) -> None:
        if self.renders + self.halls + self.walls > 1:
            raise UserError("--renders, --halls and --walls are shares of the pictures; make them add up to 1 or less")
        if self.scene not in ("", *CLASSES):
            raise unknown("--scene", self.scene, CLASSES)
        _ = self.favoured_ids  # refuses an unknown class before any picture is read

    def completed(self, tuned: tuple[str, ...] | None) -> "Settings":
        """With nothing left open. `tuned` are the classes of the model that is fine-tuned, if one is."""
        fitting = [
            scene for scene, classes in CLASSES.items() if tuned in (None, classes) and self.scene in ("", scene)
        ]
        if not fitting:
            raise UserError("--start-from names a model with other classes; name another, or use it as a --teacher")
        steps, rate = _STEPS_AND_RATE["fine-tuning" if tuned else "new"]
        done = replace(self, scene=fitting[0], steps=self.steps or steps, learning_rate=self.learning_rate or rate)
        return done if done.scene == "indoor" else replace(done, renders=0.0, halls=0.0, walls=0.0)

    @property
    def split_names(self) -> list[str]:
        return [name.strip() for name in self.splits.split(",")]

    @property
    def favoured_ids(self) -> list[int]:
        return [class_id(name) for name in self.favour.split(",") if name.strip()]
