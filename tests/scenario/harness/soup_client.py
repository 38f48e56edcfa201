"""Customers: one that a test steps by hand, and one that follows a session by itself."""

import socket

from harness.feeds import assert_same
from harness.soup import Link, packet
from harness.waiting import DEADLINE_S, Background, attempts


def login_packet(seq=1, session="", user="", password=""):
    return packet(b"L", f"{user:<6}{password:<10}{session:>10}{seq:>20}".encode())


class Client(Link):
    """A Login Accepted sets `session` and `first_seq`; an End of Session sets `ended`."""

    def __init__(self, port, receive_buffer=None):
        connection = socket.socket()
        if receive_buffer:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.settimeout(DEADLINE_S)
        connection.connect(("127.0.0.1", port))
        super().__init__(connection, heartbeat=None)
        self.session = None
        self.first_seq = None
        self.ended = False

    def request(self, *login, **named):
        self.write(login_packet(*login, **named))
        return self

    def answer(self):
        """Returns "accepted", "rejected A", "rejected S" or "closed"."""
        answer = self.next_news()
        if answer is None:
            return "closed"
        if answer[:1] == b"J":
            return f"rejected {answer[1:].decode()}"
        assert answer[:1] == b"A" and len(answer) == 31
        self.session = answer[1:11].decode().strip()
        self.first_seq = int(answer[11:])
        self.heartbeat = b"R"
        return "accepted"

    def login(self, *login, **named):
        assert self.request(*login, **named).answer() == "accepted"
        return self

    def messages(self):
        """Yields messages until the session ends or the connection closes."""
        while (news := self.next_news()) and news[:1] == b"S":
            yield news[1:]
        assert news in (None, b"Z")
        self.ended = news == b"Z"

    def expect(self, expected):
        assert_same([message for _, message in zip(expected, self.messages())], expected)

    def expect_to_end(self, expected):
        assert_same(list(self.messages()), expected)
        assert self.ended


class Follower:
    """Takes a session from number 1 to its end on a thread, logging in again whenever it is cut off."""

    def __init__(self, port, **credentials):
        self.port = port
        self.credentials = credentials
        self.messages = []
        self.session = ""
        self.logins = 0
        self.task = Background(self._follow)

    def await_count(self, count):
        for _ in attempts(lambda: f"message {count}; the customer has {len(self.messages)}"):
            self.task.check()
            if len(self.messages) >= count:
                return

    def expect_to_end(self, expected):
        self.await_count(len(expected))
        self.task.result()
        assert_same(self.messages, expected)

    def close(self):
        self.task.close()

    def _follow(self, stopping):
        while not stopping.wait(0.01):
            try:
                if self._take_one_connection(Client(self.port)):
                    return
            except ConnectionError:
                continue

    def _take_one_connection(self, client):
        with client.socket:
            wanted = len(self.messages) + 1
            answer = client.request(wanted, self.session, **self.credentials).answer()
            if answer == "closed":
                return False
            assert (answer, client.first_seq) == ("accepted", wanted)
            assert self.session in ("", client.session)
            self.session = client.session
            self.logins += 1
            for message in client.messages():
                self.messages.append(message)
            return client.ended
