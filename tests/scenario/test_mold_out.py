"""A customer with protocol = mold: its stream, and its request server."""

import os
import random
import select
import signal
import struct
import subprocess
import time

import pytest

from harness.feeds import Day, numbered
from harness.library import Publisher
from harness.mold_receiver import END_OF_SESSION, Packet, Receiver, loopback_socket, request
from harness.network import Network
from harness.waiting import DEADLINE_S, Background, attempts, wait_until

AGENT = ("fda", "floor")


@pytest.fixture
def receiver(site):
    """On loopback, for the customer `floor`."""
    receiver = site.closing(Receiver.on_loopback())
    site.section("customer floor", **receiver.keys)
    return receiver


def start_day(site, messages, **keys):
    site.channel(source=Day.write(site.folder / "day", messages).url, date="2019-12-30")
    site.section("customer floor", **keys)
    site.start()
    return messages


def test_the_real_day_arrives_byte_for_byte_and_history_needs_few_replays(site, receiver, real_day):
    site.channel(schema="itch50", source=real_day.url)
    listening = Background(lambda _: receiver.await_end())
    site.start()
    end = listening.result()

    assert (receiver.packets[0].session, receiver.packets[0].seq) == ("20191230", 1)
    assert max(map(len, receiver.datagrams)) <= 1420
    receiver.expect_whole(end, real_day.messages)
    assert site.counters(*AGENT)["messages"] == len(real_day.messages)

    replays = site.counters("rax", "rax")["requests"]
    receiver.messages.clear()
    receiver.expect_whole(end, real_day.messages)
    assert site.counters("rax", "rax")["requests"] - replays < 10


def test_a_killed_or_restarted_agent_carries_on_about_where_it_was(site, receiver):
    messages = numbered(3000)
    site.channel(source="app")
    site.start()
    publisher = Publisher(site)
    place = site.state_dir / "customers" / "floor.place"
    publisher.send(messages[:1000])
    receiver.await_seq(1000)
    wait_until("the place to be saved",
               lambda: place.exists() and place.read_bytes().endswith(struct.pack("Q", 1001)))

    site.signal("fda floor", signal.SIGSTOP)
    publisher.send(messages[1000:2000])
    site.kill("fda floor")
    assert receiver.await_packet(lambda packet: packet.count > 0).seq == 1001

    receiver.await_seq(2000)
    publisher.close()
    site.restart()
    publisher = Publisher(site)
    publisher.send(messages[2000:])
    publisher.call("end_session")
    assert receiver.await_packet(lambda packet: packet.count > 0).seq == 2001
    receiver.expect_whole(receiver.await_end(), messages)


def test_kills_in_mid_stream_lose_nothing(site, receiver):
    messages = start_day(site, numbered(30_000), bandwidth="2M")

    for seq in (5000, 15_000):
        receiver.await_seq(seq)
        site.kill("fda floor")

    receiver.expect_whole(receiver.await_end(), messages)


@pytest.mark.parametrize("spoil", [lambda place: place.write_bytes(b"junk"),
                                   lambda place: os.utime(place, (0, 0))], ids=["damaged", "outdated"])
def test_a_damaged_or_long_outdated_place_makes_a_new_customer(site, receiver, spoil):
    start_day(site, numbered(10))
    receiver.await_end()
    site.stop()
    receiver.drain()

    spoil(site.state_dir / "customers" / "floor.place")
    site.remove_section("customer floor")
    site.channel(source=Day.write(site.folder / "day", numbered(20)).url, date="2019-12-31")
    site.start()
    site.await_channel(session="20191231")
    site.section("customer floor", **receiver.keys)
    site.run("reload")

    first = receiver.next_packet()
    assert (first.session, first.seq) == ("20191231", 1)
    assert "starting as a new customer" in site.supervisor.log


def test_a_place_that_cannot_be_saved_raises_an_alarm_and_stops_nothing(site, receiver):
    site.state_dir.mkdir()
    (site.state_dir / "customers").touch()
    messages = start_day(site, numbered(10))

    receiver.expect_whole(receiver.await_end(), messages)
    assert site.await_alarm("send messages again")["name"] == "place_unsaved"
    (site.state_dir / "customers").unlink()
    wait_until("the alarm to clear", lambda: not site.status()["alarms"])


def test_sessions_roll_by_themselves_and_earlier_ones_are_still_answered(site, receiver):
    days = [numbered(50), numbered(60, 1001)]
    site.channel(source="app")
    site.start()
    for messages in days:
        publisher = Publisher(site)
        publisher.send(messages)
        publisher.call("end_session")
        publisher.close()

    first = receiver.await_end()
    second = receiver.await_packet(lambda packet: packet.session != first.session)

    assert receiver.packets[-6:-1] == [Packet(first.session, 51, END_OF_SESSION, [])] * 5
    assert second.seq == 1
    receiver.expect_whole(first, days[0])
    receiver.expect_whole(receiver.await_end(second.session), days[1])
    assert receiver.ask(first.session, 49, 10).messages == days[0][48:]


