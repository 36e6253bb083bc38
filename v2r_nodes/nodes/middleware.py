"""Fast DDS transports for users who have set up none of their own. Who is discovered stays as their variables say."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from v2r_nodes.core.errors import UserError

SOCKET_BYTES = 4 * 2**20
SEGMENT_BYTES = 16 * 2**20
_LOCAL_PEERS = 32  # as many as ROS looks for
_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")

_PROFILE = f"""<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
<transport_descriptors>
  <transport_descriptor><transport_id>sockets</transport_id><type>UDPv4</type>
    <receiveBufferSize>{SOCKET_BYTES}</receiveBufferSize>
  </transport_descriptor>
  <transport_descriptor><transport_id>loopback</transport_id><type>UDPv4</type>
    <receiveBufferSize>{SOCKET_BYTES}</receiveBufferSize><maxInitialPeersRange>{_LOCAL_PEERS}</maxInitialPeersRange>
    <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
  </transport_descriptor>
  <transport_descriptor><transport_id>memory</transport_id><type>SHM</type>
    <segment_size>{SEGMENT_BYTES}</segment_size>
  </transport_descriptor>
</transport_descriptors>
<participant profile_name="v2r_nodes" is_default_profile="true"><rtps>
  <userTransports>{{transports}}</userTransports><useBuiltinTransports>false</useBuiltinTransports>{{more}}
</rtps></participant>
</profiles>"""
_RECEIVE_BY_SOCKET = "<defaultUnicastLocatorList><locator><udpv4/></locator></defaultUnicastLocatorList>"
# Sent in 64 kB pieces, a picture overruns a viewer's default socket buffer before the viewer has woken.
_SMALL_DATAGRAMS = """<propertiesPolicy><properties>
<property><name>fastdds.max_message_size</name><value>4000</value></property>
</properties></propertiesPolicy>"""
_NO_MULTICAST = """<builtin>
<metatrafficUnicastLocatorList><locator><udpv4/></locator></metatrafficUnicastLocatorList>
<initialPeersList>{peers}</initialPeersList>
</builtin>"""
_PEER = "<locator><udpv4><address>127.0.0.1</address><port>{port}</port></udpv4></locator>"


@contextmanager
def frame_profile() -> Iterator[None]:
    """Room for whole frames, for the first node made inside this context.

    A driver's default shared-memory segment is smaller than one 640x480 frame, and only its owner can enlarge it.
    So frames are asked for by socket, wherever the kernel allows a buffer that holds several.
    """
    if _users_own():
        yield
        return
    more = _RECEIVE_BY_SOCKET if socket_limit_bytes() >= SOCKET_BYTES else ""
    with _profile(["loopback" if _local() else "sockets", "memory"], more):
        yield


@contextmanager
def socket_profile() -> Iterator[None]:
    """Sockets only, for a process that no other may hold up.

    Through shared memory, every publisher of a process waits 333 ms whenever Fast DDS opens the port of a newcomer
    that has been idle (Fast-DDS#6535), and a second for a peer that died holding a lock.
    """
    if _users_own():
        yield
    elif not _local():
        with _profile(["sockets"], _SMALL_DATAGRAMS):
            yield
    else:  # ROS's switch for localhost adds shared memory, so the profile does its job instead, and is checked.
        switches = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT", "ROS_LOCALHOST_ONLY": ""}
        with (
            _profile(["loopback"], _NO_MULTICAST.format(peers=_local_peers()) + _SMALL_DATAGRAMS),
            _variables(switches),
        ):
            yield
        if _bound_addresses() - {"0100007F"}:
            raise UserError("Fast DDS did not keep the nodes to localhost; set FASTDDS_BUILTIN_TRANSPORTS=DEFAULT")


def _local_peers() -> str:
    """The discovery ports of RTPS, with those that are likeliest in use last.

    Fast DDS announces itself to each before it listens. A peer that answers before the list is done stays unknown
    until it announces itself again, up to 3 s later.
    """
    first = 7410 + 250 * int(os.environ.get("ROS_DOMAIN_ID") or 0)
    return "".join(_PEER.format(port=first + 2 * number) for number in reversed(range(_LOCAL_PEERS)))


def socket_limit_bytes() -> int:
    limit = Path("/proc/sys/net/core/rmem_max")  # absent in a container on older kernels
    return int(limit.read_text()) if limit.exists() else 0


def _local() -> bool:
    return os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST" or os.environ.get("ROS_LOCALHOST_ONLY") == "1"


def _users_own() -> bool:
    from rclpy.utilities import get_rmw_implementation_identifier

    variables = [*_PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS", "ROS2_EASY_MODE"]
    variables += ["ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"] * _local()
    has_file = os.environ.get("SKIP_DEFAULT_XML_FILE") != "1" and any(Path(file).exists() for file in _FILES)
    return any(map(os.environ.get, variables)) or has_file or "fastrtps" not in get_rmw_implementation_identifier()


@contextmanager
def _profile(transports: list[str], more: str) -> Iterator[None]:
    listed = "".join(f"<transport_id>{name}</transport_id>" for name in transports)
    with tempfile.NamedTemporaryFile("w", suffix=".xml") as file:
        print(_PROFILE.format(transports=listed, more=more), file=file, flush=True)
        # Fast DDS 2, whose library is libfastrtps, reads only the first variable. Version 3 warns of it.
        variable = _PROFILE_VARIABLES["/libfastrtps." not in Path("/proc/self/maps").read_text(errors="replace")]
        with _variables({variable: file.name}):
            yield


@contextmanager
def _variables(values: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
        os.environ.update(before)


def _bound_addresses() -> set[str]:
    """Where this process's UDP sockets are bound, in the kernel's hexadecimal."""
    ours = set()
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):
            ours.add(os.readlink(descriptor))
    rows = [line.split() for line in Path("/proc/net/udp").read_text().splitlines()[1:]]
    return {row[1].split(":")[0] for row in rows if f"socket:[{row[9]}]" in ours}
