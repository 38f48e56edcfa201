"""mold:// and iextp:// sources on loopback."""

import json
import os
import random
import shutil
import signal
import socket

import pytest

from harness.exchange import Exchange, free_udp_ports
from harness.feeds import assert_same, numbered
from harness.packets import (Line, RequestServer, await_counters, counters, holes, iextp, mold, mold_end,
                             packed)
from harness.site import DFH, NEVER
from harness.waiting import attempts, wait_until


@pytest.fixture
def start(site):
    """Starts the site on line A, which it returns."""
    def start(scheme="mold", **keys):
        line = site.closing(Line())
        site.channel(**{"source": f"{scheme}://{line.address}", "ring_size": "16M", "stale_after": NEVER,
                        "gap_timeout": NEVER, **keys})
        site.start()
        return line

    return start


def start_on_exchange(site, **keys):
    exchange = Exchange(site)
    site.channel(**{"schema": "itch50", "source": f"mold://{exchange.mold}", "source_b": exchange.mold_b,
                    "rerequest": exchange.requests, "ring_size": None, **keys})
    site.customer("acme")
    site.start()
    return exchange


def test_with_a_fifth_of_everything_lost_the_channel_equals_the_source(site):
    day = site.simulate(18_000)
    exchange = start_on_exchange(site)
    customer = site.follow()

    exchange.start(input=day.path, rate=9000, per_packet=3, loss="20%", answer_loss="20%", drop="last")

    assert_same(site.sub("--from", 1), day.messages)
    customer.expect_to_end(day.messages)
    seen = counters(site)
    assert seen["a_won"] + seen["b_won"] + seen["recovered"] == 18_000
    assert min(seen["a_lost"], seen["b_lost"], seen["b_won"], seen["recovered"]) > 0
    assert site.status()["alarms"] == []


def test_kills_under_every_fault_lose_and_double_nothing(site):
    day = site.simulate(60_000)
    exchange = start_on_exchange(site, gap_timeout=NEVER)
    exchange.start(input=day.path, rate=30_000, loss="10%", duplicate="5%", reorder="10%", per_packet_b=7,
                   outage="lines,at=30000,for=200ms")

    for seq in (5_000, 15_000, 29_000, 45_000):
        wait_until(f"number {seq}", lambda: site.entry("channels", "feed")["last_seq"] >= seq)
        site.kill("slr feed")

    assert_same(site.sub("--from", 1), day.messages)


def test_a_late_start_fetches_the_session_without_a_storm(site):
    day = site.simulate(100_000)
    exchange = start_on_exchange(site, gap_timeout=NEVER)

    exchange.start(input=day.path, **{"from": 99_001})

    assert_same(site.sub("--from", 1), day.messages)
    assert counters(site)["requests"] < 10_000


def test_a_late_start_without_a_server_declares_what_came_before(site, start):
    line = start(gap_timeout="50ms")

    line.send(mold(14_000_001, [b"x", b"y"]), mold_end(14_000_003))

    site.await_channel(state="ended", last_seq=14_000_002)
    assert holes(site) == [(1, 14_000_000)]
    assert site.sub("--from", 14_000_001) == [b"x", b"y"]


def test_the_first_copy_of_a_number_wins(site, start):
    line_b = site.closing(Line())
    line_a = start(source_b=f"mold://{line_b.address}")

    line_a.send(mold(1, [b"a1", b"a2"]))
    site.await_channel(last_seq=2)
    line_b.send(mold(1, [b"b1", b"b2", b"b3"]))
    site.await_channel(last_seq=3)
    line_a.send(mold(4, [b"a4"]), mold_end(5))

    assert site.sub("--from", 1) == [b"a1", b"a2", b"b3", b"a4"]
    await_counters(site, a_packets=3, a_won=3, a_lost=1, b_packets=1, b_won=1, b_duplicates=2)


def test_a_gap_makes_the_channel_stale_and_holds_back_the_end(site, start):
    line = start()
    line.send(mold(1, [b"one"]))
    watcher = site.spawn("sub", "feed", "--from", 1, "--format", "jsonl")
    assert json.loads(watcher.read_line())["seq"] == 1

    line.send(mold(3, [b"three"]), mold_end(4))
    assert json.loads(watcher.read_line()) == {"type": "stale"}
    site.await_channel(state="stale", last_seq=1)
    site.await_alarm("a gap is open")
    line.send(mold(2, [b"two"]))

    site.await_channel(state="ended", last_seq=3)
    wait_until("the alarm to clear", lambda: site.status()["alarms"] == [])


