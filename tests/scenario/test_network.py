"""The namespaces on which the multicast tests rely."""

import os
import select
import socket

import pytest

from harness.network import Network
from harness.waiting import attempts


@pytest.mark.parametrize("group, anywhere", [("239.1.1.1", "0.0.0.0"), ("ff15::1", "::")])
def test_each_link_carries_its_own_multicast_and_rules_drop_it(site, group, anywhere):
    network = site.closing(Network())
    sender, on_a, on_b = network.host(), network.host(), network.host()
    ears = {"a": on_a.udp_socket(group, 5000, "a"), "b": on_b.udp_socket(group, 5000, "b")}
    mouths = {link: sender.udp_socket(anywhere, interface=link) for link in ears}

    for link in ears:
        mouths[link].sendto(link.encode(), (group, 5000))
    assert {link: ear.recv(10) for link, ear in ears.items()} == {"a": b"a", "b": b"b"}

    on_a.lose(50, interface="a")
    for _ in range(100):
        mouths["a"].sendto(b"a", (group, 5000))
    arrived = 0
    for _ in attempts("each packet to arrive or be dropped"):
        while select.select([ears["a"]], [], [], 0)[0]:
            arrived += ears["a"].recv(10) == b"a"
        if arrived + on_a.dropped() == 100:
            break
    assert 0 < arrived < 100

    on_a.stop_dropping()
    assert on_a.dropped() == 0


def test_a_site_runs_inside_its_host_and_the_test_stays_outside(site):
    outside = os.readlink("/proc/thread-self/ns/net")
    host = site.closing(Network()).host()
    host.take(site)
    site.channel(source="app")
    site.customer("acme", listen=f"{host.address('b')}:9000", tls="off")

    site.start()

    assert os.readlink("/proc/thread-self/ns/net") == outside
    assert os.readlink(f"/proc/{site.pid('fda acme')}/ns/net") == os.readlink(host.path) != outside
    with host.inside():
        socket.create_connection((host.address("b"), 9000)).close()
