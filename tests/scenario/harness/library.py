"""Drives the programs in clients/, which use libdfh."""

from contextlib import suppress

from harness.feeds import assert_same, framed
from harness.processes import BUILD
from harness.site import FEED
from harness.waiting import attempts

CLIENTS = BUILD / "tests" / "scenario" / "clients"


class LibraryError(Exception):
    """A call failed, with this text from dfh_error(), or the program was killed."""


class Publisher:
    """Each call returns dfh_next_seq()."""

    def __init__(self, site, channel=FEED):
        self.child = site.processes.start(CLIENTS / "publisher", site.config, channel)
        self._batch = self.child.output_path.with_suffix(".batch")
        self.first_seq = self.result()

    @classmethod
    def once_possible(cls, site):
        """Opening may fail while the set is recovering."""
        for _ in attempts("a publisher to open"):
            with suppress(LibraryError):
                return cls(site)

    def begin(self, command, messages=()):
        """Starts a call without waiting for its result."""
        self._batch.write_bytes(framed(messages))
        try:
            self.child.process.stdin.write(f"{command} {self._batch}\n".encode())
        except BrokenPipeError as error:
            raise LibraryError("killed") from error

    def result(self):
        outcome, _, text = self.child.read_line().partition(" ")
        if outcome != "ok":
            raise LibraryError(text or "killed")
        return int(text)

    def call(self, command, messages=()):
        self.begin(command, messages)
        return self.result()

    def send(self, messages):
        self.call("publish", messages)
        return self.call("flush")

    def close(self):
        self.child.process.stdin.close()
        assert self.child.wait() == 0


class Consumer:
    """Reads a session to its end. It has opened the channel by the time it is constructed."""

    def __init__(self, site, style="pull", first=1, spin_ns=0, session=None, channel=FEED):
        self.child = site.processes.start(CLIENTS / "consumer", site.config, channel, style, first, spin_ns,
                                          *filter(None, [session]), to_file=True)
        for _ in attempts("the consumer to open"):
            ended = self.child.process.poll() is not None
            if self.child.output.startswith(b"open\n"):
                break
            if ended:
                raise LibraryError(self.child.log)

    def events(self):
        """("message", seq, bytes), ("hole", seq, count), ("state", seq, word), ("end", seq, session)."""
        readers = {"message": bytes.fromhex, "hole": int, "state": str, "end": str}
        lines = [line.split(" ") for line in self.child.finish().decode().splitlines()[1:]]
        return [(kind, int(seq), readers[kind](value)) for kind, seq, value in lines]

    def await_message(self, seq):
        for _ in attempts(f"the consumer to get message {seq}"):
            if b"\nmessage %d " % seq in self.child.output:
                return

    def expect_to_end(self, messages, first=1):
        *events, end = self.events()
        assert_same(events, [("message", seq, message) for seq, message in enumerate(messages, first)])
        assert end[:2] == ("end", first + len(messages))
