"""dfh sub and dfh tail."""

import json
import signal
from datetime import datetime, timedelta, timezone

import pytest

from harness.feeds import assert_same, numbered, unframed
from harness.waiting import attempts, wait_until

MESSAGES = numbered(3000)
NEW_YORK_IN_WINTER = timezone(timedelta(hours=-5))


@pytest.fixture
def day(site):
    """A simulated day, most of which has left the ring."""
    day = site.simulate(40_000)
    site.channel(schema="itch50", source=day.url)
    site.start()
    site.await_channel(state="ended", stored_seq=40_000)
    return day


def time_of_day_ns(message):
    return int.from_bytes(message[5:11], "big")


def clock_text(ns):
    return f"{datetime.min + timedelta(seconds=ns // 10**9):%H:%M:%S}.{ns % 10**9:09d}"


def utc_text(ns):
    moment = datetime(2019, 12, 30, tzinfo=NEW_YORK_IN_WINTER) + timedelta(seconds=ns // 10**9)
    return f"{moment.astimezone(timezone.utc):%Y-%m-%dT%H:%M:%S}.{ns % 10**9:09d}Z"


def test_ranges_by_number_are_inclusive(site, day):
    assert_same(site.sub("--from", 1), day.messages)
    assert_same(site.sub("--from", 100, "--to", 30_000), day.messages[99:30_000])
    assert_same(site.sub("--from", 7, "--to", 7), day.messages[6:7])
    assert_same(site.sub("--from", 39_990, "--to", 50_000), day.messages[39_989:])
    assert_same(site.sub("--from", 500, "--count", 3), day.messages[499:502])
    assert site.sub() == []


@pytest.mark.parametrize("as_text", [clock_text, utc_text])
def test_ranges_by_time_are_inclusive(site, day, as_text):
    for first, last in ((0, 10), (12_345, 23_456), (39_000, 39_999)):
        since, until = time_of_day_ns(day.messages[first]), time_of_day_ns(day.messages[last])

        assert_same(site.sub("--since", as_text(since), "--until", as_text(until)),
                    [message for message in day.messages if since <= time_of_day_ns(message) <= until])


def test_json_lines_and_text_hold_the_real_days_fields(site, real_day):
    site.channel(schema="itch50", source=real_day.url)
    site.start()
    seq, add = next(item for item in enumerate(real_day.messages, 1) if item[1][:1] == b"A")
    symbol = add[24:32].decode().strip()

    *lines, end = site.sub_json("--from", 1)

    assert_same([line["seq"] for line in lines], list(range(1, 251_838)))
    assert end["type"] == "end_of_session" and "seq" not in end
    assert lines[seq - 1].items() >= {
        "type": "A", "time": utc_text(time_of_day_ns(add)), "symbol": symbol,
        "order_ref": str(int.from_bytes(add[11:19], "big")), "shares": int.from_bytes(add[20:24], "big"),
        "price": int.from_bytes(add[32:36], "big") / 10_000}.items()
    (text,) = site.run("sub", "feed", "--from", seq, "--count", 1).output.decode().splitlines()
    assert str(seq) in text and symbol in text


def test_control_characters_in_a_message_stay_text(site, relay):
    relay().send([b'\x1b[2J\n"\\\x00\xff'])

    for form in ("text", "jsonl"):
        output = site.run("sub", "feed", "--from", 1, "--count", 1, "--format", form).output
        assert output.endswith(b"\n") and output[:-1].decode().isprintable()
    assert json.loads(output)["seq"] == 1


def test_sub_follows_to_the_end_of_the_session_unless_told_not_to(site, relay):
    upstream = relay()
    upstream.send(MESSAGES[:1000])
    site.await_channel(last_seq=1000)
    following = site.spawn("sub", "feed", "--from", 1, "--format", "raw", to_file=True)

    assert_same(site.sub("--from", 1, "--no-follow"), MESSAGES[:1000])
    assert_same(site.sub("--since", "-1h", "--no-follow"), MESSAGES[:1000])
    wait_until("sub to print what it has", lambda: following.output.endswith(MESSAGES[999]))
    upstream.send(MESSAGES[1000:])
    upstream.end_session()

    assert_same(unframed(following.finish()), MESSAGES)


def test_with_no_start_sub_prints_new_messages_only(site, relay):
    upstream = relay()
    upstream.send([b"old"])
    site.await_channel(last_seq=1)

    sub = site.spawn("sub", "feed", "--count", 1, "--format", "raw", to_file=True)
    for _ in attempts("sub to see a message"):
        upstream.send([b"new"])
        if sub.process.poll() is not None:
            break

    assert unframed(sub.finish()) == [b"new"]


def test_sub_ends_when_its_reader_goes_away(site, day):
    sub = site.spawn("sub", "feed", "--from", 1)
    assert sub.read_line()

    sub.process.stdout.close()

    assert sub.wait() in (0, 1, -signal.SIGPIPE)


def test_sub_names_what_is_wrong(site, day):
    assert "nosuch" in site.run("sub", "nosuch", expect=2).log
    assert "yaml" in site.run("sub", "feed", "--format", "yaml", expect=2).log
    assert "teatime" in site.run("sub", "feed", "--since", "teatime", expect=2).log
    assert "NOSUCH" in site.run("sub", "feed", "--session", "NOSUCH", "--from", 1, expect=1).log


def test_a_stopped_tail_holds_nothing_back_even_with_overflow_wait(site, relay):
    add = next(message for message in site.simulate(2000).messages if message[:1] == b"A")
    upstream = relay(schema="itch50", overflow="wait")
    tail = site.spawn("tail", "feed", to_file=True)

    def await_symbol(symbol):
        for _ in attempts(f"tail to show {symbol}"):
            upstream.send([add[:24] + symbol + add[32:]])
            if symbol in tail.output:
                return

    await_symbol(b"BEFORE.A")
    site.processes.signal(tail.pid, signal.SIGSTOP)
    upstream.send([add] * 50_000)
    wait_until("the feed to lap the ring", lambda: site.entry("channels", "feed")["stored_seq"] > 50_000)
    site.processes.signal(tail.pid, signal.SIGCONT)
    await_symbol(b"AFTER.BC")
