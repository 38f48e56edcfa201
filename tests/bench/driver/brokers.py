"""The peers' servers, each set up to do its best. Every function returns the server's port."""

import socket

from processes import Stage


def _await_listener(stage: Stage, name: str, port: int) -> int:
    def accepts() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    stage.wait_until(f"{name} to listen", accepts)
    return port


def start_nats(stage: Stage) -> int:
    """With room and patience enough never to drop a consumer as slow."""
    port = stage.free_port()
    config = stage.folder / "nats.conf"
    config.write_text(f'listen: "127.0.0.1:{port}"\nmax_pending: 1GB\nwrite_deadline: "60s"\n')
    stage.start("nats-server", "-c", config)
    return _await_listener(stage, "nats-server", port)


def start_redis(stage: Stage, durable: bool) -> int:
    """A durable one syncs before it answers, and spends no time on snapshots or on rewriting its log."""
    port = stage.free_port()
    stage.start("redis-server", "--bind", "127.0.0.1", "--port", port, "--dir", stage.folder,
                "--loglevel", "warning", "--logfile", "/dev/stderr", "--save", "",
                "--appendonly", "yes" if durable else "no", "--appendfsync", "always",
                "--auto-aof-rewrite-percentage", 0, "--latency-tracking", "no",
                "--client-output-buffer-limit", "pubsub 0 0 0")
    return _await_listener(stage, "redis-server", port)