def test_silence_makes_the_channel_stale_until_a_heartbeat(site, start):
    line = start(stale_after="200ms")
    line.send(mold(1, [b"one"]))
    site.await_channel(state="stale")
    site.await_alarm("fallen silent")

    for _ in attempts("the channel to be live"):
        line.send(mold(2))
        if site.entry("channels", "feed")["state"] == "live":
            break


def test_a_silent_line_of_two_raises_an_alarm(site, start):
    line_b = site.closing(Line())
    line_a = start(source_b=line_b.address, stale_after="200ms")

    for _ in attempts("an alarm"):
        line_a.send(mold(1))
        if any(alarm["name"] == "line_down" and line_b.address in alarm["text"]
               for alarm in site.status()["alarms"]):
            break


def test_a_gap_that_nobody_fills_becomes_a_hole_and_the_feed_goes_on(site, start):
    silent = site.closing(RequestServer({}))
    line = start(gap_timeout="300ms", rerequest=silent.address)

    line.send(mold(1, [b"one"]), mold(200_001, [b"later"]), mold(200_002, [b"last"]))

    site.await_channel(state="live", last_seq=200_002)
    assert holes(site) == [(2, 200_000)]
    assert 0 < len(silent.requests) < 100
    site.await_alarm("lacks numbers 2 to 200000")


def test_a_heartbeat_reveals_a_lost_tail_and_the_second_server_fills_it(site, start):
    messages = numbered(100)
    silent = site.closing(RequestServer({}))
    server = site.closing(RequestServer({"DAY1": messages}))
    line = start(rerequest=f"{silent.address}, {server.address}")

    line.send(*packed(messages[:10]), mold(101))

    assert_same(site.sub("--from", 1, "--to", 100), messages)


def test_malformed_foreign_and_forged_packets_change_nothing(site, start):
    messages = numbered(300)
    line = start(gap_timeout="100ms")
    rng = random.Random(1)
    malformed = [b"", b"short", mold(0, [b"zero"]), mold(6, [b"cut"])[:-1], mold(6, [b"long"]) + b"!",
                 mold(2**64 - 1, [b"wraps"]), iextp(6, [b"iex"]), *(rng.randbytes(50) for _ in range(20))]

    for index, packet in enumerate(packed(messages)):
        line.send(packet)
        if index == 0:
            line.send(*malformed, mold(1, [b"foreign"], session="OTHER"), mold(10**12, [b"forged"]))
        line.send(mold(10**9 + index * 10**6), mold_end(10**15))
    line.send(mold_end(301))

    assert_same(site.sub("--from", 1), messages)
    assert counters(site)["malformed"] == len(malformed)
    assert counters(site)["foreign"] > 100
    assert site.entry("channels", "feed")["session"] == "DAY1"


def test_only_the_named_sender_is_heard(site, start):
    line = start(sender="127.0.0.2")
    line.send(mold(1, [b"stranger"]))
    with socket.socket(type=socket.SOCK_DGRAM) as exchange:
        exchange.bind(("127.0.0.2", 0))
        exchange.sendto(mold(1, [b"exchange"]), line.target)

    assert site.sub("--from", 1, "--to", 1) == [b"exchange"]
    assert counters(site)["foreign"] == 1


def test_a_session_that_rolled_while_the_set_was_down_is_completed_and_closed(site, start):
    days = {"DAY1": numbered(200), "DAY2": numbered(50, first=1001)}
    server = site.closing(RequestServer(days))
    line = start(rerequest=server.address)
    line.send(*packed(days["DAY1"][:20]))
    site.await_stored(20)
    site.stop()
    site.lose_shared_memory()
    site.start()
    site.await_channel(last_seq=200)

    line.send(*packed(days["DAY2"][40:], first=41, session="DAY2"))

    site.await_channel(session="DAY2", last_seq=50)
    assert_same(site.sub("--session", "DAY1"), days["DAY1"])
    assert_same(site.sub("--session", "DAY2", "--no-follow"), days["DAY2"])


def test_iextp_recovers_a_gap_and_starts_a_session_when_the_count_does(site, start):
    first, second = numbered(40), numbered(15, first=501)
    server = site.closing(RequestServer({42: first}))
    line = start("iextp", rerequest=server.address)
    old = packed(first, make=iextp, sent_ns=1000)
    line.send(*old[:2], *old[4:])
    site.await_channel(session="42", last_seq=40)

    new = packed(second, make=iextp, sent_ns=2000)
    line.send(old[0], iextp(41, sent_ns=1500), new[0], old[0], old[1], *new[1:])

    site.await_channel(session="42-2", last_seq=15)
    assert_same(site.sub("--session", "42"), first)
    assert_same(site.sub("--session", "42-2", "--no-follow"), second)


