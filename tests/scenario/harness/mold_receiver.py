"""A MoldUDP64 receiver, written from the specification alone."""

import random
import select
import socket
import struct
import time
from collections import defaultdict
from contextlib import closing, suppress
from dataclasses import dataclass

from harness.feeds import assert_same, unframed
from harness.waiting import DEADLINE_S

HEADER = struct.Struct(">10sQH")
END_OF_SESSION = 65535
RETRY_S = 0.05


def request(session, seq, count):
    return HEADER.pack(session.encode().ljust(10), seq, count)


def loopback_socket(host="127.0.0.1"):
    made = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    made.settimeout(DEADLINE_S)
    made.bind((host, 0))
    return made


def free_port():
    """One below the range that the kernel hands out, so that no other socket is given it meanwhile."""
    while True:
        with closing(socket.socket(socket.AF_INET, socket.SOCK_DGRAM)) as probe, suppress(OSError):
            probe.bind(("0.0.0.0", random.randrange(10_000, 30_000)))
            return probe.getsockname()[1]


@dataclass
class Packet:
    session: str
    seq: int
    count: int
    messages: list

    @classmethod
    def parse(cls, datagram):
        session, seq, count = HEADER.unpack_from(datagram)
        messages = unframed(datagram[HEADER.size:])
        assert len(messages) == (0 if count == END_OF_SESSION else count)
        return cls(session.decode().rstrip(" "), seq, count, messages)


class Receiver:
    """Takes the stream on `live`, and asks `server` for what it lacks from `asker`."""

    def __init__(self, live, asker, server):
        self.live = live
        self.asker = asker
        self.server = server
        self.datagrams = []
        self.packets = []
        self.messages = defaultdict(dict)
        self.recovered = 0

    @classmethod
    def on_loopback(cls):
        return cls(loopback_socket(), loopback_socket(), ("127.0.0.1", free_port()))

    @property
    def address(self):
        return "%s:%d" % self.live.getsockname()

    @property
    def keys(self):
        """Of a customer that serves it."""
        return {"channel": "feed", "protocol": "mold", "symbols": "all", "send_to": self.address,
                "listen": "%s:%d" % self.server, "allow": "127.0.0.1"}

    def _keep(self, packet):
        known = self.messages[packet.session]
        for seq, message in enumerate(packet.messages, packet.seq):
            assert known.setdefault(seq, message) == message

    def next_packet(self):
        self.datagrams.append(self.live.recv(65536))
        self.packets.append(Packet.parse(self.datagrams[-1]))
        self._keep(self.packets[-1])
        return self.packets[-1]

    def await_packet(self, is_wanted):
        deadline = time.monotonic() + DEADLINE_S
        while not is_wanted(packet := self.next_packet()):
            assert time.monotonic() < deadline, f"gave up waiting; the last packet was {packet!r:.200}"
        return packet

    def await_seq(self, seq):
        """Until the stream has come to that number, whether or not the message itself arrived."""
        return self.await_packet(lambda packet: packet.seq + len(packet.messages) > seq)

    def await_end(self, session=None):
        return self.await_packet(
            lambda packet: packet.count == END_OF_SESSION and session in (None, packet.session))

    def drain(self):
        while select.select([self.live], [], [], 0)[0]:
            self.next_packet()

    def ask(self, session, seq, count):
        """Repeats the request until its answer comes."""
        deadline = time.monotonic() + DEADLINE_S
        while time.monotonic() < deadline:
            self.asker.sendto(request(session, seq, count), self.server)
            while select.select([self.asker], [], [], RETRY_S)[0]:
                datagram, source = self.asker.recvfrom(65536)
                assert source[:2] == self.server
                answer = Packet.parse(datagram)
                self._keep(answer)
                if (answer.session, answer.seq) == (session, seq):
                    assert 1 <= answer.count <= count
                    return answer
        raise AssertionError(f"no answer for number {seq} of {session}")

    def expect_whole(self, end, messages):
        """Asks for all that is missing before the end marker, and compares."""
        __tracebackhide__ = True
        known = self.messages[end.session]
        for seq in range(1, end.seq):
            if seq not in known:
                self.recovered += self.ask(end.session, seq, min(end.seq - seq, END_OF_SESSION - 1)).count
        assert_same([known[seq] for seq in sorted(known)], messages)

    def close(self):
        self.live.close()
        self.asker.close()
