"""Exchange feeds: MoldUDP64 from a socket and from a capture, and the recovery of a gap."""

import os
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from cases_running import simulated_day
from dfh_set import CHANNEL, DfhSet
from flows import MESSAGE_SIZE
from model import Comparison, Sample, Target, Variant, on_new_stage
from processes import BenchError, Child, Stage
from timing import millions_per_second, received_all
from udp_sockets import free_udp_ports, receive_buffer_size, udp_queue

# For each of --rings, by messages a packet. The default makes a trial over ten times the receive buffer.
TRIAL_PACKETS = {3: 100_000, 30: 60_000}
BISECTIONS = 5
MAX_TRIALS = 8
PACKET_OVERHEAD = 1500  # more than the kernel charges a receive buffer beyond a packet's messages
DRAIN_POLL_S = 0.0005
CAPTURE_MESSAGES = 2_100_000  # about a ring, so for each of --rings
GAP = 100_000


@dataclass(frozen=True)
class Receiver:
    pids: list[int]
    has_all: Callable[[], bool]  # waits for the end, so ask only if the kernel dropped nothing


# Takes a port and a count of messages.
ReceiverStart = Callable[[Stage, int, int], Receiver]


def _missing(dfh: DfhSet) -> int:
    """Messages declared as holes, by the receiver or by a store that fell a ring behind."""
    return sum(process["counters"].get(name, 0)
               for process in dfh.status()["processes"] for name in ("missing", "messages_lost"))


def _consumer(stage: Stage, dfh: DfhSet, count: int) -> Child:
    consumer = stage.program("libdfh_client", role="consumer", config=dfh.config, channel=CHANNEL,
                             count=count)
    consumer.expect("ready")
    return consumer


def _dfh_receiver(stage: Stage, port: int, count: int) -> Receiver:
    dfh = DfhSet(stage, {"source": f"mold://127.0.0.1:{port}"})

    def has_all() -> bool:
        dfh.await_stored(count)
        if _missing(dfh) > 0:
            return False
        received_all(_consumer(stage, dfh, count), count)
        return True

    return Receiver(dfh.pids(), has_all)


def _bare_receiver(stage: Stage, port: int, count: int) -> Receiver:
    receiver = stage.program("bare_mold", port=port, count=count)
    receiver.expect("ready")
    return Receiver([receiver.process.pid], lambda: receiver.result()["received"] == count)


@dataclass(frozen=True)
class Trial:
    rate: float  # as sent, in millions of messages a second
    is_loss_free: bool


def _trial_packets(stage: Stage, packing: int) -> int:
    return max(1, round(stage.settings.rings * TRIAL_PACKETS[packing]))


def _trial(start: ReceiverStart, packing: int, rate: float, stage: Stage) -> Trial:
    """A rate of 0 is flat out."""
    count = packing * _trial_packets(stage, packing)
    port, = free_udp_ports(1)
    receiver = start(stage, port, count)
    sender = stage.program("mold_sender", port=port, count=count, packing=packing, rate=round(1e6 * rate))
    sender.expect("ready")
    sender.signal()
    sent = sender.result()
    return Trial(millions_per_second(count, sent["start_ns"], sent["end_ns"]),
                 udp_queue(port).drops == 0 and receiver.has_all())


def mold_rate(start: ReceiverStart, packing: int, stage: Stage) -> Sample:
    """The highest rate sent with no loss, found by halving the range below the sender's own limit."""
    def attempt(rate: float) -> Trial:
        return on_new_stage(partial(_trial, start, packing, rate), stage.settings)

    trials = [attempt(0)]
    flat_out = trials[0]
    low, high = 0.0, flat_out.rate
    while not flat_out.is_loss_free and len(trials) <= (BISECTIONS if low > 0 else MAX_TRIALS):
        middle = (low + high) / 2
        trials.append(attempt(middle))
        low, high = (middle, high) if trials[-1].is_loss_free else (low, middle)
    rates = [trial.rate for trial in trials if trial.is_loss_free]
    if not rates:
        raise BenchError(f"packets were lost at every rate down to {high:.3g} M/s")
    details = {"M packets/s": max(rates) / packing, "M/s from the sender flat out": flat_out.rate,
               "% limited by the sender": 100 * flat_out.is_loss_free}
    return Sample(max(rates), details, is_senders_limit=flat_out.is_loss_free)


def _signal_all(pids: list[int], number: int) -> None:
    for pid in pids:
        os.kill(pid, number)


