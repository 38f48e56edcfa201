"""File systems that run out of room. Making a small one takes root."""

import shutil
import subprocess
from contextlib import suppress

import pytest

from harness.feeds import Day, assert_same, numbered
from harness.library import Publisher
from harness.packets import Line, mold
from harness.store import alarms, holes, restarts, segment_bytes
from harness.waiting import wait_until


@pytest.fixture
def limit(site):
    """Puts a file system of some size at a path, or resizes the one that it put there."""
    mounted = set()
    site.section("dfh", disk_low=None)

    def mount(path, size):
        path.mkdir(exist_ok=True)
        options = f"size={size},mode=700" + (",remount" if path in mounted else "")
        if subprocess.run(["mount", "-t", "tmpfs", "-o", options, "none", path]).returncode != 0:
            pytest.skip("it needs root, to mount a small file system")
        mounted.add(path)

    yield mount
    try:
        if site.supervisor and site.supervisor.process.poll() is None:
            site.stop()
    finally:
        for path in mounted:
            subprocess.run(["umount", "--lazy", path], check=True)


def fill(folder, leaving=0):
    """Takes all the room that is left, as another program might."""
    with (folder / "filler").open("ab", buffering=0) as filler, suppress(OSError):
        while (excess := shutil.disk_usage(folder).free - leaving) > 0:
            filler.write(bytes(excess))
    return folder / "filler"


def test_a_ring_that_does_not_fit_is_refused_with_its_size(site, limit):
    limit(site.run_dir, "4M")
    site.channel(source="app", ring_size="8M")

    assert "cannot allocate 8454144 bytes" in site.run("run", expect=1).log


def test_a_reload_that_has_no_room_for_its_ring_changes_nothing(site, limit):
    limit(site.run_dir, "24M")
    site.channel(source="app", ring_size="16M")
    site.start()
    publisher = Publisher(site)

    site.channel(ring_size="8M")

    assert "beside the present ones" in site.run("reload", expect=2).log
    publisher.send([b"still here"])
    site.await_stored(1)


def test_a_killed_process_comes_back_although_run_dir_is_full(site, limit):
    limit(site.run_dir, "2M")
    site.channel(source="app")
    site.start()
    fill(site.run_dir)

    site.kill("fss")

    Publisher(site).send([b"stored"])
    site.await_stored(1)


def test_a_full_disk_holds_the_source_back_and_loses_nothing(site, limit):
    messages = numbered(10_000, sizes=(1000, 1000))
    limit(site.state_dir, "4M")
    site.channel(source=Day.write(site.folder / "20191230.bin", messages).url, rate=20_000)
    site.start()
    site.await_alarm("No space left")

    limit(site.state_dir, "64M")

    site.await_stored(len(messages))
    assert_same(site.sub("--from", 1), messages)
    wait_until("the alarms to end", lambda: not site.status()["alarms"])


def test_disk_low_rises_while_storing_goes_on_and_ends_with_room(site, limit):
    limit(site.state_dir, "40M")
    site.channel(source="app")
    site.start()
    assert not alarms(site)

    filler = fill(site.state_dir, leaving=7 * 2**20)
    wait_until("the alarm", lambda: alarms(site) == {("disk_low", "state")})
    Publisher(site).send([b"stored"])
    site.await_stored(1)

    filler.unlink()
    wait_until("the alarm to end", lambda: not alarms(site))
    site.section("dfh", disk_low="1G")
    site.run("reload")
    assert alarms(site) == {("disk_low", "state")}


def test_without_a_byte_to_spare_sessions_start_and_processes_restart(site, limit):
    messages = numbered(1000)
    limit(site.state_dir, "16M")
    site.channel(source="app", date="2019-12-30")
    site.customer("acme")
    site.start()
    publisher = Publisher(site)
    publisher.send(messages[:500])
    site.await_stored(500)
    filler = fill(site.state_dir)

    publisher.send(messages[500:])
    site.await_alarm("No space left")
    site.login().expect(messages)
    assert not restarts(site)
    for title in ("fss", "sm", "rax", "fda acme"):
        site.kill(title)
        site.pid(title)
        fill(site.state_dir)
    site.supervisor.kill()
    site.start()
    publisher.begin("end_session")
    site.await_channel(state="ended")
    publisher.child.kill()
    Publisher(site).send([b"next"])
    site.await_channel(session="20191230-2", last_seq=1)
    site.login().expect([b"next"])
    assert max(restarts(site).values()) == 1

    filler.unlink()

    site.await_stored(1)
    wait_until("the alarms to end", lambda: not alarms(site))
    site.restart()
    assert_same(site.sub("--session", "20191230"), messages)


