"""Acknowledged writing to disk, and reading back over TCP."""

import time
from functools import partial

from brokers import start_redis
from cases_running import ask_follower, stored_day
from dfh_set import CHANNEL, DfhSet
from flows import MESSAGE_SIZE, ring_messages, samples_file
from model import LATENCY_RUNS, Comparison, Sample, Target, Variant
from processes import BenchError, Child, Stage
from timing import millions_per_second, percentile, received_all, saved_latencies

PIPELINE = 10_000
REDIS_INGEST_SHARE = 0.125  # of dfh's messages
REDIS_REPLAY_SHARE = 0.3
SEEKS = 20


def _ingest(producer: Child, count: int) -> Sample:
    producer.expect("ready")
    producer.signal()
    result = producer.result()
    return Sample(millions_per_second(count, result["start_ns"], result["end_ns"]))


def _fill_dfh(stage: Stage, customers: int, pipeline: int | None = None) -> tuple[DfhSet, Sample]:
    count = ring_messages(stage)
    dfh = DfhSet(stage, {"source": "app"}, customers)
    sample = _ingest(stage.program("libdfh_client", role="producer", config=dfh.config, channel=CHANNEL,
                                   count=count, size=MESSAGE_SIZE, pipeline=pipeline or count), count)
    dfh.await_stored(count)
    return dfh, sample


def _fill_redis(stage: Stage, count: int) -> tuple[int, Sample]:
    port = start_redis(stage, durable=True)
    source = stage.program("source", protocol="redis-stream", port=port, count=count, pipeline=PIPELINE)
    return port, _ingest(source, count)


def _replay(stage: Stage, protocol: str, port: int, count: int) -> Sample:
    sink = stage.program("sink", protocol=protocol, port=port, count=count)
    sink.expect("ready")
    result = received_all(sink, count)
    return Sample(millions_per_second(count, result["start_ns"], result["end_ns"]))


def replay_dfh(stage: Stage) -> Sample:
    dfh, _ = _fill_dfh(stage, customers=1)
    dfh.evict_store()
    return _replay(stage, "soup", dfh.ports[0], ring_messages(stage))


def replay_day(compact: bool, stage: Stage) -> Sample:
    """A simulated day, since the numbered messages compress to nearly nothing. The customer compares each
    message with the file, and the time includes its start."""
    dfh, day, count = stored_day(stage, compact, customers=1)
    dfh.evict_store()
    start_ns = time.monotonic_ns()
    follower = stage.program("follower", port=dfh.ports[0], file=day, count=count)
    stage.wait_until("the day to arrive", lambda: ask_follower(follower)["received"] == count)
    return Sample(millions_per_second(count, start_ns, time.monotonic_ns()))


def replay_redis(stage: Stage) -> Sample:
    count = ring_messages(stage, REDIS_REPLAY_SHARE)
    port, _ = _fill_redis(stage, count)
    return _replay(stage, "redis-stream", port, count)


def first_message(compact: bool, stage: Stage) -> Sample:
    dfh, _ = _fill_dfh(stage, customers=1)
    count = ring_messages(stage)
    if compact:
        dfh.await_compacted()
        count = int(dfh.segments()[-1].stem.split("-")[1]) - 1  # the last is open, and so plain
        if count < 1:
            raise BenchError("no segment has closed; raise --rings")
    dfh.evict_store()
    path = samples_file(stage, 0)
    seeker = stage.program("seeker", port=dfh.ports[0], count=count, logins=SEEKS, samples=path)
    received_all(seeker, SEEKS)
    waits = sorted(saved_latencies(seeker, path))
    return Sample(percentile(waits, 0.5) / 1e6, {f"ms for the slowest of {SEEKS}": waits[-1] / 1e6})


VARIANTS = [
    Variant("durable-ingest", "", "M/s", {
        "dfh": lambda stage: _fill_dfh(stage, customers=0)[1],
        "dfh-pipelined": lambda stage: _fill_dfh(stage, customers=0, pipeline=PIPELINE)[1],
        "redis": lambda stage: _fill_redis(stage, ring_messages(stage, REDIS_INGEST_SHARE))[1],
    }, [Comparison("redis", Target("≥", 35)), Comparison("redis", ours="dfh-pipelined")]),
    Variant("replay", "", "M/s", {"dfh": replay_dfh, "redis": replay_redis},
            [Comparison("redis", Target("≥", 10))]),
    Variant("replay", "day", "M/s", {"dfh": partial(replay_day, False),
                                     "dfh-compacted": partial(replay_day, True), "redis": replay_redis},
            [Comparison("redis", Target("≥", 10)), Comparison("redis", Target("≥", 10), "dfh-compacted")]),
    *(Variant("replay-start", name, "ms", {"dfh": partial(first_message, compact)},
              [Comparison(None, Target("≤", 10))], LATENCY_RUNS)
      for name, compact in (("", False), ("compacted", True))),
]
