"""One installation of dfh in a temporary folder, driven through its commands."""

import json
import shutil
import signal
import socket
from contextlib import ExitStack, closing

from harness.feeds import Day, unframed
from harness.processes import BUILD, Processes, is_alive
from harness.soup_client import Client, Follower
from harness.waiting import attempts, wait_until

DFH = BUILD / "bin" / "dfh"
FEED = "feed"
# For time-outs that a test is not about: its peers send no heartbeats while it is busy elsewhere.
NEVER = "1h"


class Site:
    """Unless a call names others, the channel is `feed` and the customer is `acme`."""

    def __init__(self, folder):
        self.folder = folder
        self.config = folder / "dfh.conf"
        self.state_dir = folder / "state"
        self.run_dir = folder / "run"
        self.sections = {}
        self.ports = {}
        self.supervisor = None
        self.processes = Processes(folder / "logs")
        self._opened = ExitStack()
        # By default an alarm would rise wherever the tests run on a disk that is nearly full.
        self.section("dfh", state_dir="state", run_dir="run", disk_low="1M")

    # ---- Configuration

    def section(self, title, **keys):
        """Adds or changes keys. None removes one."""
        merged = {**self.sections.get(title, {}), **keys}
        self.sections[title] = {key: value for key, value in merged.items() if value is not None}
        self._save()

    def remove_section(self, title):
        del self.sections[title]
        self._save()

    def _save(self):
        self.config.write_text("".join(
            f"[{title}]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items())
            for title, keys in self.sections.items()))

    def channel(self, name=FEED, **keys):
        self.sections.setdefault(f"channel {name}", {"schema": "bytes", "ring_size": "256K"})
        self.section(f"channel {name}", **keys)

    def customer(self, name, **keys):
        self.sections.setdefault(f"customer {name}", {
            "channel": FEED, "protocol": "soup", "listen": self.address(name), "auth": "none",
            "symbols": "all", "timeout": NEVER, "login_timeout": NEVER})
        self.section(f"customer {name}", **keys)

    def add_customer(self, name, password, expect=0, listen=None):
        return self.run("customer", "add", name, "--channel", FEED, "--protocol", "soup", "--listen",
                        listen or self.address(name), "--user", name, "--password-stdin", "--set",
                        "symbols=all", stdin=f"{password}\n".encode(), expect=expect)

    def address(self, name):
        """The port stays bound, so that only a listener which asks for it, with SO_REUSEADDR, can get it."""
        if name not in self.ports:
            holder = self._opened.enter_context(socket.socket())
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            holder.bind(("127.0.0.1", 0))
            self.ports[name] = holder.getsockname()[1]
        return f"127.0.0.1:{self.ports[name]}"

    # ---- Commands

    def spawn(self, *words, **options):
        """A umask of 0 leaves it to dfh to close its files to others."""
        return self.processes.start(DFH, *words, "-c", self.config, cwd="/", umask=0, **options)

    def run(self, *words, stdin=b"", expect=0):
        """Returns the ended command, with its `output` and `log`."""
        __tracebackhide__ = True
        child = self.spawn(*words, to_file=True)
        if stdin:
            child.process.stdin.write(stdin)
        child.process.stdin.close()
        child.finish(expect)
        self.processes.forget(child)
        return child

    def simulate(self, count, name="20191230.itch", seed=1):
        self.run("sim", "--messages", count, "--symbols", 50, "--seed", seed, "-o", self.folder / name)
        return Day.read(self.folder / name)

    def sub(self, *options, channel=FEED, expect=0):
        return unframed(self.run("sub", channel, "--format", "raw", *options, expect=expect).output)

    def sub_json(self, *options, channel=FEED, expect=0):
        output = self.run("sub", channel, "--format", "jsonl", *options, expect=expect).output
        return [json.loads(line) for line in output.splitlines()]

    # ---- The process set

    def start(self):
        self.supervisor = self.spawn("run")
        assert self.supervisor.read_line() == "ready", self.supervisor.log

    def stop(self):
        pids = self.pids().values()
        self.supervisor.process.terminate()
        assert self.supervisor.wait() == 0
        assert not [pid for pid in pids if is_alive(pid)]

    def restart(self):
        self.stop()
        self.start()

    def lose_shared_memory(self):
        """As a reboot does."""
        shutil.rmtree(self.run_dir)

    def status(self):
        return json.loads(self.run("status", "--json").output)

    def pids(self):
        """The long-lived processes that are running, as {"sm": pid, "fda acme": pid, ...}."""
        return {f"{process['role']} {process['name']}" if process["role"] in ("slr", "fda")
                else process["role"]: process["pid"]
                for process in self.status()["processes"]
                if process["state"] == "running" and process["role"] != "ra" and is_alive(process["pid"])}

    def pid(self, title):
        return wait_until(f"{title} to run", lambda: self.pids().get(title))

    def signal(self, title, number):
        pid = self.pid(title)
        assert self.processes.signal(pid, number)
        return pid

    def kill(self, title):
        pid = self.signal(title, signal.SIGKILL)
        wait_until(f"{title} to end", lambda: not is_alive(pid))

    def entry(self, table, name):
        (entry,) = [entry for entry in self.status()[table] if entry["name"] == name]
        return entry

    def await_entry(self, table, name, **wanted):
        entry = None
        for _ in attempts(lambda: f"{wanted}; the status has {entry}"):
            entry = self.entry(table, name)
            if wanted.items() <= entry.items():
                return entry

    def await_channel(self, name=FEED, **wanted):
        return self.await_entry("channels", name, **wanted)

    def await_stored(self, count):
        return self.await_channel(last_seq=count, stored_seq=count)

    def await_alarm(self, text):
        return wait_until(f"an alarm with {text!r}",
                          lambda: [alarm for alarm in self.status()["alarms"] if text in alarm["text"]])[0]

    def counters(self, role, name):
        (process,) = [process for process in self.status()["processes"]
                      if (process["role"], process["name"]) == (role, name)]
        return process["counters"]

    def await_counters(self, role, name, **wanted):
        counters = None
        for _ in attempts(lambda: f"{wanted}; the status has {counters}"):
            counters = self.counters(role, name)
            if wanted.items() <= counters.items():
                return counters

    def await_log(self, text):
        wait_until(f"{text!r} in the log", lambda: text in self.supervisor.log)

    def segments(self):
        return sorted((self.state_dir / "store" / FEED).glob("*.seg"))

    # ---- Customers

    def closing(self, thing):
        return self._opened.enter_context(closing(thing))

    def connect(self, name="acme", **options):
        return self.closing(Client(self.ports[name], **options))

    def login(self, seq=1, session="", name="acme", **credentials):
        return self.connect(name).login(seq, session, **credentials)

    def follow(self, name="acme", **credentials):
        return self.closing(Follower(self.ports[name], **credentials))

    def close(self):
        """Ends everything and returns what went wrong. The clean stop lets the leak checker run."""
        faults = []
        try:
            self._opened.close()
            if self.supervisor and self.supervisor.process.poll() is None:
                for pid in self.processes.living():
                    self.processes.signal(pid, signal.SIGCONT)
                self.supervisor.process.terminate()
                assert self.supervisor.wait() == 0
        except Exception as error:
            faults.append(f"dfh run did not stop cleanly: {error}")
        finally:
            self.processes.kill_all()
        self.processes.print_logs()
        return faults + self.processes.crashes()