@pytest.mark.parametrize("unstored", [0, 10])
def test_a_set_starts_on_a_full_disk(site, limit, unstored):
    messages = numbered(1001 + unstored)
    limit(site.state_dir, "16M")
    site.channel(source="app")
    site.start()
    publisher = Publisher(site)
    publisher.send(messages[:1000])
    site.await_stored(1000)
    filler = fill(site.state_dir)
    if unstored:
        publisher.send(messages[1000:-1])
        site.await_alarm("No space left")
    publisher.child.kill()
    site.supervisor.process.terminate()
    assert site.supervisor.wait() == (1 if unstored else 0)
    fill(site.state_dir)

    site.start()

    Publisher(site).send(messages[-1:])
    assert_same(site.sub("--from", 1, "--count", len(messages)), messages)
    assert not restarts(site)
    filler.unlink()
    site.await_stored(len(messages))


def test_a_stop_that_is_the_first_to_find_the_disk_full_lets_the_set_start_again(site, limit):
    limit(site.state_dir, "16M")
    site.channel(source="app", sync="1h")
    site.start()
    publisher = Publisher(site)
    publisher.send([b"stored"])
    publisher.call("sync")
    fill(site.state_dir)
    publisher.send([b"in the ring"])
    publisher.close()
    site.supervisor.process.terminate()
    assert site.supervisor.wait() == 1

    site.start()

    assert site.sub("--from", 1, "--no-follow") == [b"stored", b"in the ring"]
    (site.state_dir / "filler").unlink()
    site.await_stored(2)


def test_the_only_segment_expires_without_a_byte_to_spare(site, limit):
    limit(site.state_dir, "16M")
    site.channel(source=Day.write(site.folder / "day", numbered(1000)).url, retain="2s", compact="off")
    site.start()
    site.await_stored(1000)

    fill(site.state_dir)

    wait_until("the segment to go", lambda: not site.segments())


def test_retention_frees_a_disk_that_the_store_has_filled(site, limit):
    messages = numbered(10_000, sizes=(1000, 1000))
    limit(site.state_dir, "6M")
    site.channel(source=Day.write(site.folder / "20191230.bin", messages).url)
    site.start()
    site.await_alarm("No space left")

    site.channel(retain_size="2M")
    site.run("reload")

    site.await_stored(len(messages))
    wait_until("the alarms to end", lambda: not alarms(site) and segment_bytes(site) <= 2 * 2**20)
    ((_, last, _),) = holes(site, "--from", 1)
    assert_same(site.sub("--from", last + 1), messages[last:])
    assert not restarts(site)


def test_segments_expire_without_a_byte_to_spare(site, limit):
    limit(site.state_dir, "16M")
    site.channel(source="app", retain="2s", retain_size="4M", compact="off")
    site.start()
    Publisher(site).send(numbered(2000, sizes=(1000, 1000)))
    site.await_stored(2000)

    fill(site.state_dir)

    wait_until("all to expire", lambda: not site.segments())
    assert not restarts(site)


def test_a_source_that_cannot_wait_is_delivered_and_leaves_a_hole_in_the_store(site, limit):
    messages = numbered(500, sizes=(1000, 1000))
    limit(site.state_dir, "16M")
    line = site.closing(Line())
    site.channel(source=f"mold://{line.address}")
    site.customer("acme")
    site.start()
    line.send(mold(1, messages[:1]))
    site.await_stored(1)
    customer = site.login(2)
    filler = fill(site.state_dir)

    for seq, message in enumerate(messages[1:], 2):
        line.send(mold(seq, [message]))
        customer.expect([message])

    assert site.await_alarm("cannot be stored")["name"] == "store_hole"
    filler.unlink()
    site.await_stored(len(messages))
    alarm = site.await_alarm("neither the store nor the ring")
    ((first, last, reason),) = holes(site, "--from", 1, "--no-follow")
    assert (first, reason) == (2, "missing from the store") and alarm["text"].startswith(f"{last - 1} ")
    assert_same(site.sub("--from", 1, "--no-follow", expect=3), messages[:1] + messages[last:])
    assert not restarts(site)
