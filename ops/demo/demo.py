"""Sends a simulated ITCH day through a dfh process set to a SoupBinTCP customer, and checks what arrives."""

import argparse
import json
import os
import secrets
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import soup_customer
from soup_customer import DemoError

TIMEOUT_S = 60
DAY = "day.itch"
USER = "acme"
CONFIG = f"""\
[dfh]
state_dir = state
run_dir   = run

[channel nasdaq]
schema = itch50
source = file:{DAY}
date   = 2019-12-30
"""


class Operator:
    """Shows each dfh command as it runs it in the demo's folder."""

    def __init__(self, build: Path, folder: Path) -> None:
        self.program = build.resolve() / "bin" / "dfh"
        self.folder = folder
        self.environment = {**os.environ, "DFH_CONFIG": str(folder / "dfh.conf")}

    def run(self, words: str, stdin: str = "") -> None:
        print(f"\n$ dfh {words}", flush=True)
        subprocess.run([self.program, *shlex.split(words)], cwd=self.folder, env=self.environment,
                       input=stdin, text=True, check=True)

    def stored_count(self) -> int:
        status = subprocess.check_output([self.program, "status", "--json"], env=self.environment)
        return int(json.loads(status)["channels"][0]["stored_seq"])

    @contextmanager
    def running_set(self) -> Iterator[None]:
        print("\n$ dfh run &", flush=True)
        # In a process group of its own, which its children share.
        with subprocess.Popen([self.program, "run"], cwd=self.folder, env=self.environment, text=True,
                              stdout=subprocess.PIPE, stderr=(self.folder / "log").open("w"),
                              start_new_session=True) as supervisor:
            assert supervisor.stdout is not None
            try:
                if supervisor.stdout.readline() != "ready\n":
                    raise DemoError("dfh run did not become ready")
                print("ready")
                yield
            finally:
                supervisor.terminate()
                with suppress(subprocess.TimeoutExpired):
                    supervisor.wait(TIMEOUT_S)
                if supervisor.returncode != 0:
                    with suppress(ProcessLookupError):
                        os.killpg(supervisor.pid, signal.SIGKILL)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def demonstrate(dfh: Operator, messages: int) -> None:
    port = free_port()
    password = secrets.token_hex(5)
    dfh.run(f"sim --messages {messages} --symbols 500 --seed 1 -o {DAY}")
    day = (dfh.folder / DAY).read_bytes()
    with dfh.running_set():
        dfh.run(f"customer add {USER} --channel nasdaq --protocol soup --listen 127.0.0.1:{port} "
                f"--user {USER} --password-stdin --set symbols=all", stdin=password)
        print(f"\nThe customer logs in to port {port} and asks for the day from message 1.", flush=True)
        with socket.create_connection(("127.0.0.1", port), TIMEOUT_S) as connection:
            delivery = soup_customer.take_day(connection, USER, password, day, messages)
        dfh.run(f"sub nasdaq --from {messages // 2 + 1} --count 3")
        dfh.run("status")
        stored = dfh.stored_count()
    print(f"\nArrived: {delivery.count:,} messages of session {delivery.session}, "
          f"byte for byte as in {DAY}; {stored:,} are on disk.")
    print(f"Speed:   {delivery.size / 1e6:,.1f} MB in {delivery.seconds * 1e3:,.1f} ms from the login: "
          f"{delivery.count / delivery.seconds / 1e6:,.1f} million messages a second.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build folder; default build")
    parser.add_argument("--messages", type=int, default=3_000_000, help="the day's length; default 3000000")
    arguments = parser.parse_args()
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="dfh-demo-") as name:
        folder = Path(name)
        (folder / "dfh.conf").write_text(CONFIG)
        (folder / "log").touch()
        try:
            demonstrate(Operator(arguments.build, folder), arguments.messages)
        except (DemoError, OSError, subprocess.CalledProcessError) as error:
            print(f"{(folder / 'log').read_text(errors='replace')}demo: {error}", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("\ndemo: interrupted")
