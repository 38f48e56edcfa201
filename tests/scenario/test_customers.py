"""What a SoupBinTCP customer can count on."""

import random
import signal
from contextlib import suppress

import pytest

from harness.feeds import Day, numbered
from harness.processes import private_memory
from harness.soup import packet
from harness.soup_client import login_packet
from harness.waiting import wait_until

MESSAGES = numbered(3000)


@pytest.mark.parametrize("login, answer", [
    ({"user": "beta", "password": "Secret"}, "accepted"),
    ({"user": "BETA", "password": "sECRET"}, "accepted"),
    ({"user": "beta", "password": "Secrets"}, "rejected A"),
    ({"user": "beta", "password": ""}, "rejected A"),
    ({"user": "gamma", "password": "Secret"}, "rejected A"),
    ({"user": "beta", "password": "Secret", "session": "NOSUCH"}, "rejected S"),
    ({"user": "beta", "password": "wrong", "session": "NOSUCH"}, "rejected A"),
])
def test_a_login_is_checked(site, relay, login, answer):
    relay().send(MESSAGES)
    site.add_customer("beta", "Secret")

    customer = site.connect("beta").request(**login)

    assert customer.answer() == answer
    if answer == "accepted":
        customer.expect(MESSAGES)
    else:
        customer.expect_close()


def test_passwords_are_kept_only_as_salted_hashes(site, relay):
    relay()
    for name in ("beta", "gamma"):
        site.add_customer(name, "Tr0ub4dor")
        site.login(name=name, user=name, password="Tr0ub4dor")

    texts = [path.read_text() for path in (site.folder / "conf.d").glob("*.conf")]
    assert len({line for text in texts for line in text.splitlines() if "password_hash" in line}) == 2
    assert "tr0ub4dor" not in "".join([*texts, site.supervisor.log]).lower()


def test_a_changed_password_is_in_force_when_the_command_returns(site, relay):
    relay()
    site.add_customer("beta", "old")

    site.run("customer", "set", "beta", "--password-stdin", stdin=b"new\n")

    assert site.connect("beta").request(user="beta", password="old").answer() == "rejected A"
    assert site.connect("beta").request(user="beta", password="new").answer() == "accepted"


def test_a_login_to_a_waiting_channel_is_held_until_its_session_starts(site, server):
    site.channel(source=server.url)
    site.customer("acme")
    site.start()
    customer = site.connect().request()
    site.await_entry("customers", "acme", connections=1)
    site.await_channel(state="waiting")

    server.serve("DAY1", MESSAGES)

    assert (customer.answer(), customer.session, customer.first_seq) == ("accepted", "DAY1", 1)
    customer.expect_to_end(MESSAGES)


def test_number_0_asks_for_new_messages_only(site, relay):
    upstream = relay()
    upstream.send(MESSAGES[:1000])
    site.await_channel(last_seq=1000)

    customer = site.login(0)
    upstream.send(MESSAGES[1000:])

    assert customer.first_seq == 1001
    customer.expect(MESSAGES[1000:])


def test_a_login_may_be_split_anywhere_and_padded_on_either_side(site, relay):
    relay().send(MESSAGES)
    site.await_channel(last_seq=3000)
    customer = site.connect()

    for byte in packet(b"+", b"hello") + packet(b"L", f"{'':16}{'DAY1':<10}{2001:<20}".encode()):
        customer.write(bytes([byte]))

    assert (customer.answer(), customer.first_seq) == ("accepted", 2001)
    customer.expect(MESSAGES[2000:])


def test_each_connection_has_its_own_position(site, relay):
    messages = numbered(40_000)
    upstream = relay()
    upstream.send(messages[:30_000])
    site.await_channel(last_seq=30_000)

    customers = [site.login(seq) for seq in range(1, 30_002, 2500)]
    site.await_entry("customers", "acme", connections=13)
    upstream.send(messages[30_000:])
    upstream.end_session()

    assert [customer.first_seq for customer in customers] == list(range(1, 30_002, 2500))
    for customer in customers:
        customer.expect_to_end(messages[customer.first_seq - 1:])


def test_more_replays_than_the_cap_all_get_their_turn(site):
    day = Day.write(site.folder / "20191230.bin", numbered(30_000))
    site.section("dfh", max_replays=1)
    site.channel(source=day.url)
    site.customer("acme")
    site.start()
    site.await_stored(30_000)

    customers = [site.connect(receive_buffer=65536).request() for _ in range(12)]

    for customer in reversed(customers):
        assert customer.answer() == "accepted"
        customer.expect_to_end(day.messages)


