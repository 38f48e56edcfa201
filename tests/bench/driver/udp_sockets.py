"""UDP ports on loopback, and what the kernel says of them."""

import socket
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from processes import BenchError

RECEIVE_BUFFER_REQUEST = 32 * 1024 * 1024  # as dfh's and the bare receiver's
SO_RCVBUFFORCE = 33


def free_udp_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in range(count)]
        for probe in probes:
            probe.bind(("127.0.0.1", 0))
        ports = [probe.getsockname()[1] for probe in probes]
    return ports


def receive_buffer_size() -> int:
    """What the kernel grants the receivers."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        try:
            probe.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, RECEIVE_BUFFER_REQUEST)
        except PermissionError:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, RECEIVE_BUFFER_REQUEST)
        return probe.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF)


@dataclass(frozen=True)
class Queue:
    size: int  # bytes waiting
    drops: int  # packets that found no room


def udp_queue(port: int) -> Queue:
    for line in Path("/proc/net/udp").read_text().splitlines()[1:]:
        _, local, _, _, queues, *_, drops = line.split()
        if local.endswith(f":{port:04X}"):
            return Queue(int(queues.partition(":")[2], 16), int(drops))
    raise BenchError(f"nothing is bound to UDP port {port}")
