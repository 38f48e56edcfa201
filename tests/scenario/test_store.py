"""The store after a power cut, a lost catalogue and a bad sector."""

import os
import shutil
import signal

import pytest

from harness.feeds import Day, assert_same, numbered
from harness.library import Publisher
from harness.waiting import wait_until

MESSAGES = numbered(50_000)


def locate(site, message):
    """The segment that holds a message, and its offset there."""
    (segment,) = [path for path in site.segments() if message in path.read_bytes()]
    return segment, segment.read_bytes().index(message)


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def store_and_stop(site):
    site.channel(source=Day.write(site.folder / "20191230.bin", MESSAGES).url, compact="off")
    site.customer("acme")
    site.start()
    site.await_channel(state="ended", stored_seq=len(MESSAGES))
    site.stop()
    site.lose_shared_memory()


@pytest.mark.parametrize("tear", ["cut", "zeroed"])
def test_a_torn_tail_is_trimmed_and_fetched_again(site, server, relay, tear):
    catalog, earlier_catalog = site.state_dir / "catalog", site.folder / "earlier"
    relay().send(MESSAGES[:20_000])
    site.await_stored(20_000)
    site.stop()
    shutil.copytree(catalog, earlier_catalog)
    site.start()
    upstream = server.next_login()
    upstream.accept("DAY1", 20_001)
    upstream.send(MESSAGES[20_000:21_000])
    site.await_stored(21_000)

    # The power fails during the last write, before the catalogue has heard of it.
    site.processes.kill_all()
    site.lose_shared_memory()
    shutil.rmtree(catalog)
    earlier_catalog.rename(catalog)
    segment, offset = locate(site, MESSAGES[20_499])
    if tear == "cut":
        os.truncate(segment, offset + 5)
    else:
        overwrite(segment, offset + 5, bytes(segment.stat().st_size - offset - 5))
    site.start()

    upstream = server.next_login()
    assert upstream.session == "DAY1" and 20_001 <= upstream.seq <= 20_500
    upstream.accept("DAY1", upstream.seq)
    upstream.send(MESSAGES[upstream.seq - 1:])
    upstream.end_session()
    site.await_stored(len(MESSAGES))
    site.login().expect_to_end(MESSAGES)


@pytest.mark.parametrize("loss", ["deleted", "overwritten"])
def test_a_lost_catalogue_is_rebuilt_from_the_segments(site, loss):
    day = site.simulate(50_000)
    site.channel(schema="itch50", source=day.url)
    site.start()
    site.await_channel(state="ended", stored_seq=50_000)
    noon = ["--since", "12:00:00", "--count", 100]
    after_noon = site.sub(*noon)
    site.stop()
    site.lose_shared_memory()

    # With the file gone too, only the segments can be what is read back.
    day.path.unlink()
    if loss == "deleted":
        shutil.rmtree(site.state_dir / "catalog")
    else:
        for path in (site.state_dir / "catalog").iterdir():
            overwrite(path, 0, b"\xa5" * 8192)
    site.start()

    site.await_channel(session="20191230", state="ended", stored_seq=50_000)
    assert_same(site.sub("--from", 1), day.messages)
    assert_same(site.sub("--from", 31_234, "--count", 10), day.messages[31_233:31_243])
    assert len(after_noon) == 100
    assert_same(site.sub(*noon), after_noon)


def test_a_damaged_segment_gives_a_declared_hole_and_all_the_rest(site):
    store_and_stop(site)
    segment, offset = locate(site, MESSAGES[19_999])
    overwrite(segment, offset, b"?")
    site.start()

    (hole,) = [line for line in site.sub_json("--from", 1, expect=3) if line["type"] == "hole"]
    assert 1 < hole["from"] <= 20_000 <= hole["to"] < len(MESSAGES) and hole["reason"]
    before, after = MESSAGES[:hole["from"] - 1], MESSAGES[hole["to"]:]
    assert_same(site.sub("--from", 1, expect=3), before + after)

    customer = site.login()
    customer.expect(before)
    customer.expect_close()
    customer = site.login(hole["from"])
    assert customer.first_seq == hole["to"] + 1
    customer.expect_to_end(after)


