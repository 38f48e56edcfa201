"""A SoupBinTCP 3.00 customer that takes one whole session and compares it with a BinaryFILE."""

import socket
import time
from dataclasses import dataclass
from io import BufferedReader


class DemoError(Exception):
    pass


@dataclass(frozen=True)
class Delivery:
    session: str
    count: int
    size: int
    seconds: float


class Packets:
    def __init__(self, stream: BufferedReader) -> None:
        self.stream = stream
        self.ahead = b""
        self.offset = 0

    def read_ahead(self, size: int) -> None:
        self.ahead = self.stream.read(size)
        self.offset = 0

    def take(self, size: int) -> bytes:
        data = self.ahead[self.offset:self.offset + size]
        self.offset += len(data)
        if len(data) < size:
            data += self.stream.read(size - len(data))
        if len(data) < size:
            raise DemoError("the connection closed before the end of the session")
        return data

    def next(self) -> bytes:
        """The next packet, from its type byte on, that is neither a heartbeat nor debug text."""
        while (packet := self.take(int.from_bytes(self.take(2), "big")))[:1] in (b"H", b"+"):
            pass
        return packet


def take_day(connection: socket.socket, user: str, password: str, day: bytes, count: int) -> Delivery:
    login = f"L{user:<6}{password:<10}{'':10}{1:>20}".encode()
    connection.sendall(len(login).to_bytes(2, "big") + login)
    with connection.makefile("rb") as stream:
        packets = Packets(stream)
        answer = packets.next()
        if answer[:1] != b"A" or int(answer[11:]) != 1:
            raise DemoError(f"the login was answered with {answer!r}")
        # Taking packets apart in Python is far slower than dfh, so that waits until the clock has stopped.
        # On the wire each message has one byte more than in the file.
        size = len(day) + count
        started = time.perf_counter()
        packets.read_ahead(size)
        seconds = time.perf_counter() - started
        arrived = compare(packets, day)
    return Delivery(answer[1:11].decode().strip(), arrived, size, seconds)


def compare(packets: Packets, day: bytes) -> int:
    """Reads to the end of the session, and returns the number of messages."""
    count = 0
    offset = 0
    while (packet := packets.next()) != b"Z":
        count += 1
        end = offset + 2 + int.from_bytes(day[offset:offset + 2], "big")
        if packet != b"S" + day[offset + 2:end]:
            raise DemoError(f"message {count} differs from the file's at offset {offset}")
        offset = end
    if offset != len(day):
        raise DemoError(f"the session ended after {count} messages, at offset {offset} of the file")
    return count
