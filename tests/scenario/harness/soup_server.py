"""An exchange for a soup:// source to log in to."""

import select
import socket
import time
from contextlib import suppress

from harness.soup import Link, packet
from harness.waiting import DEADLINE_S, Background


class Upstream(Link):
    """One connection, with the `user`, `password`, `session` and `seq` of its Login Request."""

    def __init__(self, connection):
        super().__init__(connection, heartbeat=None)
        login = self.next_news()
        if login is None:
            connection.close()
            raise ConnectionError("closed before its login")
        assert login[:1] == b"L" and len(login) in (47, 52)
        self.user, self.password, self.session = (login[start:end].decode().strip()
                                                  for start, end in ((1, 7), (7, 17), (17, 27)))
        self.seq = int(login[27:47])

    def accept(self, session, seq):
        self.write(packet(b"A", f"{session:>10}{seq:>20}".encode()))
        self.heartbeat = b"H"

    def reject(self, reason):
        self.write(packet(b"J", reason))
        self.close()

    def send(self, messages):
        self.write(b"".join(packet(b"S", message) for message in messages))

    def end_session(self):
        self.write(packet(b"Z"))

    def hang_up(self):
        """Unlike a close with unread heartbeats, this lets all that was sent arrive."""
        self.heartbeat = None
        self.socket.shutdown(socket.SHUT_WR)


class Server:
    def __init__(self):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.listener.settimeout(DEADLINE_S)
        self.url = f"soup://127.0.0.1:{self.listener.getsockname()[1]}"
        self._opened = []

    def next_login(self):
        """Passes over connections that were given up before they logged in."""
        while True:
            connection, _ = self.listener.accept()
            self._opened.append(connection)
            with suppress(ConnectionError):
                return Upstream(connection)

    def serve(self, session, messages, rate=None):
        """From now on answers every login by itself: the session from the number asked for, then its end."""
        def work(stopping):
            while not stopping.is_set():
                if select.select([self.listener], [], [], 0.05)[0]:
                    with suppress(ConnectionError):
                        _play(self.next_login(), session, messages, rate)

        self._opened.append(Background(work))
        return self._opened[-1]

    def close(self):
        for opened in self._opened:
            opened.close()
        self.listener.close()


def _play(upstream, session, messages, rate, burst=200):
    assert upstream.session in ("", session) and 1 <= upstream.seq <= len(messages) + 1
    upstream.accept(session, upstream.seq)
    for start in range(upstream.seq - 1, len(messages), burst):
        upstream.send(messages[start:start + burst])
        if rate:
            time.sleep(burst / rate)
    upstream.end_session()
