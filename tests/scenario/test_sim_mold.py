"""`dfh sim` as a MoldUDP64 exchange, seen by a receiver that is not dfh's."""

import os
import struct
import subprocess
from pathlib import Path

import pytest

from harness.exchange import Exchange
from harness.feeds import Day, assert_same, numbered
from harness.mold_listener import END_OF_SESSION, HEADER, Listener, by_number, messages_of
from harness.processes import private_memory
from harness.waiting import attempts


class Venue:
    """An exchange with a listener on each line, and one for answers."""

    def __init__(self, site, **options):
        self.a, self.b, self.asker = (site.closing(Listener()) for _ in range(3))
        self.exchange = Exchange(site, mold=self.a.address, mold_b=self.b.address)
        self.exchange.start(**{"rate": "max", "heartbeat": "20ms", "session": "DAY", **options})

    def request(self, seq, count, session=b"DAY"):
        self.asker.request(self.exchange.requests, session, seq, count)


def starts(packets):
    return [packet.seq for packet in packets]


def test_both_lines_carry_the_day_that_the_same_options_write(site):
    day = site.simulate(500, seed=3)
    venue = Venue(site, messages=500, symbols=50, seed=3)

    packets = venue.a.until_end()

    assert_same(messages_of(packets), day.messages)
    assert list(by_number(packets)) == list(range(1, 501))
    assert venue.b.until_end() == packets
    assert len({packet.count for packet in packets}) > 5
    assert venue.a.end[:3] == (b"DAY       ", 501, END_OF_SESSION)
    assert venue.a.next_packet() == venue.a.end


@pytest.mark.parametrize("packing", [7, "mix"])
def test_line_b_can_be_packed_differently(site, packing):
    venue = Venue(site, messages=490, per_packet_b=packing)

    on_a, on_b = venue.a.until_end(), venue.b.until_end()

    assert by_number(on_a) == by_number(on_b)
    assert starts(on_a) != starts(on_b)
    assert packing == "mix" or {packet.count for packet in on_b} == {7}


def test_packets_stay_within_1420_bytes_unless_one_message_is_larger(site):
    messages = numbered(50, sizes=(100, 900)) + [bytes(65_000)] + numbered(50)
    day = Day.write(site.folder / "any.bin", messages)

    packets = Venue(site, input=day.path, schema="bytes", per_packet=1000).a.until_end()

    assert_same(messages_of(packets), messages)
    assert [packet.count for packet in packets if len(packet.raw) > 1420] == [1]


def test_the_seed_alone_decides_which_packets_are_lost(site):
    day = site.simulate(600)

    def arrivals(**options):
        venue = Venue(site, input=day.path, loss="20%", **options)
        return starts(venue.a.until_end()), starts(venue.b.until_end())

    on_a, on_b = arrivals(seed=5)

    assert on_a != on_b
    assert arrivals(seed=5, rate=4000) == arrivals(seed=5, rate=None, speed=500_000) == (on_a, on_b)
    assert arrivals(seed=6)[0] != on_a


def test_lossy_lines_and_lossy_answers_still_give_the_file(site):
    day = site.simulate(3000)
    venue = Venue(site, input=day.path, rate=9000, per_packet=3, loss="20%", drop="last", answer_loss=0.2)
    received = by_number(venue.a.until_end() + venue.b.until_end())
    assert 3000 not in received and venue.a.end.seq == 3001

    venue.asker.socket.setblocking(False)
    for _ in attempts("every gap to be filled"):
        if not (missing := [seq for seq in range(1, 3001) if seq not in received]):
            break
        for seq in missing[:100]:
            venue.request(seq, 1)
        with pytest.raises(BlockingIOError):
            while True:
                received.update(by_number([venue.asker.next_packet()]))

    assert_same([received[seq] for seq in sorted(received)], day.messages)
    report = venue.exchange.stop()
    for line in report["line A"], report["line B"]:
        assert (line["packets"], line["dropped"], line["sent"] + line["lost"]) == (1000, 1, 999)
        assert 150 < line["lost"] < 250
    assert 0.1 < report["requests"]["lost"] / report["requests"]["received"] < 0.3


