"""A MoldUDP64 receiver that shares nothing with dfh's, for looking at what the simulator sends."""

import socket
import struct
from typing import NamedTuple

from harness.feeds import unframed
from harness.waiting import DEADLINE_S

HEADER = struct.Struct(">10sQH")
END_OF_SESSION = 0xFFFF


class Packet(NamedTuple):
    session: bytes
    seq: int
    count: int
    messages: list
    raw: bytes

    @classmethod
    def parse(cls, raw):
        packet = cls(*HEADER.unpack_from(raw), unframed(raw[HEADER.size:]), raw)
        assert len(packet.messages) == packet.count % END_OF_SESSION
        return packet

    @property
    def numbers(self):
        return range(self.seq, self.seq + len(self.messages))


class Listener:
    """Tests that count packets send no more than the socket holds unread, by default about 400."""

    def __init__(self, bound_socket=None):
        self.socket = bound_socket or socket.socket(type=socket.SOCK_DGRAM)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
        if not bound_socket:
            self.socket.bind(("127.0.0.1", 0))
        self.socket.settimeout(DEADLINE_S)
        self.address = "%s:%d" % self.socket.getsockname()[:2]

    def next_packet(self):
        return Packet.parse(self.socket.recv(1 << 16))

    def until_end(self):
        """The data packets before the next end marker, which is kept as `end`."""
        packets = []
        while (packet := self.next_packet()).count != END_OF_SESSION:
            packets += [packet] if packet.count else []
        self.end = packet
        return packets

    def send(self, address, datagram):
        host, port = address.split(":")
        self.socket.sendto(datagram, (host, int(port)))

    def request(self, address, session, seq, count):
        self.send(address, HEADER.pack(session.ljust(10), seq, count))

    def close(self):
        self.socket.close()


def messages_of(packets):
    return [message for packet in packets for message in packet.messages]


def by_number(packets):
    return {seq: message for packet in packets for seq, message in zip(packet.numbers, packet.messages)}
