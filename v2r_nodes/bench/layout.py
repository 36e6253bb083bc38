"""Delay, CPU and memory of one process against several."""

import sys
import time
from contextlib import ExitStack
from typing import Any

import numpy as np
from geometry_msgs.msg import TwistStamped
from sensor_msgs.msg import CameraInfo

from v2r_nodes.bench.launched import Launched
from v2r_nodes.bench.rig import RATE_HZ, RELIABLE, Camera, Rig, load
from v2r_nodes.core.images import Rgb
from v2r_nodes.core.pilot import Pilot
from v2r_nodes.core.profile import load_profile
from v2r_nodes.core.segmenter import Segmenter


def models_ms(frames: list[Rgb]) -> float:
    """The median time of segmenter and pilot alone, called at the camera's pace as the stack calls them."""
    segmenter, pilot, times_s = Segmenter(), Pilot(load_profile("generic")), []
    for index, rgb in enumerate(frames[:150]):
        start_s = time.perf_counter()
        pilot.sent(pilot.decide(segmenter(rgb), index / RATE_HZ))
        times_s.append(time.perf_counter() - start_s)
        time.sleep(max(0.0, 1 / RATE_HZ - times_s[-1]))
    return round(1000 * float(np.median(times_s)), 1)


def measure(frames: list[Rgb], folder: str | None, layout: str, seconds: float) -> dict[str, Any]:
    """With `folder` the stack's own camera node plays it; without, a reliable driver outside the stack sends `frames`.

    The delay ends when policy/command arrives here: it is sent just after cmd_vel, under the frame's stamp.
    """
    print(f"{layout} layout, {'own camera' if folder else 'outside driver'}", file=sys.stderr)
    sent_ns: list[int] = []
    arrived_ns: dict[int, int] = {}
    with ExitStack() as stack:
        rig = stack.enter_context(Rig())
        subscribe: Any = rig.node.create_subscription
        subscribe(
            TwistStamped, "policy/command", lambda m: arrived_ns.setdefault(_stamp_ns(m), time.time_ns()), RELIABLE
        )
        if folder:
            subscribe(CameraInfo, "camera/camera_info", lambda info: sent_ns.append(_stamp_ns(info)), RELIABLE)
        else:
            sent_ns = stack.enter_context(Camera(rig, frames).running()).sent_ns
        start_s = time.monotonic()
        graph = stack.enter_context(Launched(camera=folder or "", fps=RATE_HZ, layout=layout, enable=True))
        rig.await_driving()
        start_up_s = time.monotonic() - start_s
        time.sleep(2)
        first, cpu_s = len(sent_ns), graph.cpu_s()
        time.sleep(seconds)
        stamps_ns, cpu_s, memory_mb = sent_ns[first:], graph.cpu_s() - cpu_s, sum(graph.memory_mb().values())
        time.sleep(0.5)
    delays_ms = [(arrived_ns[stamp] - stamp) / 1e6 for stamp in stamps_ns if stamp in arrived_ns]
    return {
        "layout": layout,
        "camera": "own node" if folder else "outside driver",
        "frames": len(stamps_ns),
        "decided": len(delays_ms),
        "median_ms": round(float(np.median(delays_ms)), 1),
        "p99_ms": round(float(np.percentile(delays_ms, 99)), 1),
        "cpu_percent": round(100 * cpu_s / seconds),
        "memory_mb": round(memory_mb),
        "start_up_s": round(start_up_s, 1),
        "load": load(),
    }


def _stamp_ns(message: Any) -> int:
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
