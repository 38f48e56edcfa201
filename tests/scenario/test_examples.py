"""The examples in conf/, the example of libdfh and the demo, run as their comments say."""

import re
import sys

from harness.feeds import CHECKOUT, numbered
from harness.library import Consumer, Publisher
from harness.mold_receiver import Receiver
from harness.processes import BUILD


def install(site, example, addresses):
    """The example as it is, but for its ports and with its run_dir inside the site."""
    text = (CHECKOUT / "conf" / example).read_text()
    text = re.sub(r"127\.0\.0\.1:(\d+)", lambda found: addresses.get(int(found[1]), "no-such-port"), text)
    site.config.write_text(text.replace("[dfh]\n", "[dfh]\nrun_dir = run\n"))


def test_the_relay_example_passes_on_the_file_example(new_site):
    origin, relay = new_site(), new_site()
    day = origin.simulate(100_000, "day.itch")
    install(origin, "dfh.conf", {9000: origin.address("local")})
    install(relay, "soup-relay.conf", {9000: origin.address("local"), 9100: relay.address("desk")})

    relay.start()
    origin.start()

    for customer in (origin.login(name="local"), relay.login(name="desk")):
        assert customer.session == "20191230"
        customer.expect_to_end(day.messages)


def test_the_app_example_has_a_stored_and_a_transient_channel(site):
    messages = numbered(1000)
    install(site, "app.conf", {9200: site.address("audit")})
    site.start()
    ticks = Consumer(site, channel="ticks")

    for channel in ("orders", "ticks"):
        publisher = Publisher(site, channel)
        publisher.send(messages)
        publisher.call("end_session")

    ticks.expect_to_end(messages)
    site.login(name="audit").expect_to_end(messages)


def test_the_mold_example_sends_the_day_and_answers_requests(site):
    day = site.simulate(20_000, "day.itch")
    receiver = site.closing(Receiver.on_loopback())
    install(site, "mold-out.conf", {26477: receiver.address, 26478: receiver.keys["listen"]})

    site.start()

    receiver.expect_whole(receiver.await_end("20191230"), day.messages)
    assert receiver.ask("20191230", 7, 2).messages == day.messages[6:8]


def test_the_library_example_prints_the_lines_that_it_published(site):
    def example(*words, lines=b""):
        child = site.processes.start(BUILD / "bin" / "dfh-example", *words, to_file=True,
                                     environment={"DFH_CONFIG": str(site.config)})
        if lines:
            child.process.stdin.write(lines)
        child.process.stdin.close()
        return child

    site.channel("orders", source="app")
    site.start()
    waiting = example("consume", "orders")

    example("publish", "orders", lines=b"one\n\n\x1b[2J\nlast").finish()

    printed = b"1 one\n2 \n3 .[2J\n4 last\n"
    assert waiting.finish() == printed
    site.restart()
    assert example("consume", "orders").finish() == printed

    for verb in ("publish", "consume"):
        refused = example(verb, "trades")
        refused.finish(expect=1)
        assert "no channel trades" in refused.log


def test_the_demo_reports_what_arrived_and_leaves_nothing_behind(site):
    scratch = site.folder / "tmp"
    scratch.mkdir()

    demo = site.processes.start(sys.executable, "-B", CHECKOUT / "ops" / "demo" / "demo.py", "--build", BUILD,
                                "--messages", 20_000, to_file=True, environment={"TMPDIR": str(scratch)})

    try:
        assert b"Arrived: 20,000 messages" in demo.finish()
    finally:
        # Only the demo knows the set that it started.
        demo.process.terminate()
        demo.wait()
    assert list(scratch.iterdir()) == []