def mold_drain(start: ReceiverStart, packing: int, stage: Stage) -> Sample:
    """How fast a receiver empties its socket, filled again and again while it is stopped.

    On loopback the sender also does the kernel's half of receiving, so it may never outrun a receiver. This
    figure does not depend on it, but lets the disk catch up between fills.
    """
    fill_packets = receive_buffer_size() // (packing * MESSAGE_SIZE + PACKET_OVERHEAD)
    fills = max(1, _trial_packets(stage, packing) // fill_packets)
    count = fills * fill_packets * packing
    port, = free_udp_ports(1)
    receiver = start(stage, port, count)
    sender = stage.program("mold_sender", port=port, count=count, packing=packing, pipeline=count // fills)
    sender.expect("ready")
    busy_ns = 0
    for _ in range(fills):
        try:
            _signal_all(receiver.pids, signal.SIGSTOP)
            sender.signal()
            sender.result()
        finally:
            busy_ns -= time.monotonic_ns()
            _signal_all(receiver.pids, signal.SIGCONT)
        while udp_queue(port).size > 0:
            time.sleep(min(DRAIN_POLL_S, stage.seconds_left("the socket to be emptied")))
        busy_ns += time.monotonic_ns()
    if udp_queue(port).drops > 0 or not receiver.has_all():
        raise BenchError(f"messages were lost from fills of {fill_packets} packets")
    return Sample(millions_per_second(count, 0, busy_ns), {"ns a packet": busy_ns * packing / count})


def _capture(stage: Stage) -> tuple[Path, int]:
    count = max(100, round(stage.settings.rings * CAPTURE_MESSAGES))
    path = stage.settings.scratch / f"day-{count}.pcap"
    if not path.exists():
        draft = stage.folder / path.name
        with simulated_day(stage, count).open("rb") as day:
            maker = stage.settings.build / "bench" / "capture_maker"
            stage.start(maker, f"--file={draft}", stdin=day).expect("saved")
        draft.rename(path)
    return path, count


def _dfh_reader(stage: Stage, path: Path, count: int) -> int:
    dfh = DfhSet(stage, {"schema": "itch50", "source": f"pcap:{path}"})
    end_ns = stage.program("store_watch", config=dfh.config, channel=CHANNEL, count=count).result()["end_ns"]
    dfh.await_stored(count)
    if _missing(dfh) > 0:
        raise BenchError("the channel has a hole that the capture does not have")
    return end_ns


def _bare_reader(stage: Stage, path: Path, count: int) -> int:
    return received_all(stage.program("bare_capture", file=path), count)["end_ns"]


def capture_read(reader: Callable[[Stage, Path, int], int], stage: Stage) -> Sample:
    """From the page cache. The clock starts before any process does, and `reader` says when it stops."""
    path, count = _capture(stage)
    start_ns = time.monotonic_ns()
    end_ns = reader(stage, path, count)
    return Sample(millions_per_second(count, start_ns, end_ns),
                  {"ms, start-up included": (end_ns - start_ns) / 1e6, "MB": path.stat().st_size / 1e6})


def _gap_server(stage: Stage, port: int, request_port: int) -> Child:
    server = stage.program("gap_server", port=port, upstream=request_port, count=GAP + 2)
    server.expect("ready")
    return server


def _time_gap(server: Child, consumer: Child) -> Sample:
    server.signal()
    end_ns = received_all(consumer, GAP + 2)["end_ns"]
    server.signal()
    served = server.result()
    return Sample((end_ns - served["start_ns"]) / 1e6, {"requests": served["requests"]})


def gap_dfh(stage: Stage) -> Sample:
    port, request_port = free_udp_ports(2)
    dfh = DfhSet(stage, {"source": f"mold://127.0.0.1:{port}", "rerequest": f"127.0.0.1:{request_port}"})
    server = _gap_server(stage, port, request_port)
    dfh.await_stored(1)
    return _time_gap(server, _consumer(stage, dfh, GAP + 2))


def gap_plain(stage: Stage) -> Sample:
    port, request_port = free_udp_ports(2)
    client = stage.program("gap_client", port=port, upstream=request_port, count=GAP + 2)
    client.expect("ready")
    return _time_gap(_gap_server(stage, port, request_port), client)


VARIANTS = [
    *(Variant(case, str(packing), "M/s", {
        "dfh": partial(measure, _dfh_receiver, packing),
        "bare": partial(measure, _bare_receiver, packing),
    }, [Comparison("bare", Target("≥", 0.8))])
      for case, measure in (("mold-rate", mold_rate), ("mold-drain", mold_drain))
      for packing in TRIAL_PACKETS),
    Variant("capture-read", "", "M/s", {
        "dfh": partial(capture_read, _dfh_reader),
        "bare": partial(capture_read, _bare_reader),
    }, [Comparison("bare", Target("≥", 0.5))]),
    Variant("gap-recovery", "", "ms", {"dfh": gap_dfh, "bare": gap_plain}, [Comparison("bare")]),
]
