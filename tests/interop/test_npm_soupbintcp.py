"""dfh against a SoupBinTCP implementation that is not ours: the npm package soupbintcp."""

import json
from pathlib import Path

import pytest

from harness.feeds import assert_same, unframed
from harness.processes import BUILD


def node(site, script, *arguments, **options):
    return site.processes.start("node", Path(__file__).with_name(script), *arguments, **options,
                                environment={"NODE_PATH": str(BUILD / "interop" / "node_modules")})


def download(site, password, seq):
    """The answer to the login, and the session's messages."""
    client = node(site, "client.js", site.ports["acme"], "acme", password, seq, to_file=True)
    messages = unframed(client.finish())
    return json.loads(client.log), messages


@pytest.fixture(params=["real", "simulated"])
def day(request, site):
    return request.getfixturevalue("real_day") if request.param == "real" else site.simulate(50_000)


def test_its_client_gets_the_day_live_from_any_number_and_after_a_restart(site, day):
    def expect_from(seq):
        answer, messages = download(site, "s3cret", seq)
        assert answer == {"session": "  20191230", "sequenceNumber": seq}
        assert_same(messages, day.messages[seq - 1:])

    site.channel(schema="itch50", source=day.url, rate=len(day.messages), ring_size=None)
    site.start()
    site.add_customer("acme", "s3cret")

    expect_from(1)
    expect_from(31_415)
    site.restart()
    expect_from(1)


def test_its_client_understands_a_rejection(site):
    site.channel(source="app")
    site.start()
    site.add_customer("acme", "s3cret")

    assert download(site, "wrong", 1) == ({"rejectReasonCode": "A"}, [])


def test_its_server_feeds_a_soup_source_across_reconnections(site):
    day = site.simulate(25_000)
    server = node(site, "server.js", day.path, "NODE1", 10_000)
    (site.folder / "password").write_text("s3cret\n")
    site.channel(schema="itch50", source=f"soup://127.0.0.1:{server.read_line()}", user="relay",
                 password_file="password")
    site.start()

    assert_same(site.sub("--from", 1), day.messages)
    for session, seq in (("", 1), ("NODE1", 10_001), ("NODE1", 20_001)):
        assert json.loads(server.read_line()) == {
            "username": "relay ", "password": "s3cret    ", "requestedSession": f"{session:>10}",
            "requestedSequenceNumber": seq}
