"""pcap: sources."""

import gzip
import random
from collections import Counter

import pytest

from harness.feeds import assert_same, numbered, recorded
from harness.packets import capture, counters, holes, iextp, mold, mold_end, packed
from harness.waiting import wait_until

LINE_A, LINE_B = "239.1.1.1:26477", "239.1.1.2:26477"


def play(site, content, **keys):
    path = site.folder / "day.pcap"
    path.write_bytes(content)
    site.channel(source=f"pcap:{path}", **keys)
    site.start()
    return path


def play_recorded(site, name, schema):
    site.channel(source=f"pcap:{recorded(name, 'pcap')}", schema=schema)
    site.start()


def test_the_nasdaq_capture_keeps_its_session_numbers_and_date(site):
    play_recorded(site, "nasdaq_mold_20230822.pcap", "itch50")

    site.await_channel(session="000010059B", state="ended", last_seq=14_757_969)
    lines = site.sub_json("--from", 14_757_701)
    assert [line["seq"] for line in lines[:-1]] == list(range(14_757_701, 14_757_970))
    assert lines[0]["time"].startswith("2023-08-22T13:")
    assert holes(site) == [(1, 14_757_700)]


def test_the_tops_capture_gives_every_quote_and_trade(site):
    play_recorded(site, "iex_tops16.pcapng.gz", "iex")

    types = Counter(message[:1] for message in site.sub("--from", 1))
    assert (types.total(), types[b"Q"], types[b"T"]) == (57_674, 27_217, 6_390)


def test_the_cut_iex_capture_gives_its_messages_and_an_alarm(site):
    play_recorded(site, "iex_cut.pcap", "iex")

    assert len(site.sub("--from", 1)) == 53
    assert site.await_alarm("iex_cut.pcap")["name"] == "source_damaged"


@pytest.mark.parametrize("kills", [0, 6])
def test_the_deep_capture_gives_twelve_sessions(site, kills):
    site.channel(rate=300_000 if kills else None)
    play_recorded(site, "iex_deep10.pcap.gz", "iex")
    for _ in range(kills):
        wait_until("progress", lambda: counters(site).get("messages", 0) > 30_000 or site.status()["alarms"])
        site.kill("slr feed")

    site.await_channel(session="2527616-12", state="ended")
    assert len(site.sub("--session", "1132527616", "--across-sessions", "--no-follow")) == 391_999


def test_two_lines_are_merged_and_what_neither_has_is_a_hole(site):
    messages = numbered(100)
    on_a, on_b = packed(messages), packed(messages, each=4)
    datagrams = [(packet, LINE_A) for packet in on_a[:2] + on_a[4:8] + on_a[12:]]
    datagrams += [(packet, LINE_B) for packet in on_b[:10]] + [(b"not a feed", "10.0.0.9:53")]
    play(site, capture(datagrams), flow=f"{LINE_A}, {LINE_B}")

    site.await_channel(state="ended")
    assert holes(site) == [(41, 60)]
    assert_same(site.sub("--from", 1, expect=3), messages[:40] + messages[60:])


def test_several_flows_are_named_and_one_can_be_chosen(site):
    play(site, capture([(mold(1, [b"a"]), LINE_A), (iextp(1, [b"b"]), LINE_B)]))

    text = site.await_alarm("several flows")["text"]
    assert f"{LINE_A} (MoldUDP64, session DAY1)" in text and f"{LINE_B} (IEX-TP, session 42)" in text
    assert site.entry("channels", "feed")["state"] == "waiting"

    site.channel(flow="239.9.9.9:1")
    site.run("reload")
    assert LINE_B in site.await_alarm("no packet of the chosen flow")["text"]

    site.channel(flow=LINE_B)
    site.run("reload")
    assert site.sub("--from", 1) == [b"b"]


@pytest.mark.parametrize("content, why", [(b"This is no capture.\n" * 9, "offset 0"),
                                          (capture([b"hello"]), "no MoldUDP64 or IEX-TP"),
                                          (capture([iextp(1, [b"x"])]), "write schema = iex")],
                         ids=["text", "other", "iex"])
def test_a_file_without_the_feed_starts_no_session(site, content, why):
    play(site, content, schema="itch50")

    assert site.await_alarm(why)["name"] == "source_damaged"
    assert site.entry("channels", "feed")["state"] == "waiting"


def test_sessions_that_follow_closely_are_all_kept(site):
    days = [numbered(12, first) for first in (1, 101, 201, 301)]
    play(site, capture([*packed(days[0]), mold_end(13), *packed(days[1], session="DAY2"), mold_end(13),
                        *packed(days[2], session="DAY3"), *packed(days[3], session="DAY4")]))

    site.await_channel(session="DAY4", state="ended")
    assert [site.sub("--session", f"DAY{number}") for number in (1, 2, 3, 4)] == days


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_kills_in_a_shuffled_capture_lose_and_double_nothing(site, pack):
    messages = numbered(40_000)
    rng = random.Random(2)
    order = sorted(enumerate(packed(messages)), key=lambda each: each[0] + rng.randrange(200))
    play(site, pack(capture([packet for _, packet in order])), rate=40_000)

    for seq in (3_000, 12_000, 25_000):
        wait_until(f"number {seq}", lambda: site.entry("channels", "feed")["last_seq"] >= seq)
        site.kill("slr feed")

    assert_same(site.sub("--from", 1), messages)


def test_a_capture_is_read_once_and_a_changed_one_anew(site):
    path = play(site, capture(packed(numbered(50))))
    site.await_channel(session="DAY1", state="ended", stored_seq=50)
    site.stop()
    path.touch()
    site.start()
    wait_until("the capture's end", lambda: counters(site)["a_packets"])
    assert counters(site)["messages"] == 0

    path.write_bytes(capture(packed(numbered(20, first=901))))

    site.await_channel(session="DAY1-2", state="ended", last_seq=20)


def test_speed_follows_the_capture_s_clock(site):
    play(site, capture([mold(1, [b"now"]), mold(2, [b"in an hour"])], step_ns=3600 * 10**9), speed=2)

    assert site.sub("--from", 1, "--count", 1) == [b"now"]
    assert site.entry("channels", "feed")["last_seq"] == 1

    site.channel(speed=100_000)
    site.run("reload")
    assert site.sub("--from", 1) == [b"now", b"in an hour"]


def test_a_session_larger_than_what_may_be_kept_in_doubt_is_whole(site):
    large = [bytes(60_000)] * 1200
    play(site, capture([mold(1, [b"x"]), *packed(large, each=1, session="DAY2")], step_ns=0), ring_size="16M")

    site.await_channel(session="DAY2", state="ended", last_seq=1200)
    assert counters(site)["missing"] == 0
