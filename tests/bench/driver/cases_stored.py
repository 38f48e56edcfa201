"""Acknowledged writing to disk, and reading back over TCP."""

from brokers import start_redis
from dfh_set import CHANNEL, DfhSet
from flows import MESSAGE_SIZE, ring_messages, samples_file
from model import LATENCY_RUNS, Comparison, Sample, Target, Variant
from processes import Child, Stage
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


def _cold_store_port(stage: Stage) -> int:
    dfh, _ = _fill_dfh(stage, customers=1)
    dfh.evict_store()
    return dfh.ports[0]


def replay_dfh(stage: Stage) -> Sample:
    return _replay(stage, "soup", _cold_store_port(stage), ring_messages(stage))


def replay_redis(stage: Stage) -> Sample:
    count = ring_messages(stage, REDIS_REPLAY_SHARE)
    port, _ = _fill_redis(stage, count)
    return _replay(stage, "redis-stream", port, count)


def first_message(stage: Stage) -> Sample:
    path = samples_file(stage, 0)
    seeker = stage.program("seeker", port=_cold_store_port(stage), count=ring_messages(stage), logins=SEEKS,
                           samples=path)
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
    Variant("replay-start", "", "ms", {"dfh": first_message},
            [Comparison(None, Target("≤", 10))], LATENCY_RUNS),
]