def test_a_store_that_is_behind_holds_the_source_back(site):
    site.channel(source="app")
    site.start()
    publisher = Publisher(site)
    publisher.send(MESSAGES[:1])
    store = site.signal("fss", signal.SIGSTOP)

    publisher.begin("publish_block", MESSAGES[1:])
    wait_until("the ring to fill", lambda: site.entry("channels", "feed")["last_seq"] > 2000)
    assert site.entry("channels", "feed")["last_seq"] < 7000 and not publisher.child.has_output()

    site.processes.signal(store, signal.SIGCONT)
    assert publisher.result() == len(MESSAGES) + 1
    assert_same(site.sub("--from", 1, "--no-follow"), MESSAGES)


@pytest.mark.parametrize("sync", ["10ms", "1000", "always"])
def test_what_shows_as_stored_outlives_the_machine(site, relay, sync):
    relay(sync=sync).send(MESSAGES[:20_500])
    site.await_stored(20_500)

    site.processes.kill_all()
    site.lose_shared_memory()
    site.start()

    site.login(session="DAY1").expect(MESSAGES[:20_500])


def test_a_store_that_could_not_be_opened_is_taken_up_once_it_is_mended(site):
    site.channel(source="app")
    site.start()
    publisher = Publisher(site)
    publisher.send(MESSAGES[:10])
    site.await_stored(10)
    obstacle = site.segments()[0].with_name(f"{9:010}-{0:020}.seg")
    obstacle.mkdir()
    site.kill("fss")
    site.await_alarm(obstacle.name)

    obstacle.rmdir()
    publisher.send(MESSAGES[10:])

    site.await_stored(len(MESSAGES))


def test_a_source_that_is_held_back_raises_an_alarm(site):
    site.channel(source=Day.write(site.folder / "20191230.bin", MESSAGES).url, rate=1)
    site.start()
    site.signal("fss", signal.SIGSTOP)
    site.channel(rate=None)
    site.run("reload")

    assert site.await_alarm("the ring is full")["name"] == "source_held"
    site.signal("fss", signal.SIGCONT)
    site.await_stored(len(MESSAGES))


def test_a_shorter_sync_interval_applies_to_what_is_waiting(site):
    site.channel(source="app", sync="1d")
    site.start()
    publisher = Publisher(site)
    publisher.send(MESSAGES[:10])

    site.channel(sync="10ms")
    site.run("reload")

    site.await_stored(10)


def test_an_application_session_ends_where_a_power_cut_left_it(site):
    site.channel(source="app", sync="1d")
    site.start()
    publisher = Publisher(site)
    publisher.send(MESSAGES[:5])
    publisher.call("sync")
    publisher.send(MESSAGES[5:10])
    site.processes.kill_all()
    site.lose_shared_memory()

    site.start()

    assert site.await_alarm("ring was lost")["name"] == "session_cut_short"
    assert_same(site.sub("--from", 1, "--to", 10, expect=3), MESSAGES[:5])
    assert Publisher(site).first_seq == 1


def test_segments_restored_alone_keep_their_session_names_to_themselves(site):
    site.channel(source="app", date="2019-12-30")
    site.start()
    publisher = Publisher(site)
    publisher.send([b"old"])
    publisher.call("end_session")
    publisher.close()
    site.stop()
    shutil.rmtree(site.state_dir / "sessions")
    shutil.rmtree(site.state_dir / "catalog")

    site.start()
    Publisher(site).send([b"new"])

    assert site.sub("--session", "20191230") == [b"old"]
    assert site.sub("--session", "20191230-2", "--no-follow") == [b"new"]
