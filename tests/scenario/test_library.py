"""libdfh, through the programs in clients/."""

import signal
import subprocess

import pytest

from harness.feeds import assert_same, numbered
from harness.library import Consumer, LibraryError, Publisher
from harness.processes import BUILD
from harness.waiting import wait_until

MESSAGES = numbered(30_000)
FOREVER = -1


def start(site, **channel_keys):
    site.channel(source="app", **channel_keys)
    site.start()
    return Publisher(site)


@pytest.mark.parametrize("style, spin_ns", [("pull", 0), ("pull", 20_000), ("pull", FOREVER),
                                            ("pull_with_timeout", 0), ("pull_blocks", 0), ("callback", 0),
                                            ("callback_blocks", 0)])
def test_every_style_of_consumer_gets_every_size_of_message_live_and_from_history(site, style, spin_ns):
    messages = [b"", *MESSAGES[:10_000], *[b"\xff" * 65_000, b""] * 6, *MESSAGES[10_000:20_000]]
    publisher = start(site)
    live = Consumer(site, style, spin_ns=spin_ns)

    publisher.send(messages[:10])
    live.await_message(10)
    publisher.call("publish", messages[10:10_005])
    publisher.call("publish_block", messages[10_005:])
    publisher.call("end_session")

    live.expect_to_end(messages)
    Consumer(site, style, first=1234, spin_ns=spin_ns).expect_to_end(messages[1233:], first=1234)


def test_a_consumer_from_0_gets_new_messages_only(site):
    publisher = start(site)
    publisher.send(MESSAGES[:100])

    consumer = Consumer(site, first=0)
    publisher.send(MESSAGES[100:200])
    publisher.call("end_session")

    consumer.expect_to_end(MESSAGES[100:200], first=101)


def test_an_oversized_message_is_refused_and_takes_no_number(site):
    publisher = start(site)
    publisher.send([b"before"])

    for command, messages in (("publish", [bytes(65_001)]), ("publish_block", [b"fine", bytes(65_001)])):
        with pytest.raises(LibraryError, match="65,?00[01]"):
            publisher.call(command, messages)

    assert publisher.send([b"after"]) == 3
    assert site.sub("--from", 1, "--no-follow") == [b"before", b"after"]


def test_sync_returns_only_once_the_store_has_it_all(site):
    publisher = start(site, sync="1h")
    publisher.send(MESSAGES[:1])
    store = site.signal("fss", signal.SIGSTOP)
    publisher.call("publish", MESSAGES[1:1000])

    publisher.begin("sync")
    session = site.await_channel(last_seq=1000)["session"]
    assert not publisher.child.has_output(timeout_s=0.3)
    site.processes.signal(store, signal.SIGCONT)
    assert publisher.result() == 1001

    site.processes.kill_all()
    site.lose_shared_memory()
    site.start()
    assert_same(site.sub("--session", session, "--from", 1, "--to", 1000), MESSAGES[:1000])


def test_a_killed_publisher_loses_only_what_it_had_not_flushed(site):
    publisher = start(site)
    consumer = Consumer(site)
    publisher.send(MESSAGES[:1000])
    publisher.call("publish", [b"never flushed"])

    publisher.child.kill()
    publisher = Publisher(site)

    assert publisher.first_seq == 1001
    publisher.send(MESSAGES[1000:])
    publisher.call("end_session")
    consumer.expect_to_end(MESSAGES)


def test_a_channel_has_one_publisher_at_a_time_and_closing_flushes(site):
    first = start(site)
    with pytest.raises(LibraryError, match="feed"):
        Publisher(site)

    first.call("publish", MESSAGES[:10])
    first.close()

    assert Publisher(site).first_seq == 11


def test_the_message_after_the_end_starts_a_new_session(site):
    publisher = start(site)
    site.await_channel(state="waiting")
    publisher.send(MESSAGES[:100])
    assert publisher.call("end_session") == 1
    first = site.await_channel(state="ended", last_seq=100)["session"]

    publisher.send(MESSAGES[100:150])
    publisher.call("end_session")

    assert site.await_channel(state="ended", last_seq=50)["session"] != first
    Consumer(site).expect_to_end(MESSAGES[100:150])
    Consumer(site, session=first).expect_to_end(MESSAGES[:100])


def test_opening_the_wrong_channel_names_it(site, relay):
    relay()

    for opener, channel in ((Publisher, "feed"), (Publisher, "nosuch"), (Consumer, "nosuch")):
        with pytest.raises(LibraryError, match=channel):
            opener(site, channel=channel)


def test_without_a_store_a_lapped_consumer_gets_a_hole(site):
    publisher = start(site, persist="off")
    consumer = Consumer(site)
    publisher.send(MESSAGES[:100])
    consumer.await_message(100)

    site.processes.signal(consumer.child.pid, signal.SIGSTOP)
    publisher.send(MESSAGES[100:])
    with pytest.raises(LibraryError, match="persist"):
        publisher.call("sync")
    publisher.call("end_session")
    site.processes.signal(consumer.child.pid, signal.SIGCONT)

    events = consumer.events()
    next_seq = 1
    for kind, seq, value in events[:-1]:
        assert seq == next_seq and (kind == "hole" or value == MESSAGES[seq - 1])
        next_seq += value if kind == "hole" else 1
    assert events[-1][1] == next_seq == len(MESSAGES) + 1
    assert [kind for kind, _, _ in events].count("hole") == 1
    site.sub("--from", 1, expect=3)
    assert site.segments() == []


@pytest.mark.parametrize("fate", ["resumed", "killed"])
def test_with_overflow_wait_a_slow_consumer_holds_the_publisher_while_it_lives(site, fate):
    publisher = start(site, persist="off", overflow="wait")
    slow, other = Consumer(site), Consumer(site)
    publisher.send(MESSAGES[:100])
    slow.await_message(100)
    site.processes.signal(slow.child.pid, signal.SIGSTOP)

    publisher.begin("publish_block", MESSAGES[100:])
    wait_until("the ring to fill", lambda: site.entry("channels", "feed")["last_seq"] > 2000)
    assert not publisher.child.has_output(timeout_s=0.3)
    site.processes.signal(slow.child.pid, signal.SIGCONT if fate == "resumed" else signal.SIGKILL)

    assert publisher.result() == len(MESSAGES) + 1
    publisher.call("end_session")
    other.expect_to_end(MESSAGES)
    if fate == "resumed":
        slow.expect_to_end(MESSAGES)


@pytest.mark.parametrize("name", ["libdfh.a", "libdfh.so"])
def test_the_library_defines_only_its_own_names(name):
    listing = subprocess.check_output(["nm", "--extern-only", "--defined-only", "--format=just-symbols",
                                       BUILD / "lib" / name], text=True).split()

    assert "dfh_publish" in listing
    assert [symbol for symbol in listing if not symbol.startswith("dfh_")] == []
