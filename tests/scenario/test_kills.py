"""kill -9 at any instant loses and doubles nothing. The rings wrap every tenth of a second."""

import os
import random
import signal
import time
from contextlib import suppress
from pathlib import Path

import pytest

from harness.feeds import Day, assert_same, numbered
from harness.library import LibraryError, Publisher
from harness.waiting import Background, attempts

SEEDS = [int(seed) for seed in os.environ.get("DFH_TEST_SEEDS", "1 2").split()]
MESSAGES = numbered(200_000)
RATE = 50_000
ROLES = ["supervisor", "sm", "fss", "rax", "fda acme"]


def kill_at_random(site, seed, writer, kill_writer):
    """Kills every role twice while a customer follows, and waits for no recovery in between."""
    rng = random.Random(seed)
    victims = rng.sample([*ROLES, writer] * 2, 2 * len(ROLES) + 2)
    marks = sorted(rng.sample(range(len(MESSAGES) * 3 // 4), len(victims)))
    customer = site.follow()
    for victim, mark in zip(victims, marks):
        customer.await_count(mark)
        time.sleep(rng.uniform(0, 0.02))
        print(f"killing {victim} with {len(customer.messages)} messages delivered")
        if victim == "supervisor":
            site.supervisor.kill()
            site.start()
        elif victim == writer:
            kill_writer()
        else:
            site.kill(victim)
    return customer


def assert_nothing_lost(site, customer):
    customer.expect_to_end(MESSAGES)
    site.await_stored(len(MESSAGES))
    site.stop()
    site.lose_shared_memory()
    site.start()
    assert_same(site.sub("--session", customer.session, "--from", 1), MESSAGES)


def start(site, **channel_keys):
    site.channel(**channel_keys)
    site.customer("acme")
    site.start()


@pytest.mark.parametrize("seed", SEEDS)
def test_kills_with_a_file_source(site, seed):
    start(site, source=Day.write(site.folder / "20191230.bin", MESSAGES).url, rate=RATE)

    customer = kill_at_random(site, seed, "slr feed", lambda: site.kill("slr feed"))

    assert_nothing_lost(site, customer)


@pytest.mark.parametrize("seed", SEEDS)
def test_kills_with_a_soup_source(site, server, seed):
    exchange = server.serve("DAY1", MESSAGES, RATE)
    start(site, source=server.url)

    customer = kill_at_random(site, seed, "slr feed", lambda: site.kill("slr feed"))

    assert_nothing_lost(site, customer)
    exchange.check()


class Application:
    """Publishes MESSAGES, and when it is killed starts again at the number that the library gives."""

    BURST = 250

    def __init__(self, site):
        self.site = site
        self.publisher = Publisher(site)
        self.task = site.closing(Background(self.publish))

    def kill(self):
        self.site.processes.signal(self.publisher.child.pid, signal.SIGKILL)

    def publish(self, stopping):
        flushed = 1
        seq = 1
        while seq <= len(MESSAGES) and not stopping.wait(self.BURST / RATE):
            try:
                flushed = seq = self.publisher.send(MESSAGES[seq - 1:seq - 1 + self.BURST])
            except LibraryError as error:
                assert str(error) == "killed"
                self.publisher.child.wait()
                self.publisher = Publisher.once_possible(self.site)
                seq = self.publisher.first_seq
                assert flushed <= seq <= flushed + self.BURST

    def end_session(self):
        self.task.result()
        self.publisher.child.kill()
        Publisher.once_possible(self.site).call("end_session")


@pytest.mark.parametrize("seed", SEEDS)
def test_kills_with_an_app_source(site, seed):
    start(site, source="app")
    application = Application(site)

    try:
        customer = kill_at_random(site, seed, "publisher", application.kill)
    finally:
        application.task.check()
    application.end_session()

    assert_nothing_lost(site, customer)


def test_killing_the_whole_set_at_once_loses_nothing(site):
    start(site, source=Day.write(site.folder / "20191230.bin", MESSAGES).url, rate=2 * RATE)
    customer = site.follow()

    for mark in (10_000, 60_000, 110_000):
        customer.await_count(mark)
        site.processes.kill_all()
        site.start()

    customer.expect_to_end(MESSAGES)


def test_a_replay_survives_the_death_of_its_agents(site):
    start(site, source=Day.write(site.folder / "20191230.bin", MESSAGES).url)
    site.await_stored(len(MESSAGES))
    others = set(site.processes.living())

    def kill_agents(stopping):
        killed = set()
        while len(killed) < 3 and not stopping.is_set():
            for pid in set(site.processes.living()) - others:
                with suppress(OSError):
                    is_agent = Path(f"/proc/{pid}/exe").readlink().name == "dfh-ra"
                    if is_agent and site.processes.signal(pid, signal.SIGKILL):
                        killed.add(pid)

    killer = site.closing(Background(kill_agents))
    for _ in attempts("three replay agents to be caught at work"):
        customers = [site.connect().request(seq) for seq in range(1, 9)]
        for seq, customer in enumerate(customers, 1):
            assert (customer.answer(), customer.first_seq) == ("accepted", seq)
            customer.expect(MESSAGES[seq - 1:seq + 999])
            customer.close()
        if killer.done():
            break
    killer.result()
