"""MoldUDP64 and IEX-TP as an exchange sends them, and captures of them. Shares nothing with dfh."""

import socket
import struct

from harness.exchange import free_udp_ports
from harness.feeds import framed
from harness.site import FEED
from harness.waiting import Background

END_OF_SESSION = 0xFFFF
MOLD_HEADER = struct.Struct(">10sQH")
IEX_HEADER = struct.Struct("<BxHIIHHQQq")
IEX_REQUEST = struct.Struct("<BBHIIIQQ")
TOPS = 0x8003
NOON_NS = 1_577_725_200 * 10**9  # 2019-12-30 in New York


def mold(seq, messages=(), session="DAY1"):
    return MOLD_HEADER.pack(session.ljust(10).encode(), seq, len(messages)) + framed(messages)


def mold_end(seq, session="DAY1"):
    return MOLD_HEADER.pack(session.ljust(10).encode(), seq, END_OF_SESSION)


def iextp(seq, messages=(), session=42, sent_ns=0):
    payload = b"".join(len(message).to_bytes(2, "little") + message for message in messages)
    return IEX_HEADER.pack(1, TOPS, 1, session, len(payload), len(messages), 0, seq, sent_ns) + payload


def packed(messages, first=1, each=5, make=mold, **header):
    return [make(first + at, messages[at:at + each], **header) for at in range(0, len(messages), each)]


def capture(datagrams, start_ns=NOON_NS, step_ns=1000):
    """A nanosecond pcap of raw IP. Each datagram is its payload, or (payload, "GROUP:PORT")."""
    records = [struct.pack("<IHHiIII", 0xA1B23C4D, 2, 4, 0, 0, 65535, 101)]
    for index, datagram in enumerate(datagrams):
        payload, to = datagram if isinstance(datagram, tuple) else (datagram, "239.1.1.1:26477")
        host, port = to.split(":")
        size = 28 + len(payload)
        records += [struct.pack("<IIII", *divmod(start_ns + index * step_ns, 10**9), size, size),
                    struct.pack(">BxH4xBB2x4B4s", 0x45, size, 1, 17, 10, 0, 0, 1, socket.inet_aton(host)),
                    struct.pack(">HHH2x", 40000, int(port), size - 20), payload]
    return b"".join(records)


class Line:
    """Sends to a free loopback port."""

    def __init__(self):
        self.target = ("127.0.0.1", free_udp_ports(1)[0])
        self.address = "%s:%d" % self.target
        self.socket = socket.socket(type=socket.SOCK_DGRAM)

    def send(self, *datagrams):
        for datagram in datagrams:
            self.socket.sendto(datagram, self.target)

    def close(self):
        self.socket.close()


class RequestServer:
    """Answers each request with one packet from `sessions`, a dict of lists of messages."""

    def __init__(self, sessions, each=20, lacks=()):
        self.sessions = sessions
        self.each = each
        self.lacks = lacks
        self.requests = []
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", 0))
        self.socket.settimeout(0.05)
        self.address = "%s:%d" % self.socket.getsockname()
        self._work = Background(self._serve)

    def _serve(self, stopping):
        while not stopping.is_set():
            try:
                request, asker = self.socket.recvfrom(100)
            except TimeoutError:
                continue
            if len(request) == IEX_REQUEST.size:
                *heading, session, ranges, seq, last = IEX_REQUEST.unpack(request)
                assert (heading, ranges) == ([1, 1, TOPS, 1], 1)
                count, make = last - seq + 1, iextp
            else:
                name, seq, count = MOLD_HEADER.unpack(request)
                session, make = name.decode().strip(), mold
            self.requests.append((session, seq, count))
            messages = self.sessions.get(session, [])[seq - 1:seq - 1 + min(count, self.each)]
            if messages and seq not in self.lacks:
                self.socket.sendto(make(seq, messages, session), asker)

    def close(self):
        self._work.close()
        self._work.result()
        self.socket.close()


def counters(site, channel=FEED):
    return site.counters("slr", channel)


def await_counters(site, **wanted):
    site.await_counters("slr", FEED, **wanted)


def holes(site, *options, channel=FEED):
    lines = site.sub_json("--from", 1, "--no-follow", *options, channel=channel, expect=3)
    return [(line["from"], line["to"]) for line in lines if line.get("type") == "hole"]
