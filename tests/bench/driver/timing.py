"""Runs a flow and turns what its programs report into a figure."""

import math
import time
from array import array
from collections.abc import Sequence
from pathlib import Path

from flows import Flow, samples_file
from model import Sample
from processes import BenchError, Child, Result, Stage

WARM_UP_SHARE = 0.1
PACE_TOLERANCE = 0.01


def millions_per_second(count: int, start_ns: int, end_ns: int) -> float:
    return 1000 * count / (end_ns - start_ns)


def received_all(consumer: Child, count: int) -> Result:
    result = consumer.result()
    if result["received"] != count:
        raise BenchError(f"{consumer.name} received {result['received']} messages, not {count}")
    return result


def saved_latencies(consumer: Child, path: Path) -> Sequence[int]:
    consumer.signal()
    consumer.expect("saved")
    return array("q", path.read_bytes())


def percentile(ordered: Sequence[int], share: float) -> int:
    return ordered[math.ceil(share * len(ordered)) - 1]


def throughput(flow: Flow) -> Sample:
    """Millions of messages a second, summed over consumers, until all is delivered and stored."""
    flow.producer.signal()
    start_ns = flow.producer.result()["start_ns"]
    end_ns = max(received_all(consumer, flow.load.count)["end_ns"] for consumer in flow.consumers)
    details = {}
    if flow.store is not None:
        flow.store.await_stored(flow.load.count)
        delivered_ns, end_ns = end_ns, time.monotonic_ns()
        details["ms from delivered to seen stored"] = (end_ns - delivered_ns) / 1e6
    details["seconds"] = (end_ns - start_ns) / 1e9
    return Sample(millions_per_second(flow.load.count * flow.load.consumers, start_ns, end_ns), details)


def latency(stage: Stage, flow: Flow) -> Sample:
    """The median in microseconds, over every consumer's messages after the warm-up."""
    load = flow.load
    flow.producer.signal()
    sent = flow.producer.result()
    for consumer in flow.consumers:
        received_all(consumer, load.count)
    latencies: list[int] = []
    for index, consumer in enumerate(flow.consumers):
        latencies += saved_latencies(consumer, samples_file(stage, index))[int(WARM_UP_SHARE * load.count):]
    latencies.sort()
    rate = 1e6 * millions_per_second(load.count, sent["start_ns"], sent["end_ns"])
    details = {"p99 µs": percentile(latencies, 0.99) / 1000, "p99.9 µs": percentile(latencies, 0.999) / 1000,
               "messages/s sent": rate, "% sent late": 100 * sent["late"] / load.count}
    return Sample(percentile(latencies, 0.5) / 1000, details, rate >= (1 - PACE_TOLERANCE) * load.rate)