def test_numbers_jump_at_a_hole_and_nothing_inside_it_is_answered(site, receiver, server):
    site.channel(source=server.url)
    site.start()
    upstream = server.next_login()
    upstream.accept("DAY1", 1)
    upstream.send(numbered(5))
    upstream.hang_up()
    upstream = server.next_login()
    upstream.accept("DAY1", 9)
    upstream.send(numbered(2, 9))

    receiver.await_seq(10)

    assert sorted(receiver.messages["DAY1"]) == [1, 2, 3, 4, 5, 9, 10]
    receiver.asker.sendto(request("DAY1", 7, 10), receiver.server)
    site.await_counters(*AGENT, holes=1, unavailable=1, answers=0)
    assert receiver.ask("DAY1", 4, 10).messages == numbered(5)[3:]
    assert receiver.await_packet(lambda packet: packet.count == 0) == Packet("DAY1", 11, 0, [])


def test_only_sound_requests_from_allowed_addresses_are_answered(site, receiver):
    messages = start_day(site, numbered(100))
    receiver.await_end()
    stranger = site.closing(loopback_socket("127.0.0.2"))
    good = request("20191230", 1, 1)
    rng = random.Random(1)
    malformed = [b"", good[:19], good + b"x", request("20191230", 1, 0), b"\n" * 20, rng.randbytes(60_000),
                 *(rng.randbytes(rng.randint(21, 99)) for _ in range(50))]
    unknown = [request("20191231", 1, 1), request("", 1, 1)]
    beyond = [request("20191230", seq, 5) for seq in (0, 101, 2**64 - 1)]

    stranger.sendto(good, receiver.server)
    for datagram in [*malformed, *unknown, *beyond, request("20191230", 100, END_OF_SESSION)]:
        receiver.asker.sendto(datagram, receiver.server)

    assert Packet.parse(receiver.asker.recv(65536)) == Packet("20191230", 100, 1, messages[99:])
    site.await_counters(*AGENT, forbidden=1, malformed=len(malformed), unknown_session=2, out_of_range=3,
                        answers=1, resent=1, requests=len(malformed) + 7)
    assert not select.select([stranger, receiver.asker], [], [], 0)[0]

    site.run("customer", "set", "floor", "--set", "allow=127.0.0.2/31")
    receiver.await_end()
    receiver.asker.sendto(good, receiver.server)
    site.await_counters(*AGENT, forbidden=1)
    assert Receiver(None, stranger, receiver.server).ask("20191230", 1, 1).messages == messages[:1]


def test_a_flood_is_held_to_the_rate_and_starves_nobody(site, receiver):
    rate, flood_size = 20, 400
    messages = start_day(site, numbered(100), allow="127.0.0.0/8", request_rate=rate)
    receiver.await_end()
    flooders = [site.closing(loopback_socket("127.0.0.2")) for _ in range(2)]
    started = time.monotonic()

    for sent in range(100, flood_size + 1, 100):
        for flooder in flooders * 50:
            flooder.sendto(request("20191230", 1, 1), receiver.server)
        site.await_counters(*AGENT, requests=sent)
    receiver.asker.sendto(request("20191230", 2, 1), receiver.server)

    assert Packet.parse(receiver.asker.recv(65536)).messages == messages[1:2]
    for _ in attempts("every request to be answered or shed"):
        counters = site.counters(*AGENT)
        if counters["answers"] + counters["shed"] == flood_size + 1:
            break
    assert 2 <= counters["answers"] <= 3 + rate * (time.monotonic() - started)
    assert counters["shed"] > 0


def test_requests_that_wait_for_history_do_not_hold_up_the_rest(site, receiver):
    messages = numbered(20_001)
    site.channel(source="app")
    site.start()
    publisher = Publisher(site)
    publisher.send(messages[:-1])
    session = receiver.await_seq(20_000).session
    site.signal("rax", signal.SIGSTOP)

    for seq in range(5000, 0, -100):
        receiver.asker.sendto(request(session, seq, 1), receiver.server)
    publisher.send(messages[-1:])

    receiver.await_seq(20_001)
    assert receiver.ask(session, 20_000, 5).messages == messages[-2:]
    site.signal("rax", signal.SIGCONT)
    assert receiver.ask(session, 1, 1).messages == messages[:1]


