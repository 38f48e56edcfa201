"""`dfh sim` as an exchange. docs/simulator.md describes its options."""

import re
import signal
import socket

from harness.site import DFH
from harness.waiting import wait_until

LOOPBACK = "127.0.0.1"
FIGURE = re.compile(r"(\d+) ([a-z ]*[a-z])(?:,| in \d|$)")


def free_udp_ports(count):
    holders = [socket.socket(type=socket.SOCK_DGRAM) for _ in range(count)]
    for holder in holders:
        holder.bind((LOOPBACK, 0))
    ports = [holder.getsockname()[1] for holder in holders]
    for holder in holders:
        holder.close()
    return ports


def option_words(options):
    """per_packet=3 gives --per-packet 3. True is a flag, a list repeats its option, and None omits it."""
    words = []
    for name, values in options.items():
        for value in values if isinstance(values, list) else [values]:
            if value is not None:
                words += ["--" + name.replace("_", "-")] + ([] if value is True else [value])
    return words


class Exchange:
    """Has its addresses before it starts, so that a receiver can be set up first:

        exchange = Exchange(site)
        site.channel(source=f"mold://{exchange.mold}", source_b=f"mold://{exchange.mold_b}",
                     rerequest=exchange.requests)
        site.start()
        exchange.start(input=day.path, loss="20%", drop="last")

    Each of `mold`, `mold_b`, `requests` and `soup` is True for a free loopback port, an ADDR:PORT, or None.
    `prefix` goes before the command, such as ("ip", "netns", "exec", NAME). Unless told otherwise it lingers
    until the test ends."""

    def __init__(self, site, mold=True, mold_b=True, requests=True, soup=None, prefix=()):
        self.site = site
        self.prefix = prefix
        self.mold, self.mold_b, self.requests = (
            f"{LOOPBACK}:{port}" if wanted is True else wanted
            for wanted, port in zip((mold, mold and mold_b, mold and requests), free_udp_ports(3)))
        self.soup = site.address("exchange") if soup is True else soup
        self.child = None
        site.closing(self)

    def spawn(self, **options):
        addresses = {name: getattr(self, name) for name in ("mold", "mold_b", "requests", "soup")}
        words = option_words({**addresses, "linger": "forever", **options})
        self.child = self.site.processes.start(*self.prefix, DFH, "sim", *words,
                                               environment={"TMPDIR": str(self.site.folder)})
        return self.child

    def start(self, **options):
        """May be called again after stop(), for a further session on the same addresses."""
        assert self.spawn(**options).read_line() == "ready", self.child.log
        return self

    def proceed(self):
        """Ends the wait that it is in, such as delay="forever"."""
        self.child.process.send_signal(signal.SIGUSR1)

    def await_end(self):
        wait_until("the exchange's session to end", lambda: " has ended" in self.child.log)

    def stop(self):
        """Returns its report, such as {"line A": {"sent": 80, "lost": 20, ...}, "requests": {...}}."""
        self.child.process.terminate()
        assert self.child.wait() == 0, self.child.log
        return self.report()

    def report(self):
        lines = re.findall(r"^(session|line .|requests|soup)[^:\n]*: (.*)", self.child.log, re.MULTILINE)
        return {title: {name: int(count) for count, name in FIGURE.findall(text)} for title, text in lines}

    def close(self):
        if self.child and self.child.process.poll() is None:
            self.stop()
