"""Recorded and simulated files, from the source to a customer."""

import gzip
import random
import subprocess

import pytest

from harness.feeds import Day, assert_same, framed, numbered, recorded, unframed

ACME = {"user": "acme", "password": "s3cret"}


def start_with_file(site, path, **keys):
    site.channel(schema="itch50", source=f"file:{path}", **keys)
    site.customer("acme")
    site.start()


def test_the_real_day_arrives_live_from_any_number_and_after_a_restart(site, real_day):
    site.channel(schema="itch50", source=real_day.url, rate=200_000, ring_size=None)
    site.start()
    site.add_customer("acme", ACME["password"])

    customer = site.login(**ACME)
    assert (customer.session, customer.first_seq) == ("20191230", 1)
    customer.expect_to_end(real_day.messages)

    for seq in (2, 125_000, 251_837, 251_838):
        customer = site.login(seq, "20191230", **ACME)
        assert customer.first_seq == seq
        customer.expect_to_end(real_day.messages[seq - 1:])

    site.restart()
    site.login(**ACME).expect_to_end(real_day.messages)
    site.await_channel(session="20191230", state="ended", last_seq=251_837, stored_seq=251_837)


def test_any_number_is_found_in_history(site, real_day):
    start_with_file(site, real_day.path)
    site.await_stored(251_837)
    site.stop()
    site.lose_shared_memory()
    site.start()

    for seq in random.Random(1).sample(range(1, 251_838), 40):
        customer = site.login(seq)
        assert customer.first_seq == seq
        customer.expect(real_day.messages[seq - 1:seq + 2000])
        customer.close()


@pytest.mark.parametrize("compressor", ["gzip", "zstd"])
def test_a_compressed_file_is_resumed_after_its_reader_is_killed(site, compressor):
    day = site.simulate(100_000)
    packed = site.folder / "20191230.packed"
    packed.write_bytes(subprocess.check_output([compressor, "-1", "-c", day.path]))
    start_with_file(site, packed, rate=100_000)

    customer = site.follow()
    customer.await_count(20_000)
    site.kill("slr feed")
    customer.expect_to_end(day.messages)


def test_the_cut_download_gives_its_whole_messages_and_says_where_it_ends(site, real_day):
    start_with_file(site, recorded("nasdaq_20191230_cut.itch.gz"))

    site.login().expect_to_end(real_day.messages)
    where = f"offset {real_day.path.stat().st_size}"
    site.await_alarm(where)
    site.await_log(where)


def test_the_zero_prefix_file_reads_in_full(site):
    path = recorded("simulated_zero_prefix.itch")
    start_with_file(site, path)

    messages = list(site.login().messages())
    assert len(messages) == 12_012
    assert_same([b"".join(b"\0\0" + message for message in messages)], [path.read_bytes()])


def test_a_file_from_the_middle_of_a_day_needs_no_directory(site):
    day = Day.read(recorded("nasdaq_20191230_open_snippet.itch"))
    start_with_file(site, day.path)

    assert len(day.messages) == 1000
    site.login().expect_to_end(day.messages)


@pytest.mark.parametrize("content", [b"symbol,bid,ask\n" + b"SPY,322.99,323.19\n" * 5000,
                                     gzip.compress(b"<html>404 Not Found</html>\n" * 5000)],
                         ids=["csv", "gzipped html"])
def test_a_file_that_is_not_itch_is_refused_with_its_offset(site, content):
    (site.folder / "day.itch").write_bytes(content)
    start_with_file(site, "day.itch")

    site.await_alarm("offset 0")
    site.await_log("offset 0")
    site.await_channel(state="waiting", last_seq=0)


def test_damage_inside_a_file_ends_the_session_there(site):
    messages = site.simulate(2000).messages
    sound = framed(messages[:1500])
    (site.folder / "bad.itch").write_bytes(sound + framed([b"A too short"]) + framed(messages[1500:]))
    start_with_file(site, "bad.itch")

    site.login().expect_to_end(messages[:1500])
    site.await_alarm(f"offset {len(sound)}")


def test_an_unknown_message_type_passes_through(site):
    messages = site.simulate(1000).messages
    messages.insert(500, b"z" + messages[499][1:11] + b"from a later revision")
    start_with_file(site, Day.write(site.folder / "later.itch", messages).path)

    site.login().expect_to_end(messages)
    assert [line["seq"] for line in site.sub_json("--from", 500, "--to", 502)] == [500, 501, 502]


def test_a_changed_file_is_a_new_session_and_the_old_one_stays(site):
    first = site.simulate(3000, seed=1)
    start_with_file(site, first.path)
    site.await_channel(session="20191230", state="ended")
    site.stop()

    second = site.simulate(2000, seed=2)
    site.start()
    site.await_channel(session="20191230-2", state="ended")

    site.login().expect_to_end(second.messages)
    site.login(session="20191230").expect_to_end(first.messages)
    assert_same(site.sub("--session", "20191230", "--from", 1), first.messages)


def test_a_file_stopped_half_way_carries_on_after_a_reboot(site):
    day = Day.write(site.folder / "20191230.bin", numbered(50_000))
    site.channel(source=day.url, rate=500)
    site.customer("acme")
    site.start()
    site.login().expect(day.messages[:100])
    site.stop()
    site.lose_shared_memory()

    site.channel(rate=None)
    site.start()
    site.login(session="20191230").expect_to_end(day.messages)


def test_speed_holds_a_message_back_until_its_recorded_time(site):
    def system_event(hour):
        return b"S\0\0\0\0" + (hour * 3600 * 10**9).to_bytes(6, "big") + b"O"

    day = Day.write(site.folder / "20191230.itch", [system_event(4), system_event(4), system_event(20)])
    start_with_file(site, day.path, speed=1)
    customer = site.login()
    customer.expect(day.messages[:2])
    assert customer.next_packet() == b"H"

    site.channel(speed=1_000_000)
    site.run("reload")
    site.login().expect_to_end(day.messages)


def test_sim_depends_on_its_seed_alone(site):
    first, again, other = (site.simulate(5000, seed=seed).path.read_bytes() for seed in (7, 7, 8))

    assert len(unframed(first)) == 5000
    assert [first == again, first == other] == [True, False]
