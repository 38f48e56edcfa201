"""`retain`, `retain_size` and `dfh channel`."""

import json
import os
import shutil
import signal
import time

import pytest

from harness.clock import Clock
from harness.feeds import Day, assert_same, numbered, unframed
from harness.library import Publisher
from harness.store import alarms, await_sessions, holes, segment_bytes, sessions
from harness.waiting import wait_until

MESSAGES = numbered(8000, sizes=(500, 500))
EXPIRED = "expired from the store"
MIB = 2**20


def lose_all_but_the_store(site):
    site.stop()
    site.lose_shared_memory()
    shutil.rmtree(site.state_dir / "catalog")
    shutil.rmtree(site.state_dir / "sessions")


def await_size_within(site, size):
    wait_until("the store to shrink", lambda: segment_bytes(site) <= size)


def test_retain_size_keeps_the_newest_part_of_an_open_session(site, relay):
    relay(retain_size="1M", compact="off").send(MESSAGES)
    site.await_stored(len(MESSAGES))
    await_size_within(site, MIB)

    (session,) = sessions(site)
    first = session["first_seq"]
    assert (session["state"], session["last_seq"]) == ("open", len(MESSAGES))
    assert 0.75 * MIB < session["bytes"] <= MIB
    assert holes(site, "--from", 1, "--no-follow") == [(1, first - 1, EXPIRED)]
    assert_same(site.sub("--from", 1, "--no-follow", expect=3), MESSAGES[first - 1:])
    customer = site.login()
    assert customer.first_seq == first
    customer.expect(MESSAGES[first - 1:])
    assert not alarms(site)


def test_what_has_expired_is_gone_also_while_the_ring_holds_it(site, relay):
    upstream = relay(retain_size="1M", compact="off", ring_size="16M")
    earlier = site.login()
    upstream.send(MESSAGES)
    site.await_stored(len(MESSAGES))
    await_size_within(site, MIB)

    assert holes(site, "--from", 1, "--no-follow") == [(1, sessions(site)[0]["first_seq"] - 1, EXPIRED)]
    earlier.expect(MESSAGES)


def test_a_replay_that_expiry_overtakes_gets_a_hole(site):
    site.channel(source="app", retain_size="2M")
    site.start()
    publisher = Publisher(site)
    publisher.send(MESSAGES[:3000])
    site.await_stored(3000)
    reader = site.spawn("sub", "feed", "--from", 1, "--to", len(MESSAGES), "--format", "raw")
    wait_until("the replay to start", reader.has_output)

    publisher.send(MESSAGES[3000:])
    await_sessions(site, lambda found: found[0]["first_seq"] > 3500)

    received = unframed(reader.process.stdout.read())
    assert reader.wait() == 3 and EXPIRED in reader.log and "damaged" not in reader.log
    numbers = [int(message[1:11]) for message in received]
    assert numbers == sorted(set(numbers)) and (numbers[0], numbers[-1]) == (1, len(MESSAGES))
    assert_same(received, [MESSAGES[number - 1] for number in numbers])
    assert not alarms(site)


def test_an_idle_session_expires_altogether_and_goes_on_from_its_number(site, server, relay):
    relay(retain="1s").send(MESSAGES[:1000])
    site.await_stored(1000)
    wait_until("all to expire", lambda: not site.segments())
    site.channel(retain=None)
    lose_all_but_the_store(site)
    site.start()

    assert holes(site, "--from", 1, "--no-follow") == [(1, 1000, EXPIRED)]
    assert site.sub("--since", "-1ms", "--no-follow") == []
    upstream = server.next_login()
    assert upstream.session == "DAY1" and upstream.seq in (1000, 1001)
    upstream.accept("DAY1", upstream.seq)
    upstream.send(MESSAGES[upstream.seq - 1:2000])
    site.await_stored(2000)
    assert_same(site.sub("--from", 1001, "--no-follow"), MESSAGES[1000:2000])
    assert not alarms(site)


def test_a_file_whose_session_has_expired_is_not_read_again(site):
    day = Day.write(site.folder / "20191230.bin", MESSAGES[:1000])
    site.channel(source=day.url, retain="1s")
    site.start()
    await_sessions(site, lambda found: [session["state"] for session in found] == ["expired"])
    site.channel(retain=None)
    lose_all_but_the_store(site)
    day.path.touch()
    site.start()

    site.await_channel(session="20191230", state="ended", last_seq=1000)
    assert holes(site, "--from", 1) == [(1, 1000, EXPIRED)]
    assert not site.segments()

    Day.write(day.path, MESSAGES[:10])
    site.restart()
    site.await_channel(session="20191230-2", state="ended", stored_seq=10)
    assert holes(site, "--session", "20191230") == [(1, 1000, EXPIRED)]


