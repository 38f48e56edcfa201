"""A dfh process set with one channel and its Soup customers, on default settings but for those given."""

import json
import os
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from processes import Argument, BenchError, Child, Stage

CHANNEL = "feed"
TMPFS = Path("/dev/shm")
COMPACTION_POLL_S = 0.1  # it runs at idle priority, so eager polling would starve it

Keys = dict[str, Argument]


def _section(title: str, keys: Keys) -> str:
    return f"[{title}]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items())


def dfh_program(stage: Stage) -> Path:
    return stage.settings.build / "bin" / "dfh"


class DfhSet:
    def __init__(self, stage: Stage, channel: Keys, customers: int = 0, customer: Keys | None = None) -> None:
        self.stage = stage
        self.config = stage.folder / "dfh.conf"
        self.state_dir = stage.folder / "state"
        self.ports = [stage.free_port() for _ in range(customers)]
        self.pidfds: dict[int, int] = {}
        # On tmpfs as by default, but where the stage removes it.
        run_dir = stage.temporary_folder(TMPFS) / "run"
        sections = [_section("dfh", {"state_dir": self.state_dir.name, "run_dir": run_dir}),
                    _section(f"channel {CHANNEL}", {"schema": "bytes", **channel})]
        for index, port in enumerate(self.ports):
            sections.append(_section(f"customer c{index}", {
                "channel": CHANNEL, "protocol": "soup", "listen": f"127.0.0.1:{port}", "auth": "none",
                "symbols": "all", **(customer or {})}))
        self.config.write_text("\n".join(sections))
        stage.callback(self._kill_survivors)
        self.supervisor = self.supervise()

    def supervise(self) -> Child:
        self.supervisor = self.stage.start(dfh_program(self.stage), "run", "-c", self.config)
        self.supervisor.expect("ready")
        self.pids()
        return self.supervisor

    def status(self) -> Any:
        text = self.stage.output_of(dfh_program(self.stage), "status", "--json", "-c", self.config)
        return json.loads(text)

    def seq(self, which: Literal["last_seq", "stored_seq"]) -> int:
        return int(self.channel()[which])

    def channel(self) -> Any:
        return self.status()["channels"][0]

    def pids(self, role: str | None = None) -> list[int]:
        """The running processes. Each is remembered, since they outlive a supervisor that dies."""
        running = [process for process in self.status()["processes"] if process["state"] == "running"]
        for pid in {process["pid"] for process in running} - self.pidfds.keys():
            with suppress(ProcessLookupError):
                self.pidfds[pid] = os.pidfd_open(pid)
        return [process["pid"] for process in running if role in (None, process["role"])]

    def await_stored(self, count: int) -> None:
        """Returns once the session is on disk, which must hold exactly `count` messages."""
        def stored() -> bool:
            channel = self.channel()
            if channel["last_seq"] > count:
                raise BenchError(f"the channel holds {channel['last_seq']} messages, not {count}")
            return bool(channel["stored_seq"] == count)

        self.stage.wait_until(f"message {count} to be stored", stored)

    def await_compacted(self) -> None:
        """Returns once every segment of the one session is compacted, but for an open one."""
        def compacted() -> bool:
            time.sleep(COMPACTION_POLL_S)
            text = self.stage.output_of(dfh_program(self.stage), "channel", "sessions", CHANNEL, "--json",
                                        "-c", self.config)
            (session,) = json.loads(text)["sessions"]
            return bool(session["compacted_segments"] + (session["state"] == "open") == session["segments"])

        self.stage.wait_until("the segments to be compacted", compacted)

    def segments(self) -> list[Path]:
        return sorted((self.state_dir / "store" / CHANNEL).glob("*.seg"))

    def evict_store(self) -> None:
        """Drops the segments from the page cache."""
        segments = self.segments()
        if not segments:
            raise BenchError(f"there is no segment under {self.state_dir / 'store'}")
        for path in segments:
            with path.open("rb") as segment:
                os.fsync(segment)
                os.posix_fadvise(segment.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def _kill_survivors(self) -> None:
        for pidfd in self.pidfds.values():
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(pidfd, signal.SIGKILL)
            os.close(pidfd)
