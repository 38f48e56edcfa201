"""Rings and sockets deleted under a set never leave two processes disagreeing in silence."""

import shutil

import pytest

from harness.feeds import Day, assert_same, numbered
from harness.library import LibraryError, Publisher
from harness.waiting import attempts, wait_until

MESSAGES = numbered(75_000)
RATE = 50_000
TARGETS = {"ring": "run/channels/feed/ring", "readers": "run/channels/feed/readers",
           "sockets": "run/*.sock", "run_dir": "run"}
each_target = pytest.mark.parametrize("target", TARGETS)


def delete(site, target):
    paths = list(site.folder.glob(TARGETS[target]))
    for path in paths:
        if path.is_dir():
            # The set may be making its files again while they are being removed.
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink()
    return paths


def await_status(site):
    """Until the set has noticed a deletion, its commands may fail."""
    wait_until("dfh status to work", lambda: site.spawn("status", to_file=True).wait() == 0)


def assert_everyone_agrees(site, customer):
    customer.expect_to_end(MESSAGES)
    await_status(site)
    site.await_channel(session=customer.session, state="ended", last_seq=75_000, stored_seq=75_000)
    assert_same(site.sub("--from", 1), MESSAGES)
    site.follow().expect_to_end(MESSAGES)


def start(site, server, source):
    if source == "file":
        site.channel(source=Day.write(site.folder / "20191230.bin", MESSAGES).url, rate=RATE)
    else:
        server.serve("DAY1", MESSAGES, RATE)
        site.channel(source=server.url)
    site.customer("acme")
    site.start()
    customer = site.follow()
    customer.await_count(15_000)
    return customer


@each_target
def test_deleted_under_a_stopped_set(site, server, target):
    customer = start(site, server, "file")
    # Killed, since a clean stop may leave no socket to delete.
    site.processes.kill_all()

    assert delete(site, target)
    site.start()

    assert_everyone_agrees(site, customer)


@each_target
@pytest.mark.parametrize("source", ["file", "soup"])
def test_deleted_under_a_running_set(site, server, source, target):
    customer = start(site, server, source)

    assert delete(site, target)

    assert_everyone_agrees(site, customer)


def test_a_second_run_is_refused_even_with_run_dir_deleted(site, server):
    customer = start(site, server, "file")

    delete(site, "run_dir")
    site.run("run", expect=1)

    assert_everyone_agrees(site, customer)


def test_a_set_whose_run_dir_went_with_its_supervisor_is_not_doubled(site, server):
    customer = start(site, server, "file")
    site.supervisor.kill()

    delete(site, "run_dir")
    site.start()

    assert_everyone_agrees(site, customer)
    site.stop()
    wait_until("the first supervisor's children to end", lambda: not site.processes.living())


def test_a_publisher_whose_ring_is_deleted_is_told(site):
    site.channel(source="app")
    site.start()
    publisher = Publisher(site)
    publisher.call("publish", MESSAGES[:100])
    publisher.call("sync")
    session = site.await_stored(100)["session"]

    delete(site, "ring")
    with pytest.raises(LibraryError, match="ring|channel"):
        for _ in attempts("the publisher to be told"):
            publisher.send([b"after the deletion"])
    publisher.child.kill()

    publisher = Publisher.once_possible(site)
    publisher.call("publish", [b"in the new ring"])
    last_seq = publisher.call("sync") - 1
    assert site.sub("--from", last_seq, "--no-follow") == [b"in the new ring"]
    assert_same(site.sub("--session", session, "--from", 1, "--to", 100), MESSAGES[:100])
