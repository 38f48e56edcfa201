"""The processes that one test starts, and what they leave behind."""

import itertools
import os
import re
import select
import signal
import subprocess
from contextlib import nullcontext, suppress
from pathlib import Path

from harness.feeds import CHECKOUT
from harness.waiting import DEADLINE_S, wait_until

BUILD = Path(os.environ.get("DFH_BUILD", CHECKOUT / "build")).resolve()
LOG_TAIL_LINES = 40
# Linked beside ASan, gcc's UBSan ignores log_path. Its abort, which ASan then reports, does not.
SANITIZER_OPTIONS = {"ASAN_OPTIONS": "handle_abort=1", "UBSAN_OPTIONS": "halt_on_error=1:abort_on_error=1"}
CRASH = re.compile(r"ERROR: \w+Sanitizer|runtime error: |Assertion .* failed|Segmentation fault|Aborted")


def process_group(pid):
    """None for a process that has ended, even if nobody has reaped it."""
    try:
        state, _, group = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[:3]
    except (FileNotFoundError, ProcessLookupError):
        return None
    # The first thread of a killed process is a zombie while the others still hold its files.
    with suppress(FileNotFoundError, ProcessLookupError):
        if state not in "ZX" or len(os.listdir(f"/proc/{pid}/task")) > 1:
            return int(group)
    return None


def is_alive(pid):
    return process_group(pid) is not None


def private_memory(pid):
    return 1024 * int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


class Child:
    """A command in a process group of its own. Its standard output is a pipe, or with `to_file` a file."""

    def __init__(self, command, stem, to_file, **options):
        self.name = " ".join([Path(command[0]).name, *map(str, command[1:])])
        self.log_path = stem.with_suffix(".log")
        self.output_path = stem.with_suffix(".out")
        with self.log_path.open("ab") as log, self.output_path.open("wb") as output:
            self.process = subprocess.Popen([str(word) for word in command], stdin=subprocess.PIPE,
                                            stdout=output if to_file else subprocess.PIPE, stderr=log,
                                            bufsize=0, start_new_session=True, **options)
        self.pid = self.process.pid

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    @property
    def output(self):
        return self.output_path.read_bytes()

    def has_output(self, timeout_s=0):
        return bool(select.select([self.process.stdout], [], [], timeout_s)[0])

    def read_line(self):
        """Returns "" once the process has closed its output."""
        assert self.has_output(DEADLINE_S), f"`{self.name}` printed nothing"
        return self.process.stdout.readline().decode().rstrip("\n")

    def wait(self):
        return self.process.wait(DEADLINE_S)

    def finish(self, expect=0):
        """Returns the output of a child that was started with `to_file`."""
        __tracebackhide__ = True
        status = self.wait()
        assert status == expect, f"`{self.name}` ended with {status}, not {expect}:\n{self.log}"
        return self.output

    def kill(self):
        self.process.kill()
        self.wait()

    def close_pipes(self):
        for pipe in filter(None, (self.process.stdin, self.process.stdout)):
            pipe.close()


class Processes:
    def __init__(self, log_folder):
        self.log_folder = log_folder
        self.children = []
        self.surroundings = nullcontext  # what each is started inside
        self.environment = {name: value for name, value in os.environ.items() if name != "DFH_CONFIG"}
        for name, options in SANITIZER_OPTIONS.items():
            self.environment[name] = f"{options}:log_path='{log_folder}/sanitizer'"
        self._groups = set()
        self._numbers = itertools.count()
        log_folder.mkdir(parents=True)

    def start(self, *command, to_file=False, environment=None, **options):
        stem = self.log_folder / str(next(self._numbers))
        with self.surroundings():
            child = Child(command, stem, to_file, env={**self.environment, **(environment or {})}, **options)
        self.children.append(child)
        self._groups.add(child.pid)
        return child

    def forget(self, child):
        """For a command that has ended. Once its group is empty, the number may go to a stranger."""
        child.close_pipes()
        try:
            os.killpg(child.pid, 0)
        except (ProcessLookupError, PermissionError):
            self._groups.discard(child.pid)

    def living(self):
        """Those started here, and their descendants."""
        pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
        return [pid for pid in pids if process_group(pid) in self._groups]

    def signal(self, pid, number):
        """Returns whether the process was still there. It never signals one that was not started here."""
        with suppress(ProcessLookupError):
            if process_group(pid) in self._groups:
                os.kill(pid, number)
                return True
        return False

    def kill_all(self):
        def none_left():
            return not [self.signal(pid, signal.SIGKILL) for pid in self.living()]

        wait_until("the killed processes to end", none_left)
        for child in self.children:
            child.wait()
            child.close_pipes()
        self._groups.clear()

    def crashes(self):
        """Sanitizer reports and failed assertions, which a restart would otherwise hide."""
        files = [*self.log_folder.glob("sanitizer.*"), *self.log_folder.glob("*.log")]
        texts = [path.read_text(errors="replace") for path in files]
        return [text[max(0, found.start() - 200):][:6000] for text in texts if (found := CRASH.search(text))]

    def print_logs(self):
        for child in self.children:
            if lines := child.log.splitlines()[-LOG_TAIL_LINES:]:
                print(f"--- {child.name}", *lines, sep="\n")
