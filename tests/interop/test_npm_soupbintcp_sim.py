"""The simulator against a SoupBinTCP client that is not ours: the npm package soupbintcp."""

import json

from harness.exchange import Exchange
from harness.feeds import assert_same, unframed
from test_npm_soupbintcp import node


def test_its_client_gets_the_simulators_day_from_any_number(site):
    day = site.simulate(20_000)
    exchange = Exchange(site, mold=None, soup=True)
    exchange.start(input=day.path, rate="max", user="acme", password="s3cret").await_end()

    def download(password, seq):
        client = node(site, "client.js", site.ports["exchange"], "acme", password, seq, to_file=True)
        messages = unframed(client.finish())
        return json.loads(client.log), messages

    for seq in 1, 12_345:
        answer, messages = download("s3cret", seq)
        assert answer == {"session": "  20191230", "sequenceNumber": seq}
        assert_same(messages, day.messages[seq - 1:])
    assert download("wrong", 1) == ({"rejectReasonCode": "A"}, [])
