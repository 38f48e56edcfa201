"""File systems that run out of room. Making a small one takes root."""

import subprocess

import pytest

from harness.feeds import Day, assert_same, numbered
from harness.library import Publisher
from harness.waiting import wait_until


@pytest.fixture
def limit(site):
    """Puts a file system of some size at a path, or resizes the one that it put there."""
    mounted = set()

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
    with pytest.raises(OSError), open(site.run_dir / "filler", "wb", buffering=0) as filler:
        for _ in range(1000):
            filler.write(bytes(4096))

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