def test_since_meets_a_hole_only_if_what_it_asks_for_has_expired(site):
    day = site.simulate(100_000)
    site.channel(schema="itch50", source=day.url, retain_size="2M", compact="off")
    site.start()
    site.await_channel(state="ended", stored_seq=100_000)
    await_size_within(site, 2 * MIB)
    first = sessions(site)[0]["first_seq"]
    (later,) = site.sub_json("--from", first + 5000, "--count", 1)

    assert holes(site, "--since", "00:00:01", "--count", 1) == [(1, first - 1, EXPIRED)]
    assert site.sub_json("--since", later["time"], "--count", 1)[0]["time"] == later["time"]


def test_a_reload_applies_retain_to_what_is_stored_without_restarting_the_store(site):
    site.channel(source="app", date="2019-12-30")
    site.start()
    publisher = Publisher(site)
    for message in (b"old", b"new"):
        publisher.send([message])
        publisher.call("end_session")
    await_sessions(site, lambda found: [session["state"] for session in found] == ["ended", "ended"])
    site.stop()
    two_days_ago = time.time() - 2 * 86400
    os.utime(site.segments()[0], (two_days_ago, two_days_ago))
    site.start()
    store = site.pid("fss")

    site.channel(retain="1d")
    site.run("reload")

    await_sessions(site, lambda found: [session["state"] for session in found] == ["expired", "ended"])
    assert site.pid("fss") == store


def test_a_wall_clock_that_leaps_ahead_expires_nothing(site):
    clock = Clock(site)
    site.channel(source="app", retain="1d")
    site.start()
    publisher = Publisher(site)
    publisher.send(MESSAGES[:1000])
    site.await_stored(1000)

    clock.set("2090-01-01T00:00:00+00:00")
    publisher.send(MESSAGES[1000:2000])
    site.await_stored(2000)
    site.kill("fss")
    publisher.send(MESSAGES[2000:3000])
    site.await_stored(3000)

    assert_same(site.sub("--from", 1, "--no-follow"), MESSAGES[:3000])


def test_kills_of_the_store_turn_no_expiry_into_damage(site):
    site.channel(source=Day.write(site.folder / "20191230.bin", MESSAGES).url, rate=8000, retain_size="512K")
    site.start()
    for count in range(1000, len(MESSAGES), 1500):
        wait_until("the feed to move on", lambda: site.entry("channels", "feed")["stored_seq"] >= count)
        site.processes.signal(site.pid("fss"), signal.SIGKILL)
    site.await_channel(state="ended", stored_seq=len(MESSAGES))
    await_size_within(site, MIB // 2)

    ((first, last, reason),) = holes(site, "--from", 1)
    assert (first, reason) == (1, EXPIRED)
    assert_same(site.sub("--from", last + 1), MESSAGES[last:])
    assert "store_damaged" not in site.supervisor.log


def test_channels_and_sessions_are_listed_also_while_the_set_is_stopped(site):
    site.channel(source=Day.write(site.folder / "20191230.bin", MESSAGES[:100]).url, retain="30d")
    site.channel("quiet", source="app", retain_size="1G")
    site.channel("fleeting", source="app", persist="off")
    site.start()
    site.await_channel(state="ended", stored_seq=100)
    site.stop()

    channels = json.loads(site.run("channel", "list", "--json").output)["channels"]
    assert [(channel["name"], channel["session"], channel["state"], channel["last_seq"], channel["retain"],
             channel["retain_size"]) for channel in channels] == [
        ("feed", "20191230", "ended", 100, "30d", None), ("quiet", None, "waiting", None, None, 2**30),
        ("fleeting", None, "transient", None, None, None)]
    assert channels[0]["bytes"] >= segment_bytes(site) > 0
    heading, row = [line.split() for line in site.run("channel", "sessions", "feed").output.splitlines()]
    assert heading[:6] == b"SESSION DATE STATE SCHEMA FIRST LAST".split()
    assert row[:6] == b"20191230 2019-12-30 ended bytes 1 100".split()
    assert "persist = off" in site.run("channel", "sessions", "fleeting").log
    assert "there is no channel ../feed" in site.run("channel", "sessions", "../feed", expect=1).log


@pytest.mark.parametrize("keys, complaint", [
    ({"retain": "7"}, "with its unit"),
    ({"retain": "0"}, "outside 1s"),
    ({"retain_size": "100"}, "outside 128K"),
    ({"persist": "off", "retain": "1d"}, "nothing is stored"),
])
def test_a_setting_that_could_delete_by_mistake_is_refused(site, keys, complaint):
    site.channel(source="app", **keys)

    assert complaint in site.run("check", expect=2).log