def test_a_customer_added_after_the_end_gets_the_session_or_only_its_end(site):
    messages = numbered(100)
    site.channel(source=Day.write(site.folder / "day", messages).url)
    site.start()
    site.await_channel(state="ended")

    for start_at, first_seq in (("first", 1), ("live", 101)):
        receiver = site.closing(Receiver.on_loopback())
        site.run("customer", "add", start_at, "--set", f"start_at={start_at}", "--set", "packet_size=64",
                 *(f"--set={key}={value}" for key, value in receiver.keys.items()))
        assert receiver.next_packet().seq == first_seq
        receiver.expect_whole(receiver.await_end(), messages)

    taken = site.closing(loopback_socket())
    refused = site.run("customer", "set", "live", "--listen", "%s:%d" % taken.getsockname(), expect=1)
    assert "Address already in use" in refused.log


def test_tshark_decodes_what_is_sent(site, receiver):
    messages = start_day(site, [*numbered(200), *numbered(1, 201, (3000, 3000)), *numbered(50, 202)])
    receiver.await_end()
    capture = site.folder / "sent.pcap"
    records = []
    for datagram in receiver.datagrams:
        frame = struct.pack(">BBHIBBH8xHHHH", 0x45, 0, 28 + len(datagram), 0, 64, 17, 0, 1, 26477,
                            8 + len(datagram), 0) + datagram
        records.append(struct.pack("<8xII", len(frame), len(frame)) + frame)
    capture.write_bytes(struct.pack("<IHH8xII", 0xa1b2c3d4, 2, 4, 65535, 101) + b"".join(records))

    fields = [f"-emoldudp64.{name}" for name in ("session", "count", "msgseq", "msgdata")]
    output = subprocess.run(["tshark", "-n", "-r", capture, "-d", "udp.port==26477,moldudp64", "-Tfields",
                             "-e_ws.expert", *fields], capture_output=True, text=True, check=True,
                            timeout=DEADLINE_S).stdout

    complaints, sessions, counts, seqs, data = zip(*(line.split("\t") for line in output.splitlines()))
    # Wireshark 4.0 remarks on an end marker, which it takes for a request.
    assert set(complaints[:-1]) == {""} and "Malformed" not in complaints[-1]
    assert set(sessions) == {"20191230  "} and counts[-1] == "65535"
    assert ",".join(filter(None, seqs)) == ",".join(map(str, range(1, 252)))
    assert ",".join(filter(None, data)) == ",".join(message.hex() for message in messages)


@pytest.mark.parametrize("version", [4, 6])
def test_multicast_crosses_a_lossy_link_after_an_outage(site, version):
    network = site.closing(Network())
    node, desk = network.host(), network.host()
    node.take(site)
    if version == 4:
        group, written, server = "239.1.1.1", "239.1.1.1", node.address("a")
    else:
        group, written, server = "ff15::1", "[ff15::1]", node.address6("a")
    # It asks the address on the other link, which is not the one that the routes would answer from.
    desk.ip(f"route add {server} via {node.address('b') if version == 4 else node.address6('b')}")
    asker = desk.udp_socket(desk.address("b") if version == 4 else desk.address6("b"))
    receiver = Receiver(desk.udp_socket(group, 26477, "b"), asker, (server, 26478))
    desk.lose(20, match="udp dport 26477")
    node.drop("udp dport 26477", hook="output")
    messages = start_day(site, numbered(5000), channel="feed", protocol="mold", symbols="all", interface="b",
                         send_to=f"{written}:26477", listen="0.0.0.0:26478" if version == 4 else "[::]:26478",
                         allow="10.2.0.0/24, fd00:b::/64")

    assert site.await_alarm(f"cannot send to {written}:26477")["name"] == "cannot_send"
    assert site.counters(*AGENT)["messages"] == 0
    node.stop_dropping()

    receiver.expect_whole(receiver.await_end(), messages)
    assert desk.dropped() > 0 and receiver.recovered > 0 and len(receiver.packets) > 1
    wait_until("the alarm to clear", lambda: not site.status()["alarms"])


def test_an_unreachable_receiver_gets_it_all_once_there_is_a_route(site):
    host = site.closing(Network()).host()
    host.take(site)
    live = host.udp_socket(port=26477)
    receiver = Receiver(live, host.udp_socket("127.0.0.1"), ("127.0.0.9", 26478))
    messages = start_day(site, numbered(100), channel="feed", protocol="mold", symbols="all",
                         send_to="192.0.2.7:26477", listen="[::]:26478", allow="127.0.0.1")

    site.await_alarm("Network is unreachable")
    host.ip("address add 192.0.2.7/32 dev lo")

    receiver.expect_whole(receiver.await_end(), messages)
    assert receiver.recovered == 0
    assert receiver.ask("20191230", 1, 1).messages == messages[:1]
