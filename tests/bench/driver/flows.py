"""A producer and its consumers, set up around each system and waiting to start."""

import os
from dataclasses import dataclass
from pathlib import Path

from brokers import start_nats, start_redis
from dfh_set import CHANNEL, DfhSet, Keys
from processes import Child, Stage

MESSAGE_SIZE = 40
RING_SIZE = 64 * 1024 * 1024


def ring_messages(stage: Stage, multiple: float = 1) -> int:
    """The messages whose bytes alone fill --rings rings, `multiple` times over."""
    return max(1, round(stage.settings.rings * multiple * RING_SIZE / MESSAGE_SIZE))


def samples_file(stage: Stage, index: int) -> Path:
    return stage.folder / f"latencies-{index}"


@dataclass(frozen=True)
class Load:
    count: int
    consumers: int
    rate: int = 0  # paced messages carry their time, and consumers record latencies

    def producer_options(self) -> Keys:
        return {"count": self.count, "rate": self.rate, "size": MESSAGE_SIZE}

    def consumer_options(self, stage: Stage, index: int) -> Keys:
        samples = str(samples_file(stage, index)) if self.rate else ""
        return {"count": self.count, "index": index, "samples": samples}


@dataclass(frozen=True)
class Flow:
    load: Load
    producer: Child
    consumers: list[Child]
    store: DfhSet | None = None  # the set that must also have it all on disk

    def __post_init__(self) -> None:
        for child in [self.producer, *self.consumers]:
            child.expect("ready")


def _soup_source(stage: Stage, load: Load) -> tuple[Child, int]:
    port = stage.free_port()
    source = stage.program("source", protocol="soup", port=port, **load.producer_options())
    source.expect("listening")
    return source, port


def _sinks(stage: Stage, load: Load, protocol: str, ports: list[int]) -> list[Child]:
    return [stage.program("sink", protocol=protocol, port=port, **load.consumer_options(stage, index))
            for index, port in enumerate(ports)]


def through_dfh(stage: Stage, load: Load, tuning: Keys | None = None) -> Flow:
    """`tuning` goes into the channel's section and each customer's."""
    source, port = _soup_source(stage, load)
    dfh = DfhSet(stage, {"source": f"soup://127.0.0.1:{port}", **(tuning or {})}, load.consumers, tuning)
    return Flow(load, source, _sinks(stage, load, "soup", dfh.ports), dfh)


def through_bare_relay(stage: Stage, load: Load) -> Flow:
    source, upstream = _soup_source(stage, load)
    port = stage.free_port()
    relay = stage.program("bare_relay", port=port, upstream=upstream, consumers=load.consumers)
    relay.expect("listening")
    sinks = _sinks(stage, load, "soup", [port] * load.consumers)
    # Messages that came with the answer to its login would not be passed on.
    relay.expect("ready")
    return Flow(load, source, sinks)


def _through_broker(stage: Stage, load: Load, protocol: str, port: int) -> Flow:
    source = stage.program("source", protocol=protocol, port=port, **load.producer_options())
    return Flow(load, source, _sinks(stage, load, protocol, [port] * load.consumers))


def through_nats(stage: Stage, load: Load) -> Flow:
    return _through_broker(stage, load, "nats", start_nats(stage))


def through_redis(stage: Stage, load: Load) -> Flow:
    return _through_broker(stage, load, "redis-pubsub", start_redis(stage, durable=False))


def _in_shared_memory(stage: Stage, load: Load, program: str, inherit: list[int], options: Keys) -> Flow:
    producer = stage.program(program, inherit, role="producer", **options, **load.producer_options())
    consumers = [stage.program(program, inherit, role="consumer", **options,
                               **load.consumer_options(stage, index))
                 for index in range(load.consumers)]
    return Flow(load, producer, consumers)


def through_libdfh(stage: Stage, load: Load, wait: str) -> Flow:
    dfh = DfhSet(stage, {"source": "app", "persist": "off", **({} if load.rate else {"overflow": "wait"})})
    return _in_shared_memory(stage, load, "libdfh_client", [],
                             {"config": dfh.config, "channel": CHANNEL, "wait": wait})


def through_bare_ring(stage: Stage, load: Load, wait: str) -> Flow:
    memory = os.memfd_create("bare-ring")
    stage.callback(os.close, memory)
    doorbell = os.eventfd(0)  # type: ignore[attr-defined]  # missing from the stubs of mypy 1.0
    stage.callback(os.close, doorbell)
    options: Keys = {"memory": memory, "doorbell": doorbell, "consumers": load.consumers, "wait": wait}
    return _in_shared_memory(stage, load, "bare_ring", [memory, doorbell], options)
