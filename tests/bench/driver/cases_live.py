"""Throughput and latency of live delivery, in shared memory and over TCP."""

from flows import (Load, ring_messages, through_bare_relay, through_bare_ring, through_dfh, through_libdfh,
                   through_nats, through_redis)
from model import LATENCY_RUNS, Comparison, Target, Variant
from processes import Stage
from timing import latency, throughput

PACED_RATE = 100_000
PACED_COUNT = 100_000


def _flat_out(stage: Stage, consumers: int, multiple: float) -> Load:
    return Load(ring_messages(stage, multiple), consumers)


def shm_throughput(consumers: int, multiple: float) -> Variant:
    def load(stage: Stage) -> Load:
        return _flat_out(stage, consumers, multiple)

    return Variant("shm-throughput", str(consumers), "M/s", {
        "dfh": lambda stage: throughput(through_libdfh(stage, load(stage), "sleep")),
        "bare-ring": lambda stage: throughput(through_bare_ring(stage, load(stage), "yield")),
    }, [Comparison("bare-ring", Target("≥", 0.8))])


def fan_out(customers: int, times_nats: float, dfh: float, nats: float, relay: float) -> Variant:
    """The last three are each system's messages as multiples of --rings: enough for a steady rate."""
    return Variant("fan-out", str(customers), "M/s", {
        "dfh": lambda stage: throughput(through_dfh(stage, _flat_out(stage, customers, dfh))),
        "nats": lambda stage: throughput(through_nats(stage, _flat_out(stage, customers, nats))),
        "bare-relay": lambda stage: throughput(through_bare_relay(stage, _flat_out(stage, customers, relay))),
    }, [Comparison("nats", Target("≥", times_nats)), Comparison("bare-relay")])


def tcp_latency(customers: int, against_nats: Target) -> Variant:
    load = Load(PACED_COUNT, customers, PACED_RATE)
    return Variant("tcp-latency", str(customers), "µs", {
        "dfh": lambda stage: latency(stage, through_dfh(stage, load)),
        "dfh-polling": lambda stage: latency(stage, through_dfh(stage, load, {"spin": "20us"})),
        "nats": lambda stage: latency(stage, through_nats(stage, load)),
        "redis": lambda stage: latency(stage, through_redis(stage, load)),
        "bare-relay": lambda stage: latency(stage, through_bare_relay(stage, load)),
    }, [Comparison("nats", against_nats), Comparison("redis", Target("<", 1)), Comparison("bare-relay"),
        Comparison("nats", ours="dfh-polling"), Comparison("redis", ours="dfh-polling")], LATENCY_RUNS)


def shm_latency(wait: str) -> Variant:
    load = Load(PACED_COUNT, 1, PACED_RATE)
    return Variant("shm-latency", wait, "µs", {
        "dfh": lambda stage: latency(stage, through_libdfh(stage, load, wait)),
        "bare-ring": lambda stage: latency(stage, through_bare_ring(stage, load, wait)),
    }, [Comparison("bare-ring", Target("≤", 1.3))], LATENCY_RUNS)


VARIANTS = [
    shm_throughput(1, multiple=16),
    shm_throughput(4, multiple=8),
    shm_latency("spin"),
    shm_latency("sleep"),
    fan_out(1, times_nats=5, dfh=2, nats=0.6, relay=6),
    fan_out(8, times_nats=7, dfh=1, nats=0.15, relay=1),
    fan_out(64, times_nats=10, dfh=1, nats=0.025, relay=0.2),
    tcp_latency(1, Target("≤", 0.5)),
    tcp_latency(8, Target("<", 1)),
]
