"""Real multicast between network namespaces."""

import pytest

from harness.exchange import Exchange
from harness.feeds import assert_same
from harness.network import Network
from harness.packets import counters, mold
from harness.site import NEVER
from harness.waiting import attempts

GROUP_A, GROUP_B, PORT = "239.1.1.1", "239.1.1.2", 26477


@pytest.fixture
def network(site):
    return site.closing(Network())


def test_two_lossy_links_and_a_request_server_give_the_whole_day(site, new_site, network):
    venue, node = network.host(), network.host()
    day = site.simulate(20_000)
    venue_site = new_site()
    venue.take(venue_site)
    exchange = Exchange(venue_site, f"{GROUP_A}:{PORT}", f"{GROUP_B}:{PORT}", f"{venue.address()}:9000")
    node.take(site)
    node.lose(20)
    site.channel(schema="itch50", source=f"mold://{exchange.mold}", source_b=exchange.mold_b, interface="a",
                 interface_b=node.address("b"), sender=f"{venue.address('a')}, {venue.address('b')}",
                 rerequest=exchange.requests, gap_timeout=NEVER, ring_size="16M")
    site.start()

    exchange.start(input=day.path, rate=20_000, interface="a", interface_b="b", heartbeat="100ms")

    assert_same(site.sub("--from", 1), day.messages)
    assert node.dropped() > 0
    assert min(counters(site)[name] for name in ("a_won", "b_won", "recovered")) > 0


def test_channels_on_one_port_never_mix(site, network):
    venue, stranger, node = network.host(), network.host(), network.host()
    node.take(site)
    channels = {"one": (GROUP_A, "a"), "other-group": (GROUP_B, "a"), "other-link": (GROUP_A, "b"),
                "ipv6": ("ff15::1", "a")}
    for name, (group, interface) in channels.items():
        address = f"[{group}]" if ":" in group else group
        site.channel(name, source=f"mold://{address}:{PORT}", interface=interface)
    site.channel("chosen", source=f"mold://239.1.1.3:{PORT}", interface="a", sender=venue.address())
    site.start()

    stranger.udp_socket(interface="a").sendto(mold(1, [b"stranger"]), ("239.1.1.3", PORT))
    stranger.udp_socket().sendto(mold(1, [b"unicast"]), (node.address(), PORT))
    channels["chosen"] = ("239.1.1.3", "a")
    for name, (group, interface) in channels.items():
        sender = venue.udp_socket("::" if ":" in group else "0.0.0.0", interface=interface)
        sender.sendto(mold(1, [name.encode()]), (group, PORT))

    for name in channels:
        assert site.sub("--from", 1, "--to", 1, channel=name) == [name.encode()]
        assert counters(site, name)["a_packets"] == 1


def test_an_interface_that_is_made_anew_is_joined_again(site, network):
    node = network.host()
    make = ("link add name wire type veth peer name far", "address add 10.9.0.1/24 dev wire",
            "link set dev wire up", "link set dev far up")
    node.ip(*make)
    node.take(site)
    site.channel(source=f"mold://{GROUP_A}:{PORT}", interface="wire", stale_after="100ms")
    site.start()

    node.ip("link delete dev wire", *make)

    sender = node.udp_socket(interface="wire")
    for _ in attempts("the message"):
        sender.sendto(mold(1, [b"back"]), (GROUP_A, PORT))
        if site.entry("channels", "feed")["last_seq"] == 1:
            break


def test_a_group_that_cannot_be_joined_says_what_to_set(site, network):
    network.host().take(site)
    site.channel(source=f"mold://{GROUP_A}:{PORT}")
    assert "no route covers it, so set interface" in site.run("run", expect=1).log

    site.channel(interface="eth9")
    assert "no network interface has the name or address eth9" in site.run("run", expect=1).log