def test_chosen_messages_are_dropped_on_both_lines_and_each_line_has_its_own_loss(site):
    venue = Venue(site, messages=100, per_packet=1, per_packet_b=2, drop=["7,20-22", "99-last"], loss_b="30%")

    dropped = {7, 20, 21, 22, 99, 100}
    assert starts(venue.a.until_end()) == [seq for seq in range(1, 101) if seq not in dropped]
    on_b = by_number(venue.b.until_end())
    assert not dropped & set(on_b) and 40 < len(on_b) < 85


def test_packets_are_duplicated_and_reordered_as_reported(site):
    venue = Venue(site, messages=250, per_packet=1, duplicate="10%", reorder="10%", heartbeat=None)

    arrived = starts(venue.a.until_end())

    line = venue.exchange.stop()["line A"]
    in_order_of_arrival = list(dict.fromkeys(arrived))
    overtakers = [sum(earlier > seq for earlier in in_order_of_arrival[:place])
                  for place, seq in enumerate(in_order_of_arrival)]
    assert sorted(in_order_of_arrival) == list(range(1, 251))
    assert len(arrived) - 250 == line["duplicated"] > 10
    assert 10 < sum(count > 0 for count in overtakers) <= line["reordered"]
    assert max(overtakers) == 4


def test_an_outage_takes_one_line_from_its_message_on(site):
    venue = Venue(site, messages=100, per_packet=1, outage="b,at=40,for=forever")

    assert starts(venue.a.until_end()) == list(range(1, 101))

    assert venue.exchange.stop()["line B"]["in outages"] == 61
    venue.b.send(venue.b.address, HEADER.pack(b"", 0, END_OF_SESSION))
    assert starts(venue.b.until_end()) == list(range(1, 40))
    assert venue.b.end.seq == 0


def test_lines_come_back_after_an_outage_and_what_it_took_can_be_requested(site):
    day = site.simulate(200)
    venue = Venue(site, input=day.path, per_packet=1, rate=1000, outage="lines,at=50,for=50ms")

    on_a = starts(venue.a.until_end())

    assert on_a == starts(venue.b.until_end())
    assert on_a == [*range(1, 50), *range(250 - len(on_a), 201)] and 50 not in on_a
    venue.request(50, 1)
    assert venue.asker.next_packet().messages == [day.messages[49]]


def test_requests_go_unanswered_in_their_outage(site):
    venue = Venue(site, messages=100, outage="requests,at=1,for=forever")
    venue.a.until_end()

    venue.request(1, 1)

    await_requests_read(venue)
    report = venue.exchange.stop()["requests"]
    assert (report["in outages"], report["answered"]) == (1, 0)


def await_requests_read(venue):
    local_address = f"0100007F:{int(venue.exchange.requests.split(':')[1]):04X}"
    for _ in attempts("the request to be read"):
        rows = [row.split() for row in Path("/proc/net/udp").read_text().splitlines()]
        if any(row[1] == local_address and row[4].endswith(":00000000") for row in rows):
            return


def test_heartbeats_name_the_next_message_before_the_start_and_before_the_end(site):
    venue = Venue(site, messages=30, per_packet=10, drop="last", delay="forever", end_delay="forever")
    assert [venue.a.next_packet()[1:3] for _ in range(2)] == [(1, 0), (1, 0)]

    venue.exchange.proceed()
    seen = [venue.a.next_packet()[1:3]]
    while seen[-1] != (31, 0):
        seen.append(venue.a.next_packet()[1:3])
    assert [header for header in seen if header[1] != 0] == [(1, 10), (11, 10)]

    venue.exchange.proceed()
    assert venue.a.until_end() == []


