"""The processes, folder and ports of one run, which all end with it."""

import json
import os
import select
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO

STOP_TIMEOUT_S = 10
POLL_INTERVAL_S = 0.002
LOG_TAIL_LINES = 10

Argument = str | int | Path
Result = dict[str, int]


class BenchError(Exception):
    """A run that gave no figure."""


@dataclass(frozen=True)
class Settings:
    build: Path
    scratch: Path  # outlives the runs
    rings: float
    timeout_s: float


class Child:
    """A process that is told and read a line at a time."""

    def __init__(self, stage: "Stage", command: Sequence[Argument], inherit: Sequence[int],
                 stdin: IO[bytes] | None) -> None:
        self.name = Path(str(command[0])).name
        self.stage = stage
        self.log = stage.folder / f"{len(stage.children)}-{self.name}.log"
        self.unread = b""
        with self.log.open("wb") as log:
            # In a session of its own, Ctrl-C reaches only the driver, which stops things in order.
            self.process = subprocess.Popen([str(word) for word in command], stdin=stdin or subprocess.PIPE,
                                            stdout=subprocess.PIPE, stderr=log, bufsize=0, pass_fds=inherit,
                                            cwd=stage.folder, start_new_session=True)
        assert self.process.stdout is not None
        self.output = self.process.stdout

    def read_line(self) -> str:
        readable = select.poll()
        readable.register(self.output, select.POLLIN)
        while b"\n" not in self.unread:
            if not readable.poll(1000 * self.stage.seconds_left(f"a line from {self.name}")):
                continue
            chunk = os.read(self.output.fileno(), 4096)
            if not chunk:
                raise BenchError(f"{self.name} ended with status {self.process.wait(STOP_TIMEOUT_S)}")
            self.unread += chunk
        line, _, self.unread = self.unread.partition(b"\n")
        return line.decode(errors="replace")

    def expect(self, word: str) -> None:
        if (line := self.read_line()) != word:
            raise BenchError(f"{self.name} printed {line!r} in place of {word!r}")

    def result(self) -> Result:
        result: Result = json.loads(self.read_line())
        return result

    def signal(self) -> None:
        assert self.process.stdin is not None
        self.process.stdin.write(b"\n")

    def stop(self) -> None:
        self.process.terminate()
        self.process.send_signal(signal.SIGCONT)
        try:
            self.process.wait(STOP_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self.output.close()
        if self.process.stdin is not None:
            self.process.stdin.close()


class Stage(ExitStack):
    """Closing it stops and removes everything. No wait on it outlasts the run's deadline."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.deadline = time.monotonic() + settings.timeout_s
        self.children: list[Child] = []
        self.folder = self.temporary_folder(settings.scratch)

    def temporary_folder(self, parent: Path) -> Path:
        return Path(self.enter_context(tempfile.TemporaryDirectory(prefix="dfh-bench-", dir=parent)))

    def free_port(self) -> int:
        """It stays bound, so that only a listener which asks for it, with SO_REUSEADDR, can get it."""
        holder = self.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return int(holder.getsockname()[1])

    def start(self, *command: Argument, inherit: Sequence[int] = (), stdin: IO[bytes] | None = None) -> Child:
        child = Child(self, command, inherit, stdin)
        self.children.append(child)
        self.callback(child.stop)
        return child

    def program(self, name: str, inherit: Sequence[int] = (), /, **options: Argument) -> Child:
        """Starts one of the benchmark's own programs."""
        words = [f"--{option}={value}" for option, value in options.items()]
        return self.start(self.settings.build / "bench" / name, *words, inherit=inherit)

    def output_of(self, *command: Argument) -> str:
        words = [str(word) for word in command]
        done = subprocess.run(words, capture_output=True, text=True, timeout=self.seconds_left(words[0]))
        if done.returncode != 0:
            raise BenchError(f"{' '.join(words)} ended with status {done.returncode}: {done.stderr.strip()}")
        return done.stdout

    def seconds_left(self, awaited: str) -> float:
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise BenchError(f"still waiting for {awaited} after {self.settings.timeout_s:g} s")
        return left

    def wait_until(self, awaited: str, condition: Callable[[], bool]) -> None:
        while not condition():
            time.sleep(min(POLL_INTERVAL_S, self.seconds_left(awaited)))

    def logs(self) -> str:
        """The end of what each process wrote on standard error."""
        return "".join(f"\n  {child.log.stem}: {line}" for child in self.children
                       for line in child.log.read_text(errors="replace").splitlines()[-LOG_TAIL_LINES:])
