"""SoupBinTCP 3.00 packets on a socket, for either end."""

import select
import time

from harness.waiting import DEADLINE_S

HEARTBEAT_INTERVAL_S = 1


def packet(kind, payload=b""):
    return (len(payload) + 1).to_bytes(2, "big") + kind + payload


class Link:
    """While it waits for a packet it sends `heartbeat`, unless that is None."""

    def __init__(self, connection, heartbeat):
        connection.settimeout(DEADLINE_S)
        self.socket = connection
        self.heartbeat = heartbeat
        self.heartbeats_received = 0
        self._unread = b""
        self._offset = 0
        self._sent_at = time.monotonic()

    def write(self, data):
        self.socket.sendall(data)
        self._sent_at = time.monotonic()

    def next_packet(self):
        """A packet from its type byte on, or None once the other end has closed."""
        while True:
            start = self._offset + 2
            end = start + int.from_bytes(self._unread[self._offset:start], "big")
            if end <= len(self._unread):
                self._offset = end
                return self._unread[start:end]
            if not (data := self._receive()):
                return None
            self._unread = self._unread[self._offset:] + data
            self._offset = 0

    def next_news(self):
        """The same, passing over heartbeats and debug text."""
        deadline = None
        while (news := self.next_packet()) and news[:1] in b"HR+":
            self.heartbeats_received += news[:1] != b"+"
            deadline = deadline or time.monotonic() + DEADLINE_S
            assert time.monotonic() < deadline, "nothing came but heartbeats"
        return news

    def expect_close(self):
        assert self.next_news() is None

    def close(self):
        self.socket.close()

    def _receive(self):
        deadline = time.monotonic() + DEADLINE_S
        readable = select.poll()
        readable.register(self.socket, select.POLLIN)
        while time.monotonic() < deadline:
            self._beat()
            if readable.poll(100):
                try:
                    return self.socket.recv(1 << 18)
                except ConnectionError:
                    return b""
        raise AssertionError("the other end stayed silent")

    def _beat(self):
        if self.heartbeat and time.monotonic() - self._sent_at >= HEARTBEAT_INTERVAL_S:
            try:
                self.write(packet(self.heartbeat))
            except ConnectionError:
                self.heartbeat = None