def test_a_request_gets_what_fits_and_has_happened_and_a_bad_one_gets_nothing(site):
    day = site.simulate(5000)
    venue = Venue(site, input=day.path, delay="forever", **{"from": 4001})

    for seq, count in (0, 1), (1, 0), (4001, 1), (2**64 - 1, 5):
        venue.request(seq, count)
    venue.request(1, 1, session=b"OTHER")
    for size in 0, 19, 21:
        venue.asker.send(venue.exchange.requests, (HEADER.pack(b"DAY       ", 1, 1) + b"x")[:size])

    for seq, count, expected in (513, 2, 2), (512, 3, 3), (3998, 100, 3), (1, 1, 1):
        venue.request(seq, count)
        answer = venue.asker.next_packet()
        assert (answer.seq, answer.messages) == (seq, day.messages[seq - 1:][:expected])
    venue.request(1000, 65535)
    assert 1420 - 52 < len(venue.asker.next_packet().raw) <= 1420
    assert venue.exchange.stop()["requests"]["invalid"] == 8


def test_it_can_start_at_a_time_of_day(site):
    day = site.simulate(400)

    packets = Venue(site, input=day.path, **{"from": "09:30"}).a.until_end()

    first = packets[0].messages[0]
    assert (first[:1], first[11:]) == (b"S", b"Q")
    assert_same(messages_of(packets), day.messages[packets[0].seq - 1:])


@pytest.mark.parametrize("name, session", [("12302019.NASDAQ_ITCH50.gz", b"20191230  "),
                                           ("my-test_day_one.zst", b"mytestdayo")])
def test_a_compressed_file_is_served_under_a_session_from_its_name(site, name, session):
    day = site.simulate(300)
    plain = day.path.read_bytes()
    path = site.folder / name
    path.write_bytes(subprocess.check_output("gzip" if name.endswith(".gz") else "zstd", input=plain))

    packets = Venue(site, input=path, session=None, messages=250).a.until_end()

    assert_same(messages_of(packets), day.messages[:250])
    assert packets[0].session == session


def test_a_cut_file_is_served_up_to_the_cut(site):
    day = site.simulate(200)
    os.truncate(day.path, day.path.stat().st_size - 3)

    venue = Venue(site, input=day.path)

    assert_same(messages_of(venue.a.until_end()), day.messages[:-1])
    assert "the session ends there" in venue.exchange.child.log


def test_it_keeps_to_its_rate_sleeps_meanwhile_and_exits_after_lingering(site):
    exchange = Exchange(site).start(messages=51, rate=100, linger="50ms")

    assert exchange.child.read_line() == ""
    _, status, usage = os.wait4(exchange.child.pid, 0)

    assert status == 0
    assert exchange.report()["session"]["messages"] == 51
    assert float(exchange.child.log.split(" messages in ")[1].split()[0]) >= 0.499
    assert usage.ru_utime + usage.ru_stime < 0.25


def test_the_day_is_kept_neither_in_memory_nor_under_a_name(site):
    small = Exchange(site).start(messages=1000, delay="forever")
    path = site.folder / "long.itch"
    site.run("sim", "--messages", "2M", "-o", path)

    large = Exchange(site).start(input=path, delay="forever")

    assert private_memory(large.child.pid) - private_memory(small.child.pid) < path.stat().st_size / 10
    assert not list(site.folder.glob("dfh-sim*"))


def test_tshark_decodes_the_packets(site):
    venue = Venue(site, messages=200, delay="forever")
    packets = [venue.a.next_packet()]
    venue.exchange.proceed()
    packets += [*venue.a.until_end(), venue.a.end]
    capture = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 228)  # link type: IPv4
    for packet in packets:
        size = 28 + len(packet.raw)
        capture += struct.pack("<4I", 0, 0, size, size)
        capture += struct.pack(">BxH4xBB10x4H", 0x45, size, 64, 17, 1, 9000, size - 20, 0) + packet.raw

    fields = [f"-emoldudp64.{field}" for field in ("session", "sequence", "count", "msglen")]
    decoded = subprocess.check_output(["tshark", "-n", "-r-", "-dudp.port==9000,moldudp64", "-Tfields",
                                       *fields, "-e_ws.malformed"], input=capture)

    assert [row.split("\t") for row in decoded.decode().splitlines()] == [
        ["DAY       ", str(packet.seq), str(packet.count), ",".join(str(len(m)) for m in packet.messages), ""]
        for packet in packets]
