"""Recovery, and what a running set costs. These have fixed targets and no peer."""

import ctypes
import os
import re
import signal
import time
from functools import partial
from pathlib import Path

from dfh_set import CHANNEL, DfhSet, dfh_program
from flows import Load, ring_messages, through_dfh
from model import Comparison, Runner, Sample, Target, Variant
from processes import BenchError, Child, Result, Stage
from timing import millions_per_second, received_all

SUPERVISOR = "supervisor"
RECOVERY_RATE = 100_000
RECOVERY_COUNT = 3_000_000
SETTLE_S = 0.5
IDLE_S = 3
DAY_SHARE = 0.6  # of --rings' messages


def simulated_day(stage: Stage, count: int) -> Path:
    path = stage.settings.scratch / f"day-{count}.itch"
    if not path.exists():
        draft = stage.folder / path.name
        stage.output_of(dfh_program(stage), "sim", "--messages", count, "--seed", 1, "-o", draft)
        draft.rename(path)
    return path


def ask_follower(follower: Child) -> Result:
    follower.signal()
    return follower.result()


def _kill_and_await_successor(stage: Stage, dfh: DfhSet, role: str) -> int:
    """Returns when the kill was sent."""
    victim = dfh.supervisor.process.pid if role == SUPERVISOR else dfh.pids(role)[0]
    killed_ns = time.monotonic_ns()
    os.kill(victim, signal.SIGKILL)
    if role == SUPERVISOR:
        dfh.supervisor.process.wait()
        dfh.supervise()
    else:
        stage.wait_until(f"a new {role}", lambda: any(pid != victim for pid in dfh.pids(role)))
    return killed_ns


def recovery(role: str, stage: Stage) -> Sample:
    """The customer's longest silence, from the kill until a message newer than the successor has reached both
    the customer and the disk."""
    day = simulated_day(stage, RECOVERY_COUNT)
    dfh = DfhSet(stage, {"schema": "itch50", "source": f"file:{day}", "rate": RECOVERY_RATE}, customers=1)
    follower = stage.program("follower", port=dfh.ports[0], file=day, count=RECOVERY_COUNT)
    stage.wait_until("the feed to flow",
                     lambda: ask_follower(follower)["received"] >= SETTLE_S * RECOVERY_RATE)

    killed_ns = _kill_and_await_successor(stage, dfh, role)
    replaced_ns = time.monotonic_ns()
    mark = dfh.seq("last_seq")
    stage.wait_until("new messages to be stored", lambda: dfh.seq("stored_seq") > mark)
    stored_ns = time.monotonic_ns()
    reports = [ask_follower(follower)]
    while reports[-1]["received"] <= mark:
        reports.append(ask_follower(follower))
    return Sample(max(report["silence_ns"] for report in reports) / 1e6,
                  {"ms until replaced": (replaced_ns - killed_ns) / 1e6,
                   "ms until storing": (stored_ns - killed_ns) / 1e6})


def _cpu_ns(pid: int) -> int:
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) != 0:
        raise BenchError(f"process {pid} of an idle set has gone")
    return time.clock_gettime_ns(clock.value)


def idle_cpu(stage: Stage) -> Sample:
    """The source and the customers are logged in, and send only heartbeats."""
    dfh = through_dfh(stage, Load(count=1, consumers=8)).store
    assert dfh is not None
    pids = {dfh.supervisor.process.pid, *dfh.pids()}
    time.sleep(SETTLE_S)
    start_ns = time.monotonic_ns()
    before_ns = sum(map(_cpu_ns, pids))
    time.sleep(IDLE_S)
    share = (sum(map(_cpu_ns, pids)) - before_ns) / (time.monotonic_ns() - start_ns)
    if any(customer["connections"] != 1 for customer in dfh.status()["customers"]):
        raise BenchError("an idle customer lost its connection")
    return Sample(100 * share)


def _private_mib(pid: int) -> float:
    return int(re.findall(r"RssAnon:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def stalled_agent_memory(stage: Stage) -> Sample:
    """Read once the whole session has passed a stopped customer, which must then still get all of it."""
    flow = through_dfh(stage, Load(ring_messages(stage), consumers=1))
    assert flow.store is not None
    agent = flow.store.pids("fda")[0]
    customer = flow.consumers[0]
    customer.process.send_signal(signal.SIGSTOP)
    flow.producer.signal()
    flow.producer.result()
    flow.store.await_stored(flow.load.count)
    stalled = _private_mib(agent)
    customer.process.send_signal(signal.SIGCONT)
    received_all(customer, flow.load.count)
    return Sample(stalled, {"MiB after catching up": _private_mib(agent)})


def stored_day(stage: Stage, compact: bool, customers: int = 0) -> tuple[DfhSet, Path, int]:
    count = ring_messages(stage, DAY_SHARE)
    day = simulated_day(stage, count)
    dfh = DfhSet(stage, {"schema": "itch50", "source": f"file:{day}", "compact": "on" if compact else "off"},
                 customers)
    dfh.await_stored(count)
    if compact:
        dfh.await_compacted()
    return dfh, day, count


def disk_use(compact: bool, stage: Stage) -> Sample:
    """All the blocks allocated under state_dir, with the set still running."""
    dfh, day, _ = stored_day(stage, compact)
    used = int(stage.output_of("du", "--summarize", "--block-size=1", dfh.state_dir).split()[0])
    return Sample(used / day.stat().st_size, {"MiB in the file": day.stat().st_size / 2**20})


def jsonl_output(stage: Stage) -> Sample:
    dfh, _, count = stored_day(stage, compact=False)
    start_ns = time.monotonic_ns()
    sub = stage.start(dfh_program(stage), "sub", CHANNEL, "-c", dfh.config, "--from", 1, "--format", "jsonl")
    sink = stage.start(stage.settings.build / "bench" / "jsonl_sink", stdin=sub.output)
    return Sample(millions_per_second(count, start_ns, received_all(sink, count)["end_ns"]))


def _fixed(case: str, name: str, unit: str, runner: Runner, target: Target) -> Variant:
    return Variant(case, name, unit, {"dfh": runner}, [Comparison(None, target)])


VARIANTS = [
    *(_fixed("recovery", role, "ms", partial(recovery, role), Target("≤", 1000))
      for role in ("slr", "sm", "fss", "rax", "fda", SUPERVISOR)),
    _fixed("idle-cpu", "", "% of a core", idle_cpu, Target("<", 1)),
    _fixed("stalled-memory", "", "MiB", stalled_agent_memory, Target("≤", 8)),
    _fixed("disk-use", "", "× the file", partial(disk_use, False), Target("≤", 1.1)),
    _fixed("disk-use", "compacted", "× the file", partial(disk_use, True), Target("≤", 0.5)),
    _fixed("jsonl-output", "", "M/s", jsonl_output, Target("≥", 3)),
]