def test_a_connection_past_the_limit_is_turned_away(site, relay):
    site.customer("beta", max_connections=2)
    upstream = relay()
    first, second = site.login(name="beta"), site.login(name="beta")

    assert site.connect("beta").request().answer() != "accepted"

    first.write(packet(b"O"))
    first.expect_close()
    site.await_entry("customers", "beta", connections=1)
    third = site.login(name="beta")
    upstream.send(MESSAGES)
    second.expect(MESSAGES)
    third.expect(MESSAGES)


def test_heartbeats_keep_a_connection_and_silence_ends_it(site, relay):
    site.customer("beta", timeout="3s", login_timeout="2s")
    upstream = relay()
    silent, beating = site.login(name="beta"), site.login(name="beta")
    never_logs_in = site.connect("beta")
    silent.heartbeat = None

    for _ in range(4):
        beating.write(packet(b"R"))
        assert beating.next_packet() == b"H"

    silent.expect_close()
    never_logs_in.expect_close()
    upstream.send(MESSAGES)
    beating.expect(MESSAGES)


def test_garbage_drops_that_connection_only(site, relay):
    upstream = relay()
    customer = site.login()
    before = site.pids()
    rng = random.Random(1)
    garbage = [b"GET / HTTP/1.1\r\n\r\n" * 2000, b"\0\0", packet(b"L", b"short"), packet(b"S", b"data"),
               packet(b"L", b"x" * 46), login_packet() + packet(b"?"), login_packet() * 2,
               *(rng.randbytes(200_000) for _ in range(20))]

    for junk in garbage:
        stranger = site.connect()
        with suppress(ConnectionError):
            stranger.write(junk)
        while answer := stranger.next_news():
            assert answer[:1] == b"J" or (answer[:1] == b"A" and junk.startswith(login_packet()))

    upstream.send(MESSAGES)
    customer.expect(MESSAGES)
    assert site.pids() == before


def test_a_stalled_customer_holds_nobody_back_and_returns_to_live_by_itself(site, relay):
    messages = numbered(47_200, sizes=(1000, 1000))
    site.customer("slow")
    upstream = relay(ring_size="1M")
    stalled = site.connect("slow", receive_buffer=65536).login()
    other = site.follow()
    upstream.send(messages[:8000])
    other.await_count(8000)
    memory = private_memory(site.pid("fda slow"))

    upstream.send(messages[8000:47_000])
    other.await_count(47_000)

    assert private_memory(site.pid("fda slow")) - memory < 4 << 20
    wait_until("the lag to show", lambda: site.entry("customers", "slow")["lag"] > 30_000)
    stalled.expect(messages[:47_000])
    site.await_entry("customers", "slow", lag=0, connections=1)

    # With history out of reach, the rest can only come from the ring.
    site.await_stored(47_000)
    site.signal("rax", signal.SIGSTOP)
    upstream.send(messages[47_000:])
    upstream.end_session()
    stalled.expect_to_end(messages[47_000:])
    other.expect_to_end(messages)
    assert other.logins == 1


def test_a_frozen_agent_holds_nobody_back_and_loses_nothing(site, relay):
    messages = numbered(100_000)
    site.customer("frozen")
    upstream = relay()
    frozen = site.login(name="frozen")
    other = site.follow()

    pid = site.signal("fda frozen", signal.SIGSTOP)
    upstream.send(messages)
    upstream.end_session()
    other.expect_to_end(messages)

    site.processes.signal(pid, signal.SIGCONT)
    frozen.expect_to_end(messages)


def test_adding_and_removing_a_customer_disturbs_no_other(site, relay):
    upstream = relay()
    customer = site.login()
    before = site.pids()
    upstream.send(MESSAGES[:1000])

    site.add_customer("beta", "pw")
    newcomer = site.login(name="beta", user="beta", password="pw")
    upstream.send(MESSAGES[1000:2000])
    newcomer.expect(MESSAGES[:2000])
    assert b"beta" in site.run("customer", "list").output

    site.run("customer", "remove", "beta")
    newcomer.expect_close()
    with pytest.raises(ConnectionRefusedError):
        site.connect("beta")

    upstream.send(MESSAGES[2000:])
    customer.expect(MESSAGES)
    assert site.pids() == before
    assert [entry["name"] for entry in site.status()["customers"]] == ["acme"]
