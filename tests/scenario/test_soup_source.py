"""A soup:// source against an upstream that misbehaves."""

import pytest

from harness.feeds import assert_same, numbered
from harness.soup import packet
from harness.soup_server import Server

MESSAGES = numbered(300)


def test_the_source_logs_in_with_its_credentials_and_retries_when_rejected(site, server):
    (site.folder / "password").write_text("Secret\n")
    site.channel(source=server.url, user="relay", password_file="password")
    site.start()

    upstream = server.next_login()
    assert (upstream.user, upstream.password, upstream.session, upstream.seq) == ("relay", "Secret", "", 1)
    upstream.reject(b"A")

    server.serve("DAY1", MESSAGES)
    assert_same(site.sub("--from", 1), MESSAGES)
    assert "Secret" not in site.supervisor.log


@pytest.mark.parametrize("last_words", [b"", packet(b"S", MESSAGES[100])[:-3], b"\0\0", packet(b"?", b"??")],
                         ids=["nothing", "half a message", "a length of zero", "an unknown packet"])
def test_the_source_reconnects_at_the_next_number(site, server, relay, last_words):
    upstream = relay()
    customer = site.login()
    upstream.send(MESSAGES[:100])
    upstream.write(last_words)
    upstream.hang_up()

    upstream = server.next_login()
    assert (upstream.session, upstream.seq) == ("DAY1", 101)
    upstream.accept("DAY1", 101)
    upstream.send(MESSAGES[100:])
    upstream.end_session()

    customer.expect_to_end(MESSAGES)


def test_messages_that_upstream_sends_again_are_dropped(site, server, relay):
    upstream = relay()
    upstream.send(MESSAGES[:200])
    upstream.hang_up()

    upstream = server.next_login()
    upstream.accept("DAY1", 150)
    upstream.send(MESSAGES[149:])
    upstream.end_session()

    site.login().expect_to_end(MESSAGES)


def test_numbers_that_upstream_skips_are_a_declared_hole(site, server, relay):
    upstream = relay()
    customer = site.login()
    upstream.send(MESSAGES[:100])
    upstream.hang_up()
    upstream = server.next_login()
    upstream.accept("DAY1", 151)
    upstream.send(MESSAGES[150:])
    upstream.end_session()

    customer.expect(MESSAGES[:100])
    customer.expect_close()
    site.await_stored(300)
    site.stop()
    site.lose_shared_memory()
    site.start()

    customer = site.login(101, "DAY1")
    assert customer.first_seq == 151
    customer.expect_to_end(MESSAGES[150:])
    lines = site.sub_json("--from", 1, expect=3)
    assert [line["seq"] for line in lines if "seq" in line] == [*range(1, 101), *range(151, 301)]
    (hole,) = [line for line in lines if line["type"] == "hole"]
    assert (hole["from"], hole["to"]) == (101, 150) and hole["reason"]
    assert_same(site.sub("--from", 151), MESSAGES[150:])


@pytest.mark.parametrize("announced", [True, False], ids=["after its end", "without warning"])
def test_a_new_session_upstream_is_a_new_session_here(site, server, relay, announced):
    tomorrow = numbered(200, first=5000)
    upstream = relay()
    customer = site.login()
    upstream.send(MESSAGES)
    if announced:
        upstream.end_session()
    upstream.hang_up()

    while (upstream := server.next_login()).session == "DAY1":
        upstream.reject(b"S")
    assert (upstream.session, upstream.seq) == ("", 1)
    upstream.accept("DAY2", 1)
    upstream.send(tomorrow)

    customer.expect_to_end(MESSAGES)
    site.await_channel(session="DAY2", last_seq=200)
    site.login().expect(tomorrow)
    site.login(101, "DAY1").expect_to_end(MESSAGES[100:])


def test_a_silent_upstream_is_sent_heartbeats_goes_stale_and_is_given_up(site, server, relay):
    upstream = relay(stale_after="1s", timeout="3s")
    upstream.heartbeat = None
    upstream.send(MESSAGES[:100])

    upstream.expect_close()
    assert upstream.heartbeats_received >= 1
    site.await_channel(state="stale")

    server.serve("DAY1", MESSAGES)
    site.login().expect_to_end(MESSAGES)


def test_empty_and_largest_messages_pass_and_other_packets_are_not_counted(site, relay):
    messages = [b"", b"x" * 65_000, b"", b"y"] * 10
    upstream = relay()

    for message in messages:
        upstream.write(packet(b"H") + packet(b"+", b"debug") + packet(b"S", message))
    upstream.end_session()

    site.login().expect_to_end(messages)


def test_a_heartbeat_during_a_look_at_an_ended_session_repeats_nothing(site, server):
    site.channel(source=server.url)
    site.start()

    for _ in range(5):
        upstream = server.next_login()
        upstream.accept("DAY1", upstream.seq)
        upstream.write(packet(b"H") + b"".join(packet(b"S", each) for each in MESSAGES[upstream.seq - 1:])
                       + packet(b"Z"))

    server.next_login()
    assert site.await_stored(len(MESSAGES))["session"] == "DAY1"


@pytest.mark.parametrize("others, session", [(MESSAGES, "DAY1"), (MESSAGES[::-1], "DAY1-2")],
                         ids=["same feed", "other feed"])
def test_another_server_continues_a_session_only_if_it_has_the_same_messages(site, relay, others, session):
    relay().send(MESSAGES[:100])
    site.await_stored(100)
    standby = site.closing(Server())
    standby.serve("DAY1", others)

    site.channel(source=standby.url)
    site.run("reload")

    site.await_channel(session=session, state="ended")
    assert_same(site.sub("--from", 1), others)


def test_another_schema_starts_another_session(site, server, relay):
    system_event = b"S" + bytes(10) + b"O"
    relay().send([system_event])
    site.await_stored(1)

    site.channel(schema="itch50")
    site.run("reload")
    server.serve("DAY1", [system_event])

    site.await_channel(session="DAY1-2", state="ended")
    assert site.sub_json("--from", 1)[0]["event"] == "O"
    assert site.sub_json("--session", "DAY1")[0]["hex"] == system_event.hex()
