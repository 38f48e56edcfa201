"""dfh run, reload and status."""

import signal
import socket
import stat
from datetime import datetime

import pytest

from harness.feeds import Day, assert_same, numbered
from harness.library import Publisher
from harness.processes import is_alive
from harness.waiting import wait_until

MESSAGES = numbered(3000)


def test_status_describes_processes_channels_and_customers(site, relay):
    site.channel("orders", source="app")
    upstream = relay(stale_after="1h")
    customer = site.login()
    upstream.send(MESSAGES)
    customer.expect(MESSAGES)

    site.await_channel(session="DAY1", state="live", last_seq=3000, stored_seq=3000)
    site.await_channel("orders", state="waiting", last_seq=0)
    site.await_entry("customers", "acme", connections=1, lag=0)
    status = site.status()
    assert (status["supervisor"]["pid"], status["supervisor"]["state"]) == (site.supervisor.pid, "running")
    assert set(site.pids()) == {"sm", "fss", "rax", "slr feed", "fda acme"}
    assert {process["restarts"] for process in status["processes"]} == {0}
    text = site.run("status").output.decode()
    assert all(word in text for word in ("feed", "DAY1", "live", "orders", "waiting", "acme"))

    customer.close()
    site.await_entry("customers", "acme", connections=0)


def test_an_alarm_has_a_name_a_subject_a_time_and_a_text(site):
    (site.folder / "day.itch").write_text("not a feed\n" * 10_000)
    site.channel(schema="itch50", source="file:day.itch")
    site.start()

    alarm = site.await_alarm("offset 0")
    assert alarm["name"] and alarm["subject"] == "feed"
    assert datetime.fromisoformat(alarm["since"]).tzinfo is not None


@pytest.mark.parametrize("title", ["sm", "fss", "rax", "slr feed", "fda acme"])
def test_a_killed_process_is_restarted_and_the_others_are_left_alone(site, relay, title):
    relay()
    before = site.pids()

    site.kill(title)
    pid = site.pid(title)

    assert site.pids() == {**before, title: pid}
    assert {process["pid"]: process["restarts"] for process in site.status()["processes"]
            if process["restarts"]} == {pid: 1}


def test_the_feed_flows_without_a_supervisor_and_the_next_one_adopts_the_set(site, relay):
    upstream = relay()
    customer = site.login()
    before = site.pids()

    site.supervisor.kill()
    upstream.send(MESSAGES[:1000])
    customer.expect(MESSAGES[:1000])
    assert site.status()["supervisor"]["state"] != "running"

    site.start()
    assert site.pids() == before
    site.kill("fss")
    upstream.send(MESSAGES[1000:])
    customer.expect(MESSAGES[1000:])
    site.await_stored(3000)

    site.stop()
    assert not any(map(is_alive, before.values()))


def test_what_died_without_a_supervisor_shows_as_down_until_the_next(site, relay):
    relay()
    site.supervisor.kill()
    site.kill("fda acme")
    site.await_entry("processes", "acme", state="down")

    site.start()
    assert site.login().session == "DAY1"


def test_a_second_run_is_refused_and_disturbs_nothing(site, relay):
    upstream = relay()
    customer = site.login()
    before = site.pids()

    second = site.run("run", expect=1)

    assert second.output == b"" and second.log
    assert site.pids() == before
    upstream.send(MESSAGES)
    customer.expect(MESSAGES)


def test_a_clean_stop_stores_what_was_not_yet_synced(site, relay):
    relay(sync="1h").send(MESSAGES)
    site.await_channel(last_seq=3000)

    site.stop()
    site.lose_shared_memory()
    site.start()

    assert_same(site.sub("--session", "DAY1", "--from", 1, "--no-follow"), MESSAGES)


def test_run_refuses_a_bad_configuration(site):
    site.channel(source="app", ringsize="1M")

    assert "ring_size" in site.run("run", expect=2).log
    assert site.processes.living() == []


def test_reload_touches_only_what_changed(site, relay):
    site.customer("zeta")
    upstream = relay()
    customer = site.login()
    before = site.pids()
    day = Day.write(site.folder / "20191230.bin", numbered(500, first=9000))

    site.channel("second", source=day.url)
    site.customer("beta", channel="second")
    site.remove_section("customer zeta")
    site.run("reload")

    site.login(name="beta").expect_to_end(day.messages)
    with pytest.raises(ConnectionRefusedError):
        site.connect("zeta")
    del before["fda zeta"]
    assert before.items() <= site.pids().items()
    upstream.send(MESSAGES)
    customer.expect(MESSAGES)


def test_sighup_reloads(site, relay):
    relay()
    site.customer("beta")

    site.supervisor.process.send_signal(signal.SIGHUP)

    wait_until("beta's agent", lambda: "fda beta" in site.pids())
    follower = site.follow("beta")
    assert wait_until("beta's login", lambda: follower.session) == "DAY1"


def test_a_bad_reload_changes_nothing(site, relay):
    upstream = relay()
    customer = site.login()
    before = site.pids()

    site.customer("acme", lisen="127.0.0.1:1")
    assert "listen" in site.run("reload", expect=2).log
    site.supervisor.process.send_signal(signal.SIGHUP)
    site.await_log("lisen")

    site.customer("acme", lisen=None)
    assert site.pids() == before
    upstream.send(MESSAGES)
    customer.expect(MESSAGES)


def test_a_customer_whose_port_is_taken_is_not_added(site, relay):
    relay()
    before = site.pids()

    with socket.create_server(("127.0.0.1", 0)) as squatter:
        address = f"127.0.0.1:{squatter.getsockname()[1]}"
        assert "in use" in site.add_customer("beta", "pw", listen=address, expect=1).log

    assert not (site.folder / "conf.d" / "beta.conf").exists()
    assert site.pids() == before


def test_a_set_works_in_a_folder_too_deep_for_a_socket_address(new_site):
    site = new_site("/".join(["a folder with a long name"] * 8))
    messages = numbered(30_000)
    site.channel(source="app")
    site.start()
    site.add_customer("acme", "pw")
    assert len(str(site.run_dir)) > 107

    publisher = Publisher(site)
    publisher.call("publish", messages)
    publisher.call("sync")
    publisher.call("end_session")

    site.login(user="acme", password="pw").expect_to_end(messages)
    assert_same(site.sub("--from", 1), messages)


def test_files_and_shared_memory_are_closed_to_other_users(site, relay):
    relay().send(MESSAGES)
    site.add_customer("beta", "pw")
    site.await_stored(3000)

    paths = [site.folder / "conf.d" / "beta.conf", site.state_dir, *site.state_dir.rglob("*"),
             site.run_dir, *site.run_dir.rglob("*")]
    assert site.run_dir / "channels" / "feed" / "ring" in paths and site.segments()
    # A socket is closed by the folder that holds it.
    assert [path for path in paths if not path.is_socket() and path.stat().st_mode & stat.S_IRWXO] == []
