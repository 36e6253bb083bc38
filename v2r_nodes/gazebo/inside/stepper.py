"""Gazebo's server, stepped on request: `stepper.py SOCKET_FD`.

The server lives in this process, so nothing runs between requests, and no command or pose is ever in flight.
"""

import ctypes
import os
import queue
import sys
from multiprocessing.connection import Connection
from typing import Any

from gz.math7 import Pose3d
from gz.msgs11.contacts_pb2 import Contacts
from gz.msgs11.image_pb2 import Image
from gz.sim8 import Actor, Joint, Link, Model, TestFixture, World, world_entity

_PATIENCE_S = 100.0  # for a picture; the first compiles shaders
_Callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_char_p, ctypes.c_void_p)


class Inbox:
    """Subscribes through gz-transport's C interface: its Python one is Ionic's, and cannot share our process."""

    def __init__(self) -> None:
        self._library = ctypes.CDLL(os.path.join(sys.prefix, "lib/libgz-transport13.so.13"))
        self._library.gzTransportNodeCreate.restype = ctypes.c_void_p
        self._node = ctypes.c_void_p(self._library.gzTransportNodeCreate(None))
        self.messages: queue.SimpleQueue[tuple[str, bytes]] = queue.SimpleQueue()
        self._callbacks: list[Any] = []  # C holds no reference to them

    def subscribe(self, topic: str) -> None:
        self._callbacks.append(
            _Callback(lambda data, size, *_: self.messages.put((topic, ctypes.string_at(data, size))))
        )
        self._library.gzTransportSubscribe(self._node, topic.encode(), self._callbacks[-1], None)


class Stepper:
    def __init__(self, inbox: Inbox, setup: dict[str, Any]) -> None:
        self._inbox, self._setup, self._steps = inbox, setup, 0
        self._touches: list[tuple[int, str]] = []
        for topic in [setup["contacts"], *setup["cameras"]]:
            inbox.subscribe(topic)
        self._fixture = TestFixture(setup["world"])
        self._ecm: Any = None
        self._fixture.on_pre_update(lambda _, ecm: setattr(self, "_ecm", ecm))
        self._server = self._fixture.finalize().server()
        self._run()
        if self._ecm is None:
            sys.exit("the world did not load")
        self._world: Any = World(world_entity(self._ecm))
        self._models: dict[str, Any] = {}
        robot = self._model(setup["robot"])
        self._body: Any = Link(robot.canonical_link(self._ecm))
        self._wheels: list[Any] = [Joint(robot.joint_by_name(self._ecm, name)) for name in setup["wheels"]]
        self._actors: list[Any] = [Actor(entity) for entity in self._world.actors(self._ecm)]
        for wheel in self._wheels:
            wheel.enable_position_check(self._ecm, True)
        # The renderer starts in its own thread, and the next step waits for it. The cameras then keep to the frames.
        while self._steps < 3 * setup["steps_per_frame"]:
            self._run()

    def _model(self, name: str) -> Any:
        if name not in self._models:
            self._models[name] = Model(self._world.model_by_name(self._ecm, name))
        return self._models[name]

    def _run(self) -> None:
        self._server.run(True, 1, False)
        self._steps += 1

    def frame(self, steps: list[tuple[tuple[float, ...], dict[str, tuple[float, ...]]]]) -> dict[str, Any]:
        """Take one step for each pair of wheel speeds and models to move; return what there is to see then."""
        for speeds, moves in steps:
            for wheel, speed in zip(self._wheels, speeds, strict=False):
                wheel.set_velocity(self._ecm, [speed])
            for name, place in moves.items():
                self._model(name).set_world_pose_cmd(self._ecm, Pose3d(*place))
            self._run()
        pictures = self._pictures()
        # The last step's contacts race with the pictures, so they always wait for the next frame.
        touches = [(self._steps - step, name) for step, name in self._touches if step < self._steps]
        self._touches = self._touches[len(touches) :]
        pose = self._body.world_pose(self._ecm)
        actors = {actor.name(self._ecm): actor.world_pose(self._ecm) for actor in self._actors}
        return {
            "actors": {name: (place.x(), place.y()) for name, place in actors.items() if place is not None},
            "pose": (pose.x(), pose.y(), pose.z(), pose.roll(), pose.pitch(), pose.yaw()),
            "wheels": [wheel.position(self._ecm)[0] for wheel in self._wheels],
            "touches": touches,
            "pictures": [pictures[topic] for topic in self._setup["cameras"]],
        }

    def _pictures(self) -> dict[str, tuple[int, int, bytes]]:
        pictures: dict[str, tuple[int, int, bytes]] = {}
        while len(pictures) < len(self._setup["cameras"]):
            try:
                topic, data = self._inbox.messages.get(timeout=_PATIENCE_S)
            except queue.Empty:
                sys.exit(f"no picture came for {_PATIENCE_S:.0f} s")
            message = (Contacts if topic == self._setup["contacts"] else Image).FromString(data)
            step = round((message.header.stamp.sec + message.header.stamp.nsec * 1e-9) / self._setup["step_s"])
            if isinstance(message, Contacts):
                self._touches += [(step, contact.collision2.name) for contact in message.contact]
            elif step == self._steps:
                pictures[topic] = message.height, message.width, message.data
        return pictures


def main() -> None:
    link = Connection(int(sys.argv[1]))
    try:
        stepper = Stepper(Inbox(), link.recv())
        while True:
            link.send(stepper.frame(link.recv()))
    except (EOFError, ConnectionError):
        os._exit(0)
    except SystemExit as error:  # The server's destructor would wait for a renderer that has hung.
        print(f"[Err] {error}", file=sys.stderr, flush=True)
        os._exit(1)


if __name__ == "__main__":
    main()
