"""Hosts on two separate links, each host a network namespace, so that multicast never leaves the test.

    network = site.closing(Network())
    exchange, node = network.host(), network.host()
    node.take(site)
    node.lose(20, interface="a", match="udp dport 26477")
    sender = exchange.udp_socket(interface="a")

The namespaces have no names and are held by descriptors, so they cannot clash, and they go with the test's
processes even if pytest is killed."""

import ctypes
import json
import os
import socket
import struct
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

from harness.waiting import DEADLINE_S, wait_until

LINKS = ("a", "b")
CLONE_NEWNET = 0x40000000
LIBC = ctypes.CDLL(None, use_errno=True)
# Debian puts ip and nft where only a root login looks.
TOOL_PATH = f"{os.environ.get('PATH', os.defpath)}:/usr/sbin"


def _checked(result):
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@contextmanager
def _coming_back():
    with open("/proc/thread-self/ns/net") as origin:
        try:
            yield
        finally:
            if os.fstat(origin.fileno()).st_ino != os.stat("/proc/thread-self/ns/net").st_ino:
                _checked(LIBC.setns(origin.fileno(), CLONE_NEWNET))


class Namespace:
    def __init__(self):
        with _coming_back():
            _checked(LIBC.unshare(CLONE_NEWNET))
            self._file = open("/proc/thread-self/ns/net")
        self.path = f"/proc/{os.getpid()}/fd/{self._file.fileno()}"
        self._opened = ExitStack()

    @contextmanager
    def inside(self):
        """The sockets, threads and processes that this thread makes meanwhile stay here for good."""
        with _coming_back():
            _checked(LIBC.setns(self._file.fileno(), CLONE_NEWNET))
            yield

    def run(self, *command, stdin=""):
        with self.inside():
            ended = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=DEADLINE_S,
                                   env={"PATH": TOOL_PATH})
        assert ended.returncode == 0, f"{command} with {stdin!r}: {ended.stderr}"
        return ended.stdout

    def ip(self, *commands):
        """Such as "link set dev a down"."""
        self.run("ip", "-batch", "-", stdin="".join(f"{command}\n" for command in commands))

    def await_links(self, *names):
        """A link drops packets until the kernel has noticed its carrier."""
        def are_up():
            links = json.loads(self.run("ip", "-json", "link"))
            return {link["ifname"] for link in links if link["operstate"] == "UP"} >= set(names)

        wait_until(f"the links {names}", are_up)

    def close(self):
        self._opened.close()
        self._file.close()


class Host(Namespace):
    """Has the interfaces `lo`, `a` and `b`. No route covers IPv4 multicast, so a socket must name one."""

    def __init__(self, number):
        super().__init__()
        self.number = number

    def address(self, interface="a"):
        return f"10.{LINKS.index(interface) + 1}.0.{self.number}"

    def address6(self, interface="a"):
        return f"fd00:{interface}::{self.number}"

    def take(self, site):
        """All that the site starts from now on runs here."""
        site.processes.surroundings = self.inside

    def udp_socket(self, address="0.0.0.0", port=0, interface=None):
        """A bound socket, closed with the network. It sends multicast through `interface`, and joins
        `address` there if that is a group."""
        is_ipv6 = ":" in address
        with self.inside():
            made = socket.socket(socket.AF_INET6 if is_ipv6 else socket.AF_INET, socket.SOCK_DGRAM)
            index = socket.if_nametoindex(interface) if interface else 0
        self._opened.enter_context(made)
        made.settimeout(DEADLINE_S)
        packed = socket.inet_pton(made.family, address)
        is_group = packed[0] == 0xff if is_ipv6 else packed[0] >> 4 == 0xe
        made.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, is_group)
        made.bind((address, port))
        if is_ipv6:
            made.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_MULTICAST_IF, index)
            join = (socket.IPPROTO_IPV6, socket.IPV6_JOIN_GROUP, struct.pack("16si", packed, index))
        else:
            made.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, struct.pack("8xi", index))
            join = (socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, struct.pack("4s4xi", packed, index))
        if is_group:
            made.setsockopt(*join)
        return made

    def drop(self, match, hook="input"):
        """`match` is in the words of nftables. At the hook "output" the sender gets EPERM."""
        chain = f"chain {hook} {{ type filter hook {hook} priority 0; {match} counter drop; }}"
        self.run("nft", "-f", "-", stdin=f"table inet loss {{ {chain}; }}\n")

    def lose(self, percent, interface=None, match="meta l4proto udp"):
        """Drops that share of the arriving packets, at random."""
        where = f'iifname "{interface}"' if interface else ""
        self.drop(f"{where} {match} numgen random mod 100 < {percent}")

    def dropped(self):
        """How many packets the present rules have dropped."""
        items = json.loads(self.run("nft", "--json", "list", "ruleset"))["nftables"]
        return sum(part["counter"]["packets"]
                   for item in items if "rule" in item for part in item["rule"]["expr"] if "counter" in part)

    def stop_dropping(self):
        self.run("nft", "flush", "ruleset")


class Network:
    """Skips the test where namespaces cannot be made."""

    def __init__(self):
        try:
            self._switch = Namespace()
        except PermissionError:
            pytest.skip("needs root, to make network namespaces")
        self._hosts = []
        self._switch.ip(*(f"link add name {link} up type bridge mcast_snooping 0" for link in LINKS))

    def host(self):
        host = Host(len(self._hosts) + 1)
        self._hosts.append(host)
        ports = {link: f"{link}{host.number}" for link in LINKS}
        for link, port in ports.items():
            self._switch.ip(f"link add name {port} up master {link} type veth peer name {link} "
                            f"netns {host.path}")
            host.ip(f"address add {host.address(link)}/24 dev {link}",
                    f"address add {host.address6(link)}/64 dev {link} nodad",
                    f"link set dev {link} up")
        host.ip("link set dev lo up")
        host.await_links(*LINKS)
        self._switch.await_links(*LINKS, *ports.values())
        return host

    def close(self):
        for namespace in [*self._hosts, self._switch]:
            namespace.close()
