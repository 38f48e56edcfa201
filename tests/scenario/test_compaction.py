"""Closed segments are compressed in the background."""

import os
import shutil
import signal
from contextlib import suppress
from pathlib import Path

from harness.feeds import assert_same
from harness.store import alarms, await_compacted, holes, segment_bytes
from harness.waiting import wait_until


def store(site, day, **keys):
    site.channel(schema="itch50", source=day.url, **keys)
    site.customer("acme")
    site.start()
    site.await_channel(state="ended", stored_seq=len(day.messages))


def compactor_of(site):
    for pid in site.processes.living():
        with suppress(FileNotFoundError, ProcessLookupError):
            if b"--compact" in Path(f"/proc/{pid}/cmdline").read_bytes():
                return pid
    return None


def test_the_real_day_shrinks_to_half_and_reads_back_from_anywhere(site, real_day):
    store(site, real_day)

    (session,) = await_compacted(site)

    assert segment_bytes(site) < real_day.path.stat().st_size / 2
    assert (session["first_seq"], session["last_seq"]) == (1, len(real_day.messages))
    site.login().expect_to_end(real_day.messages)
    assert_same(site.sub("--from", 123_456, "--count", 10), real_day.messages[123_455:123_465])


def test_a_compacted_day_serves_old_cursors_a_rebuild_and_all_but_its_damage(site):
    day = site.simulate(200_000)
    store(site, day, compact="off")
    noon = ["--since", "12:00:00", "--count", 100]
    after_noon = site.sub(*noon)
    stalled = site.connect(receive_buffer=4096).login()
    stalled.expect(day.messages[:10])

    site.channel(compact=None)
    site.run("reload")
    await_compacted(site)

    assert segment_bytes(site) < day.path.stat().st_size / 2
    stalled.expect_to_end(day.messages[10:])
    site.stop()
    shutil.rmtree(site.state_dir / "catalog")
    site.start()
    assert_same(site.sub("--from", 1), day.messages)
    assert_same(site.sub(*noon), after_noon)
    assert not alarms(site)

    (segment,) = site.segments()
    with segment.open("r+b") as file:
        file.seek(segment.stat().st_size // 2)
        file.write(b"damage")
    ((first, last, reason),) = holes(site, "--from", 1)
    assert "damaged" in reason and sum(map(len, day.messages[first - 1:last])) <= 2 * 65536
    assert_same(site.sub("--from", 1, expect=3), day.messages[:first - 1] + day.messages[last:])


def test_kills_during_compaction_lose_nothing(site):
    day = site.simulate(1_000_000)
    store(site, day, compact="off")
    fss = site.pid("fss")
    site.channel(compact=None)
    site.spawn("reload")

    def compactor_or_done():
        return compactor_of(site) or segment_bytes(site) < day.path.stat().st_size

    # A compactor that is quicker than this test leaves it less to kill.
    wait_until("compaction to start", compactor_or_done)
    if compactor := compactor_of(site):
        site.processes.signal(compactor, signal.SIGKILL)
    wait_until("it to start again", lambda: compactor_or_done() != compactor and compactor_or_done())
    site.processes.signal(fss, signal.SIGKILL)

    await_compacted(site)
    assert site.run("sub", "feed", "--from", 1, "--format", "raw").output == day.path.read_bytes()
    assert sorted(os.listdir(site.state_dir / "store" / "feed")) == [site.segments()[0].name, "ring-in-use"]
    assert "compaction_failing" not in site.supervisor.log
