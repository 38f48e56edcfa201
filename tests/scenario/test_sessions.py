"""Days that roll, and clocks that step."""

import json

from harness.clock import Clock
from harness.feeds import numbered
from harness.library import Consumer, Publisher
from harness.packets import Line, mold, mold_end, packed
from harness.site import NEVER
from harness.waiting import attempts, wait_until


def start_mold(site):
    line = site.closing(Line())
    site.channel(source=f"mold://{line.address}", stale_after=NEVER, gap_timeout=NEVER)
    site.start()
    return line


def start_rolling(site):
    clock = Clock(site)
    clock.set("2030-03-08T12:00:00-05:00")
    site.channel(source="app", roll="17:00 America/New_York")
    site.start()
    return clock


def test_sub_goes_on_across_sessions(site):
    line = start_mold(site)
    follower = site.spawn("sub", "feed", "--from", 1, "--across-sessions", "--count", 4, "--format", "jsonl")
    line.send(mold(1, [b"a", b"b"]))
    assert json.loads(follower.read_line())["seq"] == 1

    line.send(mold_end(3), mold(1, [b"c"], "DAY2"), mold_end(2, "DAY2"), mold(1, [b"d", b"e"], "DAY3"))

    lines = [json.loads(follower.read_line()) for _ in range(5)]
    end = "end_of_session"
    assert [line.get("seq") or line["type"] for line in lines] == [2, end, 1, end, 1]
    assert follower.wait() == 0
    assert site.sub("--session", "DAY1", "--across-sessions", "--no-follow") == [b"a", b"b", b"c", b"d", b"e"]
    line.send(mold_end(3, "DAY3"))
    site.await_channel(state="ended")
    assert site.sub("--session", "DAY2", "--across-sessions", "--no-follow") == [b"c", b"d", b"e"]
    site.run("sub", "feed", "--session", "NONE", "--across-sessions", expect=1)
    site.run("sub", "feed", "--to", 5, "--across-sessions", expect=2)


def test_the_library_tells_of_staleness(site):
    line = start_mold(site)
    consumer = Consumer(site)

    line.send(mold(1, [b"a"]), mold(3, [b"c"]))
    wait_until("staleness", lambda: b"stale" in consumer.child.output)
    line.send(mold(2, [b"b"]))
    wait_until("its end", lambda: b"live" in consumer.child.output)
    line.send(mold_end(4))

    events = consumer.events()
    assert events[:2] == [("message", 1, b"a"), ("state", 2, "stale")]
    assert [event[2] for event in events if event[0] == "message"] == [b"a", b"b", b"c"]


def test_a_session_without_a_publisher_ends_at_the_roll(site):
    clock = start_rolling(site)
    publisher = Publisher(site)
    publisher.send([b"friday"])
    publisher.close()
    site.await_channel(session="20300308", state="live")

    clock.set("2030-03-08T17:00:01-05:00")

    site.await_channel(session="20300308", state="ended")
    assert Publisher.once_possible(site).send([b"evening"]) == 2
    site.await_channel(session="20300309", last_seq=1)


def test_a_publisher_rolls_once_with_its_next_message_and_loses_none(site):
    clock = start_rolling(site)
    publisher = Publisher(site)
    publisher.send([b"0"])
    site.restart()
    site.await_channel(session="20300308")
    sent = [b"0"]

    clock.set("2030-03-10T17:30:00-04:00")
    for _ in attempts("the roll"):
        sent += [b"%d" % len(sent)]
        if publisher.send(sent[-1:]) == 2:
            break
    clock.set("2030-03-10T16:30:00-04:00")
    publisher.send([b"last"])

    site.await_channel(session="20300311", last_seq=2)
    assert site.sub("--session", "20300308", "--across-sessions", "--no-follow") == [*sent, b"last"]


def test_stepping_the_wall_clock_breaks_no_session(site):
    clock = Clock(site)
    messages = numbered(60)
    packets = packed(messages)
    line = start_mold(site)

    for index, time in enumerate(["2040-01-01T00:00:00+00:00", "2001-01-01T00:00:00+00:00"] * 3):
        line.send(packets[2 * index + 1])
        site.await_channel(state="stale")
        clock.set(time)
        line.send(packets[2 * index])
        site.await_channel(session="DAY1", state="live", stored_seq=10 * index + 10)
    site.restart()

    assert site.sub("--from", 1, "--no-follow") == messages
    assert site.entry("channels", "feed")["session"] == "DAY1"


def test_an_application_s_channel_is_stale_if_told_when(site):
    site.channel(source="app", stale_after="100ms")
    site.start()
    publisher = Publisher(site)
    publisher.send([b"one"])
    site.await_channel(state="stale")
    site.await_alarm("fallen silent")

    for _ in attempts("the channel to be live"):
        publisher.send([b"more"])
        if site.entry("channels", "feed")["state"] == "live":
            break
