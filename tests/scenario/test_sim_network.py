"""`dfh sim` on real interfaces, between network namespaces."""

import socket
import sys

import pytest

from harness.exchange import Exchange
from harness.feeds import assert_same
from harness.mold_listener import Listener, messages_of
from harness.network import Network
from harness.waiting import DEADLINE_S, wait_until

IP_RECVTTL = 12


@pytest.fixture
def hosts(site):
    """The exchange's, where the site's commands run, and a customer's."""
    network = site.closing(Network())
    venue, customer = network.host(), network.host()
    venue.take(site)
    return venue, customer


def test_each_line_is_multicast_on_its_own_interface(site, hosts):
    venue, customer = hosts
    day = site.simulate(300)
    a = Listener(customer.udp_socket("233.252.0.1", 9000, "a"))
    b = Listener(customer.udp_socket("ff15::1", 9000, "b"))
    a.socket.setsockopt(socket.IPPROTO_IP, IP_RECVTTL, 1)

    Exchange(site, mold=a.address, mold_b="[ff15::1]:9000", requests=None).start(
        input=day.path, interface=venue.address("a"), interface_b="b", hops=7, heartbeat="20ms")

    assert_same(messages_of(a.until_end()), day.messages)
    assert_same(messages_of(b.until_end()), day.messages)
    _, [(_, _, time_to_live)], _, _ = a.socket.recvmsg(100, 100)
    assert int.from_bytes(time_to_live, sys.byteorder) == 7


def test_a_group_without_a_route_is_an_error_that_names_the_cure(site, hosts):
    child = Exchange(site, mold="233.252.0.1:9000", mold_b=None, requests=None).spawn()

    assert child.wait() == 1
    assert "Network is unreachable; name a way out with --interface" in child.log


def test_a_slow_interface_holds_the_day_back_and_loses_nothing(site, hosts):
    venue, customer = hosts
    venue.run(*"tc qdisc add dev a root tbf rate 40mbit burst 8k limit 16m".split())
    line = Listener(customer.udp_socket("233.252.0.1", 9000, "a"))
    exchange = Exchange(site, mold=line.address, mold_b=None, requests=None)

    exchange.start(messages=10_000, per_packet=1, rate="max", interface="a").await_end()

    report = exchange.stop()
    assert (report["line A"]["sent"], report["line A"]["send errors"]) == (10_000, 0)
    assert report["session"]["messages"] == 10_000


def test_packets_that_a_firewall_refuses_are_counted_and_the_other_line_goes_on(site, hosts):
    venue, customer = hosts
    venue.drop("udp dport 9000", hook="output")
    b = Listener(customer.udp_socket(customer.address("b"), 9001))
    exchange = Exchange(site, mold=f"{customer.address('a')}:9000", mold_b=b.address, requests=None)

    exchange.start(messages=100, per_packet=1)

    assert len(b.until_end()) == 100
    assert exchange.stop()["line A"]["send errors"] > 100
    assert exchange.child.log.count("warning: cannot send to") == 1


@pytest.mark.parametrize("allow_remote", [None, True])
def test_a_peer_beyond_the_attached_networks_is_served_only_on_request(site, hosts, allow_remote):
    venue, customer = hosts
    far_address = "10.9.0.1"
    customer.ip(f"address add {far_address}/32 dev lo")
    venue.ip(f"route add {far_address} via {customer.address()}")
    port = f"{venue.address()}:9001"
    exchange = Exchange(site, mold_b=None, requests=port, soup=port)
    exchange.start(messages=10, session="DAY", allow_remote=allow_remote).await_end()
    far, near = (Listener(customer.udp_socket(address)) for address in (far_address, customer.address()))

    with customer.inside():
        site.closing(socket.create_connection((venue.address(), 9001), DEADLINE_S, (far_address, 0))).close()
    if not allow_remote:
        wait_until("the warning", lambda: "only --allow-remote would serve it" in exchange.child.log)
    far.request(port, b"DAY", 1, 1)
    near.request(port, b"DAY", 2, 1)

    assert near.next_packet().seq == 2
    assert not allow_remote or far.next_packet().seq == 1
    report = exchange.stop()
    assert report["requests"]["answered"] == (2 if allow_remote else 1)
    assert report["requests"]["remote"] == report["soup"]["remote"] == (0 if allow_remote else 1)
