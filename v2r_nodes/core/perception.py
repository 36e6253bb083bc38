"""From a camera's frame to labels and a verdict on it: what the perception node and the Pipeline both run."""

from dataclasses import dataclass

import numpy as np

from v2r_nodes.core.images import Rgb
from v2r_nodes.core.lens import Lens
from v2r_nodes.core.picture_check import BLANK_WALL, PICTURE_FAULTS, PictureCheck
from v2r_nodes.core.segmenter import Segmenter
from v2r_nodes.core.vocabulary import ROLES, Labels, Role, class_id

_WITHOUT_GROUND = np.arange(256, dtype=np.uint8)
_WITHOUT_GROUND[np.equal(ROLES, Role.FLOOR)] = _WITHOUT_GROUND[class_id("sidewalk")] = class_id("wall")


@dataclass(frozen=True)
class Sight:
    """`rgb` is the corrected picture. There are no `labels` if `verdict` names a fault."""

    rgb: Rgb
    labels: Labels | None
    verdict: str
    error: str = ""


class Perception:
    def __init__(self, segmenter: Segmenter, lens: Lens) -> None:
        self.segmenter, self.lens = segmenter, lens
        self._check = PictureCheck()

    def __call__(self, frame: Rgb) -> Sight:
        return self.label(*self.judge(frame))

    def judge(self, frame: Rgb) -> tuple[Rgb, str]:
        """The corrected picture and the verdict, which depends on the frame before."""
        return self.lens(frame), self._check(frame)

    def label(self, rgb: Rgb, verdict: str) -> Sight:
        """This half keeps nothing between frames, so several threads may run it at once."""
        if verdict in PICTURE_FAULTS:
            return Sight(rgb, None, verdict)
        try:
            labels = self.segmenter(rgb)
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            return Sight(rgb, None, "model_failed", " ".join(f"{type(error).__name__}: {error}".split()))
        return Sight(rgb, believed(labels, verdict), verdict)


def believed(labels: Labels, verdict: str) -> Labels:
    """A featureless picture is never floor. So the robot may only turn, even if it is a cover that came on slowly."""
    return _WITHOUT_GROUND[labels] if verdict == BLANK_WALL else labels