def overrun_the_store(site, line, messages):
    site.signal("fss", signal.SIGSTOP)
    for at in range(0, len(messages), 200):
        line.send(*packed(messages[at:at + 200], first=at + 1))
        site.await_channel(last_seq=at + 200)
    site.await_alarm("a whole ring behind")


def test_a_stopped_store_does_not_hold_the_feed_back(site, start):
    messages = numbered(4000, sizes=(200, 200))
    overrun_the_store(site, start(ring_size="256K"), messages)
    site.signal("fss", signal.SIGCONT)

    site.await_stored(4000)
    ((first, last),) = holes(site)
    assert first == 1
    assert_same(site.sub("--from", last + 1, "--no-follow"), messages[last:])


@pytest.mark.parametrize("served", [4000, 1000])
def test_what_the_store_lost_is_fetched_again_as_far_as_a_server_has_it(site, start, served):
    messages = numbered(4000, sizes=(200, 200))
    server = site.closing(RequestServer({"DAY1": messages}, lacks=range(served + 1, 2000)))
    overrun_the_store(site, start(ring_size="256K", rerequest=server.address), messages)
    site.signal("fss", signal.SIGCONT)

    site.await_counters("fss", "fss", segments_refilled=1)
    assert bool(site.status()["alarms"]) == (served < 4000)
    site.stop()
    shutil.rmtree(site.state_dir / "catalog")
    site.start()

    assert_same(site.sub("--from", 500, "--to", served), messages[499:served])
    assert served == 4000 or holes(site)[0][0] == served + 1


def test_a_loss_is_not_refilled_from_a_server_that_has_another_session_by_that_name(site, start):
    messages = numbered(4000, sizes=(200, 200))
    server = site.closing(RequestServer({"DAY1": [messages[0], *numbered(3999, first=5001)]}))
    overrun_the_store(site, start(ring_size="256K", rerequest=server.address), messages)
    site.signal("fss", signal.SIGCONT)

    site.await_log("has other messages than session DAY1")
    assert holes(site)[0][0] == 1

    server.sessions["DAY1"] = messages
    site.await_counters("fss", "fss", segments_refilled=1)
    assert_same(site.sub("--from", 1, "--no-follow"), messages)


def test_the_kernel_s_drops_are_counted(site, start):
    line = start(receive_buffer="64K")
    site.signal("slr feed", signal.SIGSTOP)
    line.send(*packed(numbered(5000)))
    site.signal("slr feed", signal.SIGCONT)

    seen = wait_until("drops", lambda: counters(site)["kernel_drops"] and counters(site))
    assert seen["a_kernel_drops"] + seen["a_packets"] == 1000


def test_a_capped_buffer_names_the_setting_to_raise(site):
    site.channel(source=f"mold://{site.closing(Line()).address}", receive_buffer="512M")
    unprivileged = ["setpriv", "--bounding-set=-net_admin"] if os.geteuid() == 0 else []

    site.supervisor = site.processes.start(*unprivileged, DFH, "run", "-c", site.config)

    assert site.supervisor.read_line() == "ready"
    assert "net.core.rmem_max=536870912" in site.supervisor.log


def test_an_address_in_use_is_named(site):
    line = site.closing(Line())
    line.socket.bind(line.target)
    site.channel(source=f"mold://{line.address}")

    assert f"cannot bind to {line.address}" in site.run("run", expect=1).log


def test_one_node_s_mold_customer_feeds_another_that_starts_late(site, new_site):
    origin = new_site()
    day = origin.simulate(100_000)
    line, requests = ("127.0.0.1:%d" % port for port in free_udp_ports(2))
    origin.channel(schema="itch50", source=day.url)
    origin.section("customer next", channel="feed", protocol="mold", symbols="all", send_to=line,
                   listen=requests, allow="127.0.0.1")
    origin.start()
    origin.await_counters("fda", "next", messages=100_000)

    site.channel(schema="itch50", source=f"mold://{line}", rerequest=requests, ring_size="16M",
                 gap_timeout=NEVER)
    site.start()

    assert_same(site.sub("--from", 1), day.messages)
    assert counters(site)["recovered"] == 100_000
