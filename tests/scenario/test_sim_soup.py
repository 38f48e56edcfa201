"""`dfh sim` as a SoupBinTCP exchange."""

import pytest

from harness.exchange import Exchange
from harness.feeds import Day, assert_same, numbered
from harness.mold_listener import Listener, messages_of
from harness.soup import packet
from harness.soup_client import login_packet

NAME = "exchange"


def serve(site, **options):
    return Exchange(site, mold=None, soup=True).start(**{"rate": "max", **options})


def test_a_login_starts_at_any_number(site):
    day = site.simulate(2048)
    serve(site, input=day.path).await_end()

    for asked, given in (1, 1), (512, 512), (513, 513), (2048, 2048), (2049, 2049), (0, 2049), (10**19, 2049):
        client = site.login(asked, name=NAME)
        assert (client.session, client.first_seq) == ("20191230", given)
        client.expect_to_end(day.messages[given - 1:])
        client.expect_close()


def test_soup_and_mold_follow_one_timeline_with_heartbeats_while_it_waits(site):
    day = site.simulate(400)
    line = site.closing(Listener())
    exchange = Exchange(site, mold=line.address, mold_b=None, soup=True)
    exchange.start(input=day.path, delay="forever", heartbeat="20ms", **{"from": 101})
    from_the_start, from_now = site.login(1, name=NAME), site.login(0, "20191230", name=NAME)
    from_the_start.expect(day.messages[:100])
    assert [client.next_packet() for client in (from_the_start, from_now, from_now)] == [b"H"] * 3

    exchange.proceed()

    from_the_start.expect_to_end(day.messages[100:])
    from_now.expect_to_end(day.messages[100:])
    assert_same(messages_of(line.until_end()), day.messages[100:])


def test_wrong_credentials_and_sessions_are_rejected(site):
    exchange = serve(site, messages=10, session="DAY", user="acme", password="S3cret")

    def answer(session="", **credentials):
        return site.connect(NAME).request(1, session, **credentials).answer()

    assert answer(user="acme", password="wrong") == answer(user="other", password="S3cret") == "rejected A"
    assert answer("OTHER", user="acme", password="S3cret") == "rejected S"
    assert answer("DAY", user="ACME", password="s3CRET") == "accepted"
    assert exchange.stop()["soup"]["rejected"] == 3


@pytest.mark.parametrize("sent, invalid", [
    (b"\0\0", 1), (packet(b"L", b"short"), 1), (packet(b"U", b"early"), 1), (packet(b"?"), 1),
    (login_packet() * 2, 1), (login_packet() + packet(b"O"), 0)],
    ids=["empty", "short login", "data before login", "unknown type", "second login", "logout"])
def test_garbage_or_a_logout_closes_only_that_connection(site, sent, invalid):
    exchange = serve(site, messages=10, delay="forever")
    bystander = site.login(name=NAME)
    client = site.connect(NAME)

    client.write(sent)

    client.expect_close()
    exchange.proceed()
    assert len(list(bystander.messages())) == 10
    assert exchange.stop()["soup"]["invalid"] == invalid


def test_a_login_may_come_in_pieces_after_the_largest_packet(site):
    day = site.simulate(200)
    serve(site, input=day.path)
    client = site.connect(NAME)

    client.write(packet(b"+", bytes(65534)))
    for byte in login_packet(150):
        client.write(bytes([byte]))

    assert client.answer() == "accepted"
    client.expect_to_end(day.messages[149:])


def test_a_client_that_does_not_read_holds_up_nobody_and_loses_nothing(site):
    day = Day.write(site.folder / "large.bin", numbered(1000, sizes=(10_000, 30_000)))
    exchange = serve(site, input=day.path, schema="bytes", delay="forever", heartbeat="1ms")
    slow, _stalled = (site.connect(NAME, receive_buffer=65536).login() for _ in range(2))
    quick = site.login(name=NAME)

    exchange.proceed()

    quick.expect_to_end(day.messages)
    slow.expect_to_end(day.messages)
    report = exchange.stop()["soup"]
    assert (report["served to the end"], report["unfinished"]) == (2, 1)


def test_an_outage_cuts_clients_just_before_its_message_and_turns_new_ones_away(site):
    day = site.simulate(500)
    exchange = serve(site, input=day.path, delay="forever", outage="soup,at=300,for=forever")
    client = site.login(name=NAME)

    exchange.proceed()

    assert_same(list(client.messages()), day.messages[:299])
    assert not client.ended
    site.connect(NAME).expect_close()
    report = exchange.stop()["soup"]
    assert (report["cut by outages"], report["turned away"]) == (1, 1)


def test_a_soup_source_gets_the_file_through_seeded_outages(site):
    day = site.simulate(20_000)
    exchange = serve(site, input=day.path, delay="forever", rate="25k", user="relay", password="s3cret",
                     outage=["soup,every=4000,for=30ms", "all,at=last,for=30ms"])
    (site.folder / "password").write_text("s3cret\n")
    site.channel(schema="itch50", source=f"soup://{exchange.soup}", user="relay", password_file="password")
    site.start()
    site.await_channel(session="20191230")

    exchange.proceed()

    assert_same(site.sub("--from", 1), day.messages)
    report = exchange.stop()
    assert report["session"]["outages"] > 3
    assert report["soup"]["logins"] > 1 and report["soup"]["cut by outages"] > 0
