"""How many frames pass between a call to guidance and the change in cmd_vel."""

import random
import time
from typing import Any

import numpy as np

from v2r_nodes.bench.launched import Launched
from v2r_nodes.bench.rig import Camera, Rig, load, wait_for
from v2r_nodes.core.errors import UserError
from v2r_nodes.core.vocabulary import FLOOR, PERSON, class_id

CALLS = 40


def switch_frames() -> dict[str, Any]:
    """Start and stop the robot by choosing and clearing a person, in label images that always show one.

    It counts every frame that is sent from just before the call until the base has the new command.
    """
    labels = np.full((192, 256), class_id("wall"), np.uint8)
    labels[100:], labels[30:110, 116:140] = FLOOR, PERSON
    counts, replies_ms = [], []
    with (
        Rig() as rig,
        Camera(rig, [labels], "perception/labels").running() as camera,
        Launched(nodes="guidance,policy,watchdog", task="follow", enable=True),
    ):
        wait_for(lambda: rig.status.get("reason") == "no_target", 40)
        for service in ("guidance/follow/person", "guidance/clear"):  # The first call also discovers the service.
            rig.trigger(service)
        for call in range(CALLS):
            time.sleep(random.uniform(0.2, 0.3))
            moving, first, start_ns = call % 2 == 0, len(rig.commands), time.time_ns()
            to_steady_ns = time.monotonic_ns() - start_ns
            rig.trigger("guidance/follow/person" if moving else "guidance/clear")
            replies_ms.append((time.time_ns() - start_ns) / 1e6)
            if not wait_for(lambda: rig.moving == moving, 2):  # noqa: B023
                raise UserError(f"the call changed nothing; the last status was {rig.status.get('message')!r}")
            changed_s = next(time_s for time_s, command in rig.commands[first:] if command.moving == moving)
            counts.append(sum(start_ns < sent_ns <= 1e9 * changed_s - to_steady_ns for sent_ns in camera.sent_ns))
        for call in range(1 + CALLS):
            start_ns = time.time_ns()
            rig.enable(call % 2 == 1)
            if call:
                replies_ms.append((time.time_ns() - start_ns) / 1e6)
    frames = {"calls": CALLS, "median": int(np.median(counts)), "worst": max(counts)}
    return {**frames, "worst_reply_ms": round(max(replies_ms)), "load": load()}
